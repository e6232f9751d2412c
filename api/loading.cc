#include "etforge/api/loading.h"

#include <fmt/format.h>

#include "etforge/api/scenario_file.h"
#include "etforge/base/thousands.h"
#include "etforge/generator/workload.h"
#include "etforge/input/recorded_kernels.h"

namespace etforge::api {
namespace {

// The job's settings, with the options that are short for keys of the system.
Settings all_settings(const Job& job) {
  Settings settings = job.set;
  for (const std::string& text : job.slow_rank)
    settings.push_back(slow_part_setting("slow_rank", text));
  for (const std::string& text : job.slow_link)
    settings.push_back(slow_part_setting("slow_link", text));
  if (job.stack) settings.emplace_back("system.stack", *job.stack);
  if (job.fabric) settings.emplace_back("system.fabric", *job.fabric);
  if (job.placement) settings.emplace_back("system.placement", *job.placement);
  if (job.jitter) settings.emplace_back("system.jitter", *job.jitter);
  if (job.seed) settings.emplace_back("system.seed", *job.seed);
  return settings;
}

}  // namespace

Options options_of(Job& job) {
  return {
      {"set", "NAME=VALUE", "Set a parameter, a mesh axis, system.KEY or astra.KEY; repeatable",
       &job.set},
      {"num_npus", "N", "The number of NPUs", Bounded{&job.num_npus, 1}},
      {"dims", "8x4x2", "The network's shape, innermost first", &job.dims},
      {"num_dims", "D", "The number of network dimensions, to be sized automatically",
       Bounded{&job.num_dims, 1, kMostDimensions}},
      {"system", "SYSTEM",
       "A bundled system, a system file, or ASTRA-sim's files: a folder, or A.json+B.yml",
       &job.system},
      {"pass_unknown", "",
       "For a changed ASTRA-sim: pass on unknown algorithms, topologies and keys",
       &job.pass_unknown},
      {"stack", "STACK",
       "The software: a bundled stack, such as megatron, or a file (default: the device's)",
       &job.stack},
      {"kernels", "FILE",
       "A table of kernel times, or a recording, which outranks the formula; repeatable",
       &job.kernels},
      {"fabric", "FABRIC",
       "The network link by link: a bundled fabric, its file, or a topology file", &job.fabric},
      {"placement", "WHERE",
       "Of the ranks in the fabric: packed (default), random, or a file of NPUs", &job.placement},
      {"comm_group", "FILE", "The traces' group file, if it is not comm_group.json beside them",
       &job.comm_group},
      {"step", "N", "Of a recorded run, only ProfilerStep#N", Bounded{&job.step}},
      {"operators", "FILE",
       "For a recorded run: rows for operators and kernels of your own; repeatable",
       &job.operators},
      {"expand", "[KIND=]ALGORITHM",
       "Turn collectives into messages, as with ring or ring/direct:4; repeatable", &job.expand},
      {"algorithms", "FILE", "A workload file with algorithms of your own; repeatable",
       &job.algorithms},
      {"slow_rank", "RANKS=20%", "These ranks take so much longer to compute; repeatable",
       &job.slow_rank},
      {"slow_link", "DIM:RANKS=50%",
       "Their links in that dimension have so much of their bandwidth; repeatable", &job.slow_link},
      {"jitter", "5%", "Each compute node takes up to so much longer", &job.jitter},
      {"seed", "N", "For --jitter, hashed routing and a random placement", &job.seed},
      {"no_fold", "", "Treat every rank apart; the result is the same, only slower", &job.no_fold}};
}

Options what_if_options(Job& job) {
  return {
      {"host", "0%", "Leave this share of the host's time", &job.host},
      {"scale", "PATTERN=50%",
       "Leave this share of the time of nodes with such a name or class; repeatable", &job.scale}};
}

Options options_of(JobRequest& request) { return options_of(request.job); }

InputOptions input_options(const Job& job, const Session& session) {
  const Limits& limits = session.limits();
  InputOptions options{.settings = all_settings(job),
                       .system = job.system.value_or(""),
                       .passes_unknown = job.pass_unknown,
                       .group_file = job.comm_group,
                       .step = job.step,
                       .expansions = job.expand,
                       .algorithm_files = job.algorithms,
                       .operator_files = job.operators,
                       .fold = !job.no_fold,
                       .limits = limits,
                       .progress = session.progress("Reading")};
  if (job.num_npus > limits.max_npus)
    exceed_limit(count_of(*job.num_npus, "NPU") + " are too many", "max_npus", limits.max_npus);
  options.num_npus = job.num_npus;
  for (const std::string& name : job.kernels)
    options.kernel_tables.push_back(read_kernels(name, limits));
  if (job.host) options.what_if.host = parse_share("--host", *job.host);
  for (const std::string& text : job.scale)
    options.what_if.scales.push_back(WhatIf::Scale::parse(text));
  options.shape.num_dims = job.num_dims;
  if (job.dims) options.shape.dims = Shape::parse(*job.dims);
  return options;
}

void attach_source(const InputSource& source, InputOptions& options) {
  if (source.workload_text) {
    Source text{source.name, decode_text(*source.workload_text, source.name)};
    if (text.text.find_first_not_of(" \t\n") == std::string::npos)
      throw Error(code::kUnknownInput, source.name + " is empty");
    options.compiled = std::make_shared<Workload>(std::move(text), options.limits);
  } else if (source.traces) {
    options.loaded = source.traces->input;
    for (const Path& file : source.traces->files) note_read(file, options.limits);
  }
}

void refuse_scenario(const Inputs& inputs, const Session& session) {
  if (ScenarioFile::is_named_by(inputs, session.limits()))
    throw Error(
        code::kUsage,
        inputs[0].name + " is a scenario, which only simulate, explain, report and generate take",
        "`etforge generate` writes it as one job");
}

Input load_input(const Inputs& inputs, InputOptions options, Session& session) {
  if (inputs.empty()) throw Error(code::kUsage, "no INPUT was given");
  refuse_scenario(inputs, session);
  if (inputs.size() == 1) attach_source(inputs[0], options);
  Texts names;
  for (const InputSource& source : inputs) names.push_back(source.name);
  Input input = Input::load_all(names, options);
  report_loading(input, session);
  return input;
}

void report_loading(Input& input, Session& session) {
  for (std::string& line : std::exchange(input.printed, {})) session.note(std::move(line));
  if (session.is_strict() && !input.warnings.empty()) throw Error(input.warnings[0]);
  session.report(std::exchange(input.warnings, {}));
}

std::optional<RankSet> ranks_of(const Text& text, std::string_view option) {
  if (text.value_or("all") == "all") return std::nullopt;
  refuse_thousands_commas(*text);
  if (std::optional<RankSet> ranks = RankSet::parse(*text)) return ranks;
  throw Error(code::kUsage, fmt::format("--{} takes ranks, not `{}`", option, *text),
              "write `all`, or a list such as 0,8-11");
}

void check_ranks(const std::optional<RankSet>& ranks, std::string_view option, Rank num_npus) {
  if (ranks && ranks->highest() >= num_npus)
    throw Error(code::kUsage, fmt::format("--{} takes ranks among 0-{}, not {}", option,
                                          num_npus - 1, ranks->highest()));
}

LoadResult load(const JobRequest& request, const Context& context) {
  std::shared_ptr<const Traces> traces;
  Result result =
      Session::run(request, context, [&](const JobRequest& /*request*/, Session& session) {
        auto input = std::make_shared<const Input>(
            load_input(request.inputs, input_options(request.job, session), session));
        const std::string& name = request.inputs[0].name;
        const Total nodes = input->set.total_nodes();
        session.answer(fmt::format("{}: {}, {}\n", name, count_of(input->num_npus(), "rank"),
                                   count_of(nodes, "node")),
                       Json::object({{"num_npus", input->num_npus()}, {"nodes", nodes}}));
        traces = std::make_shared<Traces>(
            Traces{name, input->num_npus(), input, session.files().files_read()});
      });
  return {std::move(result), std::move(traces)};
}

}  // namespace etforge::api
