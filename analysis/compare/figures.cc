#include "etforge/analysis/compare/figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "etforge/analysis/compare/differences.h"

namespace etforge {
namespace {

using enum Figure::Unit;

template <typename ValueOf>
Figure figure_of(const Comparison& comparison, std::string what, Figure::Unit unit,
                 ValueOf value_of) {
  return {std::move(what),
          unit,
          {std::invoke(value_of, comparison.sides[0].profile),
           std::invoke(value_of, comparison.sides[1].profile)}};
}

bool is_empty(const Figure& figure) {
  return figure.values[0].value_or(0) == 0 && figure.values[1].value_or(0) == 0;
}

void add_differences(Comparison& comparison, Difference::Kind kind, std::vector<Figure> figures) {
  std::ranges::stable_sort(figures, std::greater(), [](const Figure& figure) {
    return std::abs(figure.values[1].value_or(0) - figure.values[0].value_or(0));
  });
  for (const Figure& figure : figures) {
    if (std::optional<Difference> difference = describe_figure(kind, figure))
      comparison.differences.push_back(std::move(*difference));
  }
}

// Other tools' traces give FLOPs without classes, and recordings those of matrix operators only.
bool names_classes(const Profile& side) {
  return side.flops[0] < side.all_flops() || side.flops[0] == 0;
}
bool counts_all_classes(const Profile& side) {
  return side.matrix_flops() == 0 || side.all_flops() > side.matrix_flops() * (1 + 1e-12);
}

bool gives_only_times(const Profile& side) { return side.all_flops() == 0 && side.given_time > 0; }

void compare_work_by_time(Comparison& comparison) {
  comparison.work.push_back(figure_of(comparison, "FLOPs", kFlops, [](const Profile& side) {
    return gives_only_times(side) ? std::nullopt : std::optional(side.all_flops());
  }));
  const Figure busy = figure_of(
      comparison, "time at work (for lack of FLOPs)", kNanoseconds, [](const Profile& side) {
        return side.times ? std::reduce(side.times->by_class.begin(), side.times->by_class.end())
                          : side.given_time;
      });
  note_deviation(comparison.of_work_and_traffic, busy.change(), busy.what);
  add_differences(comparison, Difference::Kind::kWork, {busy});
}

}  // namespace

void note_deviation(Deviation& largest, double size, const std::string& what) {
  if (std::abs(size) > largest.size) largest = {std::abs(size), what};
}

void compare_work(Comparison& comparison) {
  if (std::ranges::any_of(comparison.sides, gives_only_times, &Comparison::Side::profile)) {
    compare_work_by_time(comparison);
    return;
  }
  const auto known_if = [](bool is_known, double value) {
    return is_known ? std::optional(value) : std::nullopt;
  };
  const Figure all = figure_of(comparison, "FLOPs", kFlops, &Profile::all_flops);
  const Figure matrix = figure_of(comparison, "matrix FLOPs", kFlops, [&](const Profile& side) {
    return known_if(names_classes(side), side.matrix_flops());
  });
  const Profile& a = comparison.sides[0].profile;
  const Profile& b = comparison.sides[1].profile;
  std::vector<Figure> checked;
  if (matrix.values[0] && matrix.values[1]) checked.push_back(matrix);
  if (checked.empty() || (counts_all_classes(a) && counts_all_classes(b))) checked.push_back(all);
  for (const Figure& figure : checked) {
    if (!is_empty(figure)) comparison.work.push_back(figure);
    note_deviation(comparison.of_work_and_traffic, figure.change(), figure.what);
  }
  add_differences(comparison, Difference::Kind::kWork, {checked[0]});

  std::vector<Figure> classes;
  for (unsigned i = 1; i < kOperatorClasses; ++i) {
    const auto op = static_cast<OperatorClass>(i);
    Figure figure = figure_of(
        comparison, fmt::format("{} FLOPs", name_of(op)), kFlops, [&](const Profile& side) {
          return known_if(names_classes(side) && (is_matrix(op) || counts_all_classes(side)),
                          side.flops.at(i));
        });
    if (is_empty(figure)) continue;
    comparison.work.push_back(figure);
    // Report an operator class only if it differs while the total agrees.
    if (std::abs(figure.change() - checked[0].change()) > 0.01 &&
        std::abs(checked[0].change()) < 0.01)
      classes.push_back(std::move(figure));
  }
  add_differences(comparison, Difference::Kind::kWork, std::move(classes));
}

void compare_traffic(Comparison& comparison) {
  std::set<TransferKind> kinds;
  for (const Comparison::Side& side : comparison.sides) {
    for (const auto& [kind, traffic] : side.profile.traffic) {
      // Over all ranks, the receives only mirror the sends.
      if (kind.type != NodeType::kRecv || comparison.is_partial) kinds.insert(kind);
    }
  }
  // By name: the bytes that differ, whatever the size of the group, and all of A's.
  std::map<std::string_view, std::pair<double, double>> sums;
  std::vector<Figure> figures;
  for (const TransferKind kind : kinds) {
    const auto traffic = [&](const Profile& side) {
      const auto found = side.traffic.find(kind);
      return found == side.traffic.end() ? Profile::Traffic() : found->second;
    };
    const Figure bytes =
        figure_of(comparison, "bytes of " + kind.text(), kBytes, [&](const Profile& side) {
          return traffic(side).has_unknown_size ? std::nullopt : std::optional(traffic(side).bytes);
        });
    comparison.traffic.push_back(
        {kind,
         figure_of(comparison, "calls of " + kind.text(), kCalls,
                   [&](const Profile& side) { return traffic(side).count; }),
         bytes});
    if (kind.members == 1 || !bytes.values[0] || !bytes.values[1]) continue;
    figures.push_back(bytes);
    auto& [differing, of_a] = sums[kind.name()];
    differing += std::abs(bytes.values[1].value_or(0) - bytes.values[0].value_or(0));
    of_a += bytes.values[0].value_or(0);
  }
  for (const auto& [name, sum] : sums) {
    if (sum.first > 0)
      note_deviation(comparison.of_work_and_traffic, sum.first / sum.second,
                     fmt::format("bytes of {}", name));
  }
  add_differences(comparison, Difference::Kind::kTraffic, std::move(figures));
}

void compare_times(Comparison& comparison) {
  const auto add = [&](std::string what, auto time_of) {
    Figure figure = figure_of(comparison, std::move(what), kNanoseconds, [&](const Profile& side) {
      return side.times ? std::optional<double>(std::invoke(time_of, *side.times)) : std::nullopt;
    });
    if (!is_empty(figure)) comparison.time.push_back(figure);
    return figure;
  };
  using Times = Profile::Times;
  const Figure step = add("step time", &Times::step);
  const std::vector<Figure> parts = {
      add("compute time", &Times::compute), add("exposed communication", &Times::exposed),
      add("idle time", [](const Times& times) {
        return std::max(times.step - times.compute - times.exposed, 0.0);
      })};
  add("transfer time", &Times::transfer);
  for (unsigned i = 1; i <= kOperatorClasses; ++i) {
    const unsigned op = i % kOperatorClasses;
    add(fmt::format("{} time", name_of(static_cast<OperatorClass>(op))),
        [&](const Times& times) { return times.by_class.at(op); });
  }
  if (!step.values[0] || !step.values[1]) return;
  note_deviation(comparison.of_time, step.change(), step.what);
  // Measure each part's difference relative to the whole step.
  std::vector<Figure> notable;
  for (const Figure& part : parts) {
    const double difference = part.values[1].value_or(0) - part.values[0].value_or(0);
    const double share = difference == 0 ? 0 : difference / *step.values[0];
    note_deviation(comparison.of_time, share, part.what + ", as a share of A's step");
    if (std::abs(share) > 0.01) notable.push_back(part);
  }
  add_differences(comparison, Difference::Kind::kTime, {step});
  add_differences(comparison, Difference::Kind::kTime, std::move(notable));
}

}  // namespace etforge
