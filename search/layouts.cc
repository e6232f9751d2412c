#include "etforge/search/layouts.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/cost/memory_use.h"
#include "etforge/generator/vm/interpreter.h"
#include "etforge/generator/vm/search_state.h"
#include "etforge/generator/vm/settings.h"
#include "etforge/generator/workload.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/search/probe.h"
#include "etforge/search/variation.h"

namespace etforge {
namespace {

using language::Offer;
using language::Value;

const Workload& workload_of(const std::string& name, const InputOptions& options) {
  if (!options.compiled)
    throw Error(code::kBadSweep,
                fmt::format("layout=auto needs a model or a workload, which {} is not", name));
  return *options.compiled;
}

Source search_file_of(const Workload& workload) {
  const std::optional<Source>& own = workload.program()->search;
  return own ? *own : Source::bundled("lib/search/usual").value();
}

Platform platform_for(const InputOptions& options) {
  const PlatformChoice choice(sort_settings(options).platform);
  return choice.settle(
      options.num_npus.value_or(choice.num_npus().value_or(WorkloadOptions().usual_num_npus)));
}

// The value of `searched_parameters`. A default that is no literal stays as its text.
Value describe_parameters(const Workload& workload,
                          const std::map<std::string, std::string>& given) {
  std::vector<Value> parts;
  for (const Parameter& parameter : workload.parameters()) {
    const auto setting = given.find(parameter.name);
    const bool is_given = setting != given.end() && setting->second != "auto";
    std::array fields = {
        language::make_string("value"),
        language::parse_setting(parameter.name, is_given ? setting->second : parameter.default_text,
                                Value::none()),
        language::make_string("is_given"), Value::boolean(is_given)};
    parts.insert(parts.end(),
                 {language::make_string(parameter.name), language::make_record(fields)});
  }
  return language::make_record(parts);
}

}  // namespace

class LayoutQueue::State {
 public:
  State(const std::string& name, const InputOptions& options, EngineKind engine,
        std::function<void()> on_work)
      : workload_(workload_of(name, options)),
        given_(sort_settings(options).parameters),
        platform_(platform_for(options)),
        prober_(name, options, platform_, engine),
        on_work_(std::move(on_work)),
        file_(search_file_of(workload_), options.limits),
        evaluation_{.num_npus = platform_.system.shape().num_npus(),
                    .shape = [this](Rank) { return platform_.system.shape(); },
                    .limits = options.limits,
                    .search = &search_},
        interpreter_(*file_.program(), evaluation_, {}, [](const language::Candidates&) {}) {
    std::erase_if(given_, [](const auto& setting) { return setting.second == "auto"; });
    search_.parameters = describe_parameters(workload_, given_);
    search_.capacity = static_cast<Total>(platform_.system.device.memory);
    search_.reserved = [this](Total tensors, Total activations, std::uint64_t communicators) {
      return needed_memory(tensors, activations, communicators, platform_.system.stack.reserve);
    };
    take_offers_of([&] { interpreter_.run(); }, 0);
  }

  std::optional<Configuration> next(Nanoseconds cutoff) {
    while (!queue_.empty() && queue_.begin()->first <= cutoff) {
      const auto chosen = choose();
      const bool is_too_large = chosen->second.least_memory > search_.capacity;
      if (!is_too_large) run_probes(chosen->second, cutoff);
      const auto entry = queue_.extract(chosen);
      Offer& offer = entry.mapped();
      if (is_too_large) {
        offer.refusal =
            fmt::format("it needs at least {}, but the device has {}",
                        format_bytes(offer.least_memory), format_bytes(search_.capacity));
      }
      if (!offer.body.is_set() && offer.refusal.empty()) has_given_layout_ = true;
      if (!offer.body.is_set() || is_too_large)
        return Configuration{std::move(offer.settings), entry.key(), offer.least_memory,
                             std::move(offer.refusal), is_too_large};
      std::vector<Value> reports;
      reports.reserve(offer.probes.size());
      for (const Settings& probe : offer.probes) {
        const Value& report = reports_.at(settings_text(probe));
        used_reports_.insert(&report);
        reports.push_back(report);
      }
      take_offers_of([&] { interpreter_.call_back(offer.body, {language::make_list(reports)}); },
                     entry.key());
    }
    return std::nullopt;
  }

  std::size_t count_within(Nanoseconds cutoff) const {
    return std::distance(queue_.begin(), queue_.upper_bound(cutoff));
  }
  std::size_t count_beyond(Nanoseconds cutoff) const {
    return std::ranges::count_if(history_, [&](const Bounds& bounds) {
      return bounds.of_branch <= cutoff && cutoff < bounds.own;
    });
  }

  Nanoseconds least_time() const { return queue_.begin()->first; }
  std::size_t probes() const { return used_reports_.size(); }
  std::size_t offers() const { return history_.size(); }

  std::vector<std::string> held_fixed() const {
    std::vector<std::string> names;
    for (const Parameter& parameter : workload_.parameters()) {
      if (overruled_.contains(parameter.name) ||
          std::ranges::count(search_.held_fixed, parameter.name) > 0)
        names.push_back(parameter.name);
    }
    return names;
  }

 private:
  using Queue = std::multimap<Nanoseconds, Offer>;
  struct Bounds {
    Nanoseconds of_branch;
    Nanoseconds own;
  };

  // The first layout is found depth first, so that there is soon a best so far.
  Queue::iterator choose() {
    if (has_given_layout_ || queue_.begin()->first == 0 || descent_.empty()) {
      descent_.clear();
      return queue_.begin();
    }
    const auto deepest = descent_.back();
    descent_.pop_back();
    return deepest;
  }

  // No offer can be quicker than the branch that it came from.
  void take_offers_of(const std::function<void()>& code, Nanoseconds least_time) {
    try {
      code();
    } catch (Error& error) {
      // If the file gives up with a probe's message, the probe's own error says more.
      if (const auto cause = probe_errors_.find(error.what()); cause != probe_errors_.end())
        throw Error(cause->second);
      if (error.diagnostic().code == code::kRequirement) error.diagnostic().code = code::kBadSweep;
      throw;
    }
    const auto earlier = std::ssize(descent_);
    for (Offer& offer : std::exchange(search_.offers, {})) {
      // What the user has set outranks the file, so that several layouts may become one.
      std::erase_if(offer.settings, [&](const auto& setting) {
        const bool is_given = given_.contains(setting.first);
        if (is_given) overruled_.insert(setting.first);
        return is_given;
      });
      if (!offer.body.is_set() && !offered_.insert(settings_text(offer.settings)).second) continue;
      const Nanoseconds bound = std::max(offer.least_time, least_time);
      history_.push_back({least_time, bound});
      const bool may_fit = offer.least_memory <= search_.capacity;
      const auto entry = queue_.emplace(bound, std::move(offer));
      if (!has_given_layout_ && least_time > 0 && may_fit) descent_.push_back(entry);
    }
    std::stable_sort(descent_.begin() + earlier, descent_.end(),
                     [](auto a, auto b) { return a->first > b->first; });
  }

  // If the branch needs a probe, runs it, and beside it those that will be needed soon.
  void run_probes(const Offer& branch, Nanoseconds cutoff) {
    constexpr std::size_t kProbesAThread = 8;
    constexpr std::size_t kOffersAProbe = 8;
    const std::size_t wanted = thread_count() == 1 ? 1 : kProbesAThread * thread_count();
    std::vector<std::pair<const Settings*, Value*>> due;
    const auto add_probes_of = [&](const Offer& offer) {
      for (const Settings& probe : offer.probes) {
        const auto [report, is_new] = reports_.try_emplace(settings_text(probe));
        if (is_new) due.emplace_back(&probe, &report->second);
      }
    };
    add_probes_of(branch);
    if (due.empty()) return;
    std::size_t seen = 0;
    for (const auto& [bound, offer] : queue_) {
      if (bound > cutoff || due.size() >= wanted || ++seen > kOffersAProbe * wanted) break;
      if (offer.least_memory <= search_.capacity) add_probes_of(offer);
    }
    if (on_work_) on_work_();
    parallel_for(due.size(), [&](std::size_t i) {
      try {
        run_serially([&] { *due[i].second = prober_.run(*due[i].first); });
      } catch (const Error& error) {
        *due[i].second = language::make_string(error.what());
        const std::scoped_lock lock(mutex_);
        probe_errors_.try_emplace(error.what(), error.diagnostic());
      }
    });
  }

  const Workload& workload_;
  std::map<std::string, std::string> given_;
  Platform platform_;
  Prober prober_;
  std::function<void()> on_work_;
  Workload file_;
  language::SearchState search_;
  WorkloadOptions evaluation_;
  language::Interpreter interpreter_;

  Queue queue_;
  bool has_given_layout_ = false;
  std::vector<Queue::iterator> descent_;  // Until then, the offers to take next, from the back.
  std::vector<Bounds> history_;           // Of all that has been in the queue.
  std::unordered_map<std::string, Value> reports_;
  std::unordered_set<const Value*> used_reports_;  // The others were made ahead of need.
  std::mutex mutex_;
  std::map<std::string, Diagnostic> probe_errors_;  // By message.
  std::unordered_set<std::string> offered_;
  std::set<std::string> overruled_;
};

LayoutQueue::LayoutQueue(const std::string& name, const InputOptions& options, EngineKind engine,
                         std::function<void()> on_work)
    : state_(std::make_unique<State>(name, options, engine, std::move(on_work))) {}

LayoutQueue::~LayoutQueue() = default;

std::optional<Configuration> LayoutQueue::next(Nanoseconds cutoff) { return state_->next(cutoff); }

std::size_t LayoutQueue::count_within(Nanoseconds cutoff) const {
  return state_->count_within(cutoff);
}

std::size_t LayoutQueue::count_beyond(Nanoseconds cutoff) const {
  return state_->count_beyond(cutoff);
}

Nanoseconds LayoutQueue::least_time() const { return state_->least_time(); }
std::size_t LayoutQueue::probes() const { return state_->probes(); }
std::size_t LayoutQueue::offers() const { return state_->offers(); }

std::vector<std::string> LayoutQueue::held_fixed() const { return state_->held_fixed(); }

}  // namespace etforge
