// All that the server knows of the model and the hardware.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "etforge/serving/load.h"

namespace etforge::serving {

// What one replica works on in one iteration.
struct BatchShape {
  struct Chunk {
    Tokens cached;  // What precedes it in its prompt.
    Tokens tokens;
  };

  std::vector<Chunk> prompts;
  std::uint32_t decodes = 0;   // Sequences.
  std::uint64_t contexts = 0;  // The sum of their lengths.
  Tokens tokens = 0;           // Of both kinds, and with drafted ones.

  bool is_empty() const { return tokens == 0; }
};

enum class TimePart : std::uint8_t { kPrefill, kDecode, kAttention, kNetwork, kDraft, kHost };
inline constexpr unsigned kTimeParts = 6;

// In nanoseconds. `kPrefill` is the compute of an iteration with prompts, and `kDecode` that of any
// other, but in both, attention to the cache of decoding sequences counts as `kAttention`.
struct TimeParts : std::array<double, kTimeParts> {
  double& of(TimePart part) { return (*this)[static_cast<unsigned>(part)]; }
  double of(TimePart part) const { return (*this)[static_cast<unsigned>(part)]; }
};

struct IterationTime {
  TimeParts parts{};
  // Each pipeline stage's share of the time on the devices. Empty without a pipeline.
  std::span<const double> stage_shares;
};

class IterationCost {
 public:
  virtual ~IterationCost() = default;
  // Has a batch for each of the replicas that step together. Throws Error.
  virtual IterationTime time(std::span<const BatchShape> batches) = 0;
};

}  // namespace etforge::serving
