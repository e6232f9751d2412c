#include "targets.h"

#include <array>
#include <stdexcept>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/stats.h"
#include "etforge/analysis/timeline.h"
#include "etforge/api/api.h"
#include "etforge/base/output/output_file.h"
#include "etforge/base/process.h"
#include "etforge/input/input.h"
#include "etforge/serving/summary.h"
#include "etforge/trace/io/et_writer.h"
#include "etforge/trace/io/group_file.h"

namespace etforge::fuzz {
namespace {

// Small, so that no input that keeps to them takes long.
const Limits small_limits = {.max_npus = 64,
                             .max_steps = 200'000,
                             .max_nodes = 5'000,
                             .max_total_nodes = 20'000,
                             .max_call_depth = 100,
                             .max_bytes = 1U << 20U,
                             .max_memory = 256U << 20U};

Path saved(const std::string& name, std::string_view bytes) {
  static const TemporaryFolder folder;
  const Path file = folder.path() / name;
  write_file(file, bytes, file);
  return file;
}

void refuse_on_error(const Diagnostics& findings) {
  if (const Diagnostic* error = first_error(findings)) throw Error(*error);
}

void read_back_first_rank(const TraceSet& set) {
  std::vector<std::string> groups;
  GroupNames(set).names_for(0, groups);
  const Path file = saved("written.et", RankEncoder(set.graph(0)).encode(0, groups));
  try {
    if (read_trace_file(file).graph.nodes.size() == set.graph(0).nodes.size()) return;
  } catch (const Error& error) {
    throw std::logic_error(std::string("what was written cannot be read: ") + error.what());
  }
  throw std::logic_error("nodes were lost in writing and reading");
}

// As `stats`, `simulate` and `generate` do.
void use_input(const Input& input) {
  const FoldOptions folding{.limits = small_limits};
  measure(input.set).to_json();
  const Platform platform = input.platform();
  const Simulation simulation = simulate(input.set, platform, {.folding = folding});
  refuse_on_error(simulation.findings);
  break_down(simulation, platform.system).to_json();
  const Prepared prepared = prepare(input.set, platform, Target::kAstraSim, folding);
  refuse_on_error(prepared.findings);
  read_back_first_rank(prepared.set);
}

void use_file(const std::string& name, std::string_view bytes, InputOptions options = {}) {
  options.limits = small_limits;
  options.usual_num_npus = 4;
  use_input(Input::load(saved(name, bytes), options));
}

void use_language(std::string_view bytes) {
  use_input(Input::from_workload({"fuzz.workload", decode_text(bytes, "fuzz.workload")}, "fuzz",
                                 {.usual_num_npus = 4, .limits = small_limits}));
}

void use_trace(std::string_view bytes) { use_file("one.0.et", bytes); }
void use_json_trace(std::string_view bytes) { use_file("trace.json", bytes); }
void use_text(std::string_view bytes) { use_file("layers.txt", bytes, {.num_npus = 4}); }
void use_flexflow(std::string_view bytes) { use_file("tasks.dot", bytes); }

// Zero bytes part the files of a run.
void use_recording(std::string_view bytes) {
  constexpr std::size_t kMostFiles = 6;
  std::vector<std::string> files;
  do {
    const std::string_view part = bytes.substr(0, bytes.find('\0'));
    bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
    files.push_back(saved(std::string(1, static_cast<char>('a' + files.size())) + ".json", part));
  } while (!bytes.empty() && files.size() < kMostFiles);
  use_input(Input::load_all(files, {.limits = small_limits}));
}

void use_log(std::string_view bytes) {
  const std::string text = timeline_of_log(decode_text(bytes, "log"), "log", 1000, {}).text;
  try {
    Json::parse(text, "the timeline");
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

void use_system(std::string_view bytes) {
  const Source step{"step", R"(mesh tp = 2, dp = auto
      compute("a", flops = 1 TFLOP, bytes = 1 GB)
      all_reduce(1 MiB, over = tp); all_to_all(1 MiB, over = dp)
      async { send(1 MiB, to = dp.next) }; recv(1 MiB, from = dp.prev))"};
  use_input(Input::from_workload(
      step, "step",
      {.num_npus = 16, .system = saved("system.yml", bytes), .limits = small_limits}));
}

void use_result(const api::Result& result) {
  refuse_on_error(result.findings);
  result.to_json().dump();
}

// A job with each kind of transfer.
void use_job(api::Job job) {
  api::InputSource step("step");
  step.workload_text = R"(mesh tp = 2, dp = auto
      compute("a", flops = 2 GFLOP, bytes = 6 MB, kind = "matmul", shape = [1, 1000, 1000, 1000])
      all_reduce(1 MiB, over = dp); all_to_all(1 MiB, over = tp)
      async { send(1 MiB, to = dp.next) }; recv(1 MiB, from = dp.prev))";
  use_result(api::simulate({.inputs = {step}, .job = std::move(job)}, {.limits = small_limits}));
}

// A fabric's file or a topology file, and after a zero byte perhaps a placement.
void use_fabric(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  api::Job job{.num_npus = 4, .fabric = saved("fabric", bytes.substr(0, end))};
  if (end < bytes.size()) job.placement = saved("placement", bytes.substr(end + 1));
  use_job(std::move(job));
}

void use_stack(std::string_view bytes) {
  use_job({.num_npus = 4, .stack = saved("stack.yml", bytes)});
}
void use_kernels(std::string_view bytes) {
  use_job({.num_npus = 4, .kernels = {saved("kernels.csv", bytes)}});
}

void use_scenario(std::string_view bytes) {
  use_result(
      api::simulate({.inputs = {saved("scenario.yml", bytes).string()}}, {.limits = small_limits}));
}

void use_model_config(std::string_view bytes) {
  Limits limits = small_limits;
  limits.max_steps *= 10;
  use_result(api::stats({.inputs = {saved("config.json", bytes).string()}, .job = {.num_npus = 1}},
                        {.limits = limits}));
}

void use_operators(std::string_view bytes) {
  const std::string recording = saved("run.json", R"({"traceEvents": [
      {"ph": "X", "cat": "cpu_op", "name": "mine::product", "pid": 1, "tid": 1, "ts": 0, "dur": 9,
       "args": {"Input Dims": [[8, 16], [16, 4], []], "Input type": ["float", "float", "Scalar"]}},
      {"ph": "X", "cat": "cpu_op", "name": "mine::sum", "pid": 1, "tid": 1, "ts": 10, "dur": 9,
       "args": {"Input Dims": [[8, 4]], "Input type": ["float"]}}]})");
  use_input(Input::load(
      recording, {.operator_files = {saved("operators.yml", bytes)}, .limits = small_limits}));
}

void use_requests(std::string_view bytes) {
  struct Instant : serving::IterationCost {
    serving::IterationTime time(std::span<const serving::BatchShape> /*batches*/) override {
      return {};
    }
  } cost;
  Limits limits = small_limits;
  limits.max_steps = 5000;
  const serving::Load load = serving::make_load({.file = saved("requests", bytes)}, limits);
  const serving::Server server{.pools = {{.engines = 2, .cache = {4096, 1, 0, 16}, .cost = &cost}},
                               .policy = {.has_prefix_cache = true},
                               .router = serving::Router::kPrefix};
  Json json = Json::object();
  serving::Summary(server, load, run_server(server, load), 2).add_to(json);
}

constexpr std::array kAllTargets = std::to_array<FuzzTarget>({{"language", use_language},
                                                              {"et", use_trace},
                                                              {"recording", use_recording},
                                                              {"json_trace", use_json_trace},
                                                              {"text", use_text},
                                                              {"flexflow", use_flexflow},
                                                              {"log", use_log},
                                                              {"system", use_system},
                                                              {"fabric", use_fabric},
                                                              {"stack", use_stack},
                                                              {"kernels", use_kernels},
                                                              {"scenario", use_scenario},
                                                              {"model_config", use_model_config},
                                                              {"operators", use_operators},
                                                              {"requests", use_requests}});

}  // namespace

std::span<const FuzzTarget> targets() { return kAllTargets; }

std::string_view outcome_of(const FuzzTarget& target, std::string_view bytes) {
  try {
    target.use(bytes);
    return "accepted";
  } catch (const Error& error) {
    if (error.diagnostic().code == code::kInternal) throw std::logic_error(error.what());
    return error.diagnostic().code;
  }
}

}  // namespace etforge::fuzz
