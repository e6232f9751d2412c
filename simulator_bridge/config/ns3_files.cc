#include "etforge/simulator_bridge/config/ns3_files.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "etforge/simulator_bridge/config/ns3_topology.h"

namespace etforge {
namespace {

// Formats a table of congestion marking, which needs an entry for every link rate.
template <typename Value>
std::string marking_table(const std::set<std::uint64_t>& rates, Value value_for) {
  std::string entries = std::to_string(rates.size());
  for (const std::uint64_t megabits : rates)
    entries += fmt::format(" {} {}", megabits * 1'000'000, value_for(megabits));
  return entries;
}

// ns-3 subtracts a switch's headroom from its buffer in 32 bits, and stops pausing if that wraps.
std::uint64_t buffer_mebibytes(const Ns3Topology& topology) {
  constexpr double kUsual = 64;
  constexpr double kLargest = 4095;
  const double size =
      std::max(kUsual, std::ceil(topology.largest_headroom() / 0x1p20) + kUsual / 2);
  if (size > kLargest)
    throw Error(code::kBadSystem, fmt::format("a switch of ns-3 has less than 4 GiB of buffer, but "
                                              "the rates and delays of these links need {:.0f} MiB",
                                              size));
  return static_cast<std::uint64_t>(size);
}

}  // namespace

std::map<std::string, std::string> ns3_files(const AstraConfig& config, const System& system) {
  std::vector<std::string> sizes;
  sizes.reserve(config.network.size());
  for (const Dimension& dimension : config.network) sizes.push_back(std::to_string(dimension.size));
  const Ns3Topology topology(config, system);
  const std::set<std::uint64_t> rates = topology.rates();
  // Marking starts and saturates at queues of these many KB for each 100 Gb/s, up to 400 Gb/s.
  const auto threshold = [](std::uint64_t kilobytes) {
    return [=](std::uint64_t megabits) {
      return std::max<std::uint64_t>(
          kilobytes * std::min<std::uint64_t>(megabits, 400'000) / 100'000, 1);
    };
  };
  const std::vector<std::pair<std::string_view, std::string>> settings = {
      {"TOPOLOGY_FILE", "ns3_topology.txt"},
      {"FLOW_FILE", "ns3_flows.txt"},
      {"TRACE_FILE", "ns3_traced_nodes.txt"},
      {"TRACE_OUTPUT_FILE", "ns3_packets.out"},
      {"FCT_OUTPUT_FILE", "ns3_flow_times.out"},
      {"PFC_OUTPUT_FILE", "ns3_pauses.out"},
      {"QLEN_MON_FILE", "ns3_queues.out"},
      // The monitor of queues has no switch and no end. It visits every port each 100 ns, even
      // while the NPUs only compute, so it starts after any run.
      {"QLEN_MON_START", "1000000000000000000"},
      {"ENABLE_TRACE", "0"},
      {"SIMULATOR_STOP_TIME", "1000000000"},
      {"PACKET_PAYLOAD_SIZE", "4096"},
      {"BUFFER_SIZE", std::to_string(buffer_mebibytes(topology))},
      {"USE_DYNAMIC_PFC_THRESHOLD", "1"},
      {"L2_CHUNK_SIZE", "4096"},
      {"L2_ACK_INTERVAL", "1"},
      {"HAS_WIN", "1"},
      {"GLOBAL_T", "0"},
      // DCQCN.
      {"CC_MODE", "1"},
      {"ENABLE_QCN", "1"},
      {"ALPHA_RESUME_INTERVAL", "1"},
      {"RATE_DECREASE_INTERVAL", "4"},
      {"RP_TIMER", "900"},
      {"EWMA_GAIN", "0.00390625"},
      {"FAST_RECOVERY_TIMES", "1"},
      {"RATE_AI", "50Mb/s"},
      {"RATE_HAI", "100Mb/s"},
      {"MIN_RATE", "100Mb/s"},
      {"DCTCP_RATE_AI", "1000Mb/s"},
      {"KMIN_MAP", marking_table(rates, threshold(400))},
      {"KMAX_MAP", marking_table(rates, threshold(1600))},
      {"PMAX_MAP", marking_table(rates, [](std::uint64_t) { return 0.2; })}};
  std::string text;
  for (const auto& [key, value] : settings) text += fmt::format("{} {}\n", key, value);
  return {
      {"ns3_config.txt", text},
      {"ns3_topology.txt", topology.text()},
      {"ns3_logical_topology.json", Json::object({{"logical-dims", Json::array(sizes)}}).dump()},
      {"ns3_flows.txt", "0\n"},
      {"ns3_traced_nodes.txt", "0\n"}};
}

}  // namespace etforge
