#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etforge/simulator_bridge/config/astra_files.h"
#include "etforge/system/system.h"

namespace etforge {

inline constexpr std::string_view kPassUnknownHint =
    "if your ASTRA-sim knows it, add --pass_unknown";

// What ASTRA-sim takes for a key of system.json.
enum class AstraKeyType : std::uint8_t { kInteger, kSwitch, kNumber, kWord, kList };
const std::map<std::string, AstraKeyType>& astra_keys();

// ASTRA-sim's three configuration files: their bytes, and what they say. The functions throw Error.
struct AstraConfig {
  std::string system_text;
  std::string network_text;
  std::string memory_text;

  Json settings;                   // system.json
  std::vector<Dimension> network;  // In our units.
  std::optional<RemoteMemory> remote_memory;
  // Whether it is for a changed ASTRA-sim, so that unknown keys and words are no errors.
  bool passes_unknown = false;
  // Whether the back end finds each message's way itself, as ns-3 does on a fabric.
  bool routes_messages = false;
  // By dimension. `network` has a switch in their place.
  std::map<std::size_t, std::string> other_topologies;
  std::map<std::string, std::string> other_network_keys;  // Their values are YAML.
  // Further files that system.json names, by their names in an output folder.
  std::map<std::string, std::string> named_files;

  // Leaves out dimensions of size 1, which ASTRA-sim refuses. A job of one NPU gets a second.
  static AstraConfig for_system(const System& system);
  // Empty if the folder lacks the system or the network file. They may have other names. Relative
  // paths in them are looked for in the folder and, unless it is where ASTRA-sim `runs_in`, also
  // in the working folder and in those above the folder.
  static std::optional<AstraConfig> read(const Path& folder, const Limits& limits,
                                         bool passes_unknown, bool runs_in = false);
  // Relative paths are looked for as in read(), starting from the system file's folder.
  static AstraConfig of_files(const AstraFiles& files, const Limits& limits, bool passes_unknown,
                              bool runs_in = false);

  // Sets a key of system.json, or one of network.yml after the prefix `network.`.
  void set(const std::string& key, std::string_view text, const Limits& limits = {});

  // Whether the files say the same, however they are laid out.
  bool has_same_values(const AstraConfig& other) const;

  Shape shape() const { return shape_of(network); }
  Json memory_settings() const;  // remote_memory.json
  // Returns a number from system.json, clamped to kLargestQuantity in magnitude.
  double number(std::string_view key, double fallback = 0) const;
  // As ASTRA-sim reads a switch: anything but the number 0 is on.
  bool is_on(std::string_view key) const;
  std::uint64_t splits() const;
  // The roofline's peak, in FLOPs a nanosecond.
  double peak_flops() const;
  // The smallest safe message. The congestion-aware back end, which takes one dimension, aborts on
  // a message that needs less than a nanosecond on its link.
  Bytes least_message_size() const;
};

// Whether two numbers are equal up to the rounding in ASTRA-sim's files.
bool is_same_figure(double a, double b);

}  // namespace etforge
