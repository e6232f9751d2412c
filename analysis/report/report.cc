#include "etforge/analysis/report/report.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/fabric_use.h"
#include "etforge/analysis/report/memory_curve.h"
#include "etforge/analysis/report/page.h"
#include "etforge/analysis/report/shown_ranks.h"
#include "etforge/analysis/report/tracks.h"
#include "etforge/analysis/report/traffic_map.h"
#include "etforge/analysis/stats.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"

namespace etforge {
namespace {

constexpr std::size_t kUsualRows = 32;
// A browser draws no taller canvas.
constexpr std::size_t kMostRows = 256;
constexpr std::uint32_t kMemoryIntervals = 600;
constexpr Rank kMostCells = 128;
constexpr Rank kCloseUpRanks = 64;

Json memory_json(std::span<const MemoryPoint> points) {
  Json times = Json::array();
  for (const MemoryPoint& point : points) times.push(point.time);
  Json kinds = Json::object();
  for (unsigned kind = 0; kind < kMemoryKinds; ++kind) {
    Json bytes = Json::array();
    for (const MemoryPoint& point : points) bytes.push(point.by_kind[kind]);
    kinds.add(std::string(name_of(static_cast<MemoryKind>(kind))), std::move(bytes));
  }
  return Json::object({{"times", times}, {"kinds", kinds}});
}

Json row_json(const Simulation& simulation, Rank rank, Nanoseconds time, std::uint64_t max_slices) {
  const ClassIndex rank_class = simulation.matching->folding().class_of[rank];
  const std::span<const Rank> alike = simulation.matching->ranks(rank_class);
  const RankTime parts = split_rank_time(simulation, rank_class);
  const RankTracks tracks = tracks_of(simulation, rank, max_slices);
  Json row = Json::object({{"rank", rank},
                           {"class", rank_class},
                           {"alike", alike.size()},
                           {"alike_ranks", format_ranks(alike)},
                           {"compute_ns", parts.compute},
                           {"exposed_comm_ns", parts.exposed},
                           {"idle_ns", time - parts.compute - parts.exposed},
                           {"nodes", tracks.nodes()},
                           {"slices", tracks.slices()},
                           {"grain_ns", tracks.grain}});
  row.add("tracks", packed(tracks_json(tracks, simulation, rank)));
  const std::vector<MemoryPoint> memory = memory_curve(simulation, rank, kMemoryIntervals);
  if (!memory.empty()) row.add("memory", packed(memory_json(memory)));
  return row;
}

Json rows_json(const Simulation& simulation, std::span<const Rank> ranks, Nanoseconds time,
               std::uint64_t max_slices) {
  std::vector<Json> rows(ranks.size());
  parallel_for(rows.size(), [&](std::size_t i) {
    rows[i] = row_json(simulation, ranks[i], time, max_slices / ranks.size());
  });
  const std::vector<std::optional<Rank>> stages = pipeline_stages(*simulation.set, ranks);
  Json list = Json::array();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (stages[i]) rows[i].add("stage", *stages[i]);
    list.push(std::move(rows[i]));
  }
  return list;
}

Json traffic_json(const TraceSet& set, Rank num_npus) {
  std::vector<TrafficWindow> windows = {{num_npus, kMostCells}};
  if (num_npus > kCloseUpRanks) windows.push_back({kCloseUpRanks, kMostCells});
  Json maps = Json::array();
  for (const TrafficMap& map : traffic_maps(set, windows)) {
    Json layers = Json::array();
    for (const TrafficMap::Layer& layer : map.layers)
      layers.push(Json::object({{"axis", layer.axis}, {"bytes", Json::array(layer.bytes)}}));
    maps.push(Json::object({{"ranks", map.ranks},
                            {"ranks_per_cell", map.ranks_per_cell},
                            {"cells", map.cells},
                            {"layers", layers}}));
  }
  return packed(maps);
}

std::vector<Rank> ranks_to_show(const Simulation& simulation, std::vector<Rank> asked,
                                Rank last_rank, const MemoryPeak& peak) {
  if (asked.empty()) {
    std::vector<Rank> wanted = {last_rank};
    if (peak.total > 0) wanted.push_back(peak.rank);
    return representative_ranks(simulation, wanted, kUsualRows);
  }
  std::ranges::sort(asked);
  asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
  if (asked.size() > kMostRows) {
    throw Error(
        code::kUsage,
        fmt::format("a page shows at most {} ranks, not {}", kMostRows, format_count(asked.size())),
        "name fewer with --timeline_ranks; `etforge simulate --timeline` takes any number");
  }
  return asked;
}

}  // namespace

Json report_data(const Simulation& simulation, const ReportRequest& request) {
  Json settings = Json::array();
  for (const auto& [name, value] : request.settings)
    settings.push(fmt::format("{}={}", name, value));
  Json data = Json::object({{"name", request.name},
                            {"settings", settings},
                            {"num_npus", request.num_npus},
                            {"system", request.system.name},
                            {"dims", Json::array(request.system.shape().sizes)},
                            {"device_memory_bytes", request.system.device.memory},
                            {"engine", name_of(request.engine)},
                            {"findings", findings_for_page(request.findings)}});
  if (has_errors(simulation.findings)) return data;

  const Breakdown breakdown = break_down(simulation, request.system);
  const Stats stats = measure(*simulation.set);
  const std::vector<Rank> ranks =
      ranks_to_show(simulation, request.ranks, breakdown.last_rank, stats.memory);
  data.add("simulation", breakdown.to_json());
  if (request.finished && request.engine == EngineKind::kBuiltin)
    request.finished(breakdown).add_summary(data);
  data.add("stats", stats.to_json());
  data.add("has_stand_ins", std::ranges::count(recorded_ranks_by_graph(*simulation.set), 0U) > 0);
  data.add("rows", rows_json(simulation, ranks, breakdown.time, request.max_slices));
  data.add("traffic", traffic_json(*simulation.set, request.num_npus));
  if (!simulation.fabric) return data;
  data.add("fabric", FabricUse(simulation, breakdown.time)
                         .to_json(request.system.fabric->name, breakdown.sharing));
  data.add("tier_loads", tier_loads_json(simulation, breakdown.time));
  return data;
}

}  // namespace etforge
