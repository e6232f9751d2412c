// Algorithms by name. Every schedule that it gives has been proved. Everything here throws Error.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/algorithm_source.h"

namespace etforge {

// As users write it: "ring", or "ring/direct:4" for one on each network dimension and four slices.
struct AlgorithmChoice {
  static AlgorithmChoice parse(std::string_view text);
  const std::string& name_for(std::size_t dimension) const {
    return names[std::min(dimension, names.size() - 1)];
  }

  std::vector<std::string> names;
  std::uint32_t slices = 1;
  bool may_fall_back = false;  // Whether a kind that it lacks gets the standard algorithm.

  auto operator<=>(const AlgorithmChoice&) const = default;
};

// The kind whose schedule serves this one.
CollectiveKind scheduled_kind(CollectiveKind kind);

class AlgorithmLibrary {
 public:
  struct Level {
    std::string name;
    Rank members = 0;
    auto operator<=>(const Level&) const = default;
  };

  explicit AlgorithmLibrary(Limits limits) : limits_(std::move(limits)) {}

  // Adds a workload's algorithms. They hide bundled and earlier ones of the same name.
  void add(const Workload& workload, WorkloadOptions options);
  void add_file(const Path& file);
  std::vector<std::string> names();
  void check_names(const AlgorithmChoice& choice);

  // Null if the algorithm has no such collective.
  const ChunkSchedule* find(const Level& level, CollectiveKind kind);
  // `levels` is ordered innermost first. The result lives as long as the library.
  const ChunkSchedule& schedule(const std::vector<Level>& levels, CollectiveKind kind,
                                bool may_fall_back);

  Diagnostics warnings;
  std::vector<std::string> notes;

 private:
  AlgorithmSource& source_of(const std::string& name);
  void prove(const ChunkSchedule& schedule, const std::string& name);

  Limits limits_;
  std::vector<std::unique_ptr<AlgorithmSource>> sources_;
  bool has_bundled_ = false;
  std::map<std::pair<Level, CollectiveKind>, std::optional<ChunkSchedule>> flat_;
  std::map<std::tuple<std::vector<Level>, CollectiveKind, bool>, ChunkSchedule> composed_;
};

}  // namespace etforge
