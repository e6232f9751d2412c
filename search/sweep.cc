#include "etforge/search/sweep.h"

#include <algorithm>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "etforge/base/file_log.h"
#include "etforge/base/parallel.h"
#include "etforge/search/journal.h"
#include "etforge/search/layouts.h"

namespace etforge {
namespace {

struct Candidate : Configuration {
  std::size_t contest = 0;  // Layouts compete only with those of the same other settings.
  bool is_layout = false;
  std::string key;
  std::optional<Trial> trial;
};

// Lists the candidates, those with the lowest bound on their time first.
std::vector<Candidate> list_candidates(const std::string& name, const SweepOptions& options) {
  std::vector<Variation> plain = options.variations;
  const bool has_layouts = std::erase_if(plain, [](const Variation& variation) {
                             return variation.name == "layout";
                           }) > 0;
  const std::vector<Settings> combinations = all_combinations(plain);
  std::vector<Candidate> candidates;
  for (std::size_t contest = 0; contest < combinations.size(); ++contest) {
    const Settings& common = combinations[contest];
    std::vector<Configuration> configurations(1);
    try {
      const InputOptions input = with_settings(options.input, common);
      if (has_layouts) configurations = list_layouts(name, input, options.simulation.engine);
      if (configurations.empty())
        throw Error(code::kBadSweep, "no layout fills the NPUs with what is set");
    } catch (const Error& error) {
      if (combinations.size() == 1 || error.diagnostic().code == code::kForeignFile) throw;
      configurations = {{.refusal = error.what()}};
    }
    for (Configuration& configuration : configurations) {
      configuration.settings.insert(configuration.settings.begin(), common.begin(), common.end());
      std::string key = journal_key(configuration.settings);
      candidates.push_back({std::move(configuration), contest, has_layouts, std::move(key)});
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::least_time);
  return candidates;
}

// Whether a trial was faster than its lower bound, as when the layers depend on the layout.
bool beats_bound(const Candidate& candidate) {
  return candidate.trial && candidate.trial->is_timed() &&
         candidate.trial->step_time() < candidate.least_time;
}

// Refuses named pipes, since each trial reads its files again.
void refuse_pipes(std::vector<Path> files, const std::vector<Variation>& variations) {
  for (const Variation& variation : variations)
    files.insert(files.end(), variation.values.begin(), variation.values.end());
  for (const Path& file : files) {
    std::error_code ignored;
    if (std::filesystem::is_fifo(file, ignored))
      throw Error(code::kUsage,
                  fmt::format("{} is a pipe, which a sweep cannot read twice", file.string()),
                  "save it in a file");
  }
}

// Steps that hold different work can only be compared by their time for a token or a sample.
Ranking ranking_for(const std::vector<SweepResult::Row>& rows) {
  const auto all_count = [&](std::uint64_t Trial::* count) {
    return std::ranges::all_of(rows,
                               [&](const SweepResult::Row& row) { return row.trial.*count > 0; });
  };
  const auto differ_in = [&](std::uint64_t Trial::* count) {
    return std::ranges::any_of(rows, [&](const SweepResult::Row& row) {
      return row.trial.*count != rows[0].trial.*count;
    });
  };
  if (all_count(&Trial::tokens))
    return differ_in(&Trial::tokens) ? Ranking::kTimePerToken : Ranking::kStepTime;
  return all_count(&Trial::samples) && differ_in(&Trial::samples) ? Ranking::kTimePerSample
                                                                  : Ranking::kStepTime;
}

void rank_results(SweepResult& result) {
  std::vector<SweepResult::Row>& rows = result.results;
  result.ranking = ranking_for(rows);
  std::ranges::stable_sort(rows, {}, [&](const SweepResult::Row& row) {
    return std::tuple(!row.trial.fits(), result.ranked_time(row.trial), row.trial.peak_memory);
  });
  const auto says_its_work = [](const SweepResult::Row& row) {
    return row.trial.tokens > 0 || row.trial.samples > 0;
  };
  if (std::ranges::adjacent_find(rows, std::not_equal_to(), says_its_work) == rows.end()) return;
  result.warnings.push_back(as_warning(
      {code::kUnequalSteps,
       "only some configurations say how many tokens or samples a step holds, so all are ranked by "
       "step time, and the shortest need not be the fastest"}));
}

// For each code, the warning of the best result that has one.
Diagnostics warnings_of(const std::vector<SweepResult::Row>& results) {
  Diagnostics warnings;
  for (const SweepResult::Row& row : results) {
    for (const Diagnostic& warning : row.trial.warnings) {
      if (std::ranges::count(warnings, warning.code, &Diagnostic::code) > 0) continue;
      const auto count = std::ranges::count_if(results, [&](const SweepResult::Row& other) {
        return std::ranges::count(other.trial.warnings, warning.code, &Diagnostic::code) > 0;
      });
      warnings.emplace_back(warning).notes.push_back(
          fmt::format("with {}{}", settings_text(row.settings),
                      count == 1 ? "" : fmt::format(", and {} more", format_count(count - 1))));
    }
  }
  return warnings;
}

// Keeps the k best step times of each combination. A layout whose bound is above all k is dropped.
class TopKCutoffs {
 public:
  explicit TopKCutoffs(std::size_t best) : best_(best) {}

  void note(const Candidate& candidate) {
    if (best_ == 0 || !candidate.trial || !candidate.trial->fits()) return;
    std::multiset<Nanoseconds>& times = times_[candidate.contest];
    times.insert(candidate.trial->step_time());
    if (times.size() > best_) times.erase(std::prev(times.end()));
  }
  bool excludes(const Candidate& candidate) {
    const std::multiset<Nanoseconds>& times = times_[candidate.contest];
    return best_ > 0 && times.size() == best_ && candidate.least_time > *times.rbegin();
  }

 private:
  std::size_t best_;
  std::map<std::size_t, std::multiset<Nanoseconds>> times_;
};

class Sweeper {
 public:
  Sweeper(const std::string& name, const SweepOptions& options, const std::vector<Path>& files)
      : name_(name),
        options_(options),
        candidates_(list_candidates(name, options)),
        cutoffs_(options.best),
        journal_(
            options.journal,
            options.journal.empty() ? 0 : job_of(name, options.input, options.simulation, files),
            options.shard),
        job_files_(files.begin(), files.end()) {}

  SweepResult run() {
    const std::size_t resumed = adopt_journal(false);
    // With enough candidates, run each trial on one thread, which is the most efficient.
    const bool is_wide = candidates_.size() >= 2 * thread_count();
    parallel_for(is_wide ? thread_count() : 1, [&](std::size_t) {
      if (is_wide) {
        run_serially([&] { work(); });
      } else {
        work();
      }
    });
    adopt_journal(true);
    SweepResult result = conclude();
    result.resumed = resumed;
    return result;
  }

 private:
  // Adopts journalled trials. A transient failure is retried by its shard, and accepted by others.
  std::size_t adopt_journal(bool takes_failures) {
    const std::map<std::string, Trial> known = journal_.read();
    std::size_t count = 0;
    for (Candidate& candidate : candidates_) {
      const auto found = known.find(candidate.key);
      if (candidate.trial || found == known.end() ||
          (found->second.is_transient && !takes_failures))
        continue;
      // Unlike a layout, a plain configuration is timed even if it does not fit, so run it again.
      if (!candidate.is_layout && !found->second.is_timed() && found->second.is_too_large) continue;
      candidate.trial = found->second;
      cutoffs_.note(candidate);
      ++count;
    }
    return count;
  }

  Candidate* take_next() {
    const std::scoped_lock lock(mutex_);
    for (; next_ < candidates_.size() && begun_ < options_.limit; ++next_) {
      Candidate& candidate = candidates_[next_];
      if (!options_.shard.owns(next_) || candidate.trial || !candidate.refusal.empty() ||
          cutoffs_.excludes(candidate))
        continue;
      ++begun_;
      if (options_.progress) options_.progress(next_, candidates_.size());
      return &candidates_[next_++];
    }
    return nullptr;
  }

  void work() {
    while (Candidate* candidate = take_next()) {
      const auto log = std::make_shared<FileLog>(options_.input.limits.files);
      InputOptions input = with_settings(options_.input, candidate->settings);
      input.limits.files = log;
      Trial trial = Trial::run(name_, input, options_.simulation, !candidate->is_layout);
      std::vector<Path> files = log->files_read();
      std::erase_if(files, [&](const Path& file) { return job_files_.contains(file); });
      const std::scoped_lock lock(mutex_);
      journal_.add(candidate->key, trial, files);
      candidate->trial = std::move(trial);
      cutoffs_.note(*candidate);
    }
  }

  // For determinism, a trial that ran only because the cutoff was not yet known counts as dropped.
  SweepResult conclude() {
    SweepResult result{.configurations = candidates_.size()};
    std::set<std::uint32_t> missing;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      Candidate& candidate = candidates_[i];
      if (!candidate.refusal.empty()) {
        result.dropped_for_memory += candidate.is_too_large ? 1 : 0;
        result.rejected.push_back(
            {std::move(candidate.settings),
             {.reason = std::move(candidate.refusal), .is_too_large = candidate.is_too_large},
             candidate.contest,
             candidate.least_memory});
      } else if (cutoffs_.excludes(candidate) && !beats_bound(candidate)) {
        ++result.dropped_as_slow;
      } else if (!candidate.trial) {
        ++result.untried;
        if (options_.shard.count > 1) missing.insert(i % options_.shard.count);
      } else {
        (candidate.trial->is_timed() ? result.results : result.rejected)
            .push_back(
                {std::move(candidate.settings), std::move(*candidate.trial), candidate.contest});
      }
    }
    result.missing_shards = {missing.begin(), missing.end()};
    rank_results(result);
    append(result.warnings, warnings_of(result.results));
    return result;
  }

  const std::string& name_;
  const SweepOptions& options_;
  std::vector<Candidate> candidates_;
  std::mutex mutex_;
  TopKCutoffs cutoffs_;
  Journal journal_;
  std::set<Path> job_files_;
  std::size_t next_ = 0;
  std::uint64_t begun_ = 0;
};

}  // namespace

double SweepResult::ranked_time(const Trial& trial) const {
  const auto time = static_cast<double>(trial.step_time());
  if (ranking == Ranking::kStepTime) return time;
  return time /
         static_cast<double>(ranking == Ranking::kTimePerToken ? trial.tokens : trial.samples);
}

SweepResult sweep(const std::string& name, const SweepOptions& options) {
  for (const Variation& variation : options.variations) {
    if (std::ranges::count(options.variations, variation.name, &Variation::name) > 1)
      throw Error(code::kUsage, fmt::format("{} is varied twice", variation.name));
    if (variation.name == "layout" && variation.values != std::vector<std::string>{"auto"})
      throw Error(code::kUsage, "layout takes only the value auto");
  }
  SweepOptions compiled = options;
  Diagnostics warnings = compiled.input.compile(name);
  append(warnings, find_overridden(options.input, options.variations));
  const std::vector<Path> files = files_of_job(name, compiled.input);
  refuse_pipes(files, options.variations);
  for (const Path& file : files) note_read(file, options.input.limits);
  SweepResult result = Sweeper(name, compiled, files).run();
  append(result.warnings, std::move(warnings));
  return result;
}

}  // namespace etforge
