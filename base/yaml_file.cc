#include "etforge/base/yaml_file.h"

#include <algorithm>
#include <optional>
#include <set>

#include <yaml-cpp/depthguard.h>

#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

// YAML forbids tabs as indentation, which editors put there all the same. With a stop every two
// columns, a further tab lines up with what follows a list's dash.
std::string without_tabs(std::string_view text) {
  std::string result;
  std::size_t line_start = 0;
  for (const char c : text) {
    result.append(c == '\t' ? 2 - (result.size() - line_start) % 2 : 1, c == '\t' ? ' ' : c);
    if (c == '\n') line_start = result.size();
  }
  return result;
}

// Where text follows the end of the document that starts at `start`. yaml-cpp would pass over it,
// and its LoadAll() can loop for ever.
std::optional<std::size_t> find_second_document(std::string_view text, std::size_t start) {
  bool has_ended = false;
  for (std::size_t at = text.find('\n', start); at < text.size(); at = text.find('\n', at)) {
    ++at;
    if (text.substr(at).starts_with("---") || text.substr(at).starts_with("...")) {
      has_ended = true;
      at += 3;
    }
    at = text.find_first_not_of(' ', at);
    if (has_ended && at < text.size() && text[at] != '#' && text[at] != '\n') return at;
  }
  return std::nullopt;
}

}  // namespace

YamlFile::YamlFile(std::string_view text, std::string_view name, std::string_view error_code)
    : text_(without_tabs(text)), name_(name), error_code_(error_code) {
  try {
    root_ = YAML::Load(text_);
  } catch (const YAML::DeepRecursion& error) {
    throw Error({.code = error_code_,
                 .message = "lists and maps are nested too deeply here",
                 .location = etforge::locate(name_, text_, std::max(error.mark.pos, 0))});
  } catch (const YAML::Exception& error) {
    throw Error(
        {.code = error_code_,
         .message = "this is not valid YAML: " + error.msg,
         .hint = text.find('\t') == std::string_view::npos ? "" : "indent with blanks, not tabs",
         .location = etforge::locate(name_, text_, std::max(error.mark.pos, 0))});
  }
  if (!root_.IsMap()) fail(root_, "this file should hold lines of the form `key: value`");
  if (const auto more = find_second_document(text_, std::max(root_.Mark().pos, 0))) {
    throw Error({.code = error_code_,
                 .message = "a second YAML document starts here",
                 .hint = "remove the `---` or `...` above it",
                 .location = etforge::locate(name_, text_, *more)});
  }
  check_keys(root_);
}

TextLocation YamlFile::locate(const YAML::Node& node) const {
  return etforge::locate(name_, text_, std::max(node.Mark().pos, 0),
                         node.IsScalar() ? node.Scalar().size() : 1);
}

void YamlFile::fail(const YAML::Node& node, std::string message, std::string hint) const {
  throw Error({.code = error_code_,
               .message = std::move(message),
               .hint = std::move(hint),
               .location = locate(node)});
}

std::vector<YamlFile::Entry> YamlFile::entries(const YAML::Node& map) const {
  std::vector<Entry> found;
  std::set<std::string> keys;
  std::set<int> visited;  // By position, since a map may merge itself.
  // Of equal keys the first counts: the map's own, and then those of each merged map in turn.
  std::vector<YAML::Node> pending = {map};
  while (!pending.empty()) {
    const YAML::Node current = pending.back();
    pending.pop_back();
    if (!current.IsMap()) fail(current, "`<<` takes a map, or a list of maps");
    if (!visited.insert(current.Mark().pos).second) continue;
    check_keys(current);
    for (const auto& entry : current) {
      if (entry.first.Scalar() != "<<") {
        if (keys.insert(entry.first.Scalar()).second) found.push_back({entry.first, entry.second});
      } else if (entry.second.IsSequence()) {
        for (std::size_t i = entry.second.size(); i-- > 0;) pending.push_back(entry.second[i]);
      } else {
        pending.push_back(entry.second);
      }
    }
  }
  return found;
}

void YamlFile::check_keys(const YAML::Node& map) const {
  std::set<std::string> seen;
  for (const auto& entry : map) {
    if (!seen.insert(entry.first.Scalar()).second)
      fail(entry.first, "`" + entry.first.Scalar() + "` appears twice");
  }
}

}  // namespace etforge
