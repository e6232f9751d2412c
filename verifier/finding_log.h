#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "etforge/base/diagnostic.h"
#include "etforge/trace/axis.h"

namespace etforge {

// Gathers findings so that each kind is told once, by its first case, with how often and on which
// ranks it occurs. If cases come in order of rising rank, the result does not depend on how ranks
// are folded.
class FindingLog {
 public:
  // One case on each of `ranks`. `variant` separates kinds that share a code. describe() is called
  // for the first case only, and need not set the code or the ranks.
  void add(std::string_view code, std::string_view variant, std::span<const Rank> ranks,
           const std::function<Diagnostic()>& describe);

  // Adds what `later` gathered about higher ranks.
  void merge(FindingLog later);

  // In order of first appearance.
  Diagnostics finish() &&;

 private:
  struct Entry {
    std::string key;
    Diagnostic diagnostic;
    std::uint64_t cases = 0;
    std::span<const Rank> latest;  // Only compared, to spare copying a large class again and again.
  };

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> index_;
};

}  // namespace etforge
