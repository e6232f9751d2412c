#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "etforge/base/diagnostic.h"
#include "etforge/trace/axis.h"

namespace etforge {

// Merges findings so that each kind is reported once: its first case, how often it occurs and on
// which ranks. If cases are added in ascending order of rank, the result does not depend on how
// ranks are folded.
class FindingLog {
 public:
  // Records one case on each of `ranks`. `variant` separates kinds that share a code. describe() is
  // called for the first case only, and need not set the code or the ranks. Its nodes are taken to
  // be those of the first of `ranks`, unless it says otherwise.
  void add(std::string_view code, std::string_view variant, std::span<const Rank> ranks,
           const std::function<Diagnostic()>& describe);

  // Adds the findings of `later`, which must be about higher ranks.
  void merge(FindingLog later);

  // In order of first appearance.
  Diagnostics finish() &&;

 private:
  struct Entry {
    std::string key;
    Diagnostic diagnostic;
    std::uint64_t cases = 0;
    std::span<const Rank> latest;  // Compared by address, to avoid adding the same ranks again.
  };

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> index_;
};

}  // namespace etforge
