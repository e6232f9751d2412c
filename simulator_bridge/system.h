#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/embedded_file.h"
#include "etforge/base/json.h"
#include "etforge/simulator_bridge/imperfections.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/shape.h"

// The hardware that a trace set runs on. Rates are in bytes or FLOPs a nanosecond, which is GB/s
// and GFLOP/s. The functions throw Error.
namespace etforge {

inline constexpr std::string_view kDefaultSystem = "dgx-h100";

// Bounds on a system's sizes, rates and times that keep all that is derived from them finite. A
// time may also be 0.
inline constexpr double kSmallestQuantity = 1e-9;
inline constexpr double kLargestQuantity = 1e18;

// docs/systems.md says what each constant means. The defaults are typical of a recent GPU.
struct Device {
  std::string name;
  std::array<double, kDataTypes> peak_flops{};  // 0 for a type that it lacks.
  double memory = 0;                            // Bytes.
  double memory_bandwidth = 0;

  // By class: the share of the peak that a large matrix operator reaches, or the share of the
  // bandwidth that any other does. 0 stands for `memory_efficiency`.
  std::array<double, kOperatorClasses> efficiency{0, 0.75, 0.5, 0.55};
  double memory_efficiency = 0.8;
  double narrow_efficiency = 0.75;
  double units = 128;
  double matmul_ramp = 256;
  double attention_ramp = 512;
  double communication_share = 0.2;
  double launch_time = 3000;
  double communication_launch_time = 8000;

  double peak(DataType type) const { return peak_flops.at(static_cast<std::size_t>(type)); }
  double efficiency_of(OperatorClass op) const {
    const double own = efficiency.at(static_cast<std::size_t>(op));
    return own > 0 ? own : memory_efficiency;
  }
  // What adding two buffers reaches, in whole GB/s if it is that fast.
  double streaming_bandwidth() const {
    const double exact = memory_bandwidth * efficiency_of(OperatorClass::kElementwise);
    return exact < 100 ? exact : std::round(exact);
  }
};

struct Link {
  double bandwidth = 0;  // In one direction.
  double latency = 0;    // Of one hop.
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
};

Shape shape_of(std::span<const Dimension> network);

struct System {
  std::string name;
  Device device;
  std::vector<Dimension> network;  // Innermost first.
  Link remote_memory;              // What load() and store() cross.
  Imperfections imperfections;

  Shape shape() const { return shape_of(network); }

  // Sets a key such as "network.1.bandwidth" from text such as "100 Gb/s".
  void set(std::string_view key, std::string_view text);
  // The text that set() takes for a key with one value.
  std::string get(std::string_view key) const;
  // In the layout of a system file, and with every digit that parse_system() needs to get it back.
  Json to_json() const;
};

std::span<const EmbeddedFile> bundled_systems();
std::span<const EmbeddedFile> bundled_devices();
Device bundled_device(std::string_view name);

// From the text of a system file, which messages call `name`.
System parse_system(std::string_view text, std::string_view name);

// A file that parse_system() reads back, under whatever name it gets.
std::string system_text(const System& system, const std::string& comment);
// The bundled system with the device that a driver calls so, as in "NVIDIA A100-SXM4-80GB".
std::optional<System> system_with_device(std::string_view product);

inline constexpr std::size_t kMostDimensions = 10;  // ASTRA-sim skips any beyond these.

struct ShapeRequest {
  std::optional<Shape> dims;
  std::optional<std::size_t> num_dims;
};

// Gives every dimension its size for a job of `num_npus`.
void settle_shape(System& system, Rank num_npus, const ShapeRequest& request);

}  // namespace etforge
