#pragma once

#include "etforge/base/json.h"
#include "etforge/system/system.h"
#include "etforge/trace/model_facts.h"

namespace etforge {

// How much of its device's memory a job takes. All sizes are 0 if its traces do not say.
struct MemoryUse {
  MemoryPeak peak;  // Of live tensors.
  // The most that any rank takes, with the allocator's, the communicators' and the context's share.
  Total reserved = 0;
  Total capacity = 0;

  bool is_known() const { return peak.total > 0; }
  bool fits() const { return reserved <= capacity; }
  // Adds `peak_memory_bytes`, `reserved_memory_bytes` and `fits`, if they are known.
  void add_to(Json& object) const;
};

// The least that a rank must reserve to hold `tensors`, of which `activations` come and go.
Total needed_memory(Total tensors, Total activations, std::uint64_t communicators,
                    const Stack::Memory& reserve);

MemoryUse memory_use(const TraceSet& set, const System& system);

// A warning if the job does not fit.
Diagnostics check_memory(const TraceSet& set, const System& system);

}  // namespace etforge
