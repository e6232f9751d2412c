#pragma once

#include "etforge/driver/platform.h"
#include "etforge/trace/folding.h"

namespace etforge {

enum class Target : std::uint8_t { kAstraSim, kChakra };
inline constexpr unsigned kTargets = 2;
std::string_view name_of(Target target);

struct Prepared {
  TraceSet set;  // Fit to be written only if the findings have no error.
  Diagnostics findings;
};

// Repairs control dependencies, and undoes an earlier lowering. On an error, discard the set.
Diagnostics restore_source(TraceSet& set, const FoldOptions& options);

// Returns the error that ASTRA-sim's files cannot describe slow links.
Diagnostic even_links_finding();

// All that comes before writing: undoes an earlier lowering, repairs control dependencies,
// verifies, models durations, and for ASTRA-sim lowers and verifies again. With `allows_outline`,
// the result may be an Outline.
Prepared prepare(TraceSet set, const Platform& platform, Target target, const FoldOptions& options,
                 bool allows_outline = false);

}  // namespace etforge
