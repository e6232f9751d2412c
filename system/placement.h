// Which NPU of a fabric each rank runs on. The functions throw Error.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/trace/shape.h"

namespace etforge {

struct Placement {
  enum class Kind : std::uint8_t { kPacked, kRandom, kListed };

  // `text` is "packed", "random", the name of a file at `file`, or a list such as "0-7 16-23".
  static Placement read(const std::string& text, const Path& file, const Limits& limits);
  // Returns what read() accepts.
  std::string text() const;

  // The NPU of each rank. A random placement keeps the ranks of a machine together.
  std::vector<Rank> npus_for(Rank ranks, Rank npus, Rank machine_size, std::uint64_t seed) const;

  Kind kind = Kind::kPacked;
  std::vector<Rank> listed;
};

}  // namespace etforge
