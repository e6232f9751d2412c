#include "etforge/api/api.h"

#include <atomic>
#include <filesystem>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

std::string codes_of(const api::Result& result) {
  std::string codes;
  for (const Diagnostic& finding : result.findings)
    codes += std::string(finding.code) + (finding.severity == Severity::kError ? "!" : "?");
  return codes;
}

}  // namespace

TEST_CASE("api: a request gives the JSON of its command") {
  const api::Result result =
      api::simulate({.inputs = {"gpt2"}, .job = {.num_npus = 8, .set = {{"zero", "1"}}}});
  CHECK(result.to_json().dump() ==
        run("etforge simulate gpt2 --num_npus 8 --set zero=1 --json", Scratch()).out);
}

TEST_CASE("api: members get the checks of their flags, and a failure is a result") {
  CHECK(codes_of(api::stats({.inputs = {"gpt2"}, .job = {.num_npus = 0}})) == "usage!");
  CHECK(codes_of(api::stats({.inputs = {"gpt2"}}, {.limits = {.max_nodes = UINT64_MAX}})) ==
        "usage!");
  CHECK(codes_of(api::compare({.inputs = {"gpt2", "gpt2"}, .tolerance = -1})) == "usage!");
  CHECK(codes_of(api::stats({})) == "usage!");
  const api::JobRequest too_wide{.inputs = {"collective"}, .job = {.dims = "64"}};
  CHECK(codes_of(api::stats(too_wide)) == "dropped-network?");
  CHECK(codes_of(api::stats(too_wide, {.strict = true})) == "dropped-network!");
}

TEST_CASE("api: a call that is cancelled while it writes leaves nothing behind") {
  const Scratch scratch;
  std::atomic<bool> cancelled = false;
  std::vector<bool> writing;
  const api::Context context{.cancelled = &cancelled,
                             .on_progress =
                                 [&](std::string_view stage, std::uint64_t done, std::uint64_t) {
                                   if (stage == "Writing" && done > 0) cancelled = true;
                                 },
                             .on_writing = [&](bool is_writing) { writing.push_back(is_writing); }};
  const std::filesystem::path folder = scratch / "out";
  const api::FolderRequest request{
      .inputs = {"collective"}, .job = {.num_npus = 512}, .output = folder.string()};
  CHECK(codes_of(api::generate(request, context)) == "interrupted!");
  CHECK(writing == std::vector{true, false});
  CHECK(std::filesystem::is_empty(folder.parent_path()));
  CHECK(api::generate(request).ok());
}

TEST_CASE("api: a warning about the layout comes before the run, which --strict then spares") {
  api::InputSource source("experts");
  source.workload_text =
      "mesh ep = 3, dp = auto\nall_to_all(1 MiB, over = ep)\nrecv(1, from = world.prev)\n";
  const api::SimulateRequest request{.inputs = {source}, .job = {.num_npus = 24}};
  CHECK(codes_of(api::simulate(request)) == "split-groups?unmatched-recv!");
  CHECK(codes_of(api::simulate(request, {.strict = true})) == "split-groups!");
}

}  // namespace etforge::test
