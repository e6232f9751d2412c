#include "etforge/search/journal.h"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/checksum.h"
#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"
#include "etforge/base/version.h"
#include "etforge/generator/workload.h"
#include "etforge/search/variation.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kJournalVersion = 1;

std::uint64_t mix_files(std::uint64_t state, const std::vector<Path>& files) {
  std::vector<std::uint64_t> checksums(files.size());
  parallel_for(files.size(), [&](std::size_t i) {
    checksums[i] = mix_text(checksum_of_file(files[i]).value_or(0), files[i].filename().string());
  });
  return mix(state, VectorHash()(checksums));
}

}  // namespace

Journal::Journal(Path folder, std::uint64_t job, Shard shard)
    : folder_(std::move(folder)),
      prefix_(fmt::format("{:016x}.", job)),
      own_(folder_ / fmt::format("{}{}-of-{}.jsonl", prefix_, shard.index, shard.count)) {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  file_.emplace(own_, own_, OutputFile::Mode::kAppend);
  // Start a new line, since an earlier run may have stopped in the middle of one.
  write_line("");
}

void Journal::write_line(const std::string& line) { file_->write(line + '\n'); }

const std::string& Journal::checksum(const std::string& file) const {
  const auto [known, is_new] = checksums_.try_emplace(file);
  if (is_new) known->second = fmt::format("{:016x}", checksum_of_file(file).value_or(0));
  return known->second;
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
        const auto has_changed = [&](const std::string& file) {
          return json["files"][file].text() != checksum(file);
        };
        if (std::ranges::any_of(json["files"].keys(), has_changed)) continue;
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

void Journal::add(const std::string& settings, const Trial& trial, const std::vector<Path>& files) {
  if (folder_.empty()) return;
  Json json = trial.to_json(Json::object({{"format_version", kJournalVersion}, {"set", settings}}));
  json.add("work", trial.work);
  if (trial.is_transient) json.add("retry", true);
  Json read = Json::object();
  for (const Path& file : files) read.add(file.string(), checksum(file.string()));
  if (!files.empty()) json.add("files", std::move(read));
  std::string line = json.dump();
  std::erase(line, '\n');
  write_line(line);
}

std::string journal_key(const Settings& settings) {
  const std::string* system = find_setting(settings, "system");
  if (!system) return settings_text(settings);
  return fmt::format("{} #{:016x}", settings_text(settings),
                     mix_files(0, InputOptions{.system = *system}.side_files()));
}

std::vector<Path> files_of_job(const std::string& name, const InputOptions& options) {
  std::vector<Path> files = options.side_files();
  // A compiled workload is not read again.
  if (!options.compiled && !options.loaded)
    std::ranges::move(files_of_input(name, options.step.has_value(), options.limits),
                      std::back_inserter(files));
  return files;
}

std::uint64_t job_of(const std::string& name, const InputOptions& options,
                     const SimulationOptions& simulation, const std::vector<Path>& files) {
  std::uint64_t state = mix_text(
      0, fmt::format(
             "{} {} {} {} {} {} {} {} {} {} {} {}", tool_version(), name,
             settings_text(options.settings), options.num_npus.value_or(0),
             options.shape.dims.value_or(Shape()).to_string(), options.shape.num_dims.value_or(0),
             options.system, options.step.value_or(UINT64_MAX), fmt::join(options.expansions, " "),
             name_of(simulation.engine), simulation.recosts_transfers, simulation.recosts_compute));
  if (simulation.is_congestion_aware) state = mix_text(state, "congestion_aware");
  if (!options.what_if.is_empty()) state = mix_text(state, options.what_if.text());
  if (options.passes_unknown) state = mix_text(state, "pass_unknown");
  // A name may choose among its file's rows.
  for (const auto& table : options.kernel_tables) state = mix_text(state, table->name);
  if (options.compiled) state = mix(state, options.compiled->fingerprint());
  return mix_files(mix_files(state, files), {simulation.astra.program.path});
}

}  // namespace etforge
