#include "etforge/cost/memory_use.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace etforge {
namespace {

// The allocator keeps freed blocks in a cache for as long as the device has room.
Total reserved_for(const MemoryPeak& peak, const Graph& graph, const System& system) {
  const Stack::Memory& reserve = system.stack.reserve;
  const Total activations = peak.by_kind[static_cast<unsigned>(MemoryKind::kActivations)];
  const Total needed =
      needed_memory(peak.total, activations, model_facts(graph).communicators, reserve);
  const Total with_cache =
      needed + static_cast<Total>(static_cast<double>(activations) * reserve.cache);
  return std::max(needed, std::min(with_cache, static_cast<Total>(system.device.memory)));
}

}  // namespace

// Tensors that live for the whole job are packed tightly. The allocator loses space among the rest.
Total needed_memory(Total tensors, Total activations, std::uint64_t communicators,
                    const Stack::Memory& reserve) {
  return tensors + static_cast<Total>(reserve.context +
                                      static_cast<double>(communicators) * reserve.communicator +
                                      static_cast<double>(activations) * reserve.fragmentation);
}

void MemoryUse::add_to(Json& object) const {
  if (!is_known()) return;
  object.add("peak_memory_bytes", peak.total);
  object.add("reserved_memory_bytes", reserved);
  object.add("fits", fits());
}

MemoryUse memory_use(const TraceSet& set, const System& system) {
  const std::vector<MemoryPeak> peaks = peak_memory_by_graph(set);
  MemoryUse use{.peak = highest_peak(peaks, set),
                .capacity = static_cast<Total>(system.device.memory)};
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    if (peaks[i].total > 0)
      use.reserved = std::max(use.reserved, reserved_for(peaks[i], set.graphs[i], system));
  }
  return use;
}

Diagnostics check_memory(const TraceSet& set, const System& system) {
  const MemoryUse use = memory_use(set, system);
  if (use.fits()) return {};
  const MemoryPeak& peak = use.peak;
  std::vector<std::string> parts;
  for (unsigned kind = 0; kind < kMemoryKinds; ++kind) {
    if (peak.by_kind[kind] > 0)
      parts.push_back(fmt::format("{} {}", name_of(static_cast<MemoryKind>(kind)),
                                  format_bytes(peak.by_kind[kind])));
  }
  if (use.reserved > peak.total)
    parts.push_back("reserve " + format_bytes(use.reserved - peak.total));
  const bool is_mostly_activations =
      2 * peak.by_kind[static_cast<unsigned>(MemoryKind::kActivations)] > peak.total;
  return {as_warning(
      {.code = code::kOutOfMemory,
       .message = fmt::format("rank {} needs {} at its peak ({}), but the device {} has {}",
                              peak.rank, format_bytes(use.reserved), fmt::join(parts, ", "),
                              system.device.name, format_bytes(use.capacity)),
       .hint = is_mostly_activations ? "try recomputation, sequence parallelism or a smaller "
                                       "micro-batch (a model's recompute, sp and micro_batch)"
                                     : "split the model further (its tp, pp and zero); `etforge "
                                       "sweep --vary layout=auto` finds what fits",
       .ranks = {peak.rank}})};
}

}  // namespace etforge
