#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/api/session.h"
#include "etforge/api/text/table.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/collectives/library.h"

namespace etforge::api {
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

std::vector<Levels> groups_to_try(const ProveRequest& request, const AlgorithmChoice& choice) {
  constexpr Rank kMostByDefault = 33;
  std::vector<Shape> shapes;
  if (const Text& dims = request.dims) {
    shapes = {Shape::parse(*dims)};
  } else if (const Number count = request.num_npus; count && choice.names.size() > 1) {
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

void run_prove(const ProveRequest& request, Session& session) {
  if (request.inputs.size() != 1) throw Error(code::kUsage, "prove takes one algorithm");
  AlgorithmLibrary library(session.limits());
  for (const std::string& file : request.algorithms) library.add_file(file);
  const AlgorithmChoice choice = AlgorithmChoice::parse(request.inputs[0].name);
  library.check_names(choice);
  const std::vector<Levels> groups = groups_to_try(request, choice);

  Table table("llrrr");
  table.add({"", "right for members", "largest", "its steps", "buffers sent"});
  Json proofs = Json::array();
  std::optional<Error> refusal;
  for (unsigned i = 0; i < kCollectiveKinds; ++i) {
    const auto kind = static_cast<CollectiveKind>(i);
    const auto proved = scheduled_kind(kind) == kind ? prove_kind(library, groups, kind, refusal)
                                                     : std::vector<const ChunkSchedule*>();
    std::vector<Rank> sizes;
    for (const ChunkSchedule* schedule : proved) {
      if (sizes.empty() || sizes.back() != schedule->members) sizes.push_back(schedule->members);
      proofs.push(Json::object({{"kind", name_of(kind)},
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
  if (proofs.items().empty()) throw Error(refusal.value());
  for (Diagnostic& unproved : library.warnings) unproved.severity = Severity::kError;
  session.require(std::move(library.warnings));
  session.answer(table.text(), Json::object({{"proved", proofs}}));
}

}  // namespace

Options options_of(ProveRequest& request) {
  return {{"algorithms", "FILE", "A workload file with algorithms of your own; repeatable",
           &request.algorithms},
          {"num_npus", "N", "Only this number of members",
           Bounded{&request.num_npus, 2, Limits().max_npus}},
          {"dims", "8x4", "Only this shape", &request.dims}};
}

Result prove(const ProveRequest& request, const Context& context) {
  return Session::run(request, context, run_prove);
}

}  // namespace etforge::api
