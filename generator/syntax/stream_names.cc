#include "etforge/generator/syntax/stream_names.h"

#include <fmt/format.h>

#include "etforge/base/suggest.h"

namespace etforge::language {
namespace {

// Returns the text of a string literal without interpolation, or null for any other syntax.
const std::string* plain_string(const Syntax& syntax) {
  const bool is_wrapped = syntax.kind == SyntaxKind::kString && syntax.children.size() == 1;
  const Value& literal = (is_wrapped ? syntax.children[0] : syntax).literal;
  return literal.is(Kind::kString) ? &text_of(literal) : nullptr;
}

}  // namespace

void StreamNames::note(const Source& source, const Syntax& syntax) {
  const std::vector<Syntax>& children = syntax.children;
  if (syntax.kind == SyntaxKind::kAsync && children.size() == 2) {
    const std::string* name = plain_string(children[0]);
    if (name) opened_.insert(*name);
    has_computed_names_ = has_computed_names_ || !name;
  } else if (syntax.kind == SyntaxKind::kCall && children[0].kind == SyntaxKind::kName &&
             children[0].name == "wait") {
    for (const Syntax& argument : std::span(children).subspan(1)) note_wait(source, argument);
  }
  for (const Syntax& child : children) note(source, child);
}

void StreamNames::note_wait(const Source& source, const Syntax& argument) {
  if (argument.kind == SyntaxKind::kList) {
    for (const Syntax& item : argument.children) note_wait(source, item);
  } else if (const std::string* name = plain_string(argument)) {
    awaited_.try_emplace(*name, &source, argument.span);
  }
}

Diagnostics StreamNames::warnings() const {
  constexpr std::size_t kMostWarnings = 10;
  Diagnostics warnings;
  for (const auto& [name, place] : awaited_) {
    if (has_computed_names_ || opened_.contains(name) || warnings.size() == kMostWarnings) continue;
    warnings.push_back(
        {.code = code::kUnknownStream,
         .message = fmt::format("no `async` block is named `{}`, so this waits for nothing", name),
         .hint = suggest_or_list(name, std::vector(opened_.begin(), opened_.end())),
         .severity = Severity::kWarning,
         .location = locate(*place.first, place.second)});
  }
  return warnings;
}

}  // namespace etforge::language
