// Each value of a file goes through System::set(), as one from --set does.
#include "etforge/system/system_file.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/ascii.h"
#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/system/fabric_file.h"
#include "etforge/system/stack_file.h"
#include "etforge/system/stored_system.h"

namespace etforge {
namespace {

// The default is a PCIe 5 x16 link to the host's memory.
constexpr Link kDefaultRemoteMemory{.bandwidth = 64, .latency = 2000};
// The most dots in a key. Each level of nesting adds one, so this bounds recursion on YAML aliases.
constexpr int kLongestKey = 5;

constexpr std::string_view kNetworkIsList =
    "`network` must be a list of dimensions, innermost first";

// A file copied from `etforge list` repeats a bundled efficiency, which the user did not choose.
bool has_bundled_efficiency(const Dimension& dimension) {
  return std::ranges::any_of(bundled_systems(), [&](const EmbeddedFile& file) {
    const System bundled = *find_bundled_system(file.name);
    return std::ranges::any_of(bundled.network, [&](const Dimension& each) {
      return each.efficiency == dimension.efficiency && each.ramp == dimension.ramp &&
             each.ramp != Dimension().ramp;
    });
  });
}

// A key that resets others is applied before those, whatever its position in the file.
constexpr int kLastTurn = 4;
int turn_of(std::string_view name) {
  if (name == "base") return 0;
  if (name.ends_with(".base")) return 1;
  if (name.find('.') != std::string_view::npos) return kLastTurn;
  return name == "stack" || name == "devices" || name == "granularity" ||
                 name == "astra_uses_efficiency"
             ? 3
             : 2;
}

class SystemReader {
 public:
  enum class Author : std::uint8_t { kUser, kEtforge };

  // `depth` counts the files that led to this one, to stop a cycle of `base` keys.
  SystemReader(std::string_view text, std::string_view name, Author author, Limits limits = {},
               int depth = 0)
      : file_(text, name),
        name_(name),
        author_(author),
        limits_(std::move(limits)),
        depth_(depth) {}

  System read_system() && {
    refuse_other_files();
    system_ = {
        .name = name_, .device = {.name = "custom"}, .remote_memory = {kDefaultRemoteMemory}};
    system_.settle_stack();
    const YAML::Node& root = file_.root();
    apply(root, "");
    for (const char* required : {"device", "network"}) {
      if (!has_key(root, required) && !has_key(root, "base"))
        file_.fail(root, fmt::format("the system has no `{}`", required),
                   "`etforge list dgx-h100` shows a system file");
    }
    const YAML::Node network = root["network"] ? root["network"] : root;
    if (system_.network.empty()) file_.fail(network, std::string(kNetworkIsList));
    check_device(root["device"] ? root["device"] : root);
    if (std::ranges::count(system_.network, Dimension::kAuto, &Dimension::size) > 1)
      file_.fail(network, "only one dimension's size may be `auto`");
    return std::move(system_);
  }

  Device read_device() && {
    const YAML::Node& root = file_.root();
    apply(root, "device");
    check_device(root);
    if (!has_key(root, "name")) system_.device.name = name_;
    return std::move(system_.device);
  }

  bool holds_device() const {
    const YAML::Node& root = file_.root();
    return root["peak_flops"] || root["memory"] || root["efficiency"] ||
           (root["base"] && !root["device"] && !root["network"] &&
            !find_ignoring_case(bundled_systems(), root["base"].Scalar()) &&
            find_ignoring_case(bundled_devices(), root["base"].Scalar()));
  }

  // `file` is where to look if `name` is no bundled device.
  static Device load_device(const std::string& name, const Path& file, const Limits& limits,
                            int depth) {
    if (const EmbeddedFile* bundled = find_ignoring_case(bundled_devices(), name)) {
      Device device = SystemReader(bundled->text, bundled->name, Author::kEtforge).read_device();
      device.base = device.name;
      return device;
    }
    if (!is_file(file)) {
      throw Error(code::kBadSystem,
                  fmt::format("`{}` is neither a bundled device nor a file", name),
                  suggest_or_list(name, names_of(bundled_devices())));
    }
    return open(file, limits, depth).read_device();
  }

 private:
  static SystemReader open(const Path& file, const Limits& limits, int depth) {
    if (depth > kLongestChainOfFiles)
      throw Error(code::kBadSystem, fmt::format("{} is its own base", file.string()));
    return {read_text(file, limits), file.string(), Author::kUser, limits, depth + 1};
  }

  Path beside_this_file(const std::string& name) const { return Path(name_).parent_path() / name; }

  bool has_key(const YAML::Node& map, std::string_view key) const {
    return map.IsMap() &&
           std::ranges::any_of(file_.entries(map), [&](const YamlFile::Entry& entry) {
             return entry.key.Scalar() == key;
           });
  }

  void refuse_other_files() const {
    const YAML::Node& root = file_.root();
    const auto refuse_astra_file = [&](std::string_view which, std::string_view others) {
      file_.fail(
          root, fmt::format("this is ASTRA-sim's {} file, not a system file of etforge", which),
          fmt::format(
              "give --system the folder that holds it and {}, or name the files as in A.json+B.yml",
              others));
    };
    if (root["npus_count"]) refuse_astra_file("network", "system.json");
    if (root["memory-type"]) refuse_astra_file("remote memory", "system.json and network.yml");
    for (const YamlFile::Entry& entry : file_.entries(root)) {
      const std::string& key = entry.key.Scalar();
      if (key == "scheduling-policy" || key.find("-implementation") != std::string::npos)
        refuse_astra_file("system", "network.yml");
    }
    if (holds_device())
      file_.fail(root, "this file describes a device, which has no network",
                 "put it into a system with --set system.device=" + name_);
  }

  void check_device(const YAML::Node& where) const {
    const Device& device = system_.device;
    if (device.memory == 0 || device.memory_bandwidth == 0 ||
        std::ranges::max(device.peak_flops) == 0) {
      file_.fail(where, "a device needs `peak_flops`, `memory` and `memory_bandwidth`",
                 "or start from a bundled one, as with `base: h100`");
    }
  }

  void apply(const YAML::Node& node, const std::string& key) {
    const bool is_section = node.IsMap() && std::ranges::count(key, '.') < kLongestKey &&
                            (node.size() > 0 || system_.has_section(key));
    if (is_section) {
      apply_map(node, key);
    } else if (key == "network") {
      apply_network(node);
    } else {
      apply_leaf(node, key);
    }
  }

  void apply_leaf(const YAML::Node& node, const std::string& key) {
    const bool has_text = node.IsScalar() || key.find(".parameters.") != std::string::npos;
    if (!has_text && system_.has_section(key))
      file_.fail(node, fmt::format("`{}` takes lines of the form `key: value`", key));
    try {
      // An unknown key is the likelier fault, so it is tried even without a text.
      if (has_text || (key != "base" && key != "placement"))
        apply_value(key, has_text ? file_.value_or_list(node, key) : "");
    } catch (Error& error) {
      if (!error.diagnostic().location) error.diagnostic().location = file_.locate(node);
      throw;
    }
    if (!has_text) file_.fail(node, fmt::format("`{}` takes a single value", key));
  }

  void apply_map(const YAML::Node& map, const std::string& key) {
    const std::string prefix = key.empty() ? "" : key + ".";
    const std::vector<YamlFile::Entry> entries = file_.entries(map);
    for (int turn = 0; turn <= kLastTurn; ++turn) {
      for (const YamlFile::Entry& entry : entries) {
        const std::string& name = entry.key.Scalar();
        if (key.empty() && name.empty()) file_.fail(entry.key, "a key must be a name");
        if (turn_of(name) == turn &&
            file_.has_value(entry, entry.value.IsNull() &&
                                       (name == "name" || system_.has_section(prefix + name))))
          apply(entry.value, prefix + name);
      }
    }
  }

  void apply_network(const YAML::Node& list) {
    if (!list.IsSequence() || list.size() == 0) file_.fail(list, std::string(kNetworkIsList));
    system_.network.assign(list.size(), {});
    for (std::size_t d = 0; d < list.size(); ++d) {
      apply(list[d], fmt::format("network.{}", d));
      for (const char* required : {"topology", "size", "bandwidth", "latency"}) {
        if (!has_key(list[d], required))
          file_.fail(list[d], fmt::format("this dimension has no `{}`", required));
      }
      Dimension& dimension = system_.network[d];
      if (dimension.astra_uses_efficiency && !has_key(list[d], "astra_uses_efficiency"))
        dimension.astra_uses_efficiency =
            author_ == Author::kUser && !has_bundled_efficiency(dimension);
    }
  }

  void apply_value(const std::string& key, const std::string& text) {
    if (key == "base") {
      system_ = load_base(text);
      system_.name = name_;
    } else if (key == "device" || key == "device.base") {
      system_.replace_device(load_device(text, beside_this_file(text), limits_, depth_));
    } else if (key == "stack" || key == "stack.base") {
      system_.replace_stack(load_stack(text, beside_this_file(text), limits_));
    } else if ((key == "fabric" || key == "fabric.base") && text != "none") {
      system_.fabric = load_fabric(text, beside_this_file(text), limits_);
    } else if (key == "placement") {
      system_.placement = Placement::read(text, beside_this_file(text), limits_);
    } else {
      system_.set(key, text);
    }
  }

  System load_base(const std::string& name) const {
    if (std::optional<System> bundled = find_bundled_system(name)) return std::move(*bundled);
    if (is_file(beside_this_file(name)))
      return open(beside_this_file(name), limits_, depth_).read_system();
    throw Error(code::kBadSystem, fmt::format("`{}` is neither a bundled system nor a file", name),
                suggest_or_list(name, names_of(bundled_systems())));
  }

  YamlFile file_;
  std::string name_;
  Author author_;
  Limits limits_;
  int depth_;
  System system_;
};

void emit(const Json& value, YAML::Emitter& out) {
  if (value.kind() == Json::Kind::kObject) {
    out << YAML::BeginMap;
    for (std::size_t i = 0; i < value.keys().size(); ++i)
      emit(value.items()[i], out << value.keys()[i]);
    out << YAML::EndMap;
  } else if (value.kind() == Json::Kind::kArray) {
    out << YAML::BeginSeq;
    for (const Json& item : value.items()) emit(item, out);
    out << YAML::EndSeq;
  } else {
    out << value.text();
  }
}

}  // namespace

const EmbeddedFile* find_ignoring_case(std::span<const EmbeddedFile> files, std::string_view name) {
  return find_embedded(files, ascii::lower_case(name));
}

std::optional<System> find_bundled_system(std::string_view name) {
  const EmbeddedFile* file = find_ignoring_case(bundled_systems(), name);
  if (!file) return std::nullopt;
  return SystemReader(file->text, file->name, SystemReader::Author::kEtforge).read_system();
}

Device load_device(const std::string& name, const Limits& limits) {
  return SystemReader::load_device(name, name, limits, 0);
}

bool is_device_file(std::string_view text, std::string_view name) {
  return SystemReader(text, name, SystemReader::Author::kUser).holds_device();
}

System parse_system(std::string_view text, std::string_view name, const Limits& limits) {
  return SystemReader(text, name, SystemReader::Author::kUser, limits).read_system();
}

System stored_system(const Json& json, std::string_view name) {
  System system = SystemReader(json.dump(), name, SystemReader::Author::kEtforge).read_system();
  if (json["device"]["stack"].text().empty()) migrate_first_format(system);
  return system;
}

std::string system_text(const System& system, const std::string& comment) {
  const Json all = system.to_json();
  YAML::Emitter out;
  std::string line = comment;
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  out << YAML::Comment(line);
  Json unnamed = Json::object();
  for (const std::string& key : all.keys()) {
    if (key != "name") unnamed.add(key, all[key]);
  }
  emit(unnamed, out);
  return std::string(out.c_str()) + '\n';
}

}  // namespace etforge
