#include "etforge/cost/fabric/cuts.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

// By vertex: the arcs that leave it.
std::vector<std::vector<std::uint32_t>> arcs_by_vertex(const Fabric& fabric) {
  std::vector<std::vector<std::uint32_t>> arcs(fabric.vertices());
  for (std::uint32_t i = 0; i < fabric.links.size(); ++i) {
    arcs[fabric.links[i].a].push_back(2 * i);
    arcs[fabric.links[i].b].push_back(2 * i + 1);
  }
  return arcs;
}

// The failed links that lead out of all that `start` reaches, towards a switch or `goal`.
std::vector<std::string> failed_links_around(const Fabric& fabric, Vertex start, Vertex goal) {
  const std::vector<std::vector<std::uint32_t>> arcs = arcs_by_vertex(fabric);
  const auto is_of_use = [&](Vertex vertex) {
    return vertex == goal || vertex >= fabric.npus || fabric.torus.count() > 0;
  };
  std::vector<bool> is_reached(fabric.vertices());
  std::vector<Vertex> queue = {start};
  is_reached[start] = true;
  std::vector<std::uint32_t> failed;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::uint32_t arc : arcs[queue[next]]) {
      const Vertex end = fabric.ends_of_arc(arc).second;
      if (!is_of_use(end) || is_reached[end]) continue;
      if (fabric.links[arc / 2].bandwidth == 0) {
        failed.push_back(arc);
        continue;
      }
      is_reached[end] = true;
      queue.push_back(end);
    }
  }
  std::vector<std::string> names;
  for (const std::uint32_t arc : failed) {
    if (!is_reached[fabric.ends_of_arc(arc).second])
      names.push_back(fabric.name_of(fabric.links[arc / 2]));
  }
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

// Dinic's algorithm, with the lower half of the NPUs as sources and the upper half as sinks.
class BisectionFlow {
 public:
  explicit BisectionFlow(const Fabric& fabric)
      : fabric_(fabric), arcs_(arcs_by_vertex(fabric)), half_(fabric.npus / 2) {
    spare_.reserve(2 * fabric.links.size());
    for (const Fabric::Link& link : fabric.links) spare_.insert(spare_.end(), 2, link.bandwidth);
  }

  double run() && {
    double total = 0;
    while (find_levels()) {
      tried_.assign(fabric_.vertices(), 0);
      for (Vertex source = 0; source < half_; ++source) total += fill_paths_from(source);
    }
    return total;
  }

 private:
  static constexpr std::uint32_t kNoLevel = ~0U;

  bool is_sink(Vertex vertex) const { return vertex >= half_ && vertex < fabric_.npus; }
  // Rounding may leave a trace of capacity on a full link.
  bool has_room(std::uint32_t arc) const {
    return spare_[arc] > 1e-9 * fabric_.links[arc / 2].bandwidth;
  }

  // Returns whether any sink can still be reached.
  bool find_levels() {
    level_.assign(fabric_.vertices(), kNoLevel);
    std::vector<Vertex> queue;
    for (Vertex source = 0; source < half_; ++source) level_[queue.emplace_back(source)] = 0;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Vertex vertex = queue[next];
      if (is_sink(vertex)) continue;
      for (const std::uint32_t arc : arcs_[vertex]) {
        const Vertex end = fabric_.ends_of_arc(arc).second;
        if (has_room(arc) && level_[end] == kNoLevel)
          level_[queue.emplace_back(end)] = level_[vertex] + 1;
      }
    }
    return std::ranges::any_of(queue, [&](Vertex vertex) { return is_sink(vertex); });
  }

  double fill(const std::vector<std::uint32_t>& path) {
    double amount = INFINITY;
    for (const std::uint32_t arc : path) amount = std::min(amount, spare_[arc]);
    for (const std::uint32_t arc : path) {
      spare_[arc] -= amount;
      spare_[arc ^ 1U] += amount;
    }
    return amount;
  }

  double fill_paths_from(Vertex source) {
    double total = 0;
    for (std::vector<std::uint32_t> path;;) {
      const Vertex vertex = path.empty() ? source : fabric_.ends_of_arc(path.back()).second;
      if (is_sink(vertex)) {
        total += fill(path);
        path.clear();
      } else if (tried_[vertex] == arcs_[vertex].size()) {
        if (path.empty()) return total;
        level_[vertex] = kNoLevel;
        path.pop_back();
      } else if (const std::uint32_t arc = arcs_[vertex][tried_[vertex]];
                 has_room(arc) && level_[fabric_.ends_of_arc(arc).second] == level_[vertex] + 1) {
        path.push_back(arc);
      } else {
        ++tried_[vertex];
      }
    }
  }

  const Fabric& fabric_;
  std::vector<std::vector<std::uint32_t>> arcs_;
  Vertex half_;
  std::vector<double> spare_;  // By arc.
  std::vector<std::uint32_t> level_;
  std::vector<std::size_t> tried_;  // By vertex: how many of its arcs lead nowhere.
};

}  // namespace

Diagnostic describe_cut(const Fabric& fabric, Vertex from, Vertex to) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> cut = failed_links_around(fabric, from, to);
  if (std::vector<std::string> other = failed_links_around(fabric, to, from);
      other.size() < cut.size())
    cut = std::move(other);
  const std::string pair =
      fmt::format("{} cannot reach {}", fabric.name_of(from), fabric.name_of(to));
  if (cut.empty())
    return {code::kUnreachable, pair + ": no switches join them, and NPUs do not forward",
            fabric.rails > 1 ? "with `pxn`, traffic changes rails within a machine" : ""};
  const bool is_one = cut.size() == 1;
  if (const std::size_t count = cut.size(); count > kMostNamed) {
    cut.resize(kMostNamed - 1);
    cut.push_back(fmt::format("{} more", count - cut.size()));
  }
  return {code::kUnreachable,
          fmt::format("{}, since the link{} {} between them {} failed", pair, is_one ? "" : "s",
                      join_words(cut, "and"), is_one ? "has" : "have"),
          "a name stands for all links between its two ends; a share such as 75% fails only some"};
}

double bisection_bandwidth(const Fabric& fabric) { return BisectionFlow(fabric).run(); }

}  // namespace etforge
