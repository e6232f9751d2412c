#include "etforge/search/sizing.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/driver/simulate.h"
#include "etforge/search/result_rows.h"
#include "etforge/serving/overload.h"

namespace etforge {
namespace {

using serving::Latency;
using serving::Statistic;

class RateSearch {
 public:
  RateSearch(const std::string& name, const ServerCandidate& candidate,
             const std::vector<Slo>& slos)
      : candidate_(candidate),
        slos_(slos),
        deployment_(name, candidate.deployment, with_longest(candidate)),
        server_(deployment_.server(candidate.server)) {}

  Sizing::Row run() {
    Sizing::Row row{.settings = candidate_.settings,
                    .system = deployment_.system().name,
                    .findings = deployment_.warnings()};
    const serving::LoadOptions& load = candidate_.load;
    row.points =
        slos_.empty() || load.rate || load.concurrency ? std::vector{point_of(load)} : search();
    for (std::size_t i = 0; i < row.points.size(); ++i) {
      if (row.points[i].is_acceptable) row.best = i;
    }
    return row;
  }

 private:
  static serving::Load load_of(const ServerCandidate& candidate,
                               const serving::LoadOptions& options) {
    return make_load(options, candidate.deployment.input.limits);
  }

  // A load with the longest request that any draw can give.
  static serving::Load with_longest(const ServerCandidate& candidate) {
    serving::LoadOptions options = candidate.load;
    options.input_tokens.least = options.input_tokens.most;
    options.output_tokens.least = options.output_tokens.most;
    if (!options.file) options.num_requests = 1;
    return load_of(candidate, options);
  }

  Sizing::Point point_of(const serving::LoadOptions& options) {
    const serving::Load load = load_of(candidate_, options);
    Sizing::Point point{
        .summary = {server_, load, run_server(server_, load), deployment_.num_npus() / copies_}};
    point.summary.repeat(copies_);
    point.is_acceptable =
        !point.summary.overload &&
        std::ranges::all_of(slos_, [&](const Slo& slo) { return slo.is_met_by(point.summary); });
    return point;
  }

  // About as many requests as the server can run at once.
  std::uint32_t places() const {
    constexpr double kMostForReplica = 512;  // Larger batches gain little.
    const serving::Pool& pool = server_.pools.back();
    const serving::LoadOptions& load = candidate_.load;
    const Bytes shortest = pool.cache.bytes_for(load.input_tokens.least + load.output_tokens.least);
    const double fitting = static_cast<double>(pool.cache.capacity) / static_cast<double>(shortest);
    return pool.replicas() * static_cast<std::uint32_t>(std::ceil(std::min(
                                 {fitting, server_.policy.stack.max_seqs, kMostForReplica})));
  }

  serving::LoadOptions with_requests(double count) const {
    constexpr double kFewestRequests = 500;
    serving::LoadOptions options = candidate_.load;
    if (!options.file && !options.num_requests)
      options.num_requests = static_cast<std::uint64_t>(std::max(count, kFewestRequests));
    return options;
  }

  // Engines are independent, so a few of them stand for all.
  void keep_few_engines() {
    constexpr std::uint32_t kMostEngines = 8;
    std::uint32_t& engines = server_.pools[0].engines;
    if (server_.pools.size() > 1 || candidate_.load.file || candidate_.load.num_requests) return;
    std::uint32_t kept = std::min(engines, kMostEngines);
    while (engines % kept != 0) --kept;
    copies_ = std::exchange(engines, kept) / kept;
  }

  // Steps up to the rate of a full server, and then halves the step where the objectives break.
  std::vector<Sizing::Point> search() {
    constexpr int kSteps = 8;
    constexpr int kHalvings = 5;
    constexpr double kRounds = 10;  // How often each place is filled, so that the run is steady.
    keep_few_engines();
    serving::LoadOptions full = with_requests(4.0 * places());
    full.concurrency = places();
    const serving::Summary saturated = point_of(full).summary;
    const serving::Load backlog = load_of(candidate_, full);
    // The first suffers from its start and its end, and the second means nothing for few requests.
    const double of_loop = saturated.per_second(static_cast<double>(saturated.completed));
    const double capacity =
        std::clamp(copies_ * capacity_for(server_, backlog), of_loop, 1.5 * of_loop);

    std::vector<Sizing::Point> points;
    const auto passes = [&](double share) {
      serving::LoadOptions options = with_requests(kRounds * share * places());
      // It is rounded as it will be shown, so that `serve` can repeat the run.
      const double rate = *parse_double(fmt::format("{:.3g}", share * capacity));
      options.rate = rate / copies_;
      points.push_back(point_of(options));
      points.back().rate = rate;
      return points.back().is_acceptable;
    };
    double good = 0;
    for (int step = 1; step <= kSteps; ++step) {
      if (passes(1.0 * step / kSteps)) good = 1.0 * step / kSteps;
    }
    double stride = 1.0 / kSteps;
    for (int i = 0; i < kHalvings && good < 1; ++i) {
      stride /= 2;
      if (passes(good + stride)) good += stride;
    }
    std::ranges::stable_sort(points, {}, &Sizing::Point::rate);
    points.erase(std::ranges::unique(points, {}, &Sizing::Point::rate).begin(), points.end());
    return points;
  }

  const ServerCandidate& candidate_;
  const std::vector<Slo>& slos_;
  serving::Deployment deployment_;
  serving::Server server_;
  std::uint32_t copies_ = 1;  // Of `server_` in the deployment.
};

Json point_json(const SettingTypes& types, const Sizing::Row& row, const Sizing::Point& point) {
  Json json = types.start_row(row.settings_at(point));
  json.add("meets_slo", point.is_acceptable);
  point.summary.add_to(json);
  json.add("engine", name_of(EngineKind::kBuiltin));
  json.add("system", row.system);
  return json;
}

}  // namespace

Slo Slo::parse(const std::string& text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  const std::string_view name = std::string_view(text).substr(0, equals);
  const std::size_t dot = name.find('.');
  const auto latency =
      find_by_name<Latency>(bare_letters(name.substr(0, dot)), serving::kLatencies);
  const auto statistic = dot == std::string_view::npos
                             ? Statistic::kP90
                             : find_by_name<Statistic>(name.substr(dot + 1), serving::kStatistics);
  const std::optional<double> limit =
      parse_quantity(text.substr(std::min(equals + 1, text.size())), measures::kTime);
  if (latency && statistic && limit > 0) return {*latency, *statistic, limit.value_or(0)};
  throw Error(code::kUsage, fmt::format("--slo takes a latency and a time, not `{}`", text),
              "as in ttft=500ms, tpot=30ms or e2e=10s; it limits the p90, unless .mean, .median or "
              ".p99 follows the name");
}

std::string Slo::name() const { return fmt::format("{}.{}", name_of(latency), name_of(statistic)); }

std::vector<Settings> server_layouts(Rank num_npus, const Settings& given) {
  constexpr Rank kMostTp = 16;
  constexpr Rank kMostPp = 8;
  const auto value_of = [&](std::string_view name) -> std::optional<Rank> {
    const std::string* value = find_setting(given, name);
    if (!value) return std::nullopt;
    return std::clamp<std::uint64_t>(parse_count(*value).value_or(1), 1, num_npus);
  };
  const auto sizes = [&](std::string_view name, Rank most, Rank of) {
    if (const std::optional<Rank> fixed = value_of(name)) return std::vector{*fixed};
    std::vector<Rank> all;
    for (Rank size = 1; size <= most && of % size == 0; size *= 2) all.push_back(size);
    return all;
  };
  std::vector<Settings> layouts;
  for (const Rank tp : sizes("tp", kMostTp, num_npus)) {
    for (const Rank pp : sizes("pp", kMostPp, num_npus / tp)) {
      for (const Rank ep : sizes("ep", num_npus, num_npus / pp)) {
        if (!value_of("ep") && ep > 1 && ep < tp) continue;
        Settings& layout = layouts.emplace_back();
        const auto vary = [&](const char* name, std::string value) {
          if (!value_of(name)) layout.emplace_back(name, std::move(value));
        };
        vary("tp", std::to_string(tp));
        vary("pp", std::to_string(pp));
        if (ep == 1) continue;
        vary("ep", std::to_string(ep));
        vary("expert_tp", "false");
      }
    }
  }
  return layouts;
}

Sizing size_servers(const std::string& name, const std::vector<ServerCandidate>& candidates,
                    std::vector<Slo> slos, const Progress& progress) {
  std::vector<Sizing::Row> rows(candidates.size());
  std::atomic<std::uint64_t> done = 0;
  parallel_for(rows.size(), [&](std::size_t i) {
    try {
      run_serially([&] { rows[i] = RateSearch(name, candidates[i], slos).run(); });
    } catch (const Error& error) {
      const Diagnostic& fault = error.diagnostic();
      if (fault.code == code::kUsage || fault.code == code::kBadRequests ||
          fault.code == code::kReadFailed || fault.code == code::kNotServable ||
          fault.code == code::kForeignFile)
        throw;
      rows[i] = {.settings = candidates[i].settings, .findings = {fault}};
    }
    if (progress) progress(++done, rows.size());
  });
  Sizing sizing{.slos = std::move(slos)};
  for (Sizing::Row& row : rows)
    (row.points.empty() ? sizing.rejected : sizing.results).push_back(std::move(row));
  std::ranges::stable_sort(sizing.results, std::greater(), [&](const Sizing::Row& row) {
    const serving::Summary& summary = row.point().summary;
    double worst_miss = 1;
    for (const Slo& slo : sizing.slos)
      worst_miss = std::max(worst_miss, summary.of(slo.latency, slo.statistic) / slo.limit);
    return std::tuple(row.point().is_acceptable, -worst_miss, summary.tokens_per_npu());
  });
  return sizing;
}

Settings Sizing::Row::settings_at(const Point& at) const {
  Settings all = settings;
  if (at.rate) all.emplace_back("rate", fmt::format("{}", *at.rate));
  return all;
}

Json Sizing::to_json() const {
  Json limits = Json::array();
  for (const Slo& slo : slos) {
    limits.push(Json::object({{"latency", name_of(slo.latency)},
                              {"statistic", name_of(slo.statistic)},
                              {"limit_ns", std::llround(slo.limit)}}));
  }
  SettingTypes types;
  for (const Row& row : results) types.observe(row.settings_at(row.point()));
  for (const Row& row : rejected) types.observe(row.settings);
  Json best = Json::array();
  Json points = Json::array();
  for (const Row& row : results) {
    best.push(point_json(types, row, row.point()));
    for (const Point& point : row.points) points.push(point_json(types, row, point));
  }
  Json refused = Json::array();
  for (const Row& row : rejected) {
    Json entry = types.start_row(row.settings);
    entry.add("reason", row.findings[0].message);
    entry.add("engine", name_of(EngineKind::kBuiltin));
    refused.push(std::move(entry));
  }
  return Json::object({{"ranked_by", "output_tokens_per_second_per_npu"},
                       {"slo", std::move(limits)},
                       {"results", std::move(best)},
                       {"points", std::move(points)},
                       {"rejected", std::move(refused)}});
}

std::string Sizing::to_csv() const {
  const Json json = to_json();
  std::vector<Json> rows = json["points"].items();
  std::ranges::copy(json["rejected"].items(), std::back_inserter(rows));
  std::vector<std::string> figures = figures_of(rows.at(0));
  std::erase(figures, "summary");
  figures.insert(std::ranges::find(figures, "engine"), "reason");
  return rows_csv(rows, std::move(figures));
}

}  // namespace etforge
