#include "etforge/simulator_bridge/yaml_file.h"

#include <algorithm>
#include <set>

#include "etforge/base/diagnostic_text.h"

namespace etforge {

YamlFile::YamlFile(std::string_view text, std::string_view name) : text_(text), name_(name) {
  // YAML forbids tabs as indentation, which editors put there all the same.
  std::ranges::replace(text_, '\t', ' ');
  try {
    root_ = YAML::Load(text_);
  } catch (const YAML::Exception& error) {
    throw Error({.code = code::kBadSystem,
                 .message = "this is not valid YAML: " + error.msg,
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
