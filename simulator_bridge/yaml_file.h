#pragma once

#include <string>
#include <string_view>

#include <yaml-cpp/yaml.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

// A parsed YAML file that can point at its own lines. Private to this folder.
class YamlFile {
 public:
  // Throws Error unless the text is a map.
  YamlFile(std::string_view text, std::string_view name);

  const YAML::Node& root() const { return root_; }
  TextLocation locate(const YAML::Node& node) const;
  [[noreturn]] void fail(const YAML::Node& node, std::string message, std::string hint = {}) const;
  // Throws Error if a key of the map is repeated, since YAML would quietly keep one.
  void check_keys(const YAML::Node& map) const;

 private:
  std::string text_;
  std::string name_;
  YAML::Node root_;
};

}  // namespace etforge
