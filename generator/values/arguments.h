#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/base/suggest.h"
#include "etforge/generator/values/operators.h"

// Reading the arguments of built-in functions.
namespace etforge::language {

// Passing `none` is the same as leaving an argument out.
inline bool is_given(const Value& argument) { return argument.kind() > Kind::kNone; }

inline std::string_view name_or(const Value& name, std::string_view fallback) {
  return is_given(name) ? std::string_view(to_string_value(name, "`name`")) : fallback;
}

inline bool flag_or(const Value& flag, std::string_view what, bool fallback) {
  return is_given(flag) ? to_condition(flag, what) : fallback;
}

template <typename Enum>
Enum to_enum(const Value& value, std::string_view what, unsigned count) {
  const std::string& word = to_string_value(value, what);
  if (const std::optional<Enum> found = find_by_name<Enum>(word, count)) return *found;
  throw Error(code::kUnknownName, std::string(what) + " cannot be \"" + word + '"',
              suggest_or_list(word, all_names<Enum>(count)));
}

}  // namespace etforge::language
