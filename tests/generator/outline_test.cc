// A set that is generated as an outline, against the same set with a graph for every rank.
#include <fmt/format.h>

#include "etforge/driver/prepare.h"
#include "etforge/trace/io/set_writer.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

// 64 ranks, which have enough nodes for an outline.
std::string pipeline_with(std::string_view body) {
  return fmt::format(R"(
    mesh tp = 4, dp = 4, pp = 4
    for i in 0..900 {{
      if pp.index > 0 {{ recv(1 MiB, from = pp.prev) }}
      {}
      all_reduce(1 MiB, over = tp)
      if pp.index < 3 {{ send(1 MiB, to = pp.next) }}
    }})",
                     body);
}

struct Files {
  bool is_outline;
  RankChecksums checksums;
};

Files files_of(const std::string& program, Target target, const InputOptions& options) {
  Input input = evaluate(program, options);
  const Platform platform = input.platform();
  const Prepared prepared =
      prepare(std::move(input.set), platform, target, options.folding(), options.allows_outline);
  INFO(rendered(prepared.findings));
  REQUIRE(!has_errors(prepared.findings));
  return {prepared.set.outline.has_value(),
          rank_checksums(prepared.set, GroupNames(prepared.set), {})};
}

}  // namespace

TEST_CASE("outline: its files are those of the whole set, whether or not it can be used") {
  struct Case {
    const char* body;
    bool suits;
    Settings settings;
  };
  for (const auto& [body, suits, settings] : std::initializer_list<Case>{
           {"compute(flops = 1 GFLOP + rank, bytes = rank * i * 1 KB)", true, {}},
           {R"(compute("part {rank}.{i}", time = floor(1000 * random(rank, i)) * 1 us))", true, {}},
           {"compute(time = max(rank, dp.index + 7) * 1 us)",
            true,
            {{"system.slow_ranks.3", "50%"}}},
           {"compute(flops = 1 GFLOP)", true, {{"system.jitter", "5%"}}},
           {"compute(time = rank % 3 * 1 us)", false, {}},
           {"if random(rank, i) < 0.5 { compute(time = 1 us) } else { compute(time = 2 us) }",
            false,
            {}},
           {"compute(time = [1 us, rank * 1 us][1])", false, {}},
           {"compute(time = 1 us, attrs = {own: rank * 1.5})", false, {}}}) {
    for (const Target target : {Target::kChakra, Target::kAstraSim}) {
      INFO(body << " for " << name_of(target));
      const Files whole = files_of(pipeline_with(body), target, {.settings = settings});
      const Files outlined =
          files_of(pipeline_with(body), target, {.settings = settings, .allows_outline = true});
      CHECK(outlined.is_outline == suits);
      CHECK(outlined.checksums == whole.checksums);
    }
  }
}

TEST_CASE("outline: a lowering that changes the work gets every rank's own graph") {
  const std::string program = pipeline_with("compute(time = rank * 1 us)");
  const Settings roofline = {{"astra.roofline-enabled", "1"}};
  const Files outlined =
      files_of(program, Target::kAstraSim, {.settings = roofline, .allows_outline = true});
  CHECK(!outlined.is_outline);
  CHECK(outlined.checksums ==
        files_of(program, Target::kAstraSim, {.settings = roofline}).checksums);
}

TEST_CASE("outline: generate keeps --max_memory with it, and a rank's own error loses nothing") {
  const Scratch scratch;
  scratch.write("fits.workload", pipeline_with("compute(time = rank * 1 us)"));
  scratch.write("branches.workload", pipeline_with("compute(time = [rank * 1 us][0])"));
  scratch.write("fails.workload", pipeline_with("compute(time = (62 - rank) * 1 us)"));
  CHECK(run("etforge generate fits.workload --max_memory 2000000 -o out && etforge generate "
            "fits.workload --no_fold -o same && diff -r out same",
            scratch)
            .status == 0);
  CHECK(run("etforge generate branches.workload --max_memory 2000000 -o out", scratch).err ==
        Containing{"--max_memory"});
  CHECK(run("etforge generate fails.workload -o out", scratch).err == Containing{"on rank 63"});
  CHECK(run("diff -r out same && etforge verify out --target astra-sim --strict", scratch).status ==
        0);
}

}  // namespace etforge::test
