#include <algorithm>
#include <random>

#include "etforge/analysis/compare/align.h"
#include "etforge/analysis/compare/comparison.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"

namespace etforge::test {
namespace {

using Symbols = std::vector<std::uint32_t>;

std::size_t longest_common(const Symbols& a, const Symbols& b) {
  std::vector<std::vector<std::size_t>> best(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j)
      best[i][j] =
          a[i - 1] == b[j - 1] ? best[i - 1][j - 1] + 1 : std::max(best[i - 1][j], best[i][j - 1]);
  }
  return best.back().back();
}

Comparison compare_with(const Input& recorded, const std::string& workload,
                        const std::string& settings = {}) {
  std::array inputs = {recorded, Input::load(workload, options_for(recorded.num_npus(), settings))};
  return compare(inputs, {"a", "b"}, {});
}

std::vector<std::string> listed(const Comparison& comparison, Difference::Kind kind,
                                std::string Difference::* part = &Difference::text) {
  std::vector<std::string> texts;
  for (const Difference& difference : comparison.differences) {
    if (difference.kind == kind) texts.push_back(difference.*part);
  }
  return texts;
}

double bytes_change(const Comparison& comparison, std::string_view kind) {
  return std::ranges::find(comparison.traffic, kind,
                           [](const auto& row) { return row.kind.name(); })
      ->bytes.change();
}

}  // namespace

TEST_CASE("compare: an alignment is a common subsequence, and within its reach a longest one") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::array<Symbols, 2> sides;
    for (Symbols& side : sides)
      std::generate_n(std::back_inserter(side), random() % 30, [&] { return random() % 4; });
    const auto& [a, b] = sides;
    for (const int reach : {1, 3, 60}) {
      const auto pairs = align(a, b, reach);
      REQUIRE(std::ranges::all_of(
          pairs, [&](auto pair) { return sides[0].at(pair.first) == sides[1].at(pair.second); }));
      REQUIRE(std::ranges::adjacent_find(pairs, [](auto p, auto q) {
                return p.first >= q.first || p.second >= q.second;
              }) == pairs.end());
      if (reach == 60) REQUIRE(pairs.size() == longest_common(a, b));
    }
  }
}

TEST_CASE("compare: the examples have the work and traffic of their recordings") {
  const auto shared = shared_dir();
  if (!shared) return;
  for (const auto& [run, example] : {std::pair("recorded/ddp-2", "small_ddp"),
                                     {"recorded/tp-2", "small_tp"},
                                     {"recorded/fsdp-4", "small_fsdp"},
                                     {"public/megatron-tp8", "megatron_tp8"}}) {
    INFO(run);
    const Input recorded = Input::load((*shared / "pytorch" / run).string(), {});
    const std::string name = std::string("examples/") + example;
    const Comparison same = compare_with(recorded, name);
    CHECK(!same.of_work_and_traffic.exceeds(0));
    CHECK(listed(same, Difference::Kind::kCause).empty());
    using Texts = std::vector<std::string>;
    CHECK(listed(same, Difference::Kind::kCalls).empty());
    const auto causes = [&](const std::string& settings) {
      return listed(compare_with(recorded, name, settings), Difference::Kind::kCause,
                    &Difference::what);
    };
    CHECK(causes(recorded.num_npus() == 8 ? "hidden=5120" : "hidden=256") ==
          Texts{"the hidden size"});
    CHECK(causes(recorded.num_npus() == 2 ? "dtype=bf16" : "dtype=fp32") == Texts{"the dtype"});
    CHECK(causes("layers=3") == Texts{"the number of layers, micro-batches or steps"});
    if (recorded.num_npus() == 8) {
      CHECK(causes("tp=4") == Texts{"the layout"});
      CHECK(causes("sp=true") == Texts{"the layout"});
      CHECK(causes("micro_batch=2") == Texts{"the tokens in a pass"});
    }
  }
}

TEST_CASE("compare: one change to a job is named as one cause") {
  using Change = std::tuple<std::string, std::string, std::string, std::string>;
  for (const auto& [model, a, b, cause] :
       {Change("mixtral-8x7b", "layers=2", "layers=2 ep=8", "the layout"),
        {"gpt2", "global_batch=16 pp=2", "global_batch=16 pp=4", "the layout"},
        {"llama-3.1-8b", "layers=2", "layers=2 dtype=fp8", "the dtype"},
        {"gpt2", "", "ffn=1024", "the layers' widths or how they are split"}}) {
    INFO(b);
    CHECK(listed(compare_with(Input::load(model, options_for(8, a)), model, b),
                 Difference::Kind::kCause,
                 &Difference::what) == std::vector<std::string>{cause, "parameters"});
  }
}

TEST_CASE("compare: STAGE's faults show") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Comparison result = compare_with(
      Input::load((*shared / "astra-sim/stage-small").string(), {}), "transformer",
      "tp=2 pp=2 sp=true layers=4 hidden=1024 ffn=4096 heads=16 kv_heads=4 seq=512 global_batch=8 "
      "micro_batch=2 vocab=32000 mlp=swiglu gradient_dtype=bf16");
  // It counts elements for bytes, multiply-adds for FLOPs, and reduces in every micro-batch.
  CHECK(result.work.at(0).change() > 0.1);
  CHECK(bytes_change(result, "reduce_scatter") >= 1);
  CHECK(bytes_change(result, "all_reduce") < -0.1);
}

TEST_CASE("compare: a partial recording is held against its own ranks") {
  const auto shared = shared_dir();
  if (!shared) return;
  const auto folder = *shared / "pytorch/recorded/fsdp-4";
  const Comparison result =
      compare_with(Input::load_all({folder / "host.2.json.gz", folder / "device.2.json.gz"}, {}),
                   "examples/small_fsdp");
  CHECK(result.ranks == std::vector<Rank>{2});
  CHECK(result.verdict(0) == "A and B have the same work and traffic, call for call.");
}

}  // namespace etforge::test
