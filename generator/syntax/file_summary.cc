#include "etforge/generator/syntax/file_summary.h"

#include <algorithm>

#include "etforge/generator/syntax/lexer.h"
#include "etforge/generator/syntax/syntax.h"

namespace etforge::language {
namespace {

std::string comment_text(const Source& source, Span comment) {
  std::string_view text = text_at(source, comment);
  text.remove_prefix(std::min(text.find_first_not_of(" \t#"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
}

std::string comment_of_definition(const Source& source, const std::vector<Span>& comments,
                                  std::uint32_t start) {
  const std::string_view text = source.text;
  const auto line_start = [&](std::size_t offset) {
    return text.substr(0, offset).rfind('\n') + 1;
  };
  const auto after = std::ranges::lower_bound(comments, start, {}, &Span::start);
  auto first = after;
  for (std::size_t line = line_start(start); first != comments.begin(); --first) {
    const Span above = first[-1];
    if (above.end + 1 != line) break;
    line = line_start(above.start);
    if (text.find_first_not_of(" \t", line) != above.start - 1) break;
  }
  if (first == after && after != comments.end() && after->start < text.find('\n', start))
    return comment_text(source, *after);
  std::string joined;
  for (; first != after; ++first)
    joined += (joined.empty() ? "" : " ") + comment_text(source, *first);
  return joined;
}

}  // namespace

FileSummary summarize_file(const Source& source) {
  Diagnostics ignored;
  const Syntax tree = parse_file(source, ignored);
  const std::vector<Span> comments = tokenize(source).comments;
  FileSummary summary;
  for (const Syntax& statement : tree.children) {
    if (statement.kind == SyntaxKind::kImport && statement.name.empty())
      summary.imports.push_back(text_of(statement.children[0].literal));
    if (statement.kind != SyntaxKind::kDefine) continue;
    const Syntax& function = statement.children[0];
    if (function.name.starts_with('_')) continue;
    FileSummary::Definition definition{
        .name = function.name,
        .comment = comment_of_definition(source, comments, statement.span.start)};
    for (const Syntax& argument :
         std::span(function.children).first(function.children.size() - 1)) {
      const Span fallback = argument.children.empty() ? Span() : argument.children[0].span;
      definition.arguments.push_back({argument.name, std::string(text_at(source, fallback))});
    }
    summary.functions.push_back(std::move(definition));
  }
  return summary;
}

}  // namespace etforge::language
