#include "etforge/search/sweep.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/base/file_log.h"
#include "etforge/base/parallel.h"
#include "etforge/search/journal.h"
#include "etforge/search/layouts.h"
#include "etforge/search/search_budget.h"
#include "etforge/search/shortlist.h"

namespace etforge {
namespace {

struct Candidate : Configuration {
  std::size_t contest = 0;   // Layouts compete only with those of the same other settings.
  std::uint64_t number = 0;  // By which shards share out the candidates.
  std::string key;
  std::optional<Trial> trial;
};

// Whether a trial was faster than its lower bound, as when the layers depend on the layout.
bool beats_bound(const Candidate& candidate) {
  return candidate.trial && candidate.trial->is_timed() &&
         candidate.trial->step_time() < candidate.least_time;
}

// By more than rounding and the like can explain.
bool breaks_bound(const Candidate& candidate) {
  constexpr Nanoseconds kParts = 100;
  return beats_bound(candidate) &&
         candidate.least_time - candidate.trial->step_time() > candidate.least_time / kParts;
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

// Keeps the k best step times of each combination. A layout whose bound is above all k is dropped,
// unless a trial has shown that the bounds do not hold.
class TopKCutoffs {
 public:
  explicit TopKCutoffs(std::size_t best) : best_(best) {}

  void note(const Candidate& candidate) {
    if (breaks_bound(candidate)) distrusted_.insert(candidate.contest);
    if (best_ == 0 || !candidate.trial || !candidate.trial->fits()) return;
    std::multiset<Nanoseconds>& times = times_[candidate.contest];
    times.insert(candidate.trial->step_time());
    if (times.size() > best_) times.erase(std::prev(times.end()));
  }
  Nanoseconds of(std::size_t contest) {
    const std::multiset<Nanoseconds>& times = times_[contest];
    return best_ > 0 && times.size() == best_ && !distrusted_.contains(contest) ? *times.rbegin()
                                                                                : INT64_MAX;
  }
  bool excludes(const Candidate& candidate) { return candidate.least_time > of(candidate.contest); }

 private:
  std::size_t best_;
  std::map<std::size_t, std::multiset<Nanoseconds>> times_;
  std::set<std::size_t> distrusted_;
};

class Sweeper {
 public:
  Sweeper(const std::string& name, const SweepOptions& options, const std::vector<Path>& files)
      : name_(name),
        options_(options),
        has_layouts_(varies_layout(options.variations)),
        cutoffs_(options.best),
        journal_(
            options.journal,
            options.journal.empty() ? 0 : job_of(name, options.input, options.simulation, files),
            options.shard),
        journalled_(journal_.read()),
        job_files_(files.begin(), files.end()) {}

  SweepResult run() {
    std::vector<Variation> plain = options_.variations;
    std::erase_if(plain, [](const Variation& variation) { return variation.name == "layout"; });
    const std::vector<Settings> combinations = all_combinations(plain);
    bool is_interrupted = false;
    try {
      for (std::size_t contest = 0; contest < combinations.size(); ++contest) {
        if (has_layouts_) {
          hold_contest(combinations[contest], contest, combinations.size() == 1);
        } else if (Candidate* own = add({combinations[contest]}, contest, contest)) {
          make_due(*own);
        }
      }
      run_due_trials();
    } catch (const Cancelled&) {
      is_interrupted = true;
    }
    journalled_ = journal_.read();
    for (Candidate& candidate : candidates_) adopt_journalled(candidate, true);
    SweepResult result = conclude();
    result.is_interrupted = is_interrupted;
    result.is_out_of_budget = has_layouts_ && has_budget() && !is_interrupted && result.untried > 0;
    return result;
  }

 private:
  // A transient failure is retried by its shard, and accepted by the others at the end.
  bool adopt_journalled(Candidate& candidate, bool takes_failures) {
    const auto found = journalled_.find(candidate.key);
    if (candidate.trial || !candidate.refusal.empty() || found == journalled_.end()) return false;
    const Trial& trial = found->second;
    if (trial.is_transient && !takes_failures) return false;
    // Unlike a layout, a plain configuration is timed even if it does not fit, so run it again.
    if (!has_layouts_ && !trial.is_timed() && trial.is_too_large) return false;
    candidate.trial = trial;
    cutoffs_.note(candidate);
    return true;
  }

  // Returns the candidate if it is this shard's to try.
  Candidate* add(Configuration configuration, std::size_t contest, std::uint64_t number) {
    const bool is_refused = !configuration.refusal.empty();
    std::string key = is_refused ? "" : journal_key(configuration.settings);
    Candidate& candidate = candidates_.emplace_back(
        Candidate{std::move(configuration), contest, number, std::move(key)});
    if (options_.shard.owns(number)) return is_refused ? nullptr : &candidate;
    resumed_ += adopt_journalled(candidate, false) ? 1 : 0;
    return nullptr;
  }

  void make_due(Candidate& candidate) {
    if (adopt_journalled(candidate, false)) {
      ++resumed_;
    } else if (!is_at_limit()) {
      due_.push_back(&candidate);
    }
  }

  bool is_at_limit() const { return tried_ + due_.size() >= options_.limit; }

  // A user who gives a limit, asks for all layouts or brings several machines wants no budget.
  bool has_budget() const {
    return options_.best > 0 && options_.limit == UINT64_MAX && options_.shard.count == 1;
  }

  // Trials run in rounds. Their size does not depend on the threads if that could change the
  // result.
  void search_layouts(LayoutQueue& queue, const Settings& common, std::size_t contest) {
    constexpr std::size_t kShortRound = 4;
    constexpr std::size_t kLongRound = 64;
    Shortlist shortlist(options_.best == 0 ? kLongRound * thread_count() : kShortRound);
    SearchBudget budget(options_.best);
    const auto may_go_on = [&] {
      return !is_at_limit() && !(has_budget() && budget.is_spent(queue));
    };
    std::uint64_t number = contest;
    while (may_go_on()) {
      while (std::optional<Configuration> layout =
                 queue.next(std::min(cutoffs_.of(contest), shortlist.reach()))) {
        layout->settings.insert(layout->settings.begin(), common.begin(), common.end());
        number += layout->refusal.empty() ? 1 : 0;
        if (const Candidate* own = add(std::move(*layout), contest, number - 1))
          shortlist.add(candidates_.size() - 1, own->settings, own->least_time);
        if (!may_go_on()) return;
      }
      const std::vector<std::size_t> round = shortlist.take_round(cutoffs_.of(contest));
      queued_ = queue.count_within(cutoffs_.of(contest));
      if (round.empty() && queued_ == 0) return;
      for (const std::size_t index : round) make_due(candidates_[index]);
      run_due_trials();
      for (const std::size_t index : round) {
        const Candidate& candidate = candidates_[index];
        if (!candidate.trial) continue;
        budget.note(*candidate.trial);
        if (candidate.trial->is_timed() && options_.best > 0)
          shortlist.learn(candidate.settings, candidate.least_time, candidate.trial->step_time());
      }
    }
  }

  // With other combinations beside it, one that cannot be searched is only rejected.
  void hold_contest(const Settings& common, std::size_t contest, bool is_alone) {
    const std::size_t earlier = candidates_.size();
    try {
      LayoutQueue& queue = queues_
                               .try_emplace(contest, name_, with_settings(options_.input, common),
                                            options_.simulation.engine, [this] { show_progress(); })
                               .first->second;
      search_layouts(queue, common, contest);
      if (candidates_.size() == earlier && !is_at_limit())
        throw Error(code::kBadSweep, "no layout fills the NPUs with what is set");
    } catch (const Error& error) {
      if (is_alone || candidates_.size() > earlier || error.diagnostic().code == code::kForeignFile)
        throw;
      queues_.erase(contest);
      add({.settings = common, .refusal = error.what()}, contest, contest);
    }
  }

  void show_progress() const {
    if (options_.progress) options_.progress(done_, tried_ + due_.size() + queued_);
  }

  void run_due_trials() {
    // With enough trials, run each on one thread, which is the most efficient.
    const bool is_wide = due_.size() >= 2 * thread_count();
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < due_.size(); i = next++) run_trial(*due_[i]);
    };
    parallel_for(is_wide || has_layouts_ ? thread_count() : 1, [&](std::size_t) {
      if (is_wide) {
        run_serially(work);
      } else {
        work();
      }
    });
    tried_ += due_.size();
    due_.clear();
  }

  void run_trial(Candidate& candidate) {
    std::unique_lock lock(mutex_);
    show_progress();
    lock.unlock();
    const auto log = std::make_shared<FileLog>(options_.input.limits.files);
    InputOptions input = with_settings(options_.input, candidate.settings);
    input.limits.files = log;
    Trial trial = Trial::run(name_, input, options_.simulation, !has_layouts_);
    std::vector<Path> files = log->files_read();
    std::erase_if(files, [&](const Path& file) { return job_files_.contains(file); });
    lock.lock();
    journal_.add(candidate.key, trial, files);
    candidate.trial = std::move(trial);
    cutoffs_.note(candidate);
    ++done_;
  }

  // For determinism, whatever was looked at only because the cutoff was not yet known is left out.
  SweepResult conclude() {
    SweepResult result{.engine = options_.simulation.engine, .resumed = resumed_};

    std::set<std::uint32_t> missing;
    for (auto& [contest, queue] : queues_) {
      result.dropped_as_slow += queue.count_beyond(cutoffs_.of(contest));
      if (const std::size_t left = queue.count_within(cutoffs_.of(contest)); left > 0) {
        result.untried += left;
        result.least_untried_time = std::min(result.least_untried_time, queue.least_time());
      }
      if (result.held_fixed.empty()) result.held_fixed = queue.held_fixed();
    }
    if (result.untried > 0 && options_.shard.count > 1) missing.insert(options_.shard.index);
    std::erase_if(result.held_fixed, [&](const std::string& name) {
      return std::ranges::count(options_.variations, name, &Variation::name) > 0;
    });
    for (Candidate& candidate : candidates_) {
      if (cutoffs_.excludes(candidate) && !beats_bound(candidate)) continue;
      if (!candidate.refusal.empty()) {
        result.dropped_for_memory += candidate.is_too_large ? 1 : 0;
        result.rejected.push_back(
            {std::move(candidate.settings),
             {.reason = std::move(candidate.refusal), .is_too_large = candidate.is_too_large},
             candidate.contest,
             candidate.least_memory});
      } else if (!candidate.trial) {
        ++result.untried;
        result.least_untried_time = std::min(result.least_untried_time, candidate.least_time);
        if (options_.shard.count > 1) missing.insert(candidate.number % options_.shard.count);
      } else {
        (candidate.trial->is_timed() ? result.results : result.rejected)
            .push_back(
                {std::move(candidate.settings), std::move(*candidate.trial), candidate.contest});
      }
    }
    result.configurations =
        result.results.size() + result.rejected.size() + result.dropped_as_slow + result.untried;
    result.missing_shards = {missing.begin(), missing.end()};
    rank_results(result);
    append(result.warnings, warnings_of(result.results));
    return result;
  }

  const std::string& name_;
  const SweepOptions& options_;
  bool has_layouts_;
  std::map<std::size_t, LayoutQueue> queues_;  // By contest.
  std::deque<Candidate> candidates_;
  std::vector<Candidate*> due_;  // Those to try in the next round.
  std::mutex mutex_;
  TopKCutoffs cutoffs_;
  Journal journal_;
  std::map<std::string, Trial> journalled_;
  std::set<Path> job_files_;
  std::uint64_t tried_ = 0;  // In earlier rounds.
  std::uint64_t done_ = 0;
  std::size_t queued_ = 0;  // The layouts and branches that may still need a trial.
  std::size_t resumed_ = 0;
};

}  // namespace

double SweepResult::ranked_time(const Trial& trial) const {
  const auto time = static_cast<double>(trial.step_time());
  if (ranking == Ranking::kStepTime) return time;
  return time /
         static_cast<double>(ranking == Ranking::kTimePerToken ? trial.tokens : trial.samples);
}

std::vector<SweepResult::Row> SweepResult::front() const {
  std::vector<Row> rows;
  for (const Row& row : results) {
    if (row.trial.fits() && row.trial.peak_memory > 0 &&
        (rows.empty() || row.trial.peak_memory < rows.back().trial.peak_memory))
      rows.push_back(row);
  }
  return rows;
}

SweepResult sweep(const std::string& name, const SweepOptions& options) {
  check_variations(options.variations);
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
