// Many servers, ranked by their tokens for each NPU. docs/serving.md has an example.
//
// If no rate or concurrency is given or varied, it finds the highest Poisson rate that meets all
// objectives. With layout=auto, or with nothing varied, it tries powers of two for tp, pp and ep.
#pragma once

#include "etforge/serving/deployment.h"
#include "etforge/serving/summary.h"

namespace etforge {

// A service-level objective: a limit on a latency.
struct Slo {
  // From "ttft=500ms" or "tpot.p99=30ms". Throws Error.
  static Slo parse(const std::string& text);

  std::string name() const;
  bool is_met_by(const serving::Summary& summary) const {
    return summary.of(latency, statistic) <= limit;
  }

  serving::Latency latency;
  serving::Statistic statistic;
  double limit;
};

struct ServerCandidate {
  Settings settings;  // What tells it from the others.
  serving::DeploymentOptions deployment;
  serving::ServerOptions server;
  serving::LoadOptions load;
};

// The values of tp, pp and ep to try on so many NPUs, but for those that `given` has.
std::vector<Settings> server_layouts(Rank num_npus, const Settings& given);

struct Sizing {
  struct Point {
    std::optional<double> rate;  // If the search chose it.
    serving::Summary summary;
    bool is_acceptable = false;  // It keeps up, and meets every objective.
  };
  struct Row {
    Settings settings;
    std::string system;
    std::vector<Point> points;  // By rising load.
    std::size_t best = 0;       // If none is acceptable, the lightest.
    Diagnostics findings;       // With an error, it has no points.

    const Point& point() const { return points[best]; }
    // With its rate, if the search chose that.
    Settings settings_at(const Point& at) const;
  };

  std::vector<Slo> slos;
  std::vector<Row> results;  // The acceptable first, and then those that miss by the least.
  std::vector<Row> rejected;

  Json to_json() const;
  // A row for each point, and then one for each rejected candidate.
  std::string to_csv() const;
};

// If there are objectives, a candidate without a rate or a concurrency gets the highest rate that
// meets them. Throws Error only for what is wrong with every candidate, such as a file of requests.
Sizing size_servers(const std::string& name, const std::vector<ServerCandidate>& candidates,
                    std::vector<Slo> slos, const Progress& progress);

}  // namespace etforge
