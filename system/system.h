#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/base/limits.h"
#include "etforge/system/fabric_spec.h"
#include "etforge/system/imperfections.h"
#include "etforge/system/keys.h"
#include "etforge/system/placement.h"
#include "etforge/system/stack.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/shape.h"

// The hardware that a trace set runs on. Rates are in bytes or FLOPs a nanosecond, which is GB/s
// and GFLOP/s. The functions throw Error.
namespace etforge {

// docs/systems.md explains each field.
struct Device {
  std::string name;
  std::string base;  // The bundled device that it started from, if any.
  // Names the GPU of a recording if this device is only a stand-in for it, with other peaks.
  std::string stands_in_for;
  std::string architecture;                     // By which a stack knows a family of devices.
  std::array<double, kDataTypes> peak_flops{};  // 0 for a type that it lacks.
  double memory = 0;                            // Bytes.
  double memory_bandwidth = 0;
  double units = 128;
  std::string usual_stack{kPlainStack};
  // The constants that were set or calibrated for this device, which outrank those of any stack.
  Settings stack_keys;

  double peak(DataType type) const { return peak_flops.at(static_cast<std::size_t>(type)); }
};

struct Link {
  double bandwidth = 0;  // In one direction.
  double latency = 0;    // Of one hop.
};

// The memory that load() and store() use, and the link to it.
struct RemoteMemory {
  // Besides these two, `shared_by` may be any number of neighbouring NPUs.
  static constexpr Rank kAll = 0;
  static constexpr Rank kNode = ~Rank{0};

  Link link;
  Rank shared_by = 1;  // How many NPUs share the link's bandwidth.

  // The NPUs that share one link in a job of this shape.
  Rank pool_size(const Shape& shape) const;
};

enum class Topology : std::uint8_t { kRing, kSwitch, kFullyConnected };
inline constexpr unsigned kTopologies = 3;
std::string_view name_of(Topology topology);

struct Dimension {
  static constexpr Rank kAuto = 0;
  Topology topology = Topology::kSwitch;
  Rank size = kAuto;
  Link link;
  double efficiency = 0.8;
  double ramp = 20'000;
  double reduction_efficiency = 0;  // 0 if the switch cannot reduce.
  Rank granularity = 0;             // If not 0, a job may take any multiple of so many NPUs.
  bool wraps_around = true;         // Whether a ring's ends are joined.
  // ASTRA-sim has no efficiency, so one that the user chose lowers the bandwidth in its files.
  bool astra_uses_efficiency = false;
  // These two limit what leaves one block, which is all that the inner dimensions join.
  double oversubscription = 1;
  double total_bandwidth = 0;  // 0 if it has no limit.
  bool shares_nic = true;      // If it is a switch beyond an outer switch.

  // The share of their links' bandwidth that the NPUs of a block can use at once.
  double usable_share(Rank block_size) const;

  double astra_bandwidth() const {
    return link.bandwidth * (astra_uses_efficiency ? efficiency : 1);
  }
};

Shape shape_of(std::span<const Dimension> network);

struct MeasuredKernels;

struct System {
  std::string name;
  Device device;
  std::vector<Dimension> network;  // Innermost first.
  RemoteMemory remote_memory;
  Imperfections imperfections;
  std::optional<StackDefinition> chosen_stack;  // If it is not left to the device.
  Stack stack;                                  // As it runs on this device.
  // The user's kernel times for this device, or null. They are not part of a system's file.
  std::shared_ptr<const MeasuredKernels> kernels;

  // If there is one, it takes the place of the network between machines for the builtin engine.
  std::optional<FabricSpec> fabric;
  Placement placement;
  // If the system was calibrated: the keys that were fitted to the run.
  std::optional<std::vector<std::string>> measured;

  Shape shape() const { return shape_of(network); }

  // Sets a key such as "network.1.bandwidth" from text such as "100 Gb/s". `limits` applies when
  // the value names a device file.
  void set(std::string_view key, std::string_view text, const Limits& limits = {});
  // Changes the hardware, but keeps the constants that were calibrated, unless `next` has its own.
  void replace_device(Device next);
  void replace_stack(StackDefinition next);
  // The bandwidth of an elementwise operator, rounded to whole GB/s from 100 GB/s up.
  double streaming_bandwidth() const;
  // Whether the key names a map or a list, such as "device.efficiency", rather than one value.
  bool has_section(std::string_view key) const;
  // The keys at the top of a system's file.
  static std::vector<std::string> key_heads();
  // Returns the value of a scalar key, as text that set() accepts.
  std::string get(std::string_view key) const;
  // In the layout of a system file, and with every digit that parse_system() needs to get it back.
  Json to_json() const;
  // Works `stack` out again, after a change to the device's name, architecture or stack_keys.
  void settle_stack();
};

inline constexpr std::size_t kMostDimensions = 10;  // ASTRA-sim skips any beyond these.

}  // namespace etforge
