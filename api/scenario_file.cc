#include "etforge/api/scenario_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "etforge/api/options.h"
#include "etforge/base/ascii.h"
#include "etforge/base/files.h"
#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/input/input.h"
#include "etforge/system/system_file.h"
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
      if (entry.name.empty()) entry.name = fmt::format("job {}", scenario.jobs.size() + 1);
      if (std::ranges::count(scenario.jobs, entry.name, &ScenarioFile::Entry::name) > 0)
        file_.fail(node, fmt::format("two jobs are called `{}`", entry.name));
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

  // A path starts from the scenario's folder. Any other value stays as it is.
  std::string resolved(std::string_view key, const std::string& text) const {
    constexpr std::array<std::string_view, 6> kFileKeys = {"fabric",     "placement", "stack",
                                                           "algorithms", "operators", "comm_group"};
    const Path path = folder_ / text;
    bool is_path = is_file(path);
    if (key == "input" || key == "system") {
      // A folder of earlier output often has a bundled name.
      const bool is_bundled = key == "input"
                                  ? Source::bundled(text).has_value()
                                  : find_ignoring_case(bundled_systems(), text) != nullptr;
      is_path = is_path || (is_folder(path) && !is_bundled);
    } else if (key == "kernels") {
      // A choice of rows may follow.
      is_path = is_path || is_folder(path) || is_file(folder_ / text.substr(0, text.rfind(':')));
    } else if (std::ranges::count(kFileKeys, key) == 0 && !may_name_file(key)) {
      return text;
    }
    return is_path ? path.string() : text;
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
    const bool is_repeatable = find_option(options, key.Scalar()).is_repeatable();
    if (!file_.has_value({key, value}, is_repeatable)) return;
    if (value.IsMap() && key.Scalar() == "set") {
      for (const YamlFile::Entry& entry : file_.entries(value)) {
        const std::string& name = entry.key.Scalar();
        file_.has_value(entry, false);
        const std::string text = file_.value_or_list(entry.value, name);
        set(entry.key, name + '=' + (may_name_file(name) ? resolved(name, text) : text));
      }
    } else if (value.IsSequence() && is_repeatable) {
      for (const YAML::Node& item : value) set(item, text_of(key, item));
    } else {
      set(key, text_of(key, value));
    }
  }

  static void add_flags(Job& flags, Job& cluster) {
    for (const Option& option : what_if_options(flags)) {
      if (option.is_given())
        throw Error(code::kUsage,
                    fmt::format("--{} is for one job, not for a scenario", option.name),
                    "`etforge generate` writes a scenario as one job");
    }
    const Options from = options_of(flags);
    const Options to = options_of(cluster);
    for (std::size_t i = 0; i < from.size(); ++i) {
      for (const std::string& text : from[i].texts()) to[i].set(text);
    }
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
  // The key may be indented, quoted, in capitals, or within braces.
  std::string text = '\n' + ascii::lower_case(read_text(name, limits));
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '"' || c == '\''; });
  std::ranges::replace_if(text, [](char c) { return c == '{' || c == ','; }, '\n');
  return text.find("\njobs:") != std::string::npos;
}

ScenarioFile ScenarioFile::read(const std::string& name, const Job& flags, const Limits& limits) {
  return ScenarioReader(name, limits).read(flags);
}

}  // namespace etforge::api
