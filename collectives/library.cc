#include "etforge/collectives/library.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/collectives/hierarchy.h"
#include "etforge/verifier/schedule_proof.h"

namespace etforge {
namespace {

constexpr std::string_view kStandard = "standard";

std::string title_of(const std::string& name, CollectiveKind kind, Rank members) {
  return fmt::format("{}'s {} for {}", name, name_of(kind), count_of(members, "member"));
}

}  // namespace

AlgorithmChoice AlgorithmChoice::parse(std::string_view text) {
  constexpr std::uint64_t kMostSlices = 4096;
  AlgorithmChoice choice;
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos) {
    const std::uint64_t slices = parse_unsigned(text.substr(colon + 1)).value_or(0);
    if (slices == 0 || slices > kMostSlices)
      throw Error(
          code::kBadAlgorithm,
          fmt::format("in `{}`, the colon must be followed by a number of slices from 1 to {}",
                      text, kMostSlices));
    choice.slices = slices;
  }
  choice.names.emplace_back();
  for (const char c : text.substr(0, colon)) {
    if (c == '/') {
      choice.names.emplace_back();
    } else {
      choice.names.back() += c == '-' ? '_' : c;
    }
  }
  return choice;
}

CollectiveKind scheduled_kind(CollectiveKind kind) {
  using enum CollectiveKind;
  if (kind == kBarrier) return kAllReduce;
  return kind == kReduceScatterBlock ? kReduceScatter : kind;
}

void AlgorithmLibrary::add(const Workload& workload, WorkloadOptions options) {
  sources_.insert(sources_.begin(),
                  std::make_unique<AlgorithmSource>(workload, std::move(options)));
}

void AlgorithmLibrary::add_file(const Path& file) {
  add(Workload(Source::read(file, limits_), limits_), {.limits = limits_});
  if (sources_[0]->names().empty()) {
    throw Error(code::kBadAlgorithm, file.string() + " defines no algorithm",
                "an algorithm is a top-level function such as `fn chain(kind, n)`");
  }
}

std::vector<std::string> AlgorithmLibrary::names() {
  if (!std::exchange(has_bundled_, true)) {
    sources_.push_back(std::make_unique<AlgorithmSource>(
        Workload(*Source::bundled("lib/bundled_algorithms"), limits_),
        WorkloadOptions{.limits = limits_}));
  }
  std::set<std::string> all;
  for (const auto& source : sources_)
    std::ranges::move(source->names(), std::inserter(all, all.end()));
  return {all.begin(), all.end()};
}

AlgorithmSource& AlgorithmLibrary::source_of(const std::string& name) {
  const std::vector<std::string> known = names();
  for (const auto& source : sources_) {
    if (std::ranges::count(source->names(), name) > 0) return *source;
  }
  throw Error(code::kBadAlgorithm, fmt::format("there is no algorithm `{}`", name),
              suggest_or_list(name, known));
}

void AlgorithmLibrary::check_names(const AlgorithmChoice& choice) {
  for (const std::string& name : choice.names) source_of(name);
}

void AlgorithmLibrary::prove(const ChunkSchedule& schedule, const std::string& name) {
  const std::string title = title_of(name, schedule.kind, schedule.members);
  if (!is_provable(schedule)) {
    warnings.push_back(
        as_warning({code::kUnproved, title + " is too large to prove, and was taken on trust",
                    "`etforge prove` checks it for fewer members"}));
  } else if (const std::optional<std::string> fault = find_fault(schedule)) {
    throw Error(code::kWrongAlgorithm, fmt::format("{} is wrong: {}", title, *fault));
  }
}

const ChunkSchedule* AlgorithmLibrary::find(const Level& level, CollectiveKind kind) {
  auto known = flat_.find({level, kind});
  if (known == flat_.end()) {
    AlgorithmSource& source = source_of(level.name);
    std::optional<ChunkSchedule> schedule;
    try {
      schedule = source.schedule(level.name, kind, level.members);
    } catch (Error& error) {
      error.diagnostic().notes.push_back("in " + title_of(level.name, kind, level.members));
      if (error.diagnostic().code == code::kLimit)
        error.diagnostic().hint +=
            "; one algorithm for each dimension, as in ring/ring, has far smaller plans";
      throw;
    }
    if (schedule) prove(*schedule, level.name);
    known = flat_.emplace(std::pair(level, kind), std::move(schedule)).first;
  }
  return known->second ? &*known->second : nullptr;
}

const ChunkSchedule& AlgorithmLibrary::schedule(const std::vector<Level>& levels,
                                                CollectiveKind kind, bool may_fall_back) {
  const LevelSchedule of_level = [&](std::size_t i, CollectiveKind part) -> const ChunkSchedule& {
    if (const ChunkSchedule* own = find(levels[i], part)) return *own;
    const std::string lack = fmt::format("{} has no {}", levels[i].name, name_of(part));
    const ChunkSchedule* usual =
        may_fall_back ? find({std::string(kStandard), levels[i].members}, part) : nullptr;
    if (!usual)
      throw Error(code::kBadAlgorithm,
                  part == kind ? lack
                               : fmt::format("{}, which an inner dimension of an {} needs", lack,
                                             name_of(kind)));
    const std::string note = fmt::format("note: {}, so that takes the standard algorithm", lack);
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    return *usual;
  };
  if (levels.size() == 1) return of_level(0, kind);
  if (const auto known = composed_.find({levels, kind, may_fall_back}); known != composed_.end())
    return known->second;
  std::vector<Rank> sizes;
  std::string name;
  for (const Level& level : levels) {
    sizes.push_back(level.members);
    name += (name.empty() ? "" : "/") + level.name;
  }
  ChunkSchedule whole = compose(kind, sizes, of_level, limits_);
  // If the whole is too large to prove, do not warn: each part has been checked.
  if (is_provable(whole)) prove(whole, name);
  return composed_[{levels, kind, may_fall_back}] = std::move(whole);
}

}  // namespace etforge
