// The event loop of a server. Arrivals decide what runs next, so it cannot be a trace's.
//
// A decode pool fetches a request's cache once it has room for it, one transfer at a time for each
// replica. The draft model is the model cut to its draft layers, and its memory is not counted.
#pragma once

#include <functional>

#include "etforge/serving/request_router.h"

namespace etforge::serving {

// Engines that are alike. An engine is the NPUs that run an iteration together: one replica, or
// several that share their experts.
struct Pool {
  std::uint32_t engines = 1;
  std::uint32_t replicas_per_engine = 1;
  std::uint32_t stages = 1;
  CacheSize cache;
  IterationCost* cost = nullptr;

  std::uint32_t replicas() const { return engines * replicas_per_engine; }
};

// Engines and replicas are numbered through all pools.
struct Server {
  std::vector<Pool> pools;  // One, or one that prefills and one that decodes.
  Policy policy;
  Router router = Router::kLeastLoad;
  std::optional<Stack::Serving> prefill_rules;  // For two pools, if the first has its own.
  // For two pools: the time to send the cache of so many tokens from one replica to another.
  std::function<Nanoseconds(std::uint32_t from, std::uint32_t to, Tokens)> transfer_time;
};

// The iterations that start from `start` until before `end`.
struct Window {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
};

// What a server did in a window.
struct WindowLog {
  struct Iteration {
    std::uint32_t engine;
    Nanoseconds start;
    std::vector<Window> stages;  // When each worked on it, after the host.
    TimeParts parts;
    std::vector<BatchShape> batches;
  };
  struct Transfer {
    RequestIndex request;
    std::uint32_t from;
    std::uint32_t to;
    Nanoseconds start;
    Nanoseconds end;
  };

  // Both are in the order of their starts.
  std::vector<Iteration> iterations;
  std::vector<Transfer> transfers;
};

struct ServerRun {
  // Over all replicas.
  struct Sample {
    Nanoseconds time;
    std::size_t waiting;
    std::size_t running;
    double cache_share;
  };
  // Times are summed over the pool's engines.
  struct PoolUse {
    TimeParts parts{};
    double busy = 0;  // The time of the first stages.
    // The part of that in which requests waited for each reason.
    std::array<double, kObstacles> obstructed{};
    std::uint64_t iterations = 0;
    std::uint64_t sequences = 0;  // Summed over the iterations.
    double peak_cache_share = 0;

    double mean_batch(const Pool& pool) const {
      return static_cast<double>(sequences) /
             static_cast<double>(std::max<std::uint64_t>(iterations * pool.replicas_per_engine, 1));
    }
  };

  std::vector<Outcome> outcomes;  // By request.
  TokenCounts tokens;
  Nanoseconds duration = 0;
  std::vector<PoolUse> pools;
  double tokenising = 0;        // The time of all front ends.
  std::vector<Sample> samples;  // At most a few thousand, evenly spread.
};

// Serves all requests. Throws Error if one of them can never be served.
ServerRun run_server(const Server& server, const Load& load);
// Serves them only until the window ends, or until it has more than `most_iterations`.
WindowLog log_window(const Server& server, const Load& load, Window window,
                     std::size_t most_iterations);

}  // namespace etforge::serving
