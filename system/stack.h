// The software that runs a job: how near its kernels come to the hardware's peaks, what its host
// and its allocator cost, and its defaults for a workload. docs/systems.md has the main keys.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/settings.h"
#include "etforge/trace/annotations.h"

namespace etforge {

// The stack of a device that names none.
inline constexpr std::string_view kPlainStack = "pytorch";

// A stack's constants on one device. Times are in nanoseconds. The functions throw Error.
struct Stack {
  struct Host {
    double launch_time = 0;
    double expert_time = 0;
    double routing_time = 0;
    double lead = 0;
  };
  struct Memory {
    double context = 0;
    double communicator = 0;
    double fragmentation = 0;
    // A further share of the activations, in freed blocks that the allocator keeps. It gives them
    // back when the device is full, so they never decide whether a job fits.
    double cache = 0;
  };
  enum class MemoryRule : std::uint8_t { kDevice, kStatic, kFree };
  // A server's scheduler and host. docs/simulation.md has the main keys. A switch is 0 or 1.
  struct Serving {
    double max_batch_tokens = 8192;
    double max_seqs = 256;
    double memory_fraction = 0.9;
    double memory_rule_index = 0;
    double block_tokens = 16;
    double mixed_steps = 1;
    double chunked_prefill = 1;
    double lookahead = 0;
    // Admission reserves a share of future output, of at most `most_reserved_tokens`. It falls from
    // the first of these to the second over `reserve_steps`.
    double output_reserve = 0;
    double least_output_reserve = 0;
    double reserve_steps = 1;
    double most_reserved_tokens = 1e6;
    // Replicas that step together wait so long until each has a prompt.
    double balance_steps = 0;
    double step_time = 0;
    double sequence_time = 0;
    double launch_time = 0;  // For each kernel of a step with prompts.
    double request_time = 0;
    double token_time = 0;  // To tokenise.

    MemoryRule memory_rule() const { return static_cast<MemoryRule>(memory_rule_index); }
  };

  std::string name;
  // By operator class: the share of peak FLOP/s that a large matrix operator reaches, or the share
  // of memory bandwidth that any other operator does. 0 means `memory_efficiency`.
  std::array<double, kOperatorClasses> efficiency{0, 0.75, 0.5, 0.55};
  double memory_efficiency = 0.8;
  double narrow_efficiency = 0.75;
  // Further factors on the speed of these kernels. cost/kernel_formula.h uses these and the next.
  double fp4_efficiency = 0.86;
  double grouped_efficiency = 0.9;
  double packed_efficiency = 1;
  double attention_backward_efficiency = 0.86;
  double fp8_attention_efficiency = 0.7;
  // Further factors on the memory's bandwidth.
  double product_memory_efficiency = 1;
  double grouped_memory_efficiency = 1;
  double fp4_memory_efficiency = 1;
  // A ramp is the depth, or the number of keys, at which a kernel reaches half its speed.
  double matmul_ramp = 256;
  double grouped_ramp = 0;  // Further, for a product over several experts.
  double matmul_tail = 0.25;
  double attention_ramp = 512;
  double attention_tail = 0.5;
  double softmax_width = 48;
  double attention_setup_time = 0;
  double communication_share = 0.2;
  double launch_time = 3000;
  double communication_launch_time = 8000;
  Host host;
  Memory reserve;
  Serving serving;
  // Defaults for a workload's parameters, as --set would give them.
  std::map<std::string, std::string> parameters;

  double efficiency_of(OperatorClass op) const {
    const double own = efficiency.at(static_cast<std::size_t>(op));
    return own > 0 ? own : memory_efficiency;
  }

  // Sets a key such as "efficiency.matmul" or "parameters.zero".
  void set(std::string_view key, std::string_view text);
  // Returns a constant as text that set() accepts.
  std::string get(std::string_view key) const;
  // The first words of its keys, such as "efficiency".
  static std::vector<std::string> key_heads();
};

// What a stack's file says, for every device.
struct StackDefinition {
  std::string name;
  std::string base;  // The bundled stack that `keys` change, if any.
  // Those of Stack::set(), and the same after "devices.NAME." for one device or architecture.
  Settings keys;
  bool lacks_base = false;  // Its file names none, so it changes the stack that it replaces.

  // Whether other keys stand below this one.
  static bool has_section(std::string_view key);
  // Checks the key and its value, and keeps them. A key for all devices drops the earlier values
  // that single devices have for it.
  void set(std::string_view key, std::string_view text);
  // `names` are those of a device, from the most general to its own. Later ones take precedence.
  Stack on_device(std::span<const std::string> names) const;
};

}  // namespace etforge
