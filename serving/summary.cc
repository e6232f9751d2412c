#include "etforge/serving/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "etforge/serving/overload.h"

namespace etforge::serving {
namespace {

// Percentiles lie between neighbours, as in NumPy and so in the usual benchmark clients.
std::array<double, kStatistics> statistics_of(std::vector<double> values) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto percentile = [&](double share) {
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     place - std::floor(place));
  };
  return {std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()),
          percentile(0.5), percentile(0.9), percentile(0.99)};
}

double busy_share(const Pool& pool, const ServerRun::PoolUse& use, Nanoseconds duration) {
  return use.busy / pool.engines / static_cast<double>(duration);
}

struct Verdict {
  std::string bound_by;
  std::string sentence;
  double strength;  // Among pools, the one that holds requests back the most decides.
};

// A limit that keeps requests waiting comes first, and otherwise the largest part of the time.
Verdict verdict_on(const Pool& pool, const ServerRun::PoolUse& use, Nanoseconds duration,
                   std::string_view subject) {
  constexpr double kOften = 0.25;
  constexpr double kMostlyBusy = 0.5;
  const double busy = busy_share(pool, use, duration);
  const auto limit = [&](Obstacle obstacle, const char* key, const char* name, const char* what) {
    const double share = use.obstructed.at(static_cast<unsigned>(obstacle)) / pool.engines /
                         static_cast<double>(duration);
    return Verdict{key,
                   fmt::format("{} bounds {}: requests wait for {} {:.0f}% of the time.", name,
                               subject, what, 100 * share),
                   share >= kOften ? 1 + share : 0};
  };
  Verdict worst = std::ranges::max({limit(Obstacle::kCache, "cache", "The KV cache", "room in it"),
                                    limit(Obstacle::kMaxSeqs, "max_seqs", "--max_seqs", "a place")},
                                   {}, &Verdict::strength);
  if (worst.strength > 0) return worst;
  if (busy < kMostlyBusy)
    return {"load",
            fmt::format("Only the load bounds {}: it is idle {:.0f}% of the time.", subject,
                        100 * (1 - busy)),
            busy};

  static constexpr std::array<std::pair<const char*, const char*>, kTimeParts> kWords = {
      {{"Prefill", "steps with prompts"},
       {"Decoding", "the kernels of decode steps, besides attention"},
       {"Attention", "reading the KV cache"},
       {"The network", "communication that no compute covers"},
       {"Drafting", "the draft model"},
       {"The host", "waiting for it"}}};
  const TimeParts shares = time_shares(pool, use, duration);
  const std::size_t largest = std::ranges::max_element(shares) - shares.begin();
  return {std::string(name_of(static_cast<TimePart>(largest))),
          fmt::format("{} bounds {}: {:.0f}% of its time goes to {}.", kWords.at(largest).first,
                      subject, 100 * shares[largest], kWords.at(largest).second),
          // A decode pool is busy under any load, so its being busy says less.
          largest == static_cast<unsigned>(TimePart::kPrefill) ? busy : busy * (1 - kOften)};
}

}  // namespace

std::string_view name_of(Latency latency) {
  static constexpr std::array<std::string_view, kLatencies> kNames = {"ttft", "tpot", "e2e",
                                                                      "queue"};
  return kNames.at(static_cast<std::size_t>(latency));
}

std::string_view name_of(Statistic statistic) {
  static constexpr std::array<std::string_view, kStatistics> kNames = {"mean", "median", "p90",
                                                                       "p99"};
  return kNames.at(static_cast<std::size_t>(statistic));
}

std::string_view name_of(TimePart part) {
  static constexpr std::array<std::string_view, kTimeParts> kNames = {
      "prefill", "decode", "attention", "network", "draft", "host"};
  return kNames.at(static_cast<std::size_t>(part));
}

std::optional<double> latency_of(Latency latency, const Request& request, const Outcome& outcome) {
  switch (latency) {
    case Latency::kTtft:
      return outcome.first_token - outcome.arrival;
    case Latency::kE2e:
      return outcome.finish - outcome.arrival;
    case Latency::kQueue:
      return outcome.first_scheduled - outcome.arrival;
    case Latency::kTpot:
      break;
  }
  if (request.output_tokens == 1) return std::nullopt;
  return static_cast<double>(outcome.finish - outcome.first_token) / (request.output_tokens - 1);
}

TimeParts time_shares(const Pool& pool, const ServerRun::PoolUse& use, Nanoseconds duration) {
  TimeParts shares = use.parts;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share *= total > 0 ? busy_share(pool, use, duration) / total : 0;
  return shares;
}

Summary::Summary(const Server& server, const Load& load, const ServerRun& run, Rank npus)
    : num_npus(npus),
      completed(run.outcomes.size()),
      duration(run.duration),
      tokens(run.tokens),
      overload(find_overload(server, load, run)) {
  for (const Outcome& outcome : run.outcomes) preemptions += outcome.preemptions;
  for (unsigned latency = 0; latency < kLatencies; ++latency) {
    std::vector<double> values;
    for (std::size_t i = 0; i < run.outcomes.size(); ++i) {
      if (const auto value =
              latency_of(static_cast<Latency>(latency), load.requests[i], run.outcomes[i]))
        values.push_back(*value);
    }
    latencies.at(latency) = statistics_of(std::move(values));
  }
  const auto verdict_for = [&](std::size_t pool, std::string_view subject) {
    return verdict_on(server.pools[pool], run.pools[pool], duration, subject);
  };
  Verdict verdict = server.pools.size() == 1 ? verdict_for(0, "the server")
                                             : std::ranges::max({verdict_for(0, "the prefill pool"),
                                                                 verdict_for(1, "the decode pool")},
                                                                {}, &Verdict::strength);
  constexpr double kSaturated = 0.9;
  if (const double share = run.tokenising / server.pools[0].engines / static_cast<double>(duration);
      share > kSaturated)
    verdict = {"front_end",
               fmt::format("The front end bounds the server: it tokenises {:.0f}% of the time.",
                           100 * share),
               share};
  bound_by = std::move(verdict.bound_by);
  sentence = std::move(verdict.sentence);
}

void Summary::repeat(std::uint32_t copies) {
  num_npus *= copies;
  for (std::uint64_t* count : {&completed, &preemptions, &tokens.inputs, &tokens.reused,
                               &tokens.recomputed, &tokens.generated})
    *count *= copies;
}

double Summary::per_second(double count) const {
  return count * kNanosecondsPerSecond / static_cast<double>(duration);
}

void Summary::add_to(Json& object) const {
  object.add("num_npus", num_npus);
  object.add("completed", completed);
  object.add("duration_ns", duration);
  object.add("output_tokens_per_second", tokens_per_second());
  object.add("output_tokens_per_second_per_npu", tokens_per_npu());
  object.add("requests_per_second", per_second(static_cast<double>(completed)));
  for (unsigned latency = 0; latency < kLatencies; ++latency) {
    Json figures = Json::object();
    for (unsigned i = 0; i < kStatistics; ++i)
      figures.add(std::string(name_of(static_cast<Statistic>(i))),
                  std::llround(latencies.at(latency).at(i)));
    object.add(fmt::format("{}_ns", name_of(static_cast<Latency>(latency))), std::move(figures));
  }
  object.add("input_tokens", tokens.inputs);
  object.add("output_tokens", tokens.generated);
  object.add("cached_tokens", tokens.reused);
  object.add("recomputed_tokens", tokens.recomputed);
  object.add("preemptions", preemptions);
  object.add("overloaded", overload.has_value());
  object.add("bound_by", bound_by);
  object.add("summary", sentence);
}

std::string requests_csv(const Load& load, const ServerRun& run) {
  std::string csv =
      "request,arrival_ns,input_tokens,output_tokens,ttft_ns,tpot_ns,e2e_ns,queue_ns,replica,"
      "cached_tokens,preemptions\n";
  const auto out = std::back_inserter(csv);
  for (std::size_t i = 0; i < run.outcomes.size(); ++i) {
    const Request& request = load.requests[i];
    const Outcome& outcome = run.outcomes[i];
    fmt::format_to(out, "{},{},{},{},", i, outcome.arrival, request.input_tokens,
                   request.output_tokens);
    for (unsigned latency = 0; latency < kLatencies; ++latency) {
      if (const auto value = latency_of(static_cast<Latency>(latency), request, outcome))
        fmt::format_to(out, "{}", std::llround(*value));
      csv += ',';
    }
    fmt::format_to(out, "{},{},{}\n", outcome.replica, outcome.cached_tokens, outcome.preemptions);
  }
  return csv;
}

}  // namespace etforge::serving
