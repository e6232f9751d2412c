#include "etforge/base/yaml_file.h"

#include <algorithm>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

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

// Takes the parser's events, and finds the first value after the first document.
struct SecondDocumentFinder final : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    // At a stray comma the parser gives empty documents for ever, which is why LoadAll() can hang.
    if (std::exchange(start, mark.pos) == mark.pos) note(mark);
  }
  void OnDocumentEnd() override { is_past_first = true; }
  // NOLINTBEGIN(readability-named-parameter): only the places matter.
  void OnScalar(Mark mark, Text, Anchor, Text) override { note(mark); }
  void OnSequenceStart(Mark mark, Text, Anchor, Style) override { note(mark); }
  void OnMapStart(Mark mark, Text, Anchor, Style) override { note(mark); }
  void OnNull(Mark, Anchor) override {}
  void OnAlias(Mark, Anchor) override {}
  // NOLINTEND(readability-named-parameter)
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void note(Mark mark) {
    if (is_past_first && !found) found = mark.pos;
  }

  int start = -1;
  bool is_past_first = false;
  std::optional<int> found;
};

}  // namespace

YamlFile::YamlFile(std::string_view text, std::string_view name, std::string_view error_code)
    : text_(without_tabs(text)), name_(name), error_code_(error_code) {
  const bool has_marker =
      text_.find("\n---") != std::string::npos || text_.find("\n...") != std::string::npos;
  SecondDocumentFinder second;
  try {
    root_ = YAML::Load(text_);
    // Load() passes over later documents. Without a marker, one starts only after a closing brace
    // or at a line that is indented less than the first, so most files are spared the second parse.
    if (has_marker || root_.Mark().column > 0 || root_.Style() == YAML::EmitterStyle::Flow) {
      std::istringstream stream(text_);
      for (YAML::Parser parser(stream); !second.found && parser.HandleNextDocument(second);) {
      }
    }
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
  if (second.found) {
    throw Error({.code = error_code_,
                 .message = "a second YAML document starts here",
                 .hint = has_marker ? "remove the `---` or `...` above it"
                                    : "write one map, with all its keys indented alike",
                 .location = etforge::locate(name_, text_, *second.found)});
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

std::string YamlFile::value_or_list(const YAML::Node& node, std::string_view key) const {
  if (node.IsScalar()) return node.Scalar();
  if (!node.IsSequence()) fail(node, fmt::format("`{}` takes a value", key));
  std::vector<std::string> items;
  for (const YAML::Node& item : node) {
    if (!item.IsScalar()) fail(item, fmt::format("`{}` takes a list of single values", key));
    items.push_back(item.Scalar());
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

bool YamlFile::has_value(const Entry& entry, bool is_section) const {
  if (entry.value.IsNull() && !is_section)
    fail(entry.key, fmt::format("`{}` has no value", entry.key.Scalar()),
         "give it one, or remove the line");
  return !entry.value.IsNull();
}

void YamlFile::check_keys(const YAML::Node& map) const {
  std::set<std::string> seen;
  for (const auto& entry : map) {
    if (!seen.insert(entry.first.Scalar()).second)
      fail(entry.first, "`" + entry.first.Scalar() + "` appears twice");
  }
}

}  // namespace etforge
