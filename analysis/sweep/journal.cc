#include "etforge/analysis/sweep/journal.h"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/sweep/variation.h"
#include "etforge/base/hash.h"
#include "etforge/generator/workload.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kJournalVersion = 1;

// Large files go by their size and time.
std::uint64_t mix_files(std::uint64_t state, const Path& path) {
  constexpr std::uintmax_t kLargestRead = 1U << 20U;
  std::error_code ignored;
  std::vector<Path> files = {path};
  if (is_folder(path)) files.assign(fs::directory_iterator(path, ignored), {});
  std::ranges::sort(files);
  for (const Path& file : files) {
    if (!fs::is_regular_file(file, ignored)) continue;
    const std::uintmax_t size = fs::file_size(file, ignored);
    state =
        size <= kLargestRead && files.size() == 1
            ? mix_text(state, read_bytes(file, {}))
            : mix(mix(state, size), fs::last_write_time(file, ignored).time_since_epoch().count());
  }
  return state;
}

}  // namespace

Journal::Journal(Path folder, std::uint64_t job, Shard shard)
    : folder_(std::move(folder)),
      prefix_(fmt::format("{:016x}.", job)),
      own_(folder_ / fmt::format("{}{}-of-{}.jsonl", prefix_, shard.index, shard.count)) {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  file_.open(own_, std::ios::app);
  // An earlier run may have been stopped within a line.
  write_line("");
}

void Journal::write_line(const std::string& line) {
  if (!(file_ << line + '\n' << std::flush))
    throw Error(code::kWriteFailed, fmt::format("cannot write {}: {}", own_.string(),
                                                std::generic_category().message(errno)));
}

std::map<std::string, Trial> Journal::read() const {
  std::map<std::string, Trial> trials;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    if (!entry.path().filename().string().starts_with(prefix_)) continue;
    std::ifstream lines(entry.path());
    for (std::string line; std::getline(lines, line);) {
      try {
        const Json json = Json::parse(line, "");
        if (json["format_version"].as_unsigned() != kJournalVersion) continue;
        Trial trial = Trial::from_json(json);
        trial.is_transient = !json["retry"].is_null();
        const auto [known, is_new] = trials.try_emplace(json["set"].text(), trial);
        if (!is_new && (known->second.is_transient || trial.is_timed()))
          known->second = std::move(trial);
      } catch (const Error&) {
        continue;
      }
    }
  }
  return trials;
}

void Journal::add(const std::string& settings, const Trial& trial) {
  if (folder_.empty()) return;
  Json json = trial.to_json(Json::object({{"format_version", kJournalVersion}, {"set", settings}}));
  if (trial.is_transient) json.add("retry", true);
  std::string line = json.dump();
  std::erase(line, '\n');
  write_line(line);
}

std::string journal_key(const Settings& settings) {
  const auto system = std::ranges::find(settings, "system", &Settings::value_type::first);
  return settings_text(settings) +
         (system == settings.end() ? "" : fmt::format(" #{:016x}", mix_files(0, system->second)));
}

std::uint64_t job_of(const std::string& name, const InputOptions& options,
                     const SimulationOptions& simulation) {
  std::uint64_t state = mix_text(
      0, fmt::format(
             "{} {} {} {} {} {} {} {} {} {} {} {}", tool_version(), name,
             settings_text(options.settings), options.num_npus.value_or(0),
             options.shape.dims.value_or(Shape()).to_string(), options.shape.num_dims.value_or(0),
             options.system, options.step.value_or(UINT64_MAX), fmt::join(options.expansions, " "),
             name_of(simulation.engine), simulation.recosts_transfers, simulation.recosts_compute));
  std::vector<std::string> files;
  if (options.compiled) {
    state = mix(state, options.compiled->fingerprint());
  } else {
    // A prefix stands for files of its folder.
    files.push_back(is_file(name) || is_folder(name) ? name
                                                     : fs::absolute(name).parent_path().string());
  }
  files.insert(files.end(), {options.system, options.group_file.value_or("").string(),
                             simulation.astra.program});
  for (const std::string& file : options.algorithm_files)
    state = mix(state, Workload(Source::read(file, options.limits), options.limits).fingerprint());
  for (const std::string& file : files) state = mix_files(state, file);
  return state;
}

}  // namespace etforge
