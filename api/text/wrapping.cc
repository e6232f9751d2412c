#include "etforge/api/text/wrapping.h"

#include <algorithm>

#include "etforge/base/diagnostic_text.h"

namespace etforge::api {
namespace {

// Cuts `text` at each `separator`, of which the first `kept` characters stay with the piece before.
std::vector<std::string> cut_at(std::string_view text, std::string_view separator,
                                std::size_t kept = 0) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    pieces.emplace_back(text.substr(0, end + kept));
    text.remove_prefix(std::min(end + separator.size(), text.size()));
  }
  return pieces;
}

bool fits_page(std::string_view line) { return count_characters(line) <= kPageWidth; }

std::string wrapped_yaml_line(std::string_view line) {
  const std::string indent(std::min(line.find_first_not_of(' '), line.size()), ' ');
  line.remove_prefix(indent.size());
  std::string text;
  if (const std::size_t hash = line.find("# "); hash != std::string_view::npos) {
    text = wrapped(line.substr(hash + 2), indent + "# ", indent + "# ");
    line = line.substr(0, hash);
    line = line.substr(0, line.find_last_not_of(' ') + 1);
  }
  return line.empty() ? text : text + filled(cut_at(line, ", ", 1), indent, indent + "    ");
}

}  // namespace

std::string filled(const std::vector<std::string>& pieces, std::string_view first,
                   std::string_view later) {
  std::string text;
  std::string line(first);
  bool has_piece = false;
  for (const std::string& piece : pieces) {
    if (piece.empty()) continue;
    if (has_piece && count_characters(line) + 1 + count_characters(piece) > kPageWidth) {
      text.append(line).append("\n");
      line = later;
    } else if (has_piece) {
      line += ' ';
    }
    line += piece;
    has_piece = true;
  }
  return text + line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

std::string wrapped(std::string_view text, std::string_view first, std::string_view later) {
  std::string one_line(text);
  std::ranges::replace(one_line, '\n', ' ');
  return filled(cut_at(one_line, " "), first, later);
}

std::string fitted(std::string_view text) {
  return std::ranges::all_of(cut_at(text, "\n"), fits_page) ? std::string(text) + "\n"
                                                            : wrapped(text);
}

std::string wrapped_yaml(std::string_view text) {
  std::string result;
  for (const std::string& line : cut_at(text, "\n"))
    result += fits_page(line) ? line + "\n" : wrapped_yaml_line(line);
  return result;
}

}  // namespace etforge::api
