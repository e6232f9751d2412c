#include "etforge/simulator_bridge/config/ns3_files.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

namespace etforge {
namespace {

// ns-3 routes by the fewest hops, so an outer dimension must be the longer path between NPUs that
// an inner one joins too. So each gets a switch for every rail, and one above those.
class PhysicalTopology {
 public:
  explicit PhysicalTopology(const AstraConfig& config)
      : shape_(config.shape()), nodes_(shape_.num_npus()) {
    for (std::size_t d = 0; d < shape_.count(); ++d) {
      const Rank rails = shape_.stride(d);
      const Link& link = config.network[d].link;
      for (Rank block = 0; block < shape_.num_npus(); block += shape_.stride(d + 1)) {
        const std::uint64_t first_switch = nodes_;
        nodes_ += rails == 1 ? 1 : rails + 1;
        for (Rank i = 0; i < shape_.stride(d + 1); ++i)
          // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a stride is at least 1.
          connect(block + i, first_switch + i % rails, link);
        for (Rank rail = 0; rails > 1 && rail < rails; ++rail)
          connect(first_switch + rail, nodes_ - 1,
                  {link.bandwidth * shape_.sizes[d], link.latency});
      }
    }
  }

  std::string text() const {
    std::string switches;
    for (std::uint64_t node = shape_.num_npus(); node < nodes_; ++node)
      switches += fmt::format("{}{}", switches.empty() ? "" : " ", node);
    return fmt::format("{} {} {}\n{}\n{}", nodes_, nodes_ - shape_.num_npus(), links_, switches,
                       lines_);
  }

  // Formats a table of congestion marking, which needs an entry for every link rate.
  template <typename Value>
  std::string table(Value value_for) const {
    std::string entries = std::to_string(rates_.size());
    for (const std::uint64_t megabits : rates_)
      entries += fmt::format(" {} {}", megabits * 1'000'000, value_for(megabits));
    return entries;
  }

 private:
  void connect(std::uint64_t a, std::uint64_t b, const Link& link) {
    const auto megabits =
        static_cast<std::uint64_t>(std::clamp(std::round(link.bandwidth * 8000), 1.0, 1e12));
    rates_.insert(megabits);
    lines_ += fmt::format("{} {} {}Mbps {:.6f}ms 0\n", a, b, megabits, link.latency / 1e6);
    ++links_;
  }

  Shape shape_;
  std::uint64_t nodes_;
  std::uint64_t links_ = 0;
  std::string lines_;
  std::set<std::uint64_t> rates_;
};

}  // namespace

std::map<std::string, std::string> ns3_files(const AstraConfig& config) {
  std::vector<std::string> sizes;
  for (const Dimension& dimension : config.network) {
    if (dimension.topology != Topology::kSwitch) {
      throw Error(code::kBadSystem, fmt::format("ns-3 files can be written only for networks of "
                                                "switches, but this has a dimension that is {}",
                                                name_of(dimension.topology)));
    }
    sizes.push_back(std::to_string(dimension.size));
  }
  const PhysicalTopology topology(config);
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
      {"ENABLE_TRACE", "0"},
      {"SIMULATOR_STOP_TIME", "1000000000"},
      {"PACKET_PAYLOAD_SIZE", "4096"},
      {"BUFFER_SIZE", "64"},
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
      {"KMIN_MAP", topology.table(threshold(400))},
      {"KMAX_MAP", topology.table(threshold(1600))},
      {"PMAX_MAP", topology.table([](std::uint64_t) { return 0.2; })}};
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
