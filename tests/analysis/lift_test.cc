#include <filesystem>
#include <random>

#include "etforge/analysis/lift/repeats.h"
#include "etforge/api/api.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

Json answer_of(const api::Result& result) {
  INFO(result.to_json().dump());
  REQUIRE_FALSE(has_errors(result.findings));
  return result.to_json();
}

double simulated_time(const std::string& input, api::Job job = {}) {
  return std::stod(
      answer_of(api::simulate({.inputs = {input}, .job = std::move(job)}))["step_time_ns"].text());
}

// Takes every item of a loop from its first round.
void unroll(const std::vector<lift::Repeat>& parts, std::span<const std::uint32_t> items,
            std::vector<std::uint32_t>& unrolled) {
  for (const lift::Repeat& part : parts) {
    if (!part.is_loop()) unrolled.push_back(items[part.offset]);
    for (std::size_t round = 0; round < part.count; ++round)
      unroll(part.body, items.subspan(part.offset), unrolled);
  }
}

}  // namespace

TEST_CASE("lifting: loops unroll to the sequence that they were found in") {
  std::mt19937 random(17);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::uint32_t> items;
    for (int level = 0; level < 3; ++level) {
      for (auto extra = 1 + random() % 5; extra > 0; --extra) items.push_back(random() % 4);
      const std::vector<std::uint32_t> round = items;
      for (auto more = 1 + random() % 3; more > 0; --more)
        items.insert(items.end(), round.begin(), round.end());
    }
    const std::vector<lift::Repeat> parts = lift::find_repeats(items);
    std::vector<std::uint32_t> unrolled;
    unroll(parts, items, unrolled);
    CHECK(unrolled == items);
    CHECK(parts.size() < items.size());
  }
}

TEST_CASE("lifting: a small Llama grows to the time of a large one") {
  for (const Settings& layout :
       std::vector<Settings>{{},
                             {{"tp", "8"}},
                             {{"zero", "3"}},
                             {{"tp", "4"}, {"pp", "2"}},
                             {{"tp", "8"}, {"zero", "1"}, {"sp", "true"}}}) {
    CAPTURE(layout.size(), layout.empty() ? "" : layout[0].second);
    const auto job = [&](std::uint64_t num_npus, const char* layers) {
      api::Job made{.num_npus = num_npus, .set = layout};
      made.set.emplace_back("layers", layers);
      return made;
    };
    const Scratch scratch;
    const std::string lifted = scratch / "job.workload";
    answer_of(api::generate(
        {.inputs = {"llama-3.1-8b"}, .job = job(16, "8"), .output = scratch / "traces"}));
    CHECK(answer_of(api::export_input({.inputs = {scratch / "traces"}, .output = lifted}))["layers"]
              .text() == "8");
    CHECK(simulated_time(lifted) ==
          Approx(simulated_time("llama-3.1-8b", job(16, "8"))).epsilon(0.02));
    CHECK(simulated_time(lifted, {.num_npus = 128, .set = {{"layers", "32"}}}) ==
          Approx(simulated_time("llama-3.1-8b", job(128, "32"))).epsilon(0.05));
  }
}

TEST_CASE("lifting: each recording with collectives keeps its work, its calls and its time") {
  const auto shared = shared_dir();
  if (!shared) return;
  for (const std::string name :
       {"public/chakra-1.0.2", "public/ddp-2-host-only", "public/dlrm-8", "public/dlrm-8-linked",
        "public/megatron-tp8", "public/resnet-ddp-crossrun", "recorded/ddp-2", "recorded/fsdp-4",
        "recorded/pipeline-4", "recorded/tp-2"}) {
    INFO(name);
    const Scratch scratch;
    const std::string recording = *shared / "pytorch" / name;
    const std::string lifted = scratch / "job.workload";
    const Json written = answer_of(api::export_input({.inputs = {recording}, .output = lifted}));
    CHECK(simulated_time(lifted) ==
          Approx(simulated_time(recording, {.host = "0%"})).epsilon(0.05));
    const Json comparison =
        answer_of(api::compare({.inputs = {recording, lifted}, .tolerance = 0}));
    CHECK(comparison["verdict"].text().starts_with("A and B have the same work and traffic"));
    for (const Json& difference : comparison["differences"].items())
      CHECK(difference["kind"].text() != "calls");
    if (name != "public/megatron-tp8") continue;
    CHECK(written["layers"].text() == "40");
    CHECK(written["lines"].as_unsigned() <= 200U);
  }
}

TEST_CASE("recognition: the flags reproduce a run call for call") {
  const auto verdict_for = [](const std::string& run) {
    return answer_of(api::compare({.inputs = {run, "transformer"}}))["recognised"]["verdict"]
        .text();
  };
  for (const Settings& layout : std::vector<Settings>{{{"tp", "8"}},
                                                      {{"tp", "2"}, {"sp", "true"}, {"zero", "1"}},
                                                      {{"zero", "3"}, {"micro_batch", "2"}},
                                                      {{"tp", "4"}, {"global_batch", "12"}}}) {
    CAPTURE(layout.size(), layout.empty() ? "" : layout[0].second);
    const Scratch scratch;
    api::Job job{.num_npus = 16, .set = layout};
    job.set.emplace_back("layers", "3");
    answer_of(
        api::simulate({.inputs = {"llama-3.1-8b"}, .job = job, .record = scratch / "traces"}));
    CHECK_THAT(verdict_for(scratch / "traces"),
               Catch::StartsWith("A and B have the same work and traffic"));
  }
  if (const auto shared = shared_dir())
    CHECK(verdict_for(*shared / "pytorch/public/megatron-tp8") ==
          "A and B have the same work and traffic, call for call.");
}

}  // namespace etforge::test
