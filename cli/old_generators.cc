// et_generator without a workload: the cases of Chakra's two old generators.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "etforge/cli/shared_flags.h"
#include "etforge/cli/table.h"
#include "etforge/input/old_cases.h"
#include "etforge/trace/io/set_writer.h"
#include "etforge/verifier/verify.h"

namespace etforge::cli {
namespace {

constexpr Rank kDefaultNpus = 64;
constexpr std::size_t kDefaultDims = 2;

// Whether `name` is a trace of one of the cases that etforge wrote. Other tools' traces stay.
bool is_earlier_trace(const std::vector<OldCase>& cases, const std::string& name) {
  if (!name.ends_with(".et") ||
      std::ranges::count(cases, single_rank_file(name).prefix, &OldCase::name) == 0)
    return false;
  try {
    return read_trace_file(name).facts.promised_nodes.has_value();
  } catch (const Error&) {
    return false;
  }
}

class CaseWriter {
 public:
  CaseWriter(const Arguments& arguments, Console& console, const std::vector<OldCase>& cases)
      : console_(console),
        options_(input_options(arguments, console)),
        output_(arguments.text("output")),
        target_(target_of(arguments, Target::kAstraSim)) {
    if (!options_.shape.dims && !is_folder(options_.system)) {
      options_.num_npus = options_.num_npus.value_or(kDefaultNpus);
      options_.shape.num_dims = options_.shape.num_dims.value_or(kDefaultDims);
    }
    if (output_) return;
    here_.emplace(
        locked_.emplace(".", console.progress("Writing")),
        [&cases](const std::string& name) { return is_earlier_trace(cases, name); },
        console.progress("Writing"));
  }

  bool write(const OldCase& each) {
    InputOptions options = options_;
    options.settings.insert(options.settings.end(), each.settings.begin(), each.settings.end());
    Input input = Input::from_workload(*Source::bundled(each.workload), each.workload, options);
    const Platform platform = input.platform();
    shape_ = platform.system.shape();
    if (here_) {
      Diagnostics findings = verify(input.set, options.folding());
      if (each.flaw.empty() && !report(each, std::move(findings))) return false;
      write_rank_files(input.set, GroupNames(input.set), each.name, *here_,
                       console_.progress(each.name));
    } else if (each.flaw.empty()) {
      Prepared prepared = prepare(std::move(input.set), platform, target_, options.folding());
      if (!report(each, std::move(prepared.findings))) return false;
      report(each, write_output_folder(Path(*output_) / each.name, prepared.set, platform, target_,
                                       input.origin, options.limits, console_.progress(each.name))
                       .warnings);
    }
    return true;
  }

  void finish(const std::vector<OldCase>& cases) {
    if (here_) here_->commit();
    Table flawed("ll");
    Json entries = Json::array();
    std::size_t written = 0;
    for (const OldCase& each : cases) {
      const bool is_written = here_ || each.flaw.empty();
      written += is_written ? 1 : 0;
      if (!each.flaw.empty()) flawed.add({each.name, each.flaw});
      entries.push(Json::object(
          {{"name", each.name}, {"complete", each.flaw.empty()}, {"written", is_written}}));
    }
    console_.result(
        fmt::format(
            "Wrote {} for {}, shape {}, {}.\nThese are incomplete on purpose{}:\n{}",
            count_of(written, "case"), count_of(shape_.num_npus(), "NPU"), shape_.to_string(),
            here_ ? "as <case>.<npu>.et" : fmt::format("each as a folder in {}", *output_),
            here_ ? "; the rest passed verification" : ", and were left out", flawed.text()),
        Json::object({{"num_npus", shape_.num_npus()},
                      {"dims", Json::array(shape_.sizes)},
                      {"cases", entries}}));
  }

 private:
  // Eleven cases are the same ring, and would get the same warning.
  bool report(const OldCase& each, Diagnostics findings) {
    if (!console_.mode().strict) {
      std::erase_if(findings, [&](const Diagnostic& finding) {
        return !told_.insert(finding.message).second;
      });
    }
    for (Diagnostic& finding : findings) finding.message = each.name + ": " + finding.message;
    return console_.report(std::move(findings));
  }

  Console& console_;
  InputOptions options_;
  std::optional<std::string> output_;
  Target target_;
  std::optional<LockedFolder> locked_;
  std::optional<StagedFolder> here_;
  Shape shape_;
  std::set<std::string> told_;
};

bool write_old_cases(const Arguments& arguments, Console& console) {
  OldDefaults defaults;
  defaults.runtime = arguments.number("default_runtime", 0).value_or(defaults.runtime);
  defaults.tensor_size = arguments.number("default_tensor_size", 0).value_or(defaults.tensor_size);
  defaults.comm_size = arguments.number("default_comm_size", 0).value_or(defaults.comm_size);
  const std::vector<OldCase> cases = old_cases(defaults);
  const InterruptScope interrupts;
  CaseWriter writer(arguments, console, cases);
  for (const OldCase& each : cases) {
    if (!writer.write(each)) return false;
  }
  writer.finish(cases);
  return true;
}

}  // namespace

Command old_generators_command() {
  return {"et_generator",
          "[WORKLOAD]",
          "Write the test cases of Chakra's old generators.",
          "They go into the current directory as <case>.<npu>.et, for 64 NPUs in 2 dimensions "
          "unless you say otherwise.\n"
          "Given a WORKLOAD, this is `etforge generate`.",
          "  et_generator --num_npus 64 --num_dims 2\n"
          "  et_generator --num_npus 8 --num_dims 1 -o cases",
          with_input_flags(
              {{"output", "DIR", "Write a folder that ASTRA-sim runs for each valid case", 'o',
                FlagUse::kOutput},
               {"target", "TARGET", "With -o: astra-sim (default) or chakra"},
               {"default_runtime", "MICROS",
                "The duration of the Python generator's compute nodes (default 5)"},
               {"default_tensor_size", "BYTES", "The size of its memory nodes (default 1024)"},
               {"default_comm_size", "BYTES", "The size of its collectives (default 65536)"}}),
          write_old_cases};
}

}  // namespace etforge::cli
