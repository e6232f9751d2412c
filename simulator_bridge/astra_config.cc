#include "etforge/simulator_bridge/astra_config.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/file_log.h"
#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"

namespace etforge {
namespace {

// network.yml counts bandwidth in 2^30 bytes a second.
constexpr double kNetworkUnit = 1.073741824;
constexpr double kPeakUnit = 1000;  // 10^12 a second.
constexpr std::array<std::string_view, kTopologies> kTopologyNames = {"Ring", "Switch",
                                                                      "FullyConnected"};

enum class KeyType : std::uint8_t { kInteger, kSwitch, kNumber, kWord, kList };

const std::map<std::string, KeyType>& known_keys() {
  using enum KeyType;
  static const std::map<std::string, KeyType> keys = [] {
    std::map<std::string, KeyType> all = {{"preferred-dataset-splits", kInteger},
                                          {"active-chunks-per-dimension", kInteger},
                                          {"endpoint-delay", kInteger},
                                          {"local-reduction-delay", kInteger},
                                          {"collective-optimization", kWord},
                                          {"scheduling-policy", kWord},
                                          {"local-mem-trace-filename", kWord},
                                          {"per-node-custom-implementation", kWord},
                                          {"local-mem-bw", kNumber},
                                          {"peak-perf", kNumber},
                                          {"L", kNumber},
                                          {"o", kNumber},
                                          {"g", kNumber},
                                          {"G", kNumber},
                                          {"roofline-enabled", kSwitch},
                                          {"replay-only", kSwitch},
                                          {"trace-enabled", kSwitch},
                                          {"track-local-mem", kSwitch},
                                          {"model-shared-bus", kSwitch},
                                          {"boost-mode", kSwitch}};
    for (const char* kind : {"all-reduce", "all-gather", "reduce-scatter", "all-to-all"}) {
      for (const char* suffix : {"", "-custom"})
        all.emplace(fmt::format("{}-implementation{}", kind, suffix), kList);
    }
    return all;
  }();
  return keys;
}

// One word stands for all dimensions.
Json parse_list(std::string_view text, std::size_t dimensions) {
  std::vector<std::string> words;
  constexpr std::string_view kSeparators = "[], \"'";
  for (std::size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(kSeparators, start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
  if (words.size() == 1 && !text.starts_with('[') && !words[0].starts_with("one"))
    words.resize(dimensions, std::string(words[0]));
  return Json::array(words);
}

// The congestion-unaware model lets any number of messages share a link for free, so `direct`,
// which sends to all peers at once, is right only where each has a link of its own. Through a
// switch, an all-to-all sends to one peer at a time.
std::string_view algorithm_for(Topology topology, bool is_all_to_all) {
  if (topology == Topology::kFullyConnected) return "direct";
  return topology == Topology::kSwitch && is_all_to_all ? "direct1" : "ring";
}

std::vector<Dimension> parse_network(std::string_view text, const std::string& name) {
  const YamlFile file(text, name);
  const YAML::Node& root = file.root();
  for (const char* key : {"npus_count", "topology", "bandwidth", "latency"}) {
    if (!root[key]) file.fail(root, fmt::format("the network has no `{}`", key));
    if (!root[key].IsSequence() || root[key].size() == 0 ||
        root[key].size() != root["npus_count"].size()) {
      file.fail(root[key],
                fmt::format("`{}` must be a list with one entry for each dimension", key));
    }
  }
  std::vector<Dimension> network;
  double npus = 1;
  for (std::size_t d = 0; d < root["topology"].size(); ++d) {
    const auto number = [&](const char* key, double least) {
      const std::optional<double> value = parse_double(root[key][d].Scalar());
      if (!value || *value < least)
        file.fail(root[key][d], fmt::format("`{}` must be a number of at least {}", key, least));
      if (*value > kLargestQuantity)
        file.fail(root[key][d], fmt::format("`{}` cannot be {}", key, root[key][d].Scalar()));
      return *value;
    };
    const auto* topology = std::ranges::find(kTopologyNames, root["topology"][d].Scalar());
    if (topology == kTopologyNames.end())
      file.fail(root["topology"][d], "`topology` must be Ring, Switch or FullyConnected");
    const double size = number("npus_count", 1);
    npus *= size;
    if (npus > INT32_MAX || size != static_cast<Rank>(size))
      file.fail(root["npus_count"][d], "this is no possible number of NPUs");
    network.push_back(
        {static_cast<Topology>(topology - kTopologyNames.begin()),
         static_cast<Rank>(size),
         {number("bandwidth", kSmallestQuantity) * kNetworkUnit, number("latency", 0)}});
  }
  return network;
}

struct FoundFile {
  std::string name;
  std::string bytes;
  std::string text;
};

// The file of the usual name, or else the only one of that kind that mentions `telltale`.
std::optional<FoundFile> find_file(const Path& folder, std::string_view usual,
                                   std::string_view telltale, const Limits& limits) {
  const auto load = [&](const Path& path) {
    FoundFile file{path.string(), read_bytes(path, without_log(limits))};
    file.text = decode_text(file.bytes, file.name);
    // ASTRA-sim cannot read UTF-16, so such a file is not copied as it is.
    if (file.bytes.find('\0') != std::string::npos) file.bytes = file.text;
    return file;
  };
  if (is_file(folder / usual)) {
    note_read(folder / usual, limits);
    return load(folder / usual);
  }
  constexpr std::uintmax_t kLargest = 1U << 16U;
  std::optional<FoundFile> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const Path suffix = entry.path().extension() == ".yaml" ? ".yml" : entry.path().extension();
    if (suffix != Path(usual).extension() || entry.file_size(ignored) > kLargest ||
        entry.path().filename() == "manifest.json")
      continue;
    FoundFile file = load(entry.path());
    if (file.text.find(telltale) == std::string::npos) continue;
    if (found) {
      const auto [first, second] = std::minmax(found->name, file.name);
      throw Error(code::kBadSystem,
                  fmt::format("both {} and {} could be ASTRA-sim's {}", first, second, usual),
                  fmt::format("call the right one {}", usual));
    }
    found = std::move(file);
  }
  if (found) note_read(found->name, limits);
  return found;
}

constexpr std::string_view kNoRemoteMemory = "{\"memory-type\": \"NO_MEMORY_EXPANSION\"}\n";

}  // namespace

AstraConfig AstraConfig::for_system(const System& system) {
  AstraConfig config;
  std::ranges::copy_if(system.network, std::back_inserter(config.network),
                       [](const Dimension& d) { return d.size > 1; });
  if (config.network.empty())
    config.network.push_back({system.network[0].topology, 2, system.network[0].link});

  const auto column = [&](auto value_of) {
    std::vector<std::string> values;
    values.reserve(config.network.size());
    for (const Dimension& dimension : config.network)
      values.push_back(fmt::format("{}", value_of(dimension)));
    return values;
  };
  config.network_text =
      fmt::format("topology: [ {} ]\nnpus_count: [ {} ]\nbandwidth: [ {} ]\nlatency: [ {} ]\n",
                  fmt::join(column([](const Dimension& d) {
                              return kTopologyNames.at(static_cast<std::size_t>(d.topology));
                            }),
                            ", "),
                  fmt::join(column([](const Dimension& d) { return d.size; }), ", "),
                  fmt::join(column([](const Dimension& d) {
                              return fmt::format("{:.9g}", d.link.bandwidth / kNetworkUnit);
                            }),
                            ", "),
                  fmt::join(column([](const Dimension& d) { return d.link.latency; }), ", "));
  config.network = parse_network(config.network_text, std::string(kAstraNetworkFile));

  const Json reducing =
      Json::array(column([](const Dimension& d) { return algorithm_for(d.topology, false); }));
  const double peak = system.device.peak(DataType::kBf16);
  config.settings = Json::object({
      {"scheduling-policy", "FIFO"},
      {"endpoint-delay", 10},
      {"active-chunks-per-dimension", 1},
      {"preferred-dataset-splits", 1},
      {"all-reduce-implementation", reducing},
      {"all-gather-implementation", reducing},
      {"reduce-scatter-implementation", reducing},
      {"all-to-all-implementation",
       Json::array(column([](const Dimension& d) { return algorithm_for(d.topology, true); }))},
      {"collective-optimization", "localBWAware"},
      {"local-mem-bw", system.device.streaming_bandwidth()},
      {"roofline-enabled", 0},
      {"peak-perf", (peak > 0 ? peak : std::ranges::max(system.device.peak_flops)) / kPeakUnit},
  });
  config.system_text = config.settings.dump();

  config.remote_memory = system.remote_memory;
  config.memory_text = Json::object({{"memory-type", "PER_NPU_MEMORY_EXPANSION"},
                                     {"remote-mem-latency",
                                      static_cast<std::uint64_t>(system.remote_memory.latency)},
                                     {"remote-mem-bw", system.remote_memory.bandwidth}})
                           .dump();
  return config;
}

std::optional<AstraConfig> AstraConfig::read(const Path& folder, const Limits& limits) {
  const std::optional<FoundFile> network =
      find_file(folder, kAstraNetworkFile, "npus_count", limits);
  if (!network) return std::nullopt;
  const std::optional<FoundFile> system =
      find_file(folder, kAstraSystemFile, "-implementation", limits);
  if (!system) return std::nullopt;
  AstraConfig config{system->bytes, network->bytes, std::string(kNoRemoteMemory),
                     Json::parse(system->text, system->name),
                     parse_network(network->text, network->name)};
  if (config.settings.kind() != Json::Kind::kObject)
    throw Error(code::kBadSystem, system->name + " is not a JSON object");
  if (const std::optional<FoundFile> memory =
          find_file(folder, kAstraMemoryFile, "memory-type", limits)) {
    config.memory_text = memory->bytes;
    const Json json = Json::parse(memory->text, memory->name);
    const Link link{json["remote-mem-bw"].as_double().value_or(0),
                    json["remote-mem-latency"].as_double().value_or(0)};
    if (std::max(link.bandwidth, link.latency) > kLargestQuantity)
      throw Error(code::kBadSystem, fmt::format("{} has a bandwidth or a latency above {}",
                                                memory->name, kLargestQuantity));
    if (json["memory-type"].text() != "NO_MEMORY_EXPANSION" && link.bandwidth > 0 &&
        link.latency >= 0)
      config.remote_memory = link;
  }
  return config;
}

void AstraConfig::set(const std::string& key, std::string_view text) {
  std::string name = key;
  std::ranges::replace(name, '_', '-');
  const auto known = known_keys().find(name);
  if (known == known_keys().end()) {
    std::vector<std::string> names;
    for (const auto& [each, type] : known_keys()) names.push_back(each);
    throw Error(code::kBadSetting, fmt::format("ASTRA-sim's system.json has no key `{}`", key),
                suggest_or_list(name, names));
  }
  const auto number = [&](const auto& parsed, std::string_view expected) {
    if (!parsed) throw Error(code::kBadSetting, fmt::format("`{}` takes {}", name, expected));
    return Json(*parsed);
  };
  Json value = text;
  if (known->second == KeyType::kInteger) value = number(parse_unsigned(text), "a whole number");
  if (known->second == KeyType::kNumber)
    value = number(parse_double(text), "a number, in ASTRA-sim's own unit");
  if (known->second == KeyType::kList)
    value = parse_list(text, name.ends_with("-custom") ? 1 : network.size());
  if (known->second == KeyType::kSwitch) {
    value = text == "true" || text == "false" ? Json(text == "true" ? 1 : 0)
                                              : number(parse_unsigned(text), "0 or 1");
  }
  settings.set(name, std::move(value));
  system_text = settings.dump();
}

double AstraConfig::number(std::string_view key, double fallback) const {
  return std::clamp(settings[key].as_double().value_or(fallback), -kLargestQuantity,
                    kLargestQuantity);
}

bool AstraConfig::is_on(std::string_view key) const {
  return !settings[key].is_null() && settings[key].as_double() != 0;
}

std::uint64_t AstraConfig::splits() const {
  return std::clamp<std::uint64_t>(settings["preferred-dataset-splits"].as_unsigned().value_or(1),
                                   1, INT32_MAX);
}

double AstraConfig::peak_flops() const { return number("peak-perf") * kPeakUnit; }

}  // namespace etforge
