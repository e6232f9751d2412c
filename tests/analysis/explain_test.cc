#include "etforge/api/api.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

double figure_of(const Json& json, std::string_view key) { return std::stod(json[key].text()); }

Json explained(api::InputSource input, api::Job job = {}, api::Timing timing = {}) {
  const api::Result result = api::explain(
      {.inputs = {std::move(input)}, .job = std::move(job), .timing = std::move(timing)});
  REQUIRE_FALSE(has_errors(result.findings));
  return result.to_json();
}

api::InputSource program_source(std::string text) {
  api::InputSource source("program");
  source.workload_text = std::move(text);
  return source;
}

}  // namespace

TEST_CASE("explain: each bound is named for a run that is built to have it") {
  const auto bound_of = [](api::InputSource input, api::Job job = {}) {
    return explained(std::move(input), std::move(job))["bound_by"].text();
  };
  CHECK(bound_of(program_source("compute(flops = 1 TFLOP, bytes = 1 MB)")) == "compute");
  CHECK(bound_of(program_source("compute(flops = 1 MFLOP, bytes = 1 GB)")) == "memory");
  CHECK(bound_of("collective") == "network");
  CHECK(bound_of("gpt2",
                 {.num_npus = 4, .set = {{"pp", "4"}, {"global_batch", "2"}}, .host = "0%"}) ==
        "bubble");
  CHECK(bound_of("llama-3.1-8b",
                 {.num_npus = 8, .set = {{"tp", "2"}, {"zero", "1"}}, .slow_rank = {"3=200%"}}) ==
        "straggler");
  CHECK(bound_of("gpt2", {.num_npus = 1,
                          .set = {{"seq", "16"}, {"system.stack.host.launch_time", "1ms"}}}) ==
        "host");
}

TEST_CASE("explain: a pipeline's bubble is (p - 1) / (m + p - 1) of its step") {
  const Json json = explained(program_source(R"(mesh pp = 4
for m in 0..5 {
  if pp.index > 0 { recv(1 B, from = pp.prev) }
  compute(time = 1 s)
  if pp.index < 3 { async { send(1 B, to = pp.next) } }
})"));
  const Json& bubble = json["bounds"].items().at(1);
  CHECK(bubble["bound"].text() == "bubble");
  CHECK(figure_of(bubble, "share") == Approx(3.0 / 8).epsilon(1e-3));
  CHECK(figure_of(bubble, "step_time_without_ns") == 5e9);
  double idle = 0;
  for (const Json& cause : json["idle_by_cause"].items()) idle += figure_of(cause, "time_ns");
  CHECK(idle == Approx(3e9).epsilon(1e-3));
}

TEST_CASE("explain: a share of the host is a share of each launch") {
  const auto time_with = [](const char* launch_time, const char* share) {
    return figure_of(explained("gpt2", {.num_npus = 1,
                                        .set = {{"system.stack.host.launch_time", launch_time}},
                                        .host = share}),
                     "step_time_ns");
  };
  CHECK(time_with("1ms", "50%") == time_with("500us", "100%"));
  CHECK(time_with("1ms", "50%") < time_with("1ms", "100%"));
}

// The figures are those of the recording with its host's nodes set to 0 in the exported JSON.
TEST_CASE("explain: Megatron's recording is bound by its host") {
  const auto shared = shared_dir();
  if (!shared) return;
  const std::string recording = *shared / "pytorch/public/megatron-tp8";
  const Json json = explained(recording);
  CHECK(json["bound_by"].text() == "host");
  CHECK(figure_of(json, "step_time_without_host_ns") == Approx(183.9e6).epsilon(0.001));
  const Json faster =
      explained(recording, {.set = {{"system.network.0.bandwidth", "600GB/s"}}, .host = "0%"},
                {.recost_network = true});
  CHECK(figure_of(faster, "step_time_ns") == Approx(159.8e6).epsilon(0.01));
}

}  // namespace etforge::test
