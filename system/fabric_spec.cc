#include "etforge/system/fabric_spec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/suggest.h"
#include "etforge/system/keys.h"
#include "etforge/trace/node.h"

namespace etforge {
namespace {

constexpr unsigned bit_of(FabricBuilder builder) { return 1U << static_cast<unsigned>(builder); }
constexpr unsigned kForTrees = bit_of(FabricBuilder::kFatTree);
constexpr unsigned kForTori = bit_of(FabricBuilder::kTorus);
constexpr unsigned kForDragonflies = bit_of(FabricBuilder::kDragonfly);
constexpr unsigned kForFiles = bit_of(FabricBuilder::kTopologyFile);
constexpr unsigned kForBuilders = kForTrees | kForTori | kForDragonflies;
constexpr unsigned kForAllFabrics = kForBuilders | kForFiles;

struct CountKey {
  Rank FabricSpec::* value;
  std::uint64_t most;
  bool may_be_auto = false;
};
struct RatioKey {
  double FabricSpec::* value;
};
struct BandwidthKey {
  double FabricSpec::* value;
};
struct TimeKey {
  double FabricSpec::* value;
};

struct FabricKey {
  std::string_view name;
  unsigned builders;
  // Empty for a key that set() reads itself.
  std::variant<std::monostate, CountKey, RatioKey, BandwidthKey, TimeKey, bool FabricSpec::*> field;
};

constexpr std::uint64_t kMostPorts = 1U << 16U;

constexpr auto kFabricKeys = std::to_array<FabricKey>({
    {"builder", kForAllFabrics},
    {"routing", kForAllFabrics},
    {"links", kForAllFabrics},
    {"flows", kForAllFabrics, CountKey{&FabricSpec::flows, 256}},
    {"pxn", kForTrees | kForFiles, &FabricSpec::uses_pxn},
    {"switch_latency", kForAllFabrics, TimeKey{&FabricSpec::switch_latency}},
    {"npus", kForTrees | kForDragonflies, CountKey{&FabricSpec::npus, kMostFabricNpus, true}},
    {"bandwidth", kForBuilders, BandwidthKey{&FabricSpec::bandwidth}},
    {"latency", kForBuilders, TimeKey{&FabricSpec::latency}},
    {"npus_per_switch", kForTrees | kForDragonflies,
     CountKey{&FabricSpec::npus_per_switch, kMostPorts, true}},
    {"uplink_bandwidth", kForTrees | kForDragonflies, BandwidthKey{&FabricSpec::uplink_bandwidth}},
    {"levels", kForTrees, CountKey{&FabricSpec::levels, 3, true}},
    {"ports", kForTrees, CountKey{&FabricSpec::ports, kMostPorts}},
    {"leaves_per_pod", kForTrees, CountKey{&FabricSpec::leaves_per_pod, kMostPorts, true}},
    {"oversubscription", kForTrees, RatioKey{&FabricSpec::oversubscription}},
    {"pod_oversubscription", kForTrees, RatioKey{&FabricSpec::pod_oversubscription}},
    {"rails", kForTrees, CountKey{&FabricSpec::rails, 256}},
    {"joins_rails", kForTrees, &FabricSpec::joins_rails},
    {"planes", kForTrees, CountKey{&FabricSpec::planes, 64}},
    {"sites", kForTrees, CountKey{&FabricSpec::sites, 256}},
    {"site_bandwidth", kForTrees, BandwidthKey{&FabricSpec::site_bandwidth}},
    {"site_latency", kForTrees, TimeKey{&FabricSpec::site_latency}},
    {"dims", kForTori},
    {"twisted", kForTori, &FabricSpec::is_twisted},
    {"switches_per_group", kForDragonflies, CountKey{&FabricSpec::switches_per_group, 1024}},
    {"global_links", kForDragonflies, CountKey{&FabricSpec::global_links, 1024}},
    {"topology", kForFiles},
});

const FabricKey& find_fabric_key(std::string_view key) {
  const std::string_view name = key.starts_with("links.") ? "links" : key;
  const auto* const found = std::ranges::find(kFabricKeys, name, &FabricKey::name);
  if (found != kFabricKeys.end()) return *found;
  std::vector<std::string> known = {"base"};
  for (const FabricKey& each : kFabricKeys) known.emplace_back(each.name);
  unknown_key(key, "a fabric", known);
}

[[noreturn]] void refuse_fabric_value(std::string_view key, std::string_view wanted,
                                      std::string_view text) {
  throw Error(code::kBadSystem, fmt::format("`{}` must be {}, but it is `{}`", key, wanted, text));
}

template <typename Choice>
Choice read_fabric_choice(std::string_view key, std::string_view text, unsigned count) {
  return static_cast<Choice>(read_choice(key, text, all_names<Choice>(count)));
}

Rank read_fabric_count(std::string_view key, std::string_view text, const CountKey& field) {
  if (field.may_be_auto && text == "auto") return 0;
  const std::uint64_t count = parse_count(text).value_or(0);
  if (count < 1 || count > field.most)
    refuse_fabric_value(key,
                        fmt::format("a whole number from 1 to {}{}", format_count(field.most),
                                    field.may_be_auto ? ", or auto" : ""),
                        text);
  return static_cast<Rank>(count);
}

// Reads "failed" or "50%", which "at 5 ms" may follow.
FabricSpec::Fault read_fault(std::string_view key, std::string_view text) {
  constexpr std::string_view kAt = " at ";
  const std::size_t at = text.find(kAt);
  const std::string_view state = text.substr(0, at);
  FabricSpec::Fault fault{std::string(split_key(key).second)};
  if (fault.where.empty() || (state != "failed" && !state.ends_with('%')))
    throw Error(code::kBadSystem,
                fmt::format("`{}: {}` does not say what happens to which link", key, text),
                "write it like `links: {leaf0-spine1: failed, npu7: 50% at 5 ms}`");
  if (state != "failed") fault.share = read_number(key, state, 0, 1);
  if (at != std::string_view::npos)
    fault.from = std::llround(
        read_quantity(key, text.substr(at + kAt.size()), measures::kTime, "5 ms", true));
  return fault;
}

void set_fabric_field(const FabricKey& key, std::string_view text, FabricSpec& spec) {
  if (const auto* count = std::get_if<CountKey>(&key.field)) {
    spec.*count->value = read_fabric_count(key.name, text, *count);
  } else if (const auto* ratio = std::get_if<RatioKey>(&key.field)) {
    spec.*ratio->value = read_oversubscription(key.name, text);
  } else if (const auto* bandwidth = std::get_if<BandwidthKey>(&key.field)) {
    spec.*bandwidth->value = read_quantity(key.name, text, measures::kBandwidth, "400 Gb/s");
  } else if (const auto* time = std::get_if<TimeKey>(&key.field)) {
    spec.*time->value = read_quantity(key.name, text, measures::kTime, "500 ns", true);
  } else {
    spec.*std::get<bool FabricSpec::*>(key.field) = read_boolean(key.name, text);
  }
}

}  // namespace

std::string_view name_of(FabricBuilder builder) {
  static constexpr std::array<std::string_view, kFabricBuilders> kNames = {
      "fat_tree", "torus", "dragonfly", "topology_file"};
  return kNames.at(static_cast<std::size_t>(builder));
}

std::string_view name_of(Routing routing) {
  static constexpr std::array<std::string_view, kRoutings> kNames = {"spray", "ecmp",
                                                                     "dimension_order", "valiant"};
  return kNames.at(static_cast<std::size_t>(routing));
}

void FabricSpec::set(std::string_view key, std::string_view text) {
  if (key == "name") {
    name = text;
    return;
  }
  const FabricKey& known = find_fabric_key(key);
  if (key == "builder") {
    builder = read_fabric_choice<FabricBuilder>(key, text, kFabricBuilders);
  } else if (key == "routing") {
    routing = read_fabric_choice<Routing>(key, text, kRoutings);
  } else if (key == "dims") {
    dims = text == "auto" ? Shape() : Shape::parse(text);
  } else if (key == "topology") {
    topology = text;
  } else if (known.name == "links") {
    Fault fault = read_fault(key, text);
    std::erase_if(faults, [&](const Fault& other) { return other.where == fault.where; });
    faults.push_back(std::move(fault));
  } else {
    set_fabric_field(known, text, *this);
  }
  replace_setting(keys, key, text);
}

void FabricSpec::check() const {
  const auto refuse = [&](const std::string& why, std::string hint = {}) {
    throw Error(code::kBadSystem, fmt::format("the fabric {} {}", name, why), std::move(hint));
  };
  for (const auto& [key, value] : keys) {
    if ((find_fabric_key(key).builders & bit_of(builder)) == 0)
      refuse(fmt::format("is a {}, which has no `{}`", name_of(builder), key));
  }
  if (routing == Routing::kDimensionOrder && builder != FabricBuilder::kTorus)
    refuse("is no torus, so it has no order of dimensions to route by");
  if (routing == Routing::kValiant && builder != FabricBuilder::kDragonfly)
    refuse("is no dragonfly, so it has no groups to make detours through");
  if (sites > 1 && site_bandwidth == 0)
    refuse("has several sites, but no `site_bandwidth`",
           "give that of the link between two sites, such as 6.4 Tb/s");
}

}  // namespace etforge
