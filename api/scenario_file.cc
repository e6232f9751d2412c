#include "etforge/api/scenario_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "etforge/api/options.h"
#include "etforge/base/files.h"
#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/trace/node.h"

namespace etforge::api {
namespace {

class ScenarioReader {
 public:
  ScenarioReader(const std::string& name, const Limits& limits)
      : file_(read_text(name, limits), name, code::kBadScenario),
        folder_(Path(name).parent_path()) {}

  ScenarioFile read(Job flags) const {
    ScenarioFile scenario;
    Job& cluster = scenario.cluster;
    for (const auto& [key, value] : file_.entries(file_.root())) {
      check_key(key, {"jobs", "system", "fabric", "num_npus", "dims", "placement", "seed", "set",
                      "stack", "kernels"});
      if (key.Scalar() != "jobs") set_option(key, value, cluster);
    }
    add_flags(flags, cluster);

    const YAML::Node jobs = value_of(file_.root(), "jobs");
    if (!jobs.IsSequence() || jobs.size() == 0)
      file_.fail(file_.root(), "`jobs` must be a list of at least one job", kJobHint);
    for (const YAML::Node& node : jobs) {
      ScenarioFile::Entry entry = read_job(node, cluster);
      if (std::ranges::count(scenario.jobs, entry.name, &ScenarioFile::Entry::name) > 0)
        file_.fail(value_of(node, "name"), fmt::format("two jobs are called `{}`", entry.name));
      if (entry.name.empty()) entry.name = fmt::format("job {}", scenario.jobs.size() + 1);
      scenario.jobs.push_back(std::move(entry));
    }
    cluster.placement.reset();
    return scenario;
  }

 private:
  static constexpr const char* kJobHint =
      "write a job like `- {input: llama-3.1-8b, num_npus: 64}`";

  void check_key(const YAML::Node& key, const std::vector<std::string>& known) const {
    if (std::ranges::count(known, key.Scalar()) == 0)
      file_.fail(key, fmt::format("there is no key `{}` here", key.Scalar()),
                 suggest_or_list(key.Scalar(), known));
  }

  // Unlike map[key], it follows `<<`, and gives a null node for a key that is missing.
  YAML::Node value_of(const YAML::Node& map, std::string_view key) const {
    for (const YamlFile::Entry& entry : file_.entries(map)) {
      if (entry.key.Scalar() == key) return entry.value;
    }
    return {};
  }

  std::string text_of(const YAML::Node& key, const YAML::Node& value) const {
    if (!value.IsScalar()) file_.fail(key, fmt::format("`{}` takes one value", key.Scalar()));
    return value.Scalar();
  }

  // The name of a file starts from the scenario's folder. Any other value stays as it is.
  std::string resolved(std::string_view key, const std::string& text) const {
    constexpr std::array<std::string_view, 9> kPathKeys = {"input",      "system",    "fabric",
                                                           "placement",  "stack",     "kernels",
                                                           "algorithms", "operators", "comm_group"};
    std::error_code ignored;
    return std::ranges::count(kPathKeys, key) > 0 &&
                   std::filesystem::exists(folder_ / text, ignored)
               ? (folder_ / text).string()
               : text;
  }

  void set_option(const YAML::Node& key, const YAML::Node& value, Job& job) const {
    const Options options = options_of(job);
    const auto set = [&](const YAML::Node& where, const std::string& text) {
      try {
        find_option(options, key.Scalar()).set(resolved(key.Scalar(), text));
      } catch (const Error& error) {
        file_.fail(where, error.diagnostic().message, error.diagnostic().hint);
      }
    };
    if (value.IsMap() && key.Scalar() == "set") {
      for (const auto& [name, setting] : file_.entries(value))
        set(name, name.Scalar() + '=' + text_of(name, setting));
    } else if (value.IsSequence() &&
               !std::holds_alternative<Text*>(find_option(options, key.Scalar()).destination)) {
      for (const YAML::Node& item : value) set(item, text_of(key, item));
    } else {
      set(key, text_of(key, value));
    }
  }

  static void add_flags(Job& flags, Job& cluster) {
    const Options from = options_of(flags);
    const Options to = options_of(cluster);
    for (std::size_t i = 0; i < from.size(); ++i) {
      for (const std::string& text : from[i].texts()) to[i].set(text);
    }
    cluster.set.insert(cluster.set.end(), flags.set.begin(), flags.set.end());
    if (flags.num_npus) cluster.num_npus = flags.num_npus;
    cluster.num_dims = flags.num_dims;
    cluster.step = flags.step;
    cluster.no_fold = flags.no_fold;
    cluster.pass_unknown = flags.pass_unknown;
  }

  Nanoseconds read_start(const YAML::Node& key, const std::string& text) const {
    const std::optional<double> time = text == "0" ? 0 : parse_quantity(text, measures::kTime);
    if (!time || !(*time >= 0 && *time <= static_cast<double>(kLongestDuration)))
      file_.fail(key, fmt::format("`start` takes a time such as 20 ms, not `{}`", text));
    return static_cast<Nanoseconds>(*time);
  }

  ScenarioFile::Entry read_job(const YAML::Node& node, const Job& cluster) const {
    if (!node.IsMap() || value_of(node, "input").IsNull())
      file_.fail(node, "this job has no `input`", kJobHint);
    ScenarioFile::Entry entry{.job = cluster};
    Job& job = entry.job;
    job.num_npus = job.num_dims = std::nullopt;
    job.dims.reset();
    for (const auto& [key, value] : file_.entries(node)) {
      check_key(key,
                {"name", "input", "num_npus", "set", "placement", "start", "stack", "kernels",
                 "expand", "algorithms", "slow_rank", "jitter", "step", "operators", "comm_group"});
      if (key.Scalar() == "name") {
        entry.name = text_of(key, value);
      } else if (key.Scalar() == "input") {
        entry.input = resolved("input", text_of(key, value));
      } else if (key.Scalar() == "start") {
        entry.start = read_start(key, text_of(key, value));
      } else {
        set_option(key, value, job);
      }
    }
    for (std::size_t i = cluster.set.size(); i < job.set.size(); ++i) {
      const std::string& name = job.set[i].first;
      const bool is_own = name.starts_with("system.device") || name.starts_with("system.stack");
      if (name.starts_with("astra.") || (name.starts_with("system.") && !is_own))
        file_.fail(value_of(node, "set"),
                   fmt::format("all jobs share `{}`, so one job cannot set it", name),
                   "move it to the `set` at the top of the file");
    }
    // The cluster has the seed of the placement and the routing.
    if (!job.jitter) job.seed.reset();
    entry.placement = std::exchange(job.placement, {}).value_or("packed");
    return entry;
  }

  YamlFile file_;
  Path folder_;
};

}  // namespace

bool ScenarioFile::is_named_by(const Inputs& inputs, const Limits& limits) {
  if (inputs.size() != 1 || inputs[0].workload_text || inputs[0].traces) return false;
  const std::string& name = inputs[0].name;
  const std::string extension = bare_letters(Path(name).extension().string());
  if ((extension != ".yml" && extension != ".yaml") || !is_file(name)) return false;
  // The key may be indented or quoted.
  std::string text = '\n' + read_text(name, limits);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '"' || c == '\''; });
  return text.find("\njobs:") != std::string::npos;
}

ScenarioFile ScenarioFile::read(const std::string& name, const Job& flags, const Limits& limits) {
  return ScenarioReader(name, limits).read(flags);
}

}  // namespace etforge::api
