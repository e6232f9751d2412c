#include "etforge/system/system.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/suggest.h"
#include "etforge/system/system_file.h"

namespace etforge {
namespace {

// Splits "a.b.c" into {"a", "b.c"}.
std::pair<std::string_view, std::string_view> split_key(std::string_view key) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return {key, {}};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

[[noreturn]] void unknown_key(std::string_view key, std::string_view section,
                              const std::vector<std::string>& known) {
  throw Error(code::kBadSystem,
              key.empty()
                  ? fmt::format("{} has keys of its own, and takes no single value", section)
                  : fmt::format("{} has no key `{}`", section, key),
              suggest_or_list(key, known));
}

double quantity(std::string_view key, std::string_view text, Measure measure,
                std::string_view example) {
  // Text that was pasted from a data sheet may have a no-break space before its unit.
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string plain(text);
  if (const std::size_t at = plain.find(kNoBreakSpace); at != std::string::npos)
    plain.replace(at, kNoBreakSpace.size(), " ");
  const std::optional<double> value = parse_quantity(plain, measure);
  if (!value) {
    throw Error(
        code::kBadSystem,
        fmt::format("`{}` must be {} with its unit, but it is `{}`", key, describe(measure), text),
        fmt::format("write it like `{}`", example));
  }
  if (*value < (measure == measures::kTime ? 0 : kSmallestQuantity) || *value > kLargestQuantity) {
    throw Error(code::kBadSystem, fmt::format("`{}` cannot be {}", key, text));
  }
  return *value;
}

double plain_number(std::string_view key, std::string_view text, double least, double most) {
  const bool is_percentage = most == 1 && text.ends_with('%');
  std::optional<double> value =
      parse_double(is_percentage ? text.substr(0, text.find_last_not_of(" %") + 1) : text);
  if (value && is_percentage) *value /= 100;
  if (!value || !(*value >= least && *value <= most)) {
    throw Error(code::kBadSystem, fmt::format("`{}` must be a number from {} to {}, but it is `{}`",
                                              key, least, most, text));
  }
  return *value;
}

double share(std::string_view key, std::string_view text) {
  return plain_number(key, text, 1e-6, 1);
}

struct DeviceConstant {
  std::string_view key;
  double Device::* member;
  double least;  // Negative for a time.
  double most = 1e6;
};

constexpr auto kDeviceConstants = std::to_array<DeviceConstant>(
    {{"units", &Device::units, 1},
     {"matmul_ramp", &Device::matmul_ramp, 0},
     {"attention_ramp", &Device::attention_ramp, 0},
     {"communication_share", &Device::communication_share, 0, 1},
     {"launch_time", &Device::launch_time, -1},
     {"communication_launch_time", &Device::communication_launch_time, -1}});

void set_efficiency(Device& device, std::string_view key, std::string_view text) {
  const std::optional<OperatorClass> op = find_by_name<OperatorClass>(key, kOperatorClasses);
  if (op && op != OperatorClass::kOther) {
    device.efficiency.at(static_cast<std::size_t>(*op)) = share(key, text);
  } else if (key == "memory") {
    device.memory_efficiency = share(key, text);
  } else if (key == "narrow") {
    device.narrow_efficiency = share(key, text);
  } else {
    std::vector<std::string> known = all_names<OperatorClass>(kOperatorClasses);
    known[0] = "memory";
    known.emplace_back("narrow");
    unknown_key(key, "`efficiency`", known);
  }
}

// "FullyConnected" and "fully_connected" become the same.
std::string letters_and_digits(std::string_view text) {
  std::string plain;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

template <typename Enum>
Enum choice(std::string_view text, std::string_view what, unsigned count) {
  const std::vector<std::string> names = all_names<Enum>(count);
  const auto found = std::ranges::find(names, letters_and_digits(text), letters_and_digits);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw Error(code::kBadSystem, fmt::format("there is no {} `{}`", what, text),
              suggest_or_list(text, names));
}

bool truth(std::string_view key, std::string_view text) {
  const std::string word = letters_and_digits(text);
  if (word == "true" || word == "false") return word == "true";
  throw Error(code::kBadSystem,
              fmt::format("`{}` must be true or false, but it is `{}`", key, text));
}

// `alternatives` lists the words that the key also accepts, for the error message.
Rank npu_count(std::string_view key, std::string_view text, std::string_view alternatives) {
  const std::uint64_t count = parse_count(text).value_or(0);
  if (count > 0 && count <= INT32_MAX) return static_cast<Rank>(count);
  throw Error(code::kBadSystem, fmt::format("`{}` must be a number of NPUs{}, but it is `{}`", key,
                                            alternatives, text));
}

bool set_link(Link& link, std::string_view key, std::string_view text) {
  if (key == "bandwidth") link.bandwidth = quantity(key, text, measures::kBandwidth, "400 Gb/s");
  if (key == "latency") link.latency = quantity(key, text, measures::kTime, "5 us");
  return key == "bandwidth" || key == "latency";
}

void set_dimension(Dimension& dimension, std::string_view key, std::string_view text) {
  if (key == "topology") {
    dimension.topology = choice<Topology>(text, "topology", kTopologies);
  } else if (key == "size") {
    dimension.size = text == "auto" ? Dimension::kAuto : npu_count(key, text, " or `auto`");
    // An explicit size for a side of a torus turns off the automatic choice of a slice.
    if (dimension.topology == Topology::kRing) dimension.granularity = 0;
  } else if (key == "granularity") {
    dimension.granularity = npu_count(key, text, "");
  } else if (key == "wraps_around") {
    dimension.wraps_around = truth(key, text);
  } else if (key == "astra_uses_efficiency") {
    dimension.astra_uses_efficiency = truth(key, text);
  } else if (key == "efficiency") {
    dimension.efficiency = share(key, text);
    dimension.astra_uses_efficiency = true;
  } else if (key == "ramp") {
    dimension.ramp = quantity(key, text, measures::kTime, "20 us");
  } else if (key == "reduction_efficiency") {
    dimension.reduction_efficiency = plain_number(key, text, 0, 1);
  } else if (!set_link(dimension.link, key, text)) {
    unknown_key(key, "a network dimension",
                {"topology", "size", "bandwidth", "latency", "efficiency", "ramp",
                 "reduction_efficiency", "granularity", "wraps_around", "astra_uses_efficiency"});
  }
}

void set_remote_memory(RemoteMemory& memory, std::string_view key, std::string_view text) {
  if (key != "shared_by") {
    if (!set_link(memory.link, key, text))
      unknown_key(key, "`remote_memory`", {"bandwidth", "latency", "shared_by"});
  } else if (text == "all" || text == "node") {
    memory.shared_by = text == "all" ? RemoteMemory::kAll : RemoteMemory::kNode;
  } else {
    memory.shared_by = npu_count(key, text, ", `node` or `all`");
  }
}

void set_device(Device& device, std::string_view key, std::string_view text) {
  const auto [head, rest] = split_key(key);
  if (key == "name") {
    device.name = text;
  } else if (key == "stands_in_for") {
    device.stands_in_for = text;
  } else if (key == "memory") {
    device.memory = quantity(key, text, measures::kBytes, "80 GiB");
  } else if (key == "memory_bandwidth") {
    device.memory_bandwidth = quantity(key, text, measures::kBandwidth, "3350 GB/s");
  } else if (head == "peak_flops") {
    const double peak = quantity(key, text, measures::kFlopRate, "989 TFLOP/s");
    device.stands_in_for.clear();
    if (rest.empty()) device.peak_flops.fill(peak);
    if (!rest.empty())
      device.peak_flops.at(static_cast<std::size_t>(choice<DataType>(rest, "dtype", kDataTypes))) =
          peak;
  } else if (head == "efficiency") {
    set_efficiency(device, rest, text);
  } else {
    std::vector<std::string> known = {"base",       "name",      "memory", "memory_bandwidth",
                                      "peak_flops", "efficiency"};
    for (const DeviceConstant& constant : kDeviceConstants) {
      known.emplace_back(constant.key);
      if (constant.key != key) continue;
      device.*constant.member = constant.least < 0
                                    ? quantity(key, text, measures::kTime, "3 us")
                                    : plain_number(key, text, constant.least, constant.most);
      return;
    }
    unknown_key(key, "a device", known);
  }
}

// Returns the fields that describe the device's software stack rather than its hardware.
std::vector<double*> software_constants(Device& device) {
  std::vector<double*> constants = {&device.memory_efficiency, &device.narrow_efficiency};
  for (double& efficiency : device.efficiency) constants.push_back(&efficiency);
  for (const DeviceConstant& constant : kDeviceConstants) {
    if (constant.member != &Device::units) constants.push_back(&(device.*constant.member));
  }
  return constants;
}

// Returns the bundled device that this one started from, or else the defaults.
Device uncalibrated(const Device& device) {
  const std::string& name = device.base.empty() ? device.name : device.base;
  return find_embedded(bundled_devices(), name) ? load_device(name) : Device();
}

const Json& value_at(const Json& all, std::string_view key) {
  const Json* value = &all;
  for (std::string_view head; !key.empty();) {
    std::tie(head, key) = split_key(key);
    const std::optional<std::uint64_t> index = parse_unsigned(head);
    value = index && *index < value->items().size() ? &value->items()[*index] : &(*value)[head];
  }
  return *value;
}

// Formats `value` in the first of `units` that reads back exactly. The last must be the base unit.
std::string exact_text(double value, std::initializer_list<std::string_view> units) {
  std::string text;
  for (const std::string_view name : units) {
    const Unit unit = *find_unit(name);
    const double scaled =
        value / (static_cast<double>(unit.numerator) / static_cast<double>(unit.denominator));
    text = fmt::format("{} {}", scaled, name);
    if (scaled >= 1 && parse_quantity(text, unit.measure) == value) break;
  }
  return text;
}

void add_link(Json& object, const Link& link) {
  object.add("bandwidth", exact_text(link.bandwidth, {"GB/s"}));
  object.add("latency", exact_text(link.latency, {"us", "ns"}));
}

Json device_to_json(const Device& device) {
  Json peaks = Json::object();
  for (unsigned i = 0; i < kDataTypes; ++i) {
    const auto type = static_cast<DataType>(i);
    if (device.peak(type) > 0)
      peaks.add(std::string(name_of(type)), exact_text(device.peak(type), {"TFLOP/s", "GFLOP/s"}));
  }
  Json shares = Json::object();
  for (unsigned i = 0; i < kOperatorClasses; ++i) {
    if (device.efficiency[i] > 0)
      shares.add(std::string(name_of(static_cast<OperatorClass>(i))), device.efficiency[i]);
  }
  shares.add("memory", device.memory_efficiency);
  shares.add("narrow", device.narrow_efficiency);
  Json json = Json::object({{"name", device.name},
                            {"memory", exact_text(device.memory, {"GiB", "B"})},
                            {"memory_bandwidth", exact_text(device.memory_bandwidth, {"GB/s"})},
                            {"peak_flops", peaks},
                            {"efficiency", shares}});
  for (const DeviceConstant& constant : kDeviceConstants) {
    const double value = device.*constant.member;
    json.add(std::string(constant.key),
             constant.least < 0 ? Json(exact_text(value, {"us", "ns"})) : Json(value));
  }
  if (!device.base.empty() && device.base != device.name) json.add("base", device.base);
  if (!device.stands_in_for.empty()) json.add("stands_in_for", device.stands_in_for);
  return json;
}

}  // namespace

std::string_view name_of(Topology topology) {
  static constexpr std::array<std::string_view, kTopologies> kNames = {"ring", "switch",
                                                                       "fully_connected"};
  return kNames.at(static_cast<std::size_t>(topology));
}

Shape shape_of(std::span<const Dimension> network) {
  Shape shape;
  for (const Dimension& dimension : network) shape.sizes.push_back(dimension.size);
  return shape;
}

Rank RemoteMemory::pool_size(const Shape& shape) const {
  if (shared_by == kAll) return shape.num_npus();
  return shared_by == kNode ? shape.sizes[0] : std::min(shared_by, shape.num_npus());
}

void System::replace_device(Device next) {
  if (device.memory == 0) {  // There is none yet.
    device = std::move(next);
    return;
  }
  Device stock = uncalibrated(device);
  Device next_stock = uncalibrated(next);
  const std::vector<double*> old_values = software_constants(device);
  const std::vector<double*> old_defaults = software_constants(stock);
  const std::vector<double*> new_values = software_constants(next);
  const std::vector<double*> new_defaults = software_constants(next_stock);
  for (std::size_t i = 0; i < old_values.size(); ++i) {
    if (*old_values[i] != *old_defaults[i] && *new_values[i] == *new_defaults[i])
      *new_values[i] = *old_values[i];
  }
  device = std::move(next);
}

void System::set(std::string_view key, std::string_view text, const Limits& limits) {
  const auto [head, rest] = split_key(key);
  if (key == "name") {
    name = text;
  } else if (key == "device" || key == "device.base") {
    replace_device(load_device(std::string(text), limits));
  } else if (head == "device") {
    set_device(device, rest, text);
  } else if (head == "remote_memory") {
    set_remote_memory(remote_memory, rest, text);
  } else if (head == "network") {
    const auto [number, field] = split_key(rest);
    const std::optional<std::uint64_t> index = parse_unsigned(number);
    if (!index || *index >= network.size()) {
      throw Error(code::kBadSystem, fmt::format("the network has {}, numbered from 0, and no `{}`",
                                                count_of(network.size(), "dimension"), number));
    }
    set_dimension(network[*index], field, text);
  } else if (!imperfections.set(key, text)) {
    unknown_key(head, "a system",
                {"name", "device", "network", "remote_memory", "slow_ranks", "slow_links", "jitter",
                 "seed"});
  }
}

std::string System::get(std::string_view key) const { return value_at(to_json(), key).text(); }

bool System::has_section(std::string_view key) const {
  const Json::Kind kind = value_at(to_json(), key).kind();
  return kind == Json::Kind::kObject || kind == Json::Kind::kArray || key == "slow_ranks" ||
         split_key(key).first == "slow_links";
}

Json System::to_json() const {
  Json dimensions = Json::array();
  for (const Dimension& dimension : network) {
    Json entry = Json::object(
        {{"topology", name_of(dimension.topology)},
         {"size", dimension.size == Dimension::kAuto ? Json("auto") : Json(dimension.size)}});
    add_link(entry, dimension.link);
    entry.add("efficiency", dimension.efficiency);
    entry.add("ramp", exact_text(dimension.ramp, {"us", "ns"}));
    if (dimension.reduction_efficiency > 0)
      entry.add("reduction_efficiency", dimension.reduction_efficiency);
    if (dimension.granularity > 0) entry.add("granularity", dimension.granularity);
    if (!dimension.wraps_around) entry.add("wraps_around", false);
    if (dimension.astra_uses_efficiency) entry.add("astra_uses_efficiency", true);
    dimensions.push(std::move(entry));
  }
  Json remote = Json::object();
  add_link(remote, remote_memory.link);
  if (const Rank sharers = remote_memory.shared_by;
      sharers == RemoteMemory::kAll || sharers == RemoteMemory::kNode) {
    remote.add("shared_by", sharers == RemoteMemory::kAll ? "all" : "node");
  } else if (sharers > 1) {
    remote.add("shared_by", std::to_string(sharers));
  }
  Json json = Json::object({{"name", name},
                            {"device", device_to_json(device)},
                            {"network", dimensions},
                            {"remote_memory", remote}});
  imperfections.add_to(json);
  return json;
}

}  // namespace etforge
