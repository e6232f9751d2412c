// The builtin engine against a plain one, which has an event for each node, and looks at every
// device and flow at every instant.
#include <map>
#include <set>

#include <fmt/format.h>

#include "etforge/simulator/builtin/run_log.h"
#include "etforge/simulator/network/dimension_network.h"
#include "support/catch.h"
#include "support/models.h"
#include "support/random_program.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

using Endpoint = Matching::Endpoint;

// For an unfolded set without recorded durations.
class PlainEngine {
 public:
  PlainEngine(const Matching& matching, const System& system)
      : matching_(matching), system_(system), network_(dimension_network(matching, system)) {
    const Nanoseconds lead = to_duration(system.stack.host.lead);
    for (Rank rank = 0; rank < matching.classes(); ++rank) {
      ranks_.push_back({Feeder(matching.graph(rank)), {-lead, lead}});
      times_.emplace_back(matching.graph(rank).size());
    }
  }

  Timetable run() {
    for (; now_ != kNoEvent; now_ = next_instant()) {
      end_work();
      do {
        for (const Endpoint node : std::exchange(ends_[now_], {})) finish(node);
        for (Rank rank = 0; rank < ranks_.size(); ++rank) issue(rank);
      } while (!ends_[now_].empty());
      ends_.erase(now_);
    }
    return times_;
  }

 private:
  struct Kernel {
    NodeIndex node;
    double work;
    Nanoseconds wait;
    Nanoseconds since;
    double speed = 0;
    Nanoseconds end = 0;
  };
  struct RankState {
    Feeder feeder;
    HostClock host;
    std::set<NodeIndex> waiting;
    NodeIndex holder = kNoNode;
    std::optional<Kernel> kernel;
  };
  struct Flow {
    std::vector<Endpoint> nodes;
    Nanoseconds latency;
  };

  const Node& node_of(Endpoint node) const {
    return matching_.graph(node.rank_class).nodes[node.node];
  }
  NodeTimes& times_of(Endpoint node) { return times_[node.rank_class][node.node]; }

  void end_at(Endpoint node, Nanoseconds time) {
    if (times_of(node).end != NodeTimes::kNever) return;
    times_of(node).end = time;
    ends_[time].push_back(node);
    if (node_of(node).type != NodeType::kSend) return;
    const Endpoint recv = matching_.partner_of(node.rank_class, node.node);
    if (times_of(recv).start != NodeTimes::kNever) end_at(recv, time);
  }

  void finish(Endpoint node) {
    RankState& rank = ranks_[node.rank_class];
    rank.feeder.finish(node.node);
    if (rank.holder == node.node) rank.holder = kNoNode;
  }

  void issue(Rank number) {
    RankState& rank = ranks_[number];
    while (rank.feeder.has_ready()) {
      const Endpoint node{number, rank.feeder.take()};
      if (node_of(node).is_device_compute()) {
        rank.waiting.insert(node.node);
      } else {
        start(node);
      }
    }
    if (rank.holder != kNoNode || rank.waiting.empty()) return;
    rank.holder = rank.waiting.extract(rank.waiting.begin()).value();
    start({number, rank.holder});
  }

  void start(Endpoint which) {
    const Node& node = node_of(which);
    const Graph& graph = matching_.graph(which.rank_class);
    RankState& rank = ranks_[which.rank_class];
    const Nanoseconds wait = rank.host.launch(
        has_own_time(node) ? 0 : launch_time(graph, node, system_.stack.host), now_);
    const Nanoseconds duration =
        system_.imperfections.pace_of(which.rank_class).slowed(node.duration, node.id);
    times_of(which).start = now_;
    TransferDemand demand;
    if (node.is_collective()) {
      arrive(which);
    } else if (node.type == NodeType::kRecv) {
      const Nanoseconds arrival = times_of(matching_.partner_of(which.rank_class, which.node)).end;
      if (arrival != NodeTimes::kNever) end_at(which, std::max(arrival, now_));
    } else if (node.type == NodeType::kSend && network_->message(which, demand)) {
      flows_[links_.start(demand.flow, now_)] = {{which}, to_duration(demand.latency)};
    } else if (node.is_memory()) {
      const Link& link = system_.remote_memory.link;
      const LinkSharing::Demand alone{
          static_cast<double>(node.bytes) / link.bandwidth, 1, {{which.rank_class, 1, 1}}};
      memory_flows_[memory_links_.start(alone, now_)] = {{which}, to_duration(link.latency)};
    } else if (node.is_device_compute() && node.origin == DurationOrigin::kModelled &&
               duration > 0) {
      times_of(which).start += wait;
      rank.kernel = {which.node, static_cast<double>(duration), wait, now_};
    } else {
      end_at(which, now_ + duration);
    }
  }

  void arrive(Endpoint which) {
    const Matching::Call call = matching_.call_of(which.rank_class, which.node);
    std::vector<Endpoint> nodes;
    for (const Matching::GroupClass::Member& member : call.group_class.members) {
      nodes.push_back({member.rank_class, member.calls[call.sequence]});
      if (times_of(nodes.back()).start == NodeTimes::kNever) return;
    }
    TransferDemand demand;
    REQUIRE(
        network_->collective(&call.group_class - matching_.group_classes().data(), nodes, demand));
    flows_[links_.start(demand.flow, now_)] = {nodes, to_duration(demand.latency)};
  }

  void end_work() {
    for (Rank number = 0; number < ranks_.size(); ++number) {
      std::optional<Kernel>& kernel = ranks_[number].kernel;
      if (!kernel || kernel->end != now_) continue;
      end_at({number, kernel->node}, now_ + kernel->wait);
      kernel.reset();
    }
    for (const auto& [links, flows] :
         {std::pair(&links_, &flows_), {&memory_links_, &memory_flows_}}) {
      while (const std::optional<LinkSharing::FlowId> id = links->take_ended(now_)) {
        const Flow flow = flows->extract(*id).mapped();
        for (const Endpoint node : flow.nodes) end_at(node, now_ + flow.latency);
      }
    }
  }

  Nanoseconds next_instant() {
    std::vector<std::uint64_t> loads;
    loads.reserve(ranks_.size());
    for (const RankState& rank : ranks_) loads.push_back(rank.kernel ? kFullDevice : 0);
    for (const auto& [id, flow] : flows_) {
      for (const Endpoint node : flow.nodes) {
        if (node_of(node).is_collective())
          loads[node.rank_class] +=
              static_cast<std::uint64_t>(system_.stack.communication_share * kFullDevice);
      }
    }
    for (const auto& [id, flow] : flows_) {
      double limit = 1;
      for (const Endpoint node : flow.nodes) {
        if (node_of(node).is_collective())
          limit = std::min(limit, speed_under(loads[node.rank_class]));
      }
      links_.set_limit(id, limit, now_);
    }
    Nanoseconds next = std::min(links_.next_end(now_), memory_links_.next_end(now_));
    for (Rank number = 0; number < ranks_.size(); ++number) {
      std::optional<Kernel>& kernel = ranks_[number].kernel;
      if (!kernel) continue;
      if (const double speed = speed_under(loads[number]); speed != kernel->speed) {
        kernel->work -=
            static_cast<double>(now_ - std::exchange(kernel->since, now_)) * kernel->speed;
        kernel->speed = speed;
        kernel->end = now_ + to_duration(std::max(kernel->work / speed, 1.0));
      }
      next = std::min(next, kernel->end);
    }
    return ends_.empty() ? next : std::min(next, ends_.begin()->first);
  }

  const Matching& matching_;
  const System& system_;
  std::unique_ptr<NetworkModel> network_;
  std::vector<RankState> ranks_;
  Timetable times_;
  Nanoseconds now_ = 0;
  std::map<Nanoseconds, std::vector<Endpoint>> ends_;
  LinkSharing links_;
  LinkSharing memory_links_;
  std::map<LinkSharing::FlowId, Flow> flows_;
  std::map<LinkSharing::FlowId, Flow> memory_flows_;
};

// `load` is called for a folded and for an unfolded run.
void check_against_plain_engine(const std::function<Input()>& load) {
  const Platform platform = load().platform();
  const Simulation unfolded = simulate(load().set, platform, {.folding = {.fold = false}});
  const Simulation folded = simulate(load().set, platform, {});
  INFO(rendered(unfolded.findings));
  REQUIRE(!has_errors(unfolded.findings));
  const Timetable expected = PlainEngine(*unfolded.matching, platform.system).run();
  for (Rank rank = 0; rank < expected.size(); ++rank) {
    INFO("rank " << rank);
    for (const Simulation* run : {&unfolded, &folded}) {
      const std::vector<NodeTimes>& found = run->times[run->matching->folding().class_of[rank]];
      REQUIRE(std::ranges::mismatch(found, expected[rank]).in1 - found.begin() ==
              std::ssize(found));
    }
  }
}

}  // namespace

TEST_CASE("builtin: each node of a random program has the times of a plain engine") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    RandomProgram program = random_program(seed, false);
    if (seed % 2 == 0) program.options.settings.emplace_back("system.jitter", "30%");
    INFO("seed " << seed << "\n" << program.text);
    check_against_plain_engine([&] { return evaluate(program.text, program.options); });
  }
}

TEST_CASE(
    "builtin: each node of a model has the times of a plain engine, whatever interrupts a "
    "stretch") {
  std::uint64_t seed = 0;
  for (const char* layout : {"tp=2 pp=2 zero=1", "tp=4 sp=true tp_overlap=true zero=3",
                             "cp=2 pp=2 vp=2 zero=2 schedule=zero_bubble",
                             "pp=2 experts=8 ep=8 schedule=dualpipe_v global_batch=32 zero=1",
                             "experts=4 ep=4 skew=1 offload_layers=2"}) {
    for (const char* size :
         {"hidden=256 seq=256", "hidden=2048 seq=1024", "hidden=4096 seq=4096"}) {
      for (const char* jitter : {"0%", "5%"}) {
        const std::string settings =
            fmt::format("layers=4 vocab=4096 {} {} system.jitter={} system.seed={}", layout, size,
                        jitter, ++seed);
        INFO(settings);
        check_against_plain_engine(
            [&] { return Input::load("transformer", options_for(16, settings)); });
      }
    }
  }
}

}  // namespace etforge::test
