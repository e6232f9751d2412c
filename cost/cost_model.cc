#include "etforge/cost/cost_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"
#include "etforge/cost/kernel_formula.h"
#include "etforge/cost/kernel_lookup.h"

namespace etforge {
namespace {

// Remembers the times of a graph's kernels, since every layer and micro-batch repeats them. It is a
// hash table with linear probing, which starts afresh when half full.
class KernelTimeCache {
 public:
  struct Entry {
    Flops flops = 0;
    Bytes bytes = 0;
    Nanoseconds time = 0;
    StringId extras{};
    Basis basis = Basis::kFormula;
    bool is_used = false;
  };

  KernelTimeCache(const Graph& graph, const System& system)
      : graph_(graph),
        system_(system),
        entries_(std::bit_ceil(std::clamp<std::size_t>(2 * graph.size(), 4, kMostEntries))) {}

  // Valid until the next call.
  const Entry& of(const Node& node) {
    if (2 * used_ >= entries_.size()) {
      std::ranges::fill(entries_, Entry());
      used_ = 0;
    }
    std::size_t slot =
        mix(node.flops ^ std::rotl(node.bytes, 21), static_cast<std::uint64_t>(node.extras));
    for (;; ++slot) {
      Entry& entry = entries_[slot & (entries_.size() - 1)];
      if (!entry.is_used) return fill(entry, node);
      if (entry.extras == node.extras && entry.flops == node.flops && entry.bytes == node.bytes)
        return entry;
    }
  }

 private:
  static constexpr std::size_t kMostEntries = 4096;

  const Entry& fill(Entry& entry, const Node& node) {
    if (node.extras != decoded_) notes_ = Annotations::decode(graph_.extras(node));
    decoded_ = node.extras;
    const KernelTime found = kernel_time(graph_, node, notes_, system_);
    entry = {node.flops, node.bytes, to_duration(found.time), node.extras, found.basis, true};
    ++used_;
    return entry;
  }

  const Graph& graph_;
  const System& system_;
  std::vector<Entry> entries_;
  std::size_t used_ = 0;
  std::optional<StringId> decoded_;  // The extras that `notes_` came from.
  Annotations notes_;
};

std::array<double, kBases> times_by_basis(const Graph& graph, const System& system) {
  std::array<double, kBases> times{};
  std::optional<KernelTimeCache> cache;
  if (system.kernels) cache.emplace(graph, system);
  for (const Node& node : graph.nodes) {
    if (!node.is_device_compute()) continue;
    Basis basis = node.origin == DurationOrigin::kRecorded ? Basis::kRecorded : Basis::kGiven;
    if (node.origin == DurationOrigin::kModelled && node.has_work())
      basis = cache ? cache->of(node).basis : Basis::kFormula;
    times[static_cast<std::size_t>(basis)] += static_cast<double>(node.duration);
  }
  return times;
}

}  // namespace

std::string_view name_of(Basis basis) {
  static constexpr std::array<std::string_view, kBases> kNames = {"measured", "interpolated",
                                                                  "formula", "given", "recorded"};
  return kNames.at(static_cast<std::size_t>(basis));
}

KernelTime kernel_time(const Graph& graph, const Node& node, const Annotations& notes,
                       const System& system) {
  const auto flops = static_cast<double>(node.flops);
  if (const std::optional<KernelShape> shape =
          system.kernels ? KernelShape::of(notes, flops) : std::nullopt) {
    if (const std::optional<KernelTime> found = look_up(*shape, system)) return *found;
  }
  const double time = formula_time(notes, flops, static_cast<double>(node.bytes), system);
  if (std::isinf(time) && system.device.peak(notes.dtype) == 0) {
    const bool fp16_would_do =
        notes.dtype == DataType::kBf16 && system.device.peak(DataType::kFp16) > 0;
    throw Error(
        code::kBadSystem,
        fmt::format("\"{}\" computes in {}, for which the device {} has no peak", graph.name(node),
                    name_of(notes.dtype), system.device.name),
        fp16_would_do
            ? "this device trains in fp16, as with --set dtype=fp16"
            : fmt::format("give it one, as with --set system.device.peak_flops.{}=100TFLOP/s",
                          name_of(notes.dtype)));
  }
  return {time};
}

void model_durations(Graph& graph, const System& system) {
  KernelTimeCache cache(graph, system);
  for (Node& node : graph.nodes) {
    if (node.origin == DurationOrigin::kModelled && node.has_work())
      node.duration = cache.of(node).time;
  }
}

void model_durations(TraceSet& set, const System& system) {
  parallel_for(set.graphs.size(), [&](std::size_t i) { model_durations(set.graphs[i], system); });
}

std::array<double, kBases> shares_by_basis(const TraceSet& set, const System& system) {
  std::vector<std::array<double, kBases>> by_graph(set.graphs.size());
  parallel_for(set.graphs.size(),
               [&](std::size_t i) { by_graph[i] = times_by_basis(set.graphs[i], system); });
  // Add rank by rank, so that the rounding does not depend on which ranks share a graph.
  std::array<double, kBases> shares{};
  for (const GraphIndex graph : set.graph_of) {
    for (unsigned i = 0; i < kBases; ++i) shares[i] += by_graph[graph][i];
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace etforge
