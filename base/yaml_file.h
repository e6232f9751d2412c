#pragma once

#include <string>
#include <string_view>

#include <yaml-cpp/yaml.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

// A parsed YAML file that can point at its own lines. Whoever includes this links yaml-cpp.
class YamlFile {
 public:
  // Throws Error unless the text is a map. All its errors have `error_code`.
  YamlFile(std::string_view text, std::string_view name,
           std::string_view error_code = code::kBadSystem);

  const YAML::Node& root() const { return root_; }
  TextLocation locate(const YAML::Node& node) const;
  [[noreturn]] void fail(const YAML::Node& node, std::string message, std::string hint = {}) const;
  // Throws Error if a key of the map is repeated, since YAML would quietly keep one.
  void check_keys(const YAML::Node& map) const;

 private:
  std::string text_;
  std::string name_;
  std::string_view error_code_;
  YAML::Node root_;
};

}  // namespace etforge
