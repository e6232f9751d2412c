// What a run of a server comes to.
#pragma once

#include "etforge/base/json.h"
#include "etforge/serving/server.h"

namespace etforge::serving {

enum class Latency : std::uint8_t { kTtft, kTpot, kE2e, kQueue };
inline constexpr unsigned kLatencies = 4;
std::string_view name_of(Latency latency);

enum class Statistic : std::uint8_t { kMean, kMedian, kP90, kP99 };
inline constexpr unsigned kStatistics = 4;
std::string_view name_of(Statistic statistic);

// In nanoseconds. A request with one output token has no TPOT.
std::optional<double> latency_of(Latency latency, const Request& request, const Outcome& outcome);

struct Summary {
  Summary() = default;
  Summary(const Server& server, const Load& load, const ServerRun& run, Rank npus);

  double of(Latency latency, Statistic statistic) const {
    return latencies.at(static_cast<unsigned>(latency)).at(static_cast<unsigned>(statistic));
  }
  // Makes it that of so many such servers side by side.
  void repeat(std::uint32_t copies);
  double per_second(double count) const;
  double tokens_per_second() const { return per_second(static_cast<double>(tokens.generated)); }
  double tokens_per_npu() const { return tokens_per_second() / num_npus; }
  void add_to(Json& object) const;

  Rank num_npus = 0;
  std::uint64_t completed = 0;
  Nanoseconds duration = 0;
  TokenCounts tokens;
  std::uint64_t preemptions = 0;
  std::array<std::array<double, kStatistics>, kLatencies> latencies{};
  std::string bound_by;
  std::string sentence;  // Says the same.
  // Set if the queue grows for as long as requests arrive.
  std::optional<Diagnostic> overload;
};

std::string_view name_of(TimePart part);
// The shares of the pool's time, which leave its idle time to 1.
TimeParts time_shares(const Pool& pool, const ServerRun::PoolUse& use, Nanoseconds duration);

// A row for each request.
std::string requests_csv(const Load& load, const ServerRun& run);

}  // namespace etforge::serving
