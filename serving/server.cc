#include "etforge/serving/server.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/trace/duration.h"

namespace etforge::serving {
namespace {

Policy policy_of(const Server& server, std::size_t pool) {
  Policy policy = server.policy;
  if (pool + 1 < server.pools.size()) policy.stack = server.prefill_rules.value_or(policy.stack);
  return policy;
}

void refuse_misfits(const Server& server, const Load& load) {
  const Stack::Serving stack = policy_of(server, 0).stack;
  if (server.policy.draft_tokens >= server.policy.stack.max_batch_tokens)
    throw Error(code::kUsage, "--max_batch_tokens must be above --draft_tokens");
  for (const Request& request : load.requests) {
    if (stack.chunked_prefill == 0 && request.input_tokens > stack.max_batch_tokens)
      throw Error(
          code::kRequestTooLarge,
          fmt::format("{} exceeds a step's {} tokens, and this stack does not split prompts",
                      load.describe(request),
                      format_count(static_cast<Total>(stack.max_batch_tokens))),
          "raise --max_batch_tokens, or --set system.stack.serving.chunked_prefill=true");
    for (const Pool& pool : server.pools) {
      const bool decodes = &pool == &server.pools.back();
      const Bytes needed =
          pool.cache.bytes_for(decodes ? request.longest_context() : request.input_tokens);
      if (needed > pool.cache.capacity)
        throw Error(code::kRequestTooLarge,
                    fmt::format("{} needs {} of KV cache on each NPU, but there are only {}",
                                load.describe(request), format_bytes(needed),
                                format_bytes(pool.cache.capacity)),
                    "raise tp, pp or --memory_fraction, or --set kv_dtype=fp8");
    }
  }
}

class EventLoop {
 public:
  EventLoop(const Server& server, const Load& load);
  ServerRun run() &&;
  WindowLog log(Window window, std::size_t most_iterations) &&;

 private:
  // At the same time they come in this order, so that an engine plans with all that has happened.
  enum class Happening : std::uint8_t { kIterationEnd, kSent, kQueued, kTransferEnd, kWake };
  struct Event {
    Nanoseconds time;
    Happening what;
    std::uint32_t subject;  // A request or an engine.

    auto operator<=>(const Event&) const = default;
  };
  struct Engine {
    std::uint32_t pool;
    std::uint32_t first_replica;
    std::vector<Nanoseconds> stage_ends;
    std::vector<BatchShape> batches;
    std::uint64_t started = 0;
    std::uint64_t ended = 0;
    Nanoseconds last_start = 0;
    std::uint32_t steps_held = 0;
  };
  struct Place {
    std::uint32_t engine;
    Nanoseconds link_free = 0;  // When its latest transfer of a cache ends.
  };

  std::span<Replica> replicas_of(const Engine& engine) {
    return {&replicas_[engine.first_replica], engine.batches.size()};
  }
  void send_next();
  void pass_front_end(RequestIndex request);
  std::uint32_t first_replica_of(std::uint32_t pool) const {
    return pool == 0 ? 0 : server_.pools[0].replicas();
  }
  void tell_router(std::uint32_t pool, std::uint32_t replica) {
    routers_[pool].update(replica - first_replica_of(pool));
  }
  void enqueue(std::uint32_t pool, RequestIndex request);
  void start_transfer(RequestIndex request);
  void end_transfer(RequestIndex request);
  bool holds_prompts_back(Engine& engine);
  bool plan(Engine& engine, Nanoseconds planned_at, bool may_admit);
  void try_start(std::uint32_t index);
  void account(const Engine& engine, const TimeParts& parts);
  void end_iteration(std::uint32_t index);
  void sample();
  void take_next_event();

  const Server& server_;
  const Load& load_;
  Window window_;
  std::array<Policy, 2> policies_;  // By pool.
  Requests requests_;
  std::vector<Engine> engines_;
  std::vector<Replica> replicas_;
  std::vector<Place> places_;  // By replica.
  std::unordered_map<RequestIndex, std::uint32_t> prefilled_by_;
  std::vector<RequestRouter> routers_;  // By pool.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Nanoseconds now_ = 0;
  RequestIndex sent_ = 0;
  std::priority_queue<Nanoseconds, std::vector<Nanoseconds>, std::greater<>> front_ends_free_;
  Nanoseconds sample_spacing_ = 100 * kMicrosecond;
  ServerRun result_;
  WindowLog log_;
};

EventLoop::EventLoop(const Server& server, const Load& load)
    : server_(server),
      load_(load),
      policies_{policy_of(server, 0), policy_of(server, 1)},
      requests_{load, std::vector<Outcome>(load.requests.size())} {
  result_.pools.resize(server.pools.size());
  for (std::uint32_t i = 0; i < server.pools[0].engines; ++i) front_ends_free_.push(0);
  for (std::uint32_t p = 0; p < server.pools.size(); ++p) {
    const Pool& pool = server.pools[p];
    for (std::uint32_t e = 0; e < pool.engines; ++e) {
      engines_.push_back({p, static_cast<std::uint32_t>(replicas_.size()),
                          std::vector<Nanoseconds>(pool.stages),
                          std::vector<BatchShape>(pool.replicas_per_engine)});
      for (std::uint32_t r = 0; r < pool.replicas_per_engine; ++r) {
        replicas_.emplace_back(policies_.at(p), pool.cache, pool.stages,
                               p + 1 < server.pools.size(), requests_);
        places_.push_back({static_cast<std::uint32_t>(engines_.size() - 1)});
      }
    }
  }
  for (std::uint32_t p = 0; p < server.pools.size(); ++p) {
    routers_.emplace_back(
        server.router,
        std::span(replicas_).subspan(first_replica_of(p), server.pools[p].replicas()), load);
  }
  const std::size_t opening = std::clamp<std::size_t>(load.concurrency, 1, load.requests.size());
  for (std::size_t i = 0; i < opening; ++i) send_next();
}

void EventLoop::send_next() {
  if (sent_ == load_.requests.size()) return;
  events_.push(
      {load_.concurrency > 0 ? now_ : load_.requests[sent_].arrival, Happening::kSent, sent_});
  ++sent_;
}

// There is a front end for each engine, and each tokenises one prompt after another.
void EventLoop::pass_front_end(RequestIndex request) {
  const Stack::Serving& stack = policies_[0].stack;
  requests_.outcomes[request].arrival = now_;
  const double time = stack.token_time * load_.requests[request].input_tokens;
  const Nanoseconds end = std::max(front_ends_free_.top(), now_) + to_duration(time);
  front_ends_free_.pop();
  front_ends_free_.push(end);
  result_.tokenising += time;
  events_.push({end + to_duration(stack.request_time), Happening::kQueued, request});
  if (load_.concurrency == 0) send_next();
}

void EventLoop::enqueue(std::uint32_t pool, RequestIndex request) {
  const std::uint32_t replica = first_replica_of(pool) + routers_[pool].choose(request);
  requests_.outcomes[request].replica = replica;
  replicas_[replica].add(request, now_, pool > 0);
  tell_router(pool, replica);
  events_.push({now_, Happening::kWake, places_[replica].engine});
}

// A replica sends or receives one cache at a time.
void EventLoop::start_transfer(RequestIndex request) {
  const std::uint32_t from = prefilled_by_.at(request);
  const std::uint32_t to = requests_.outcomes[request].replica;
  const Nanoseconds start = std::max({now_, places_[from].link_free, places_[to].link_free});
  const Nanoseconds end =
      start + server_.transfer_time(from, to, load_.requests[request].input_tokens);
  places_[from].link_free = places_[to].link_free = end;
  events_.push({end, Happening::kTransferEnd, request});
  if (start >= window_.start && start < window_.end)
    log_.transfers.push_back({request, from, to, start, end});
}

void EventLoop::end_transfer(RequestIndex request) {
  const std::uint32_t from = prefilled_by_.extract(request).mapped();
  const std::uint32_t to = requests_.outcomes[request].replica;
  replicas_[from].drop_sent(request);
  replicas_[to].take_received(request);
  for (const std::uint32_t replica : {from, to})
    events_.push({now_, Happening::kWake, places_[replica].engine});
}

// A prompt on one replica stalls all that step with it, so a stack may wait until each has one.
bool EventLoop::holds_prompts_back(Engine& engine) {
  if (engine.batches.size() == 1 || server_.pools.size() > 1) return false;
  const std::size_t without = std::ranges::count(replicas_of(engine), 0, &Replica::waiting);
  const bool holds = without > 0 && without < engine.batches.size() &&
                     engine.steps_held < server_.policy.stack.balance_steps;
  engine.steps_held = holds ? engine.steps_held + 1 : 0;
  return holds;
}

bool EventLoop::plan(Engine& engine, Nanoseconds planned_at, bool may_admit) {
  const Replica::Turn turn{static_cast<Replica::Slot>(engine.started % engine.stage_ends.size()),
                           now_, planned_at, may_admit};
  for (std::size_t i = 0; i < engine.batches.size(); ++i)
    replicas_[engine.first_replica + i].plan(turn, engine.batches[i]);
  for (const RequestIndex request : requests_.awaited) start_transfer(request);
  requests_.awaited.clear();
  return !std::ranges::all_of(engine.batches, &BatchShape::is_empty);
}

void EventLoop::try_start(std::uint32_t index) {
  Engine& engine = engines_[index];
  std::vector<Nanoseconds>& ends = engine.stage_ends;
  if (now_ < ends[0] || engine.started - engine.ended == ends.size()) return;
  // A scheduler that looks ahead formed this batch while the last one ran.
  const bool is_ahead = policies_.at(engine.pool).stack.lookahead != 0 && now_ == ends[0];
  if (!plan(engine, is_ahead ? engine.last_start : now_, !holds_prompts_back(engine)) &&
      !plan(engine, now_, true))
    return;

  const IterationTime time = server_.pools[engine.pool].cost->time(engine.batches);
  const double total = std::accumulate(time.parts.begin(), time.parts.end(), 0.0);
  const double before = time.parts.of(TimePart::kHost) + time.parts.of(TimePart::kDraft);
  const bool is_kept = now_ >= window_.start && now_ < window_.end;
  if (is_kept) log_.iterations.push_back({index, now_, {}, time.parts, engine.batches});
  Nanoseconds end = now_ + to_duration(before);
  for (std::size_t stage = 0; stage < ends.size(); ++stage) {
    const double share = time.stage_shares.empty() ? 1 : time.stage_shares[stage];
    const Nanoseconds start = std::max(end, ends[stage]);
    ends[stage] = end = start + std::max<Nanoseconds>(to_duration(share * (total - before)), 1);
    if (is_kept) log_.iterations.back().stages.push_back({start, end});
  }
  check_simulated_time(end);
  ++engine.started;
  engine.last_start = now_;
  events_.push({end, Happening::kIterationEnd, index});
  if (ends.size() > 1) events_.push({ends[0], Happening::kWake, index});
  account(engine, time.parts);
}

void EventLoop::account(const Engine& engine, const TimeParts& parts) {
  ServerRun::PoolUse& use = result_.pools[engine.pool];
  for (unsigned part = 0; part < kTimeParts; ++part) use.parts[part] += parts[part];
  const auto time = static_cast<double>(engine.stage_ends[0] - now_);
  use.busy += time;
  ++use.iterations;
  for (const BatchShape& batch : engine.batches)
    use.sequences += batch.decodes + batch.prompts.size();
  for (const Replica& replica : replicas_of(engine)) {
    use.obstructed.at(static_cast<unsigned>(replica.obstacle())) +=
        time / static_cast<double>(engine.batches.size());
    use.peak_cache_share = std::max(use.peak_cache_share, replica.cache().used_share());
  }
}

void EventLoop::end_iteration(std::uint32_t index) {
  Engine& engine = engines_[index];
  const auto slot = static_cast<Replica::Slot>(engine.ended++ % engine.stage_ends.size());
  for (std::uint32_t i = 0; i < engine.batches.size(); ++i) {
    replicas_[engine.first_replica + i].complete(slot, now_);
    tell_router(engine.pool, engine.first_replica + i);
  }
  for (const RequestIndex request : requests_.prefilled) {
    prefilled_by_[request] = requests_.outcomes[request].replica;
    enqueue(1, request);
  }
  for (std::size_t i = 0; load_.concurrency > 0 && i < requests_.finished.size(); ++i) send_next();
  requests_.prefilled.clear();
  requests_.finished.clear();
  result_.duration = now_;
  if (events_.empty() || events_.top().time > now_) {
    try_start(index);
  } else {
    events_.push({now_, Happening::kWake, index});
  }
}

// The run's length is not known ahead, so the samples are thinned as it grows.
void EventLoop::sample() {
  constexpr std::size_t kMostSamples = 2048;
  std::vector<ServerRun::Sample>& samples = result_.samples;
  if (!samples.empty() && now_ / sample_spacing_ == samples.back().time / sample_spacing_) return;
  ServerRun::Sample& added = samples.emplace_back(ServerRun::Sample{now_, 0, 0, 0});
  for (const Replica& replica : replicas_) {
    added.waiting += replica.waiting();
    added.running += replica.running();
    added.cache_share += replica.cache().used_share() / static_cast<double>(replicas_.size());
  }
  while (samples.size() > kMostSamples) {
    sample_spacing_ *= 2;
    const auto interval = [&](const ServerRun::Sample& each) {
      return each.time / sample_spacing_;
    };
    samples.erase(std::ranges::unique(samples, {}, interval).begin(), samples.end());
  }
}

void EventLoop::take_next_event() {
  check_cancelled();
  const Event event = events_.top();
  events_.pop();
  now_ = event.time;
  switch (event.what) {
    case Happening::kIterationEnd:
      end_iteration(event.subject);
      break;
    case Happening::kSent:
      pass_front_end(event.subject);
      break;
    case Happening::kQueued:
      enqueue(0, event.subject);
      break;
    case Happening::kTransferEnd:
      end_transfer(event.subject);
      break;
    case Happening::kWake:
      try_start(event.subject);
      break;
  }
}

ServerRun EventLoop::run() && {
  while (!events_.empty()) {
    take_next_event();
    sample();
  }
  if (std::ranges::count(requests_.outcomes, -1, &Outcome::finish) > 0)
    throw Error(code::kInternal, "the server stopped before it had served all requests");
  result_.outcomes = std::move(requests_.outcomes);
  result_.tokens = requests_.tokens;
  return std::move(result_);
}

WindowLog EventLoop::log(Window window, std::size_t most_iterations) && {
  window_ = window;
  while (!events_.empty() && now_ < window.end && log_.iterations.size() <= most_iterations)
    take_next_event();
  std::ranges::stable_sort(log_.transfers, {}, &WindowLog::Transfer::start);
  return std::move(log_);
}

}  // namespace

ServerRun run_server(const Server& server, const Load& load) {
  refuse_misfits(server, load);
  return EventLoop(server, load).run();
}

WindowLog log_window(const Server& server, const Load& load, Window window,
                     std::size_t most_iterations) {
  refuse_misfits(server, load);
  return EventLoop(server, load).log(window, most_iterations);
}

}  // namespace etforge::serving
