#include <atomic>
#include <set>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"
#include "etforge/search/layouts.h"
#include "etforge/search/search_budget.h"
#include "etforge/search/shortlist.h"
#include "etforge/search/sweep.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"

namespace etforge::test {
namespace {

using Job = std::pair<Rank, std::string>;

// The first model waits for its host, and the second for its devices and its network.
constexpr const char* kNarrow = "hidden=256 heads=4 vocab=4096 seq=512 ";
constexpr const char* kWide = "hidden=4096 heads=4 vocab=8192 seq=4096 ";

SweepOptions search_of(const Job& job, std::size_t best) {
  return {.input = options_for(job.first, job.second),
          .variations = {Variation::parse("layout=auto")},
          .best = best};
}

void check_bounds(const Job& job, EngineKind engine, std::size_t every) {
  InputOptions options = options_for(job.first, job.second);
  options.compile("transformer");
  LayoutQueue queue("transformer", options, engine);
  std::size_t count = 0;
  Nanoseconds latest = 0;
  while (const std::optional<Configuration> layout = queue.next()) {
    if (count > 0) CHECK(std::exchange(latest, layout->least_time) <= layout->least_time);
    if (!layout->refusal.empty() || count++ % every != 0) continue;
    const Trial trial = Trial::run("transformer", with_settings(options, layout->settings),
                                   {.engine = engine}, true);
    INFO(job.second << ": " << settings_text(layout->settings) << " " << trial.reason);
    REQUIRE(trial.is_timed());
    CHECK(layout->least_time <= trial.step_time());
    CHECK(layout->least_time > trial.step_time() / 100);
    CHECK(static_cast<std::uint64_t>(layout->least_memory) <= trial.reserved_memory);
  }
  INFO(job.second);
  CHECK(count > 5);
}

}  // namespace

TEST_CASE("layout search: no layout is quicker or smaller than its bounds") {
  for (const auto& [num_npus, settings] : std::initializer_list<Job>{
           {8, "layers=6 global_batch=8 recompute=none cp=1"},
           {16, "layers=7 global_batch=16 micro_batch=2 recompute=selective tp=2"},
           {8,
            "layers=5 global_batch=8 experts=4 dense_layers=2 recompute=none cp=1 micro_batch=1"},
           {4, "layers=4 global_batch=8 experts=4 skew=1 expert_tp=false recompute=none zero=1"},
           {4, "layers=8 global_batch=16 recompute=full tp=1"},
           {4, "layers=4 global_batch=8 schedule=gpipe steps=2 clip=false recompute=none"},
           {16,
            "layers=4 global_batch=16 experts=16 tp=1 cp=1 ep_overlap=true "
            "recompute_modules=moe_act"},
           {4, "layers=6 global_batch=8 offload_layers=6 recompute_layers=2 precision=mxfp8 cp=1"},
           {4, "layers=7 global_batch=8 mtp=2 lora_rank=4 recompute=none cp=1"},
           {4, "layers=4 global_batch=8 system.stack=nanotron recompute=none cp=1"},
           {4, "layers=4 global_batch=8 system.stack=torchtitan recompute=per-op cp=1"},
           {16, "layers=4 global_batch=16 system.fabric=fat-tree recompute=none tp=2 cp=1 sp=true"},
           {4, "layers=4 global_batch=8 mode=prefill"},
           {4, "layers=4 global_batch=8 mode=decode steps=3"}}) {
    check_bounds({num_npus, kNarrow + settings}, EngineKind::kBuiltin, 29);
    check_bounds({num_npus, kWide + settings}, EngineKind::kBuiltin, 11);
    check_bounds({num_npus, kWide + settings}, EngineKind::kAstraModel, 101);
  }
}

TEST_CASE("layout search: the best five of ten jobs are those of an exhaustive search") {
  const std::string narrow = kNarrow;
  const std::string wide = kWide;
  for (const Job& job : std::initializer_list<Job>{
           {4, wide + "layers=2 global_batch=4 cp=1"},
           {4, narrow + "layers=2 global_batch=4 tp=1"},
           {16, wide + "layers=8 global_batch=16 tp=1 cp=1 recompute=none"},
           {16, wide + "layers=6 global_batch=8 tp=4 cp=1 zero=1 system.device.memory=8GiB"},
           {8,
            wide +
                "layers=4 global_batch=8 cp=1 recompute=none micro_batch=1 system.stack=pytorch"},
           {8, wide + "layers=6 global_batch=8 mode=prefill"},
           {4, wide + "layers=2 global_batch=4 experts=4 cp=1 recompute=none micro_batch=1"},
           {16, wide + "layers=4 global_batch=32 experts=16 tp=1 cp=1 recompute=none zero=1"},
           {8, narrow + "layers=4 global_batch=8 experts=8 dense_layers=1 tp=1 cp=1 recompute=none "
                        "micro_batch=1"},
           {16, wide + "layers=4 global_batch=8 experts=8 dispatcher=deepep tp=2 cp=1 "
                       "recompute=full zero=3 sp=true micro_batch=1"}}) {
    INFO(job.second);
    const SweepResult all = sweep("transformer", search_of(job, 0));
    const SweepResult few = sweep("transformer", search_of(job, 5));
    REQUIRE(few.results.size() >= 5);
    CHECK(few.results.size() < all.results.size());
    for (std::size_t i = 0; i < 5; ++i) {
      CHECK(few.results[i].settings == all.results[i].settings);
      CHECK(few.results[i].trial.time == all.results[i].trial.time);
    }
  }
}

TEST_CASE("layout search: it finds a layout for each kind of bundled model") {
  for (const char* name : {"mlperf-dlrm-dcnv2", "resnet-50", "dit-xl-2", "bert-large-uncased",
                           "gemma-3-1b", "nemotron-3-nano"}) {
    INFO(name);
    SweepOptions options = search_of({8, "global_batch=8"}, 1);
    options.limit = 5;
    const SweepResult result = sweep(name, options);
    CHECK(result.results.size() + result.rejected.size() > 0);
    CHECK(result.configurations > 5);
  }
}

TEST_CASE("layout search: bounds that a trial has broken drop nothing") {
  const Scratch scratch;
  scratch.write("space.workload", "for n in 1..13 { candidate({n: n}, time = (20 + n) * 1 ms) }");
  const std::string file =
      scratch.write("w.workload", "search \"space\"\nparam n = 1\ncompute(time = (13 - n) * 1 ms)");
  CHECK(sweep(file, search_of({1, ""}, 1)).results.at(0).settings == Settings{{"n", "12"}});
}

TEST_CASE("layout search: the front holds exactly the results that nothing beats on both counts") {
  const SweepResult result =
      sweep("transformer", search_of({4, std::string(kWide) + "layers=4 global_batch=4 cp=1"}, 0));
  std::set<std::pair<Nanoseconds, std::uint64_t>> unbeaten;
  for (const SweepResult::Row& row : result.results) {
    const auto beats = [&](const SweepResult::Row& other) {
      const auto [a, b] = std::pair(&other.trial, &row.trial);
      return a->time <= b->time && a->peak_memory <= b->peak_memory &&
             (a->time < b->time || a->peak_memory < b->peak_memory);
    };
    if (std::ranges::none_of(result.results, beats))
      unbeaten.emplace(row.trial.time, row.trial.peak_memory);
  }
  std::set<std::pair<Nanoseconds, std::uint64_t>> front;
  for (const SweepResult::Row& row : result.front())
    front.emplace(row.trial.time, row.trial.peak_memory);
  CHECK(front.size() > 2);
  CHECK(front == unbeaten);
}

TEST_CASE("layout search: the result does not depend on the threads") {
  const SweepOptions options = search_of({8, std::string(kWide) + "layers=4 global_batch=8"}, 3);
  const std::shared_ptr<void> pool = allow_threads(5);
  std::set<std::string> results;
  for (const std::size_t threads : {1, 5})
    with_threads(threads, [&] { results.insert(sweep("transformer", options).to_json().dump()); });
  CHECK(results.size() == 1);
}

TEST_CASE("layout search: a cancelled search gives its best so far") {
  SweepOptions options = search_of({8, std::string(kWide) + "layers=4 global_batch=8"}, 10);
  std::atomic<bool> is_cancelled = false;
  options.progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
    if (done >= 6) is_cancelled = true;
  };
  const CancellationScope scope(&is_cancelled);
  const SweepResult result = sweep("transformer", options);
  CHECK(result.is_interrupted);
  CHECK(result.results.size() >= 6);
  CHECK(result.untried > 0);
}

TEST_CASE("layout search: layouts like one that exceeded its bound wait for the others") {
  const Settings slow = {{"tp", "1"}, {"zero", "2"}, {"pp", "2"}};
  const Settings quick = {{"tp", "2"}, {"zero", "1"}, {"pp", "4"}};
  Shortlist shortlist(1);
  shortlist.add(0, {{"tp", "1"}, {"zero", "2"}, {"pp", "4"}}, 1000);
  shortlist.add(1, {{"tp", "2"}, {"zero", "1"}, {"pp", "2"}}, 1100);

  shortlist.learn(slow, 1000, 2000);
  shortlist.learn(quick, 1000, 1000);
  CHECK(shortlist.take_round(INT64_MAX) == std::vector<std::size_t>{1});
  CHECK(shortlist.reach() > 1500);
  CHECK(shortlist.take_round(999).empty());
}

TEST_CASE("layout search: the budget lasts until something fits") {
  InputOptions options = options_for(8, "");
  options.compile("gpt3_1f1b");
  const LayoutQueue queue("gpt3_1f1b", options, EngineKind::kBuiltin);
  SearchBudget budget(10);
  budget.note({.reason = "too large", .is_too_large = true, .work = 1'000'000'000});
  CHECK(!budget.is_spent(queue));
  budget.note({.steps = 1});
  CHECK(budget.is_spent(queue));
}

}  // namespace etforge::test
