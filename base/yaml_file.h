#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

// A parsed YAML file that can locate its nodes for diagnostics. Users must link against yaml-cpp.
class YamlFile {
 public:
  // Throws Error unless the text is a map. All its errors have `error_code`.
  YamlFile(std::string_view text, std::string_view name,
           std::string_view error_code = code::kBadSystem);

  const YAML::Node& root() const { return root_; }
  const std::string& text() const { return text_; }  // With blanks in place of tabs.
  TextLocation locate(const YAML::Node& node) const;
  [[noreturn]] void fail(const YAML::Node& node, std::string message, std::string hint = {}) const;
  // Returns a single value, or a list of them as the text that --set would take. `key` is for the
  // error.
  std::string value_or_list(const YAML::Node& node, std::string_view key) const;
  struct Entry {
    YAML::Node key;
    YAML::Node value;
  };
  // A map's entries, with those that the merge key `<<` brings in. Throws Error if a key is
  // repeated, since YAML would quietly keep one.
  std::vector<Entry> entries(const YAML::Node& map) const;
  // Returns whether the entry has a value. Only a section may lack one, as when all its lines are
  // commented out; for any other, it throws Error.
  bool has_value(const Entry& entry, bool is_section) const;

 private:
  void check_keys(const YAML::Node& map) const;

  std::string text_;
  std::string name_;
  std::string_view error_code_;
  YAML::Node root_;
};

}  // namespace etforge
