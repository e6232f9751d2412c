#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "etforge/trace/trace_set.h"

// What a graph says about itself as a whole. It lives in the graph's header, which the lowering
// leaves alone, so node indices are those of the graph before any lowering.
namespace etforge {

// Stored by number.
enum class MemoryKind : std::uint8_t { kWeights, kGradients, kOptimizer, kActivations, kCache };
inline constexpr unsigned kMemoryKinds = 5;
std::string_view name_of(MemoryKind kind);

// Memory that is taken or, if negative, given back, just before a node in program order.
struct MemoryEvent {
  NodeIndex before = 0;
  MemoryKind kind = MemoryKind::kActivations;
  std::int64_t bytes = 0;
};

// Of the whole job; 0 where it is not known.
struct ModelFacts {
  std::uint64_t parameters = 0;
  std::uint64_t tokens = 0;   // In one step.
  std::uint64_t samples = 0;  // In one step.
  std::uint64_t steps = 0;
  std::uint64_t stands_in = 0;  // 1 in the graph of a rank that was not recorded.

  bool operator==(const ModelFacts&) const = default;
};

// `events` go by rising node. Leaves the header as it is if there is nothing to say.
void add_to_header(const ModelFacts& facts, const std::vector<MemoryEvent>& events, Graph& graph);
// For a graph whose node i has moved to places[i], and whose end to the last of them.
void move_memory_events(std::span<const NodeIndex> places, Graph& graph);
ModelFacts model_facts(const Graph& graph);
ModelFacts model_facts(const TraceSet& set);
// How many ranks each graph counts for in the job's totals. Stand-ins count for none.
std::vector<Rank> recorded_ranks_by_graph(const TraceSet& set);
std::vector<MemoryEvent> memory_events(const Graph& graph);

struct MemoryPeak {
  Rank rank = 0;
  Total total = 0;
  std::array<Total, kMemoryKinds> by_kind{};  // At that moment.

  bool operator==(const MemoryPeak&) const = default;
};

// The fullest moment of the fullest rank. Its total is 0 if the set says nothing of memory.
MemoryPeak peak_memory(const TraceSet& set);

}  // namespace etforge
