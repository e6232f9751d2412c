#include "etforge/api/text/serving_text.h"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/api/text/table.h"
#include "etforge/search/variation.h"

namespace etforge::api {
namespace {

using serving::Latency;
using serving::Statistic;

std::string whole_count(double count) {
  return format_count(static_cast<Total>(std::round(count)));
}

std::string latency_table(const serving::Summary& summary) {
  Table table("lrrrr", "");
  table.add({"", "mean", "median", "p90", "p99"});
  for (const auto& [latency, label] : {std::pair(Latency::kTtft, "Time to first token"),
                                       std::pair(Latency::kQueue, "  before its first step"),
                                       std::pair(Latency::kTpot, "Time per output token"),
                                       std::pair(Latency::kE2e, "End to end")}) {
    std::vector<std::string> row = {label};
    for (unsigned i = 0; i < serving::kStatistics; ++i)
      row.push_back(format_time(std::llround(summary.of(latency, static_cast<Statistic>(i)))));
    table.add(std::move(row));
  }
  return table.text();
}

std::string pool_text(const ServedRun& served, std::size_t index) {
  const serving::Pool& pool = served.server.pools[index];
  const serving::ServerRun::PoolUse& use = served.run.pools[index];
  const Rank npus = served.deployment.pools()[index].model.num_npus();
  std::vector<std::string> parts;
  const serving::TimeParts shares = time_shares(pool, use, served.run.duration);
  double idle = 1;
  const auto add_part = [&](std::string_view name, double share) {
    constexpr double kLeastShown = 0.005;
    if (share >= kLeastShown) parts.push_back(fmt::format("{} {:.0f}%", name, 100 * share));
  };
  for (unsigned part = 0; part < serving::kTimeParts; ++part) {
    add_part(name_of(static_cast<serving::TimePart>(part)), shares[part]);
    idle -= shares[part];
  }
  add_part("idle", idle);
  Table table("ll");
  table.add({"Time", fmt::to_string(fmt::join(parts, ", "))});
  table.add({"Mean batch", fmt::format("{:.1f} requests", use.mean_batch(pool))});
  const serving::CacheSize& cache = pool.cache;
  table.add(
      {"KV cache",
       fmt::format(
           "{} on each NPU{}; at most {:.0f}% was in use", format_bytes(cache.capacity),
           cache.per_token > 0
               ? ", for " +
                     count_of(cache.tokens_held(served.load.longest().longest_context()), "token")
               : "",
           100 * use.peak_cache_share)});
  return fmt::format(
      "\n{} of {}{}\n{}", count_of(pool.replicas(), "replica"),
      count_of(npus / pool.replicas(), "NPU"),
      served.server.pools.size() > 1 ? fmt::format(", for {}", served.role_of(index)) : "",
      table.text());
}

// The objectives' latencies, or else the usual two.
std::vector<Slo> shown_latencies(const Sizing& sizing) {
  std::vector<Slo> shown = sizing.slos;
  for (const Latency latency : {Latency::kTtft, Latency::kTpot}) {
    if (std::ranges::count(shown, latency, &Slo::latency) == 0)
      shown.push_back({latency, Statistic::kP90, 0});
  }
  return shown;
}

Settings settings_with_rate(const Sizing::Row& row) { return row.settings_at(row.point()); }

}  // namespace

std::string load_text(const ServedRun& served) {
  const serving::Load& load = served.load;
  std::string text = count_of(load.requests.size(), "request");
  if (!load.file.empty()) text += " of " + load.file;
  if (load.concurrency > 0)
    return fmt::format("{}, {} at a time", text, format_count(load.concurrency));
  if (served.load_options.rate)
    return fmt::format("{}, {:g} a second", text, *served.load_options.rate);
  return load.has_arrivals
             ? fmt::format("{}, over {}", text, format_time(load.requests.back().arrival))
             : text + ", all at once, since it has no arrivals";
}

std::string serving_text(const ServedRun& served) {
  const serving::Summary& summary = served.summary;
  const System& system = served.deployment.system();
  const serving::TokenCounts& tokens = summary.tokens;
  Table totals("ll", "");
  totals.add({"Output tokens a second",
              fmt::format("{} ({} for each NPU)", whole_count(summary.tokens_per_second()),
                          whole_count(summary.tokens_per_npu()))});
  totals.add(
      {"Requests a second",
       fmt::format("{:.4g}, over {}", summary.per_second(static_cast<double>(summary.completed)),
                   format_time(summary.duration))});
  if (tokens.reused > 0)
    totals.add({"Prefix cache", fmt::format("{:.1f}% of the input tokens",
                                            100.0 * static_cast<double>(tokens.reused) /
                                                static_cast<double>(tokens.inputs))});
  if (summary.preemptions > 0)
    totals.add(
        {"Preemptions", fmt::format("{}, with {} computed again", format_count(summary.preemptions),
                                    count_of(tokens.recomputed, "token"))});
  std::string text =
      fmt::format("{} on {} of {}, stack {}: {}\n{}{}\n\n{}\n{}", served.deployment.name(),
                  count_of(summary.num_npus, "NPU"), system.name, system.stack.name,
                  load_text(served), summary.overload ? "It cannot keep up. " : "",
                  summary.sentence, totals.text(), latency_table(summary));
  for (std::size_t pool = 0; pool < served.server.pools.size(); ++pool)
    text += pool_text(served, pool);
  return text;
}

std::string sizing_text(const Sizing& sizing, std::size_t most_rows) {
  const std::span rows =
      std::span(sizing.results).first(std::min(most_rows, sizing.results.size()));
  const std::vector<Slo> latencies = shown_latencies(sizing);
  // A layout without expert parallelism has fewer settings.
  std::vector<std::string> names;
  for (const Sizing::Row& row : rows) {
    if (const Settings settings = settings_with_rate(row); settings.size() > names.size()) {
      names.clear();
      for (const auto& [name, value] : settings) names.push_back(name);
    }
  }
  Table table(std::string(names.size() + 1 + latencies.size(), 'r') + "ll", "");
  std::vector<std::string> heading = names;
  heading.emplace_back("tokens/s/NPU");
  for (const Slo& each : latencies) heading.push_back(each.name());
  heading.emplace_back("bound by");
  table.add(std::move(heading));
  for (const Sizing::Row& row : rows) {
    const serving::Summary& summary = row.point().summary;
    const Settings settings = settings_with_rate(row);
    std::vector<std::string> cells;
    for (const std::string& name : names) {
      const std::string* value = find_setting(settings, name);
      cells.push_back(value ? *value : "-");
    }
    cells.push_back(whole_count(summary.tokens_per_npu()));
    for (const Slo& each : latencies)
      cells.push_back(format_time(std::llround(summary.of(each.latency, each.statistic))));
    cells.push_back(summary.bound_by);
    if (!row.point().is_acceptable)
      cells.emplace_back(summary.overload ? "cannot keep up" : "misses the objectives");
    table.add(std::move(cells));
  }
  std::string text = table.text();
  if (rows.size() < sizing.results.size())
    text += fmt::format("and {} more\n", sizing.results.size() - rows.size());
  if (!sizing.rejected.empty()) {
    const Sizing::Row& first = sizing.rejected[0];
    text += fmt::format("\nRejected: {}. With {}, {}.\n",
                        count_of(sizing.rejected.size(), "configuration"),
                        settings_text(first.settings), first.findings[0].message);
  }
  return text;
}

}  // namespace etforge::api
