// `serve` with real models, against `simulate` and closed forms.
#include <fmt/format.h>

#include "etforge/api/api.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

double number_at(const Json& json) { return json.as_double().value_or(-1); }

Json answer_of(const std::string& command, const Scratch& scratch) {
  const Outcome outcome = run("etforge " + command + " --json", scratch);
  INFO(command << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.out, "the answer");
}

// Each has prompts, decodes and both in its window.
constexpr auto kServers = std::to_array<std::string_view>({
    "llama-3.1-8b --num_npus 2 --set tp=2 --max_batch_tokens 512",
    "llama-3.1-8b --num_npus 4 --set tp=2 --stack sglang --rate 150 --num_requests 100",
    "llama-3.1-8b --num_npus 4 --set tp=2 --set pp=2",
    "llama-3.1-8b --num_npus 6 --set tp=2 --prefill_npus 2 --prefill_set tp=1",
    "llama-3.1-8b --num_npus 1 --draft_tokens 3 --acceptance 70%",
    "qwen3-30b-a3b --num_npus 4 --set ep=4 --set expert_tp=false",
    "deepseek-v3 --num_npus 4 --set tp=4 --set ep=4 --set expert_tp=false --set dtype=fp8 --set "
    "kv_dtype=fp8 --stack trtllm",
    "gpt-oss-20b --num_npus 2 --set tp=2 --set expert_dtype=fp4",
    "nemotron-h-8b --num_npus 1",
    "llama-3.1-8b --num_npus 12 --set pp=4 --prefill_npus 4",
    "llama-3.1-8b --num_npus 4 --set tp=2 --prefill_npus 2 --prefill_set system.device=b200 "
    "--prefill_set max_batch_tokens=700",
});

std::string window_command(std::string_view server) {
  return fmt::format(
      "serve {} --set layers=8 --input_tokens 300..900 --output_tokens 10..30 --traces out "
      "--window 100ms",
      server);
}

}  // namespace

TEST_CASE("serve: a lone request takes the times that simulate gives its prefill and its decode") {
  const Scratch scratch;
  for (const std::string model :
       {"llama-3.1-70b --set tp=4", "qwen3-30b-a3b --set tp=4", "gemma-3-27b --set tp=4",
        "qwen3-next-80b-a3b --set tp=4", "llama-3.1-70b --set pp=4"}) {
    // This stack has no host.
    const std::string job = model + " --num_npus 4 --stack megatron";
    const Json served =
        answer_of("serve " + job +
                      " --concurrency 1 --num_requests 1 --input_tokens 2500 --output_tokens 201",
                  scratch);
    const auto simulated = [&](const char* pass) {
      return number_at(answer_of(fmt::format("simulate {} --set global_batch=1 {}", job, pass),
                                 scratch)["step_time_ns"]);
    };
    INFO(model);
    CHECK(number_at(served["ttft_ns"]["mean"]) ==
          Approx(simulated("--set mode=prefill --set seq=2500")).epsilon(0.01));
    CHECK(number_at(served["tpot_ns"]["mean"]) ==
          Approx(simulated("--set mode=decode --set seq=2600")).epsilon(0.01));
  }
}

TEST_CASE("serve: the cache holds the tokens that its closed form gives") {
  const Scratch scratch;
  const auto bytes_of_token = [&](const std::string& job) {
    const Json pool =
        answer_of("serve --num_requests 1 --system dgx-h200 " + job, scratch)["pools"].items().at(
            0);
    return std::round(number_at(pool["cache_bytes"]) / number_at(pool["cache_tokens"]));
  };
  CHECK(bytes_of_token("llama-3.1-70b --set tp=4") == 80 * 2 * 2 * 128 * 2);
  CHECK(bytes_of_token("llama-3.1-70b --set tp=2 --set pp=2 --set kv_dtype=fp8") ==
        40 * 2 * 4 * 128);
  CHECK(bytes_of_token("deepseek-v3 --set tp=8 --set dtype=fp8") == 61 * (512 + 64) * 2);
  // Half of its layers keep only 128 of the sequence's 1,280 tokens.
  CHECK(bytes_of_token("gpt-oss-120b --set expert_dtype=fp4") ==
        Approx(18 * 2 * 8 * 64 * 2 * 1.1).margin(1));
}

TEST_CASE("serve: a long request changes nothing for short ones that end before it") {
  const Scratch scratch;
  std::string rows = "arrival_s,input_tokens,output_tokens\n";
  for (int i = 0; i < 1000; ++i) rows += "0,100,100\n";
  scratch.write("short.csv", rows);
  scratch.write("both.csv", rows + "1000,30000,2\n");
  const auto median_of = [&](const std::string& file) {
    return number_at(
        answer_of("serve gemma-3-27b --requests " + file, scratch)["e2e_ns"]["median"]);
  };
  CHECK(median_of("both.csv") == Approx(median_of("short.csv")).epsilon(0.03));
}

TEST_CASE("serve: independent replicas serve as much each, however many there are") {
  const Scratch scratch;
  const auto tokens_of = [&](int npus) {
    return number_at(
        answer_of(fmt::format("serve llama-3.1-8b --num_npus {} --concurrency {} --output_tokens 8",
                              npus, 16 * npus),
                  scratch)["output_tokens_per_second_per_npu"]);
  };
  CHECK(tokens_of(100) == Approx(tokens_of(2)).epsilon(0.05));
}

TEST_CASE("serve: simulate gives a window's traces the time that serve gave their iterations") {
  for (const std::string_view server : kServers) {
    const Scratch scratch;
    const Json traces = answer_of(window_command(server), scratch)["traces"];
    INFO(server);
    CHECK(number_at(traces["iterations"]) >= 3);
    CHECK((number_at(traces["transfers"]) > 0) ==
          (server.find("prefill_npus") != std::string_view::npos));
    CHECK(number_at(answer_of("simulate out", scratch)["step_time_ns"]) ==
          Approx(number_at(traces["time_ns"])).epsilon(0.02));
  }
}

TEST_CASE("serve: ASTRA-sim finishes a window's traces") {
  if (!astra_sim()) return;
  for (const std::string_view server : kServers) {
    const Scratch scratch;
    const Json answer = answer_of(window_command(server), scratch);
    const Outcome outcome = run("out/run_astra_sim.sh", scratch);
    INFO(server << "\n" << outcome.err);
    CHECK(outcome.status == 0);
    for (int rank = 0; rank < number_at(answer["num_npus"]); ++rank)
      CHECK(outcome.out == Containing{fmt::format("sys[{}] finished", rank)});
  }
}

TEST_CASE("serve: an overload is found even while the batch still has room for it") {
  const Scratch scratch;
  const std::string job =
      "serve llama-3.1-70b --system dgx-h200 --set dtype=fp8 --set tp=4 --input_tokens 1000..3000 ";
  const double capacity =
      number_at(answer_of(job + "--concurrency 1000", scratch)["requests_per_second"]);
  for (const double share : {0.5, 0.85, 1.2})
    CHECK(answer_of(fmt::format("{} --num_requests 500 --rate {}", job, share * capacity),
                    scratch)["overloaded"]
              .text() == (share > 1 ? "true" : "false"));
}

TEST_CASE("serve: the seed fixes the answer at any thread count") {
  const auto answer = [](const char* seed, unsigned threads) {
    return api::serve({.inputs = {"qwen3-30b-a3b"},
                       .job = {.num_npus = 4, .set = {{"ep", "2"}}, .seed = seed},
                       .serving = {.rate = "40",
                                   .num_requests = 200,
                                   .input_tokens = "100..2000",
                                   .draft_tokens = 2,
                                   .acceptance = "0.6"}},
                      {.threads = threads})
        .to_json()
        .dump();
  };
  CHECK(answer("1", 1) == Containing{"\"completed\": 200"});
  CHECK(answer("1", 1) == answer("1", 4));
  CHECK(answer("1", 1) != answer("2", 1));
}

TEST_CASE("serve: the requests that it writes give the same run when they are read") {
  const Scratch scratch;
  const Json first = answer_of(
      "serve llama-3.1-8b --rate 20 --num_requests 200 --input_tokens 10..3000 -o r.csv", scratch);
  CHECK(first.dump() == answer_of("serve llama-3.1-8b --requests r.csv", scratch).dump());
}

TEST_CASE(
    "sizing: serve repeats the best row, which meets the objectives as a higher rate does not") {
  const Scratch scratch;
  const std::string job = "llama-3.1-8b --num_npus 2 --num_requests 1500 ";
  const Json sizing = answer_of("sweep " + job + "--slo ttft=300ms --slo tpot=15ms", scratch);
  const Json& best = sizing["results"].items().at(0);
  const auto served_at = [&](double factor) {
    return answer_of(
        fmt::format("serve {} --set tp={} --set pp={} --rate {}", job, best["set"]["tp"].text(),
                    best["set"]["pp"].text(), factor * number_at(best["set"]["rate"])),
        scratch);
  };
  const auto meets = [](const Json& run) {
    return number_at(run["ttft_ns"]["p90"]) <= 300e6 && number_at(run["tpot_ns"]["p90"]) <= 15e6;
  };
  CHECK(meets(served_at(1)));
  CHECK(number_at(served_at(1)["output_tokens_per_second"]) ==
        Approx(number_at(best["output_tokens_per_second"])).epsilon(0.001));
  CHECK_FALSE(meets(served_at(1.05)));
  for (const Json& point : sizing["points"].items()) {
    if (meets(point))
      CHECK(number_at(point["output_tokens_per_second"]) <=
            number_at(best["output_tokens_per_second"]));
  }
}

}  // namespace etforge::test
