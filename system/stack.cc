#include "etforge/system/stack.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/ascii.h"
#include "etforge/system/keys.h"
#include "etforge/system/stack_file.h"

namespace etforge {
namespace {

enum class ConstantKind : std::uint8_t {
  kEfficiency,
  kShare,
  kCount,
  kWhole,
  kTime,
  kSize,
  kSwitch,
  kMemoryRule
};

constexpr std::array<std::string_view, 3> kMemoryRules = {"device", "static", "free"};

struct StackConstant {
  std::string key;
  ConstantKind kind;
  double* value;
};

std::vector<StackConstant> constants_of(Stack& stack) {
  using enum ConstantKind;
  std::vector<StackConstant> constants = {
      {"efficiency.memory", kEfficiency, &stack.memory_efficiency},
      {"efficiency.narrow", kEfficiency, &stack.narrow_efficiency},
      {"efficiency.fp4", kEfficiency, &stack.fp4_efficiency},
      {"efficiency.grouped", kEfficiency, &stack.grouped_efficiency},
      {"efficiency.packed", kEfficiency, &stack.packed_efficiency},
      {"efficiency.product_memory", kEfficiency, &stack.product_memory_efficiency},
      {"efficiency.fp4_memory", kEfficiency, &stack.fp4_memory_efficiency},
      {"efficiency.grouped_memory", kEfficiency, &stack.grouped_memory_efficiency},
      {"efficiency.attention_backward", kEfficiency, &stack.attention_backward_efficiency},
      {"efficiency.fp8_attention", kEfficiency, &stack.fp8_attention_efficiency},
      {"matmul_ramp", kCount, &stack.matmul_ramp},
      {"grouped_ramp", kCount, &stack.grouped_ramp},
      {"matmul_tail", kCount, &stack.matmul_tail},
      {"attention_ramp", kCount, &stack.attention_ramp},
      {"attention_tail", kCount, &stack.attention_tail},
      {"softmax_width", kCount, &stack.softmax_width},
      {"attention_setup_time", kTime, &stack.attention_setup_time},
      {"communication_share", kShare, &stack.communication_share},
      {"launch_time", kTime, &stack.launch_time},
      {"communication_launch_time", kTime, &stack.communication_launch_time},
      {"host.launch_time", kTime, &stack.host.launch_time},
      {"host.expert_time", kTime, &stack.host.expert_time},
      {"host.routing_time", kTime, &stack.host.routing_time},
      {"host.lead", kTime, &stack.host.lead},
      {"reserve.context", kSize, &stack.reserve.context},
      {"reserve.communicator", kSize, &stack.reserve.communicator},
      {"reserve.fragmentation", kShare, &stack.reserve.fragmentation},
      {"reserve.cache", kShare, &stack.reserve.cache},
      {"serving.max_batch_tokens", kWhole, &stack.serving.max_batch_tokens},
      {"serving.max_seqs", kWhole, &stack.serving.max_seqs},
      {"serving.memory_fraction", kEfficiency, &stack.serving.memory_fraction},
      {"serving.memory_rule", kMemoryRule, &stack.serving.memory_rule_index},
      {"serving.block_tokens", kWhole, &stack.serving.block_tokens},
      {"serving.mixed_steps", kSwitch, &stack.serving.mixed_steps},
      {"serving.chunked_prefill", kSwitch, &stack.serving.chunked_prefill},
      {"serving.lookahead", kSwitch, &stack.serving.lookahead},
      {"serving.output_reserve", kShare, &stack.serving.output_reserve},
      {"serving.least_output_reserve", kShare, &stack.serving.least_output_reserve},
      {"serving.reserve_steps", kWhole, &stack.serving.reserve_steps},
      {"serving.most_reserved_tokens", kWhole, &stack.serving.most_reserved_tokens},
      {"serving.balance_steps", kCount, &stack.serving.balance_steps},
      {"serving.step_time", kTime, &stack.serving.step_time},
      {"serving.sequence_time", kTime, &stack.serving.sequence_time},
      {"serving.launch_time", kTime, &stack.serving.launch_time},
      {"serving.request_time", kTime, &stack.serving.request_time},
      {"serving.token_time", kTime, &stack.serving.token_time}};
  for (unsigned i = 1; i < kOperatorClasses; ++i) {
    constants.push_back({"efficiency." + std::string(name_of(static_cast<OperatorClass>(i))),
                         kEfficiency, &stack.efficiency.at(i)});
  }
  return constants;
}

StackConstant find_constant(Stack& stack, std::string_view key) {
  const auto [head, rest] = split_key(key);
  std::vector<std::string> siblings;
  for (StackConstant& constant : constants_of(stack)) {
    if (constant.key == key) return std::move(constant);
    const auto [its_head, its_rest] = split_key(constant.key);
    if (its_head == head && !its_rest.empty()) siblings.emplace_back(its_rest);
  }
  if (!siblings.empty()) unknown_key(rest, fmt::format("`{}`", head), siblings);
  std::vector<std::string> known = Stack::key_heads();
  known.insert(known.end(), {"base", "devices"});
  unknown_key(key, "a stack", known);
}

double read_constant(const StackConstant& constant, std::string_view text) {
  constexpr double kLargestCount = 1e6;
  switch (constant.kind) {
    case ConstantKind::kEfficiency:
      return read_share(split_key(constant.key).second, text);
    case ConstantKind::kShare:
      return read_number(constant.key, text, 0, 1);
    case ConstantKind::kCount:
      return read_number(constant.key, text, 0, kLargestCount);
    case ConstantKind::kWhole:
      if (const auto count = static_cast<double>(parse_count(text).value_or(0));
          count >= 1 && count <= kLargestCount)
        return count;
      throw Error(code::kBadSystem,
                  fmt::format("`{}` must be a whole number from 1 to {}, but it is `{}`",
                              constant.key, kLargestCount, text));
    case ConstantKind::kSwitch:
      return read_boolean(constant.key, text) ? 1 : 0;
    case ConstantKind::kMemoryRule:
      if (const auto* rule = std::ranges::find(kMemoryRules, text); rule != kMemoryRules.end())
        return static_cast<double>(rule - kMemoryRules.begin());
      throw Error(code::kBadSystem, fmt::format("`{}` is one of {}, not `{}`", constant.key,
                                                fmt::join(kMemoryRules, ", "), text));
    case ConstantKind::kTime:
      return read_quantity(constant.key, text, measures::kTime, "3 us");
    case ConstantKind::kSize:
      break;
  }
  return read_quantity(constant.key, text, measures::kBytes, "512 MiB", true);
}

// Splits "devices.h100.launch_time" into {"h100", "launch_time"}. Other keys have no device.
std::pair<std::string_view, std::string_view> split_device(std::string_view key) {
  const auto [head, rest] = split_key(key);
  return head == "devices" ? split_key(rest) : std::pair(std::string_view(), key);
}

void apply_keys(const Settings& keys, std::span<const std::string> names, Stack& stack) {
  const auto apply_for = [&](std::string_view name) {
    for (const auto& [key, value] : keys) {
      const auto [device, rest] = split_device(key);
      if (ascii::are_equal_ignoring_case(device, name)) stack.set(rest, value);
    }
  };
  apply_for("");
  for (const std::string& name : names) {
    if (!name.empty()) apply_for(name);
  }
}

}  // namespace

void Stack::set(std::string_view key, std::string_view text) {
  if (const auto [head, rest] = split_key(key); head == "parameters") {
    if (rest.empty()) unknown_key(rest, "`parameters`", {});
    if (rest == "tp" || rest == "cp" || rest == "dp" || rest == "pp")
      throw Error(
          code::kBadSystem,
          fmt::format("`{}` is an axis of the job's mesh, so a stack has no default for it", rest),
          fmt::format("give it with --set {}={}", rest, text));
    parameters[std::string(rest)] = text;
    return;
  }
  const StackConstant constant = find_constant(*this, key);
  *constant.value = read_constant(constant, text);
}

std::string Stack::get(std::string_view key) const {
  Stack copy = *this;
  const auto [found, kind, value] = find_constant(copy, key);
  if (kind == ConstantKind::kSwitch) return *value == 0 ? "false" : "true";
  if (kind == ConstantKind::kMemoryRule)
    return std::string(kMemoryRules.at(static_cast<std::size_t>(*value)));
  if (kind == ConstantKind::kTime) return exact_text(*value, {"us", "ns"});
  if (kind == ConstantKind::kSize) return exact_text(*value, {"GiB", "MiB", "B"});
  return fmt::format("{}",
                     kind == ConstantKind::kEfficiency && *value == 0 ? memory_efficiency : *value);
}

std::vector<std::string> Stack::key_heads() {
  Stack any;
  std::vector<std::string> heads = {"parameters"};
  for (const StackConstant& constant : constants_of(any)) {
    const std::string_view head = split_key(constant.key).first;
    if (std::ranges::count(heads, head) == 0) heads.emplace_back(head);
  }
  return heads;
}

bool StackDefinition::has_section(std::string_view key) {
  const std::string_view own = split_device(key).second;
  Stack any;
  return own.empty() || own == "parameters" ||
         std::ranges::any_of(constants_of(any), [&](const StackConstant& constant) {
           return constant.key != own && split_key(constant.key).first == own;
         });
}

void StackDefinition::set(std::string_view key, std::string_view text) {
  if (key == "name") {
    name = text;
    return;
  }
  const std::string_view own = split_device(key).second;
  if (own.empty()) unknown_key(own, fmt::format("`{}`", key), Stack::key_heads());
  Stack().set(own, text);
  if (own == key)
    std::erase_if(keys, [&](const auto& each) { return split_device(each.first).second == key; });
  replace_setting(keys, key, text);
}

Stack StackDefinition::on_device(std::span<const std::string> names) const {
  Stack stack = base.empty() ? Stack() : bundled_stack(base).on_device(names);
  stack.name = name;
  apply_keys(keys, names, stack);
  return stack;
}

}  // namespace etforge
