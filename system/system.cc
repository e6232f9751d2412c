#include "etforge/system/system.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/suggest.h"
#include "etforge/system/fabric_file.h"
#include "etforge/system/stack_file.h"
#include "etforge/system/system_file.h"

namespace etforge {
namespace {

// `alternatives` lists the words that the key also accepts, for the error message.
Rank npu_count(std::string_view key, std::string_view text, std::string_view alternatives) {
  const std::uint64_t count = parse_count(text).value_or(0);
  if (count > 0 && count <= INT32_MAX) return static_cast<Rank>(count);
  throw Error(code::kBadSystem, fmt::format("`{}` must be a number of NPUs{}, but it is `{}`", key,
                                            alternatives, text));
}

bool set_link(Link& link, std::string_view key, std::string_view text) {
  if (key == "bandwidth")
    link.bandwidth = read_quantity(key, text, measures::kBandwidth, "400 Gb/s");
  if (key == "latency") link.latency = read_quantity(key, text, measures::kTime, "5 us");
  return key == "bandwidth" || key == "latency";
}

void set_dimension(Dimension& dimension, std::string_view key, std::string_view text) {
  if (key == "topology") {
    dimension.topology =
        static_cast<Topology>(read_choice("topology", text, all_names<Topology>(kTopologies)));
  } else if (key == "size") {
    dimension.size = text == "auto" ? Dimension::kAuto : npu_count(key, text, " or `auto`");
    // An explicit size for a side of a torus turns off the automatic choice of a slice.
    if (dimension.topology == Topology::kRing) dimension.granularity = 0;
  } else if (key == "granularity") {
    dimension.granularity = npu_count(key, text, "");
  } else if (key == "wraps_around") {
    dimension.wraps_around = read_boolean(key, text);
  } else if (key == "astra_uses_efficiency") {
    dimension.astra_uses_efficiency = read_boolean(key, text);
  } else if (key == "efficiency") {
    dimension.efficiency = read_share(key, text);
    dimension.astra_uses_efficiency = true;
  } else if (key == "oversubscription") {
    dimension.oversubscription = read_oversubscription(key, text);
  } else if (key == "total_bandwidth") {
    dimension.total_bandwidth = read_quantity(key, text, measures::kBandwidth, "6400 Gb/s");
  } else if (key == "shares_nic") {
    dimension.shares_nic = read_boolean(key, text);
  } else if (key == "ramp") {
    dimension.ramp = read_quantity(key, text, measures::kTime, "20 us");
  } else if (key == "reduction_efficiency") {
    dimension.reduction_efficiency = read_number(key, text, 0, 1);
  } else if (!set_link(dimension.link, key, text)) {
    unknown_key(key, "a network dimension",
                {"topology", "size", "bandwidth", "latency", "efficiency", "ramp",
                 "reduction_efficiency", "granularity", "wraps_around", "astra_uses_efficiency",
                 "oversubscription", "total_bandwidth", "shares_nic"});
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
    device.memory = read_quantity(key, text, measures::kBytes, "80 GiB");
  } else if (key == "memory_bandwidth") {
    device.memory_bandwidth = read_quantity(key, text, measures::kBandwidth, "3350 GB/s");
  } else if (head == "peak_flops") {
    const double peak = read_quantity(key, text, measures::kFlopRate, "989 TFLOP/s");
    device.stands_in_for.clear();
    if (rest.empty()) device.peak_flops.fill(peak);
    if (!rest.empty())
      device.peak_flops.at(read_choice("dtype", rest, all_names<DataType>(kDataTypes))) = peak;
  } else if (key == "units") {
    constexpr double kMostUnits = 1e6;
    device.units = read_number(key, text, 1, kMostUnits);
  } else if (key == "architecture") {
    device.architecture = text;
  } else if (key == "stack") {
    if (!find_embedded(bundled_stacks(), text))
      throw Error(code::kBadSystem, fmt::format("there is no bundled stack `{}`", text),
                  suggest_or_list(text, names_of(bundled_stacks())));
    device.usual_stack = text;
  } else {
    std::vector<std::string> known = Stack::key_heads();
    known.insert(known.begin(), {"base", "name", "memory", "memory_bandwidth", "peak_flops",
                                 "units", "architecture", "stack"});
    unknown_key(key, "a device", known);
  }
}

// Reads keys with blanks between them, or "none".
std::vector<std::string> read_measured_keys(std::string_view text) {
  std::vector<std::string> keys;
  for (const auto word : std::views::split(text, ' ')) {
    if (std::string key(word.begin(), word.end()); !key.empty() && key != "none")
      keys.push_back(std::move(key));
  }
  return keys;
}

// For "device.launch_time", returns "launch_time". Returns nothing for a key of the hardware.
std::optional<std::string_view> as_stack_key(std::string_view key) {
  static const std::vector<std::string> heads = Stack::key_heads();
  const auto [head, rest] = split_key(key);
  if (head != "device" || std::ranges::count(heads, split_key(rest).first) == 0)
    return std::nullopt;
  return rest;
}

// Adds keys such as "host.lead" as nested maps. Numbers stay numbers.
void add_nested(const Settings& keys, Json& object) {
  std::vector<std::string_view> done;
  for (const auto& [key, value] : keys) {
    const auto [head, rest] = split_key(key);
    if (std::ranges::count(done, head) > 0) continue;
    done.push_back(head);
    if (rest.empty()) {
      const std::optional<double> number = parse_double(value);
      object.add(key, number ? Json(*number) : Json(value));
      continue;
    }
    Settings inner;
    for (const auto& [other, its_value] : keys) {
      if (split_key(other).first == head) inner.emplace_back(split_key(other).second, its_value);
    }
    Json section = Json::object();
    add_nested(inner, section);
    object.add(std::string(head), std::move(section));
  }
}

Json stack_to_json(const StackDefinition& stack) {
  if (stack.keys.empty() && stack.name == stack.base) return stack.name;
  Json json = Json::object({{"name", stack.name}});
  json.add("base", stack.base.empty() ? "none" : stack.base);
  add_nested(stack.keys, json);
  return json;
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
  Json json = Json::object({{"name", device.name},
                            {"memory", exact_text(device.memory, {"GiB", "B"})},
                            {"memory_bandwidth", exact_text(device.memory_bandwidth, {"GB/s"})},
                            {"peak_flops", peaks},
                            {"units", device.units}});
  if (!device.architecture.empty()) json.add("architecture", device.architecture);
  json.add("stack", device.usual_stack);
  add_nested(device.stack_keys, json);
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

double Dimension::usable_share(Rank block_size) const {
  const double share = std::min(1.0, 1 / oversubscription);
  return total_bandwidth > 0 ? std::min(share, total_bandwidth / (link.bandwidth * block_size))
                             : share;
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

double System::streaming_bandwidth() const {
  const double exact = device.memory_bandwidth * stack.efficiency_of(OperatorClass::kElementwise);
  return exact < 100 ? exact : std::round(exact);
}

void System::replace_device(Device next) {
  for (const auto& setting : device.stack_keys) {
    if (!find_setting(next.stack_keys, setting.first)) next.stack_keys.push_back(setting);
  }
  device = std::move(next);
  settle_stack();
}

void System::replace_stack(StackDefinition next) {
  if (next.lacks_base) {
    StackDefinition changed = chosen_stack.value_or(StackDefinition{stack.name, stack.name});
    changed.name = next.name;
    for (const auto& [key, value] : next.keys) changed.set(key, value);
    next = std::move(changed);
  }
  chosen_stack = std::move(next);
  settle_stack();
}

void System::settle_stack() {
  const StackDefinition usual{device.usual_stack, device.usual_stack};
  stack = chosen_stack.value_or(usual).on_device(
      std::array{device.architecture, device.base, device.name});
  for (const auto& [key, value] : device.stack_keys) stack.set(key, value);
}

void System::set(std::string_view key, std::string_view text, const Limits& limits) {
  const auto [head, rest] = split_key(key);
  if (key == "name") {
    name = text;
  } else if (key == "device" || key == "device.base") {
    Device next = load_device(std::string(text), limits);
    // The constants stay, but they were not measured on this device.
    if (measured && next.name != device.name)
      std::erase_if(*measured, [](const std::string& each) { return each.starts_with("device."); });
    replace_device(std::move(next));
  } else if (const std::optional<std::string_view> own = as_stack_key(key)) {
    stack.set(*own, text);
    replace_setting(device.stack_keys, *own,
                    own->starts_with("parameters.") ? std::string(text) : stack.get(*own));
  } else if (head == "device") {
    set_device(device, rest, text);
    if (rest == "name" || rest == "architecture" || rest == "stack") settle_stack();
  } else if (key == "stack" || key == "stack.base") {
    replace_stack(load_stack(std::string(text), text, limits));
  } else if (head == "stack") {
    StackDefinition next = chosen_stack.value_or(StackDefinition{stack.name, stack.name});
    next.set(rest, text);
    replace_stack(std::move(next));
  } else if (key == "fabric" || key == "fabric.base") {
    fabric =
        text == "none" ? std::nullopt : std::optional(load_fabric(std::string(text), text, limits));
    if (!fabric) placement = {};
  } else if (head == "fabric") {
    if (!fabric) fabric = FabricSpec{"custom"};
    fabric->set(rest, text);
  } else if (key == "placement") {
    placement = Placement::read(std::string(text), text, limits);
  } else if (key == "measured") {
    measured = read_measured_keys(text);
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
    if (key == "base")
      throw Error(code::kBadSystem, "only a system's file has a `base`", "name it with --system");
    unknown_key(head, "a system", key_heads());
  }
}

std::vector<std::string> System::key_heads() {
  return {"base",          "name",       "device",     "stack",  "network", "fabric",  "placement",
          "remote_memory", "slow_ranks", "slow_links", "jitter", "seed",    "measured"};
}

std::string System::get(std::string_view key) const {
  const std::optional<std::string_view> own = as_stack_key(key);
  return own ? stack.get(*own) : value_at(to_json(), key).text();
}

bool System::has_section(std::string_view key) const {
  const auto [head, rest] = split_key(key);
  if (head == "stack") return rest.empty() || StackDefinition::has_section(rest);
  if (const std::optional<std::string_view> own = as_stack_key(key))
    return StackDefinition::has_section(*own);
  const Json::Kind kind = value_at(to_json(), key).kind();
  return kind == Json::Kind::kObject || kind == Json::Kind::kArray || key == "slow_ranks" ||
         head == "slow_links" || key == "fabric" || key == "fabric.links";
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
    if (dimension.oversubscription != 1) entry.add("oversubscription", dimension.oversubscription);
    if (dimension.total_bandwidth > 0)
      entry.add("total_bandwidth", exact_text(dimension.total_bandwidth, {"GB/s"}));
    if (!dimension.shares_nic) entry.add("shares_nic", false);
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
  if (chosen_stack) json.add("stack", stack_to_json(*chosen_stack));
  if (fabric) {
    Json keys = Json::object({{"name", fabric->name}});
    add_nested(fabric->keys, keys);
    json.add("fabric", std::move(keys));
  }
  if (placement.kind != Placement::Kind::kPacked) json.add("placement", placement.text());
  imperfections.add_to(json);
  if (measured)
    json.add("measured", measured->empty() ? "none" : fmt::to_string(fmt::join(*measured, " ")));
  return json;
}

}  // namespace etforge
