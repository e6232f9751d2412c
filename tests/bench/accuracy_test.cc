// The builtin engine against the published measurements of the reference data. Bounds are in
// percent.
#include <map>
#include <regex>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

using Bounds = std::map<std::string, double>;

// What etforge_accuracy prints for a task.
class Report {
 public:
  // The figures of a group of training runs, in the order of their columns.
  enum Column : std::uint8_t {
    kMedian = 1,
    kMean = 2,
    kNear = 3,
    kHeldOutMedian = 5,
    kHeldOutNear = 7
  };

  Report(const std::filesystem::path& shared, const std::string& task) {
    const Outcome outcome =
        run("etforge_accuracy '" + (shared / "published").string() + "' " + task, Scratch());
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    text_ = outcome.out;
  }

  // Returns a percentage of the line that starts with `label`.
  double percentage(const std::string& label, std::size_t column) const {
    std::smatch line;
    INFO(label);
    REQUIRE(std::regex_search(text_, line, std::regex("\n" + label + "(:|  )[^\n]*")));
    const std::regex number("([-+0-9.]+)%");
    const std::vector<std::string> found(
        std::sregex_token_iterator(line[0].first, line[0].second, number, 1), {});
    return std::stod(found.at(column));
  }

  void check(std::size_t column, const Bounds& bounds) const {
    for (const auto& [label, bound] : bounds) {
      INFO(label);
      CHECK(percentage(label, column) <= bound);
    }
  }

 private:
  std::string text_;
};

}  // namespace

TEST_CASE("accuracy: servers in a closed loop, and replays") {
  const auto shared = shared_dir();
  if (!shared) return;
  // For all groups and then for those held out: TPOT, throughput, TTFT and the share within 20%.
  const Report report(*shared, "serving");
  CHECK(report.percentage("Answered", 0) == 100);
  for (const std::size_t first : {0, 4}) {
    report.check(
        first, {{"all", 7}, {"stack vllm", 10}, {"stack trtllm", 10}, {"model llama-3.1-70b", 10}});
    report.check(first + 1, {{"all", 7}});
    report.check(first + 2, {{"all", 12}});
    CHECK(report.percentage("all", first + 3) >= 90);
  }
  report.check(0, {{"stack sglang", 10}, {"model deepseek-v3", 10}, {"model gpt-oss-120b", 10}});

  const Report replays(*shared, "replays");
  for (const char* replay :
       {"llama-3.1-8b-rtx4090", "qwen3-30b-a3b-dp2-ep2-rtxpro6000", "qwen3-32b-tp2-rtxpro6000"}) {
    INFO(replay);
    std::size_t column = 0;
    for (const double bound : {10, 8, 12, 25})
      CHECK(std::abs(replays.percentage(replay, column++)) <= bound);
  }
}

TEST_CASE("accuracy: today's training runs, by kind, stack and source") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Report report(*shared, "times");
  CHECK(report.percentage("Answered", 0) == 100);
  for (const Report::Column column : {Report::kMedian, Report::kHeldOutMedian}) {
    report.check(column, {{"dense", 6},
                          {"experts", 12},
                          {"stack automodel", 15},
                          {"stack maxtext", 15},
                          {"stack megatron", 15},
                          {"stack nanotron", 15},
                          {"stack torchtitan", 15}});
  }
  CHECK(report.percentage("all", Report::kNear) >= 80);
  CHECK(report.percentage("all", Report::kHeldOutNear) >= 80);
  report.check(Report::kMedian, {{"source automodel", 6},
                                 {"source dgxc", 9},
                                 {"source dgxc-maxtext", 3},
                                 {"source megatron-bridge", 12},
                                 {"source moe-model-zoo", 8},
                                 {"source nemo", 11},
                                 {"source simumax", 5},
                                 {"source torchtitan", 5},
                                 {"source tpu-recipes", 6},
                                 {"source ultrascale", 6}});
}

TEST_CASE("accuracy: the training runs of A100s, LLM Foundry and Llama 3") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Report report(*shared, "older");
  report.check(Report::kMean, {{"source korthikanti22", 5},
                               {"source megatron-sc21", 5},
                               {"source vtrain-multi", 5},
                               {"source llm-foundry", 5}});
  for (const char* layout : {"llama3-01", "llama3-02", "llama3-03"})
    CHECK(1 / (1 + report.percentage(layout, 0) / 100) == Approx(1).margin(0.1));
}

TEST_CASE("accuracy: peaks of memory, and verdicts") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Report report(*shared, "memory");
  for (const Report::Column column : {Report::kMedian, Report::kHeldOutMedian})
    report.check(column, {{"allocated simumax", 5},
                          {"reserved simumax", 12},
                          {"reserved torchtitan", 12},
                          {"reserved ultrascale", 12}});
  report.check(0, {{"Said to fit, but ran out", 5}, {"Said not to fit, but ran", 2}});
}

TEST_CASE("accuracy: collectives") {
  const auto shared = shared_dir();
  if (!shared) return;
  Report(*shared, "collectives")
      .check(0, {{"nccl A100-40GB", 15},
                 {"nccl A100-40GB, several nodes", 9},
                 {"nccl A100-SXM", 12},
                 {"nccl B200-SXM", 12},
                 {"nccl GB200", 12},
                 {"nccl H100-SXM", 8},
                 {"nccl H200-SXM", 8}});
}

}  // namespace etforge::test
