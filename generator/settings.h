#pragma once

#include <string_view>

#include "etforge/generator/value.h"

// The text of `--set NAME=TEXT`, as a value.
namespace etforge::language {

// `text` as a value of the same kind and unit as `fallback`, the parameter's default. It may be a
// literal, a bare word for a string, a list, or arithmetic on those. Throws Error.
Value parse_setting(std::string_view name, std::string_view text, const Value& fallback);

}  // namespace etforge::language
