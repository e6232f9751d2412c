#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/cli/shared_flags.h"
#include "etforge/cli/table.h"
#include "etforge/collectives/library.h"

namespace etforge::cli {
namespace {

using Levels = std::vector<AlgorithmLibrary::Level>;

// What the busiest member sends, in buffers.
double most_sent(const ChunkSchedule& schedule) {
  std::vector<std::uint64_t> sent(schedule.members);
  for (const ChunkSchedule::Move& move : schedule.moves)
    sent[move.from] += schedule.chunks_in(move);
  return static_cast<double>(std::ranges::max(sent)) /
         (schedule.kind == CollectiveKind::kAllToAll ? schedule.members : schedule.chunks);
}

std::vector<Levels> groups_to_try(const Arguments& arguments, const AlgorithmChoice& choice) {
  constexpr Rank kMostByDefault = 33;
  std::vector<Shape> shapes;
  if (const std::optional<std::string> dims = arguments.text("dims")) {
    shapes = {Shape::parse(*dims)};
  } else if (const auto count = arguments.number("num_npus", 2, Limits().max_npus);
             count && choice.names.size() > 1) {
    throw Error(code::kUsage, "an algorithm for each dimension needs --dims, not --num_npus");
  } else if (count) {
    shapes = {{{static_cast<Rank>(*count)}}};
  } else {
    for (Rank members = 2; members <= kMostByDefault; ++members) {
      if (choice.names.size() == 1) shapes.push_back({{members}});
      for (Rank inner = 2; choice.names.size() > 1 && inner < members; ++inner) {
        if (members % inner == 0) shapes.push_back({{inner, members / inner}});
      }
    }
  }
  std::vector<Levels> groups;
  for (const Shape& shape : shapes) {
    Levels& levels = groups.emplace_back();
    for (std::size_t d = 0; choice.names.size() > 1 && d < shape.count(); ++d) {
      if (shape.sizes[d] > 1) levels.push_back({choice.name_for(d), shape.sizes[d]});
    }
    if (levels.empty()) levels = {{choice.names[0], shape.num_npus()}};
  }
  return groups;
}

// The schedules of those groups that the algorithm takes, or the refusal of all.
std::vector<const ChunkSchedule*> prove_kind(AlgorithmLibrary& library,
                                             const std::vector<Levels>& groups, CollectiveKind kind,
                                             std::optional<Error>& refusal) {
  std::vector<const ChunkSchedule*> proved;
  for (const Levels& levels : groups) {
    try {
      proved.push_back(&library.schedule(levels, kind, false));
    } catch (const Error& error) {
      const Diagnostic& finding = error.diagnostic();
      const bool lacks_kind = finding.code == code::kBadAlgorithm && finding.notes.empty();
      if (!lacks_kind && finding.code != code::kRequirement) throw;
      if (!refusal || !lacks_kind) refusal = error;
    }
  }
  return proved;
}

bool run_prove(const Arguments& arguments, Console& console) {
  if (arguments.positional().size() != 1) throw Error(code::kUsage, "prove takes one algorithm");
  AlgorithmLibrary library{Limits()};
  for (const std::string& file : arguments.all("algorithms")) library.add_file(file);
  const AlgorithmChoice choice = AlgorithmChoice::parse(arguments.positional()[0]);
  library.check_names(choice);
  const std::vector<Levels> groups = groups_to_try(arguments, choice);

  Table table("llrrr");
  table.add({"", "right for members", "largest", "its steps", "buffers sent"});
  Json list = Json::array();
  std::optional<Error> refusal;
  for (unsigned i = 0; i < kCollectiveKinds; ++i) {
    const auto kind = static_cast<CollectiveKind>(i);
    const auto proved = scheduled_kind(kind) == kind ? prove_kind(library, groups, kind, refusal)
                                                     : std::vector<const ChunkSchedule*>();
    std::vector<Rank> sizes;
    for (const ChunkSchedule* schedule : proved) {
      if (sizes.empty() || sizes.back() != schedule->members) sizes.push_back(schedule->members);
      list.push(Json::object({{"kind", name_of(kind)},
                              {"dims", Json::array(schedule->levels)},
                              {"steps", schedule->steps.size()},
                              {"buffers_sent", most_sent(*schedule)}}));
    }
    if (!proved.empty())
      table.add({std::string(name_of(kind)), format_ranks(sizes),
                 fmt::to_string(fmt::join(proved.back()->levels, "x")),
                 format_count(proved.back()->steps.size()),
                 fmt::format("{:.4g}", most_sent(*proved.back()))});
  }
  if (list.items().empty()) throw Error(refusal.value());
  for (Diagnostic& unproved : library.warnings) unproved.severity = Severity::kError;
  if (!console.report(std::move(library.warnings))) return false;
  console.result(table.text(), Json::object({{"proved", list}}));
  return true;
}

}  // namespace

Command prove_command() {
  return {"etforge prove",
          "ALGORITHM",
          "Check that an algorithm gives what its collectives promise.",
          "ALGORITHM is ring, direct, pairwise, halving_doubling, bruck, binomial, "
          "double_binary_tree, a\n"
          "function of --algorithms, or one for each dimension, as in ring/direct. It is tried for "
          "every\n"
          "kind that it has, and all numbers of members from 2 to 33 that it allows.",
          "  etforge prove bruck\n"
          "  etforge prove mine --algorithms mine.workload --num_npus 100",
          {{"algorithms", "FILE", "A workload file with algorithms of your own; repeatable"},
           {"num_npus", "N", "Only this number of members"},
           {"dims", "8x4", "Only this shape"}},
          run_prove};
}

}  // namespace etforge::cli
