#include "etforge/system/fabric_file.h"

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/system/keys.h"
#include "etforge/system/system_file.h"
#include "etforge/system/topology_file.h"

namespace etforge {
namespace {

FabricSpec load_fabric_at(const std::string& name, const Path& file, const Limits& limits,
                          int depth);

class FabricReader {
 public:
  // `depth` counts the files that led to this one, to stop a cycle of `base` keys.
  FabricReader(std::string_view text, std::string name, Limits limits, int depth)
      : file_(text, name), name_(std::move(name)), limits_(std::move(limits)), depth_(depth) {}

  FabricSpec read() && {
    const YAML::Node& root = file_.root();
    const YAML::Node section = root["fabric"] ? root["fabric"] : root;
    if (root["fabric"]) check_keys_beside_section();
    if (!section.IsMap()) {
      apply(section, "base");
    } else {
      const std::vector<YamlFile::Entry> entries = file_.entries(section);
      for (const bool is_base : {true, false}) {
        for (const YamlFile::Entry& entry : entries) {
          const std::string& key = entry.key.Scalar();
          if ((key == "base") == is_base && file_.has_value(entry, key == "links"))
            apply(entry.value, key);
        }
      }
    }
    spec_.name = name_;
    return std::move(spec_);
  }

 private:
  // The file is a system's, of which nothing else may bear on the fabric.
  void check_keys_beside_section() const {
    for (const auto& [key, value] : file_.entries(file_.root())) {
      const std::string_view head = split_key(key.Scalar()).first;
      if (key.Scalar() == "fabric") continue;
      if (head == "fabric" || std::ranges::count(System::key_heads(), head) == 0)
        file_.fail(key, fmt::format("`{}` stands outside the section `fabric`", key.Scalar()),
                   "indent it like the keys of that section");
      if (head != "base") continue;
      if (const std::optional<System> base = find_bundled_system(value.Scalar());
          !base || base->fabric)
        file_.fail(key, "this is a system's file, whose fabric may build on that of its base",
                   "give it with --system");
    }
  }

  void apply(const YAML::Node& node, const std::string& key) {
    if (key == "links" && node.IsMap()) {
      for (const auto& [link, state] : file_.entries(node)) apply(state, "links." + link.Scalar());
      return;
    }
    try {
      const std::string& text = node.Scalar();
      if (!node.IsScalar()) file_.fail(node, fmt::format("`{}` takes a single value", key));
      if (key == "base") {
        spec_ = load_fabric_at(text, Path(name_).parent_path() / text, limits_, depth_ + 1);
      } else {
        spec_.set(key, text);
      }
    } catch (Error& error) {
      if (!error.diagnostic().location) error.diagnostic().location = file_.locate(node);
      throw;
    }
  }

  YamlFile file_;
  std::string name_;
  Limits limits_;
  int depth_;
  FabricSpec spec_;
};

FabricSpec load_fabric_at(const std::string& name, const Path& file, const Limits& limits,
                          int depth) {
  if (const EmbeddedFile* bundled = find_ignoring_case(bundled_fabrics(), name))
    return FabricReader(bundled->text, std::string(bundled->name), limits, depth).read();
  if (!is_file(file))
    throw Error(code::kBadSystem, fmt::format("`{}` is neither a bundled fabric nor a file", name),
                suggest_or_list(name, names_of(bundled_fabrics())));
  if (depth > kLongestChainOfFiles)
    throw Error(code::kBadSystem, fmt::format("{} is its own base", file.string()));
  const std::string text = read_text(file, limits);
  if (!is_topology_file(text)) return FabricReader(text, file.string(), limits, depth).read();
  parse_topology(text, file.string());  // Its faults are shown at once, with their lines.
  FabricSpec spec{file.string()};
  // Both simulators hash each flow onto one path, and SimAI's PXN is off by default.
  for (const auto& [key, value] : Settings{
           {"builder", "topology_file"}, {"routing", "ecmp"}, {"pxn", "false"}, {"topology", text}})
    spec.set(key, value);
  return spec;
}

}  // namespace

FabricSpec load_fabric(const std::string& name, const Path& file, const Limits& limits) {
  return load_fabric_at(name, file, limits, 0);
}

bool is_fabric_file(std::string_view text, std::string_view name) {
  if (is_topology_file(text)) return true;
  const YamlFile file(text, name);
  const YAML::Node& root = file.root();
  if (root["base"]) return find_ignoring_case(bundled_fabrics(), root["base"].Scalar()) != nullptr;
  return root["builder"] || (root["fabric"] && !root["device"]);
}

}  // namespace etforge
