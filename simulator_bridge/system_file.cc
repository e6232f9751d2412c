// System and device files. Each value goes through System::set(), as one from --set does.
#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/simulator_bridge/system.h"

namespace etforge {
namespace {

// For a file that does not say: a PCIe 5 x16 link to the host's memory.
constexpr Link kDefaultRemoteMemory{.bandwidth = 64, .latency = 2000};
// No key has more dots. Each level of a file adds one, so aliases cannot make this recursion deep.
constexpr int kLongestKey = 4;

constexpr std::string_view kNetworkIsList =
    "`network` must be a list of dimensions, innermost first";

void apply(const YamlFile& file, const YAML::Node& node, const std::string& key, System& system) {
  if (node.IsMap() && std::ranges::count(key, '.') < kLongestKey) {
    file.check_keys(node);
    const std::string prefix = key.empty() ? "" : key + ".";
    // `base` replaces the whole system or device, so it goes first wherever it stands.
    for (const bool is_base : {true, false}) {
      for (const auto& entry : node) {
        if (key.empty() && entry.first.Scalar().empty())
          file.fail(entry.first, "a key must be a name");
        if ((entry.first.Scalar() == "base") == is_base)
          apply(file, entry.second, prefix + entry.first.Scalar(), system);
      }
    }
  } else if (key == "base") {
    const EmbeddedFile* bundled = find_embedded(bundled_systems(), node.Scalar());
    if (!bundled)
      file.fail(node, fmt::format("there is no bundled system `{}`", node.Scalar()),
                suggest_or_list(node.Scalar(), names_of(bundled_systems())));
    system = parse_system(bundled->text, std::string(system.name));
  } else if (key == "network") {
    if (!node.IsSequence() || node.size() == 0) file.fail(node, std::string(kNetworkIsList));
    system.network.assign(node.size(), {});
    for (std::size_t d = 0; d < node.size(); ++d) {
      apply(file, node[d], fmt::format("network.{}", d), system);
      for (const char* required : {"topology", "size", "bandwidth", "latency"}) {
        if (!node[d][required])
          file.fail(node[d], fmt::format("this dimension has no `{}`", required));
      }
    }
  } else {
    try {
      system.set(key, node.Scalar());
    } catch (Error& error) {
      error.diagnostic().location = file.locate(node);
      throw;
    }
  }
}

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

std::optional<System> system_with_device(std::string_view product) {
  std::string words = " " + std::string(product) + " ";
  for (char& c : words) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = ' ';
  }
  for (const EmbeddedFile& file : bundled_systems()) {
    System system = parse_system(file.text, file.name);
    if (words.find(" " + system.device.name + " ") != std::string::npos) return system;
  }
  return std::nullopt;
}

Device bundled_device(std::string_view name) {
  const EmbeddedFile* bundled = find_embedded(bundled_devices(), name);
  if (!bundled) {
    throw Error(code::kBadSystem, fmt::format("there is no bundled device `{}`", name),
                suggest_or_list(name, names_of(bundled_devices())));
  }
  System holder{.device = {.name = std::string(name)}};
  const YamlFile file(bundled->text, name);
  apply(file, file.root(), "device", holder);
  return holder.device;
}

System parse_system(std::string_view text, std::string_view name) {
  const YamlFile file(text, name);
  const YAML::Node& root = file.root();
  if (root["npus_count"]) {
    file.fail(root, "this is ASTRA-sim's network file, not a system file",
              "give --system the folder that holds it and system.json");
  }
  System system{.name = std::string(name),
                .device = {.name = "custom"},
                .remote_memory = kDefaultRemoteMemory};
  apply(file, root, "", system);
  for (const char* required : {"device", "network"}) {
    if (!root[required] && !root["base"])
      file.fail(root, fmt::format("the system has no `{}`", required),
                "`etforge list dgx-h100` shows a system file");
  }
  if (system.network.empty()) file.fail(root["network"], std::string(kNetworkIsList));
  const Device& device = system.device;
  if (device.memory == 0 || device.memory_bandwidth == 0 ||
      std::ranges::max(device.peak_flops) == 0) {
    file.fail(root["device"], "a device needs `peak_flops`, `memory` and `memory_bandwidth`",
              "or start from a bundled one, as with `base: h100`");
  }
  if (std::ranges::count(system.network, Dimension::kAuto, &Dimension::size) > 1) {
    file.fail(root["network"], "only one dimension's size may be `auto`");
  }
  return system;
}

}  // namespace etforge
