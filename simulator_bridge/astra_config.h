#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/simulator_bridge/system.h"

namespace etforge {

inline constexpr std::string_view kAstraSystemFile = "system.json";
inline constexpr std::string_view kAstraNetworkFile = "network.yml";
inline constexpr std::string_view kAstraMemoryFile = "remote_memory.json";

// ASTRA-sim's three configuration files: their bytes, and what they say. The functions throw Error.
struct AstraConfig {
  std::string system_text;
  std::string network_text;
  std::string memory_text;

  Json settings;                   // system.json
  std::vector<Dimension> network;  // In our units.
  std::optional<Link> remote_memory;

  // ASTRA-sim has no dimension of size 1, so those are left out, and a job of one NPU gets a
  // second.
  static AstraConfig for_system(const System& system);
  // Empty if the folder lacks the system or the network file. They may have other names.
  static std::optional<AstraConfig> read(const Path& folder, const Limits& limits);

  // Sets a key of system.json.
  void set(const std::string& key, std::string_view text);

  Shape shape() const { return shape_of(network); }
  // No further from 0 than kLargestQuantity.
  double number(std::string_view key, double fallback = 0) const;
  // As ASTRA-sim reads a switch: anything but the number 0 is on.
  bool is_on(std::string_view key) const;
  std::uint64_t splits() const;
  // The roofline's peak, in FLOPs a nanosecond.
  double peak_flops() const;
};

}  // namespace etforge
