#include "etforge/serving/overload.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace etforge::serving {
namespace {

// The last few requests run in a shrinking batch, which says nothing of the capacity.
constexpr double kCountedShare = 0.9;

// When most of every `stride`th request from `first` on are done, if they all arrive at once.
double time_for_backlog(const Server& server, Load load, std::size_t first, std::size_t stride) {
  load.concurrency = 0;
  std::vector<Request>& requests = load.requests;
  for (std::size_t i = first; i < requests.size(); i += stride) {
    requests[i / stride] = requests[i];
    requests[i / stride].arrival = 0;
  }
  requests.resize(divide_up(requests.size() - first, stride));
  std::vector<Outcome> outcomes = run_server(server, load).outcomes;
  const auto counted = outcomes.begin() + static_cast<std::ptrdiff_t>(
                                              kCountedShare * static_cast<double>(outcomes.size()));
  std::ranges::nth_element(outcomes, counted, {}, &Outcome::finish);
  return static_cast<double>(counted->finish);
}

}  // namespace

// All requests against each half of them. The difference leaves out the time to fill the server.
double capacity_for(const Server& server, const Load& load) {
  if (load.requests.size() < 2) return 0;
  const double added_time = 2 * time_for_backlog(server, load, 0, 1) -
                            time_for_backlog(server, load, 0, 2) -
                            time_for_backlog(server, load, 1, 2);
  return kCountedShare * static_cast<double>(load.requests.size()) * kNanosecondsPerSecond /
         std::max(added_time, 1.0);
}

std::optional<Diagnostic> find_overload(const Server& server, const Load& load,
                                        const ServerRun& run) {
  const Nanoseconds last_arrival = run.outcomes.back().arrival;
  if (load.concurrency > 0 || last_arrival == 0) return std::nullopt;
  // Where a server keeps up, its queue swings by about the root of the arrivals, and no more.
  constexpr double kSwings = 1.5;
  constexpr double kFewestLeft = 10;
  const auto count = static_cast<double>(run.outcomes.size());
  const auto unfinished = std::ranges::count_if(
      run.outcomes, [&](const Outcome& outcome) { return outcome.finish > last_arrival; });
  if (static_cast<double>(unfinished) < std::max(kSwings * std::sqrt(count), kFewestLeft))
    return std::nullopt;
  // So many may also be a large batch that is steady.
  const double rate = (count - 1) * kNanosecondsPerSecond / static_cast<double>(last_arrival);
  constexpr double kMargin = 1.05;  // For the error of the estimate.
  const double capacity =
      std::max(capacity_for(server, load),
               count * kNanosecondsPerSecond / static_cast<double>(run.duration));
  if (rate <= kMargin * capacity) return std::nullopt;
  return as_warning({code::kOverloaded,
                     fmt::format("the server cannot keep up: {:.3g} requests arrive a second, but "
                                 "it can complete only about {:.3g}",
                                 rate, capacity),
                     "its latencies grow with the length of the run; lower the load, or add NPUs"});
}

}  // namespace etforge::serving
