#include "etforge/analysis/compare/comparison.h"

namespace etforge {
namespace {

Json figure_json(const Figure& figure, Json keys = Json::object()) {
  const auto& [a, b] = figure.values;
  keys.add("a", a ? Json(*a) : Json());
  keys.add("b", b ? Json(*b) : Json());
  keys.add("change", a && b ? Json(figure.change()) : Json());
  return keys;
}

Json figures_json(const std::vector<Figure>& figures) {
  Json list = Json::array();
  for (const Figure& figure : figures)
    list.push(figure_json(figure, Json::object({{"what", figure.what}})));
  return list;
}

Json side_json(const Comparison::Side& side) {
  return Json::object({{"input", side.name},
                       {"num_npus", side.profile.num_npus},
                       {"steps", side.profile.steps},
                       {"system", side.system.empty() ? Json() : Json(side.system)}});
}

Json difference_json(const Difference& difference) {
  static constexpr auto kKinds =
      std::to_array<std::string_view>({"cause", "work", "traffic", "calls", "time"});
  Json json = Json::object({{"kind", kKinds.at(static_cast<std::size_t>(difference.kind))},
                            {"what", difference.what},
                            {"text", difference.text}});
  if (!difference.ranks.empty()) {
    json.add("first_rank", difference.ranks[0]);
    json.add("num_ranks", difference.ranks.size());
  }
  if (difference.node) json.add("node", *difference.node);
  return json;
}

}  // namespace

Json Comparison::to_json() const {
  Json transfers = Json::array();
  for (const Transfers& row : traffic) {
    transfers.push(
        Json::object({{"kind", row.kind.name()},
                      {"group_size", row.kind.members == 0 ? Json() : Json(row.kind.members)},
                      {"count", figure_json(row.calls)},
                      {"bytes", figure_json(row.bytes)}}));
  }
  Json listed = Json::array();
  for (const Difference& difference : differences) listed.push(difference_json(difference));
  const bool has_times = sides[0].profile.times && sides[1].profile.times;
  return Json::object({{"a", side_json(sides[0])},
                       {"b", side_json(sides[1])},
                       {"ranks_compared", ranks.size()},
                       {"deviation", of_work_and_traffic.size},
                       {"time_deviation", has_times ? Json(of_time.size) : Json()},
                       {"differences", listed},
                       {"flops", figures_json(work)},
                       {"traffic", transfers},
                       {"time_ns", figures_json(time)}});
}

}  // namespace etforge
