#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"

namespace etforge {

class FileLog;

// Bounds that turn runaway input into a quick refusal. Each has a flag of the same name.
struct Limits {
  std::uint64_t max_npus = 1U << 24U;
  std::uint64_t max_steps = 500'000'000;        // Instructions evaluated for one rank.
  std::uint64_t max_nodes = 10'000'000;         // Nodes of one rank; items of one list.
  std::uint64_t max_total_nodes = 100'000'000;  // Nodes held at once, over all classes of ranks.
  std::uint64_t max_call_depth = 10'000;
  std::uint64_t max_bytes = 256U << 20U;                // One text file, string or node.
  std::uint64_t max_memory = std::uint64_t{64} << 30U;  // Bytes that a conversion may hold.

  // If set, each file read under these limits is logged here. The log may refuse a file.
  std::shared_ptr<FileLog> files;
};

// Throws Error. `what` describes the excess, and `value` is the limit that `flag` sets.
[[noreturn]] inline void exceed_limit(const std::string& what, std::string_view flag,
                                      std::uint64_t value) {
  throw Error(code::kLimit, what + " (the limit is " + std::to_string(value) + ")",
              "if that is intended, raise --" + std::string(flag));
}

}  // namespace etforge
