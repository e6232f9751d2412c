#include "etforge/simulator_bridge/yaml_file.h"

#include <algorithm>
#include <set>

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

}  // namespace

YamlFile::YamlFile(std::string_view text, std::string_view name)
    : text_(without_tabs(text)), name_(name) {
  try {
    root_ = YAML::Load(text_);
  } catch (const YAML::Exception& error) {
    throw Error(
        {.code = code::kBadSystem,
         .message = "this is not valid YAML: " + error.msg,
         .hint = text.find('\t') == std::string_view::npos ? "" : "indent with blanks, not tabs",
         .location = etforge::locate(name_, text_, std::max(error.mark.pos, 0))});
  }
  if (!root_.IsMap()) fail(root_, "this file should hold lines of the form `key: value`");
  check_keys(root_);
}

TextLocation YamlFile::locate(const YAML::Node& node) const {
  return etforge::locate(name_, text_, std::max(node.Mark().pos, 0),
                         node.IsScalar() ? node.Scalar().size() : 1);
}

void YamlFile::fail(const YAML::Node& node, std::string message, std::string hint) const {
  throw Error({.code = code::kBadSystem,
               .message = std::move(message),
               .hint = std::move(hint),
               .location = locate(node)});
}

void YamlFile::check_keys(const YAML::Node& map) const {
  std::set<std::string> seen;
  for (const auto& entry : map) {
    if (!seen.insert(entry.first.Scalar()).second)
      fail(entry.first, "`" + entry.first.Scalar() + "` appears twice");
  }
}

}  // namespace etforge
