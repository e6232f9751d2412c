#include "etforge/search/probe.h"

#include <algorithm>
#include <map>

#include "etforge/cost/network_costs.h"
#include "etforge/generator/vm/search_state.h"
#include "etforge/search/variation.h"
#include "etforge/simulator/builtin/rank_program.h"
#include "etforge/system/fabric/builders.h"
#include "etforge/trace/duration.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

using language::Section;
using language::Value;

// What rank 0 did in the sections of a probe.
class SectionCosts {
 public:
  SectionCosts(const Simulation& run, const System& system)
      : graph_(run.matching->graph(0)),
        times_(run.times[0]),
        system_(system),
        memory_events_(memory_events(graph_)) {}

  Nanoseconds elapsed(Section section) const {
    Nanoseconds start = kLongestDuration;
    Nanoseconds end = 0;
    for (const NodeTimes& times : within(section, times_)) {
      start = std::min(start, times.start);
      end = std::max(end, times.end);
    }
    return std::max<Nanoseconds>(end - start, 0);
  }

  Nanoseconds computing(Section section) const {
    Nanoseconds sum = 0;
    for (const Node& node : within(section, graph_.nodes))
      sum += node.is_device_compute() ? node.duration : 0;
    return sum;
  }

  // The share of the device's time that the collectives take, wherever they run.
  Nanoseconds load_of_collectives(Section section) {
    double work = 0;
    for (const Node& node : within(section, graph_.nodes)) {
      if (!node.is_collective() || is_uneven(graph_, node)) continue;
      const auto [footprint, is_new] = footprints_.try_emplace(node.link);
      if (is_new)
        footprint->second = Footprint::of(graph_.groups[node.link].members(0), system_.shape());
      if (footprint->second.levels.empty()) continue;
      estimate_collective(node.kind, node.bytes, footprint->second, system_, transfer_);
      work += transfer_.work;
    }
    return to_duration(work * system_.stack.communication_share);
  }

  // Only compute waits for the host, so later launches do not count.
  Nanoseconds launching(Section section, const Stack::Host& host) const {
    Nanoseconds sum = 0;
    Nanoseconds waited_for = 0;
    for (const Node& node : within(section, graph_.nodes)) {
      if (!has_own_time(node)) sum += launch_time(graph_, node, host);
      if (node.is_device_compute() && node.duration > 0) waited_for = sum;
    }
    return waited_for;
  }

  // The most by which the memory in use rises above that at the section's first node.
  std::int64_t rise(Section section) const {
    std::int64_t held = 0;
    std::int64_t most = 0;
    auto event = std::ranges::upper_bound(memory_events_, section.first, {}, &MemoryEvent::before);
    for (; event != memory_events_.end() && event->before < section.end; ++event) {
      held += event->bytes;
      if (event + 1 == memory_events_.end() || event[1].before != event->before)
        most = std::max(most, held);
    }
    return most;
  }

 private:
  template <typename Items>
  static std::span<const typename Items::value_type> within(Section section, const Items& items) {
    const std::size_t end = std::min<std::size_t>(section.end, items.size());
    const std::size_t first = std::min<std::size_t>(section.first, end);
    return std::span(items).subspan(first, end - first);
  }

  const Graph& graph_;
  const std::vector<NodeTimes>& times_;
  const System& system_;
  std::vector<MemoryEvent> memory_events_;
  std::map<std::uint32_t, Footprint> footprints_;  // By group.
  Transfer transfer_;
};

}  // namespace

Prober::Prober(std::string name, InputOptions options, const Platform& platform, EngineKind engine)
    : name_(std::move(name)),
      options_(std::move(options)),
      counts_compute_(uses_compute_durations(engine, platform)),
      counts_host_(engine == EngineKind::kBuiltin),
      counts_transfers_(counts_host_ && options_.expansions.empty()) {
  options_.expansions.clear();
  options_.what_if.must_match = false;
  const System& system = platform.system;
  options_.num_npus = system.shape().num_npus();
  if (!system.fabric) return;
  const Fabric fabric = build_fabric(system);
  fabric_bandwidth_ = fabric.npu_bandwidth;
  // The formulas know only machines in a row on a switch.
  if (fabric.holds_machine_links || system.placement.kind == Placement::Kind::kListed)
    counts_transfers_ = false;
}

System Prober::at_its_best(System system) const {
  system.imperfections = {};
  system.stack.host = {};
  system.placement = {};
  if (!fabric_bandwidth_) return system;
  Dimension outer = dimension_of_fabric(system);
  outer.topology = Topology::kSwitch;
  outer.link = {*fabric_bandwidth_, std::min(outer.link.latency, system.fabric->latency)};
  outer.oversubscription = 1;
  outer.total_bandwidth = 0;
  outer.size = system.shape().num_npus() / system.network[0].size;
  system.network = {system.network[0], outer};
  system.fabric.reset();
  return system;
}

Value Prober::run(Settings settings) const {
  language::ProbeReport report;
  if (const std::string* purpose = find_setting(settings, "probe_for")) report.purpose = *purpose;
  remove_setting(settings, "probe_for");
  InputOptions options = with_settings(options_, settings);
  options.probe = &report;
  Input input = Input::load(name_, options);
  if (report.sections.empty()) return std::move(report.value);
  Platform platform = input.platform();
  options.what_if.apply(platform.system);
  const Stack::Host host = counts_host_ ? platform.system.stack.host : Stack::Host();
  platform.system = at_its_best(std::move(platform.system));
  const Simulation run = simulate(std::move(input.set), platform,
                                  {.what_if = options.what_if, .folding = options.folding()});
  if (const Diagnostic* fault = first_error(run.findings)) throw Error(*fault);

  SectionCosts costs(run, platform.system);
  const auto names = std::to_array({language::make_string("time"), language::make_string("load"),
                                    language::make_string("host"), language::make_string("lead"),
                                    language::make_string("rise")});
  const auto time = [](Nanoseconds value) { return Value::integer(value, measures::kTime); };
  for (const auto& [section, record] : report.sections) {
    const Nanoseconds computing = counts_compute_ ? costs.computing(section) : 0;
    record->fields = {
        {names[0], time(counts_transfers_ ? costs.elapsed(section) : computing)},
        {names[1], time(computing + (counts_transfers_ ? costs.load_of_collectives(section) : 0))},
        {names[2], time(costs.launching(section, host))},
        {names[3], time(to_duration(host.lead))},
        {names[4], Value::integer(costs.rise(section), measures::kBytes)}};
  }
  return std::move(report.value);
}

}  // namespace etforge
