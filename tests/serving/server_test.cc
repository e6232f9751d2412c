// The event loop and the schedulers, with a cost that is simple enough for closed forms.
#include "etforge/serving/server.h"

#include <cmath>
#include <numeric>
#include <random>

#include "etforge/serving/summary.h"
#include "etforge/system/stack_file.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

constexpr Nanoseconds kStep = 1'000'000;

// Every iteration takes one step. It keeps the first replica's batches.
class ConstantCost : public serving::IterationCost {
 public:
  serving::IterationTime time(std::span<const serving::BatchShape> batches) override {
    seen.push_back(batches[0]);
    for (const serving::BatchShape& batch : batches) {
      most_tokens = std::max(most_tokens, batch.tokens);
      for (const auto& chunk : batch.prompts) prompt_tokens += chunk.tokens;
    }
    serving::IterationTime time{.stage_shares = shares};
    time.parts.of(serving::TimePart::kDecode) = kStep;
    return time;
  }

  std::vector<double> shares;
  std::vector<serving::BatchShape> seen;
  serving::Tokens most_tokens = 0;
  std::uint64_t prompt_tokens = 0;
};

// A token takes a byte of cache.
serving::Server server_with(ConstantCost& cost, const std::string& stack = "vllm",
                            Bytes capacity = 1U << 30U) {
  const Stack::Serving rules = bundled_stack(stack).on_device({}).serving;
  serving::Server server{
      .pools = {{.cache = {capacity, 1, 0, static_cast<serving::Tokens>(rules.block_tokens)},
                 .cost = &cost}},
      .policy = {.stack = rules}};
  server.policy.stack.lookahead = 0;
  return server;
}

double mean_latency(serving::Latency latency, const serving::Server& server,
                    const serving::Load& load) {
  return serving::Summary(server, load, run_server(server, load), 1)
      .of(latency, serving::Statistic::kMean);
}

std::string batches_text(const ConstantCost& cost) {
  std::string text;
  for (const serving::BatchShape& batch : cost.seen) {
    for (const auto& chunk : batch.prompts) text += "p" + std::to_string(chunk.tokens);
    text += (batch.decodes > 0 ? "d" + std::to_string(batch.decodes) : "") + " ";
  }
  return text;
}

}  // namespace

TEST_CASE("server: one request at a time under Poisson arrivals waits as in M/D/1") {
  ConstantCost cost;
  serving::Server server = server_with(cost);
  server.policy.stack.max_seqs = 1;
  constexpr double kService = 4.0 * kStep;
  for (const double utilisation : {0.3, 0.7}) {
    const serving::Load load = serving::make_load({.rate = utilisation / kService * 1e9,
                                                   .num_requests = 100'000,
                                                   .input_tokens = {8, 8},
                                                   .output_tokens = {4, 4}},
                                                  {});
    CHECK(mean_latency(serving::Latency::kQueue, server, load) ==
          Approx(utilisation * kService / (2 * (1 - utilisation))).epsilon(0.04));
  }
}

TEST_CASE("server: Little's law holds in a closed loop") {
  for (const char* stack : {"vllm", "sglang", "trtllm"}) {
    ConstantCost cost;
    serving::Server server = server_with(cost, stack, 2000);
    server.policy.stack.lookahead = 1;
    const serving::Load load = serving::make_load({.concurrency = 24,
                                                   .num_requests = 6000,
                                                   .input_tokens = {50, 150},
                                                   .output_tokens = {10, 40}},
                                                  {});
    const serving::Summary summary(server, load, run_server(server, load), 1);
    CHECK(summary.per_second(6000) * summary.of(serving::Latency::kE2e, serving::Statistic::kMean) /
              1e9 ==
          Approx(24).epsilon(0.005));
  }
}

TEST_CASE("server: each stack forms its batches by its own rules") {
  const serving::Load load{.requests = {{0, 40, 4}, {kStep / 2, 150, 2}}};
  const auto batches_of = [&](const char* stack, double budget, serving::Policy policy = {}) {
    ConstantCost cost;
    serving::Server server = server_with(cost, stack);
    policy.stack = server.policy.stack;
    policy.stack.max_batch_tokens = budget;
    server.policy = policy;
    run_server(server, load);
    return batches_text(cost);
  };
  CHECK(batches_of("vllm", 100) == "p40 p99d1 p51d1 d2 ");
  CHECK(batches_of("sglang", 100) == "p40 p100 p50 d2 d1 d1 ");
  CHECK(batches_of("trtllm", 150) == "p40 d1 d1 d1 p150 d1 ");
  CHECK(batches_of("trtllm", 1000, {.batch_wait_steps = 2, .batch_wait_ratio = 0.9}) ==
        "p40 d1 d1 p150d1 d1 ");
  CHECK(batches_of("trtllm", 1000, {.batch_wait_steps = 2, .batch_wait_ratio = 0.1}) ==
        "p40 p150d1 d2 d1 ");
  CHECK_THROWS_WITH(batches_of("trtllm", 100),
                    Catch::Contains("request 1 (150 input and 2 output tokens) exceeds"));
}

TEST_CASE("server: a scheduler that looks ahead or looks seldom takes a request later") {
  const serving::Load load{.requests = {{0, 8, 20}, {3 * kStep / 2, 8, 1}}};
  const auto first_step = [&](double lookahead, std::uint32_t recv_interval) {
    ConstantCost cost;
    serving::Server server = server_with(cost, "sglang");
    server.policy.stack.lookahead = lookahead;
    server.policy.recv_interval = recv_interval;
    return run_server(server, load).outcomes[1].first_scheduled / kStep;
  };
  CHECK(first_step(0, 1) == 2);
  CHECK(first_step(1, 1) == 3);
  CHECK(first_step(0, 10) == 11);
}

TEST_CASE(
    "server: a full cache preempts the latest request, unless the stack reserves the output") {
  const serving::Load load{.requests = {{0, 32, 65}, {0, 32, 65}}};
  ConstantCost cost;
  const serving::ServerRun run = run_server(server_with(cost, "vllm", 128), load);
  CHECK(run.outcomes[0].preemptions == 0);
  CHECK(run.outcomes[1].preemptions == 1);
  CHECK(run.tokens.recomputed == 65);
  const serving::ServerRun reserved = run_server(server_with(cost, "trtllm", 128), load);
  CHECK(reserved.tokens.recomputed == 0);
  CHECK(reserved.outcomes[1].first_scheduled == reserved.outcomes[0].finish);
}

TEST_CASE("server: the prefix cache reuses whole blocks, and evicts the least recently used") {
  // Prompts of two blocks and a token: A, B, A, C, and then B and A again.
  serving::Load load{.concurrency = 1, .prefix_ids = {0, 1, 2, 3, 4, 5}, .prefix_block = 16};
  for (const std::uint32_t first : {0, 2, 0, 4, 0, 2})
    load.requests.push_back({.input_tokens = 33, .first_id = first, .ids = 2});
  const auto cached = [&](Bytes capacity, bool is_on) {
    ConstantCost cost;
    serving::Server server = server_with(cost, "vllm", capacity);
    server.policy.has_prefix_cache = is_on;
    std::vector<int> tokens;
    for (const serving::Outcome& outcome : run_server(server, load).outcomes)
      tokens.push_back(static_cast<int>(outcome.cached_tokens));
    return tokens;
  };
  CHECK(cached(1000, true) == std::vector{0, 0, 32, 0, 32, 32});
  CHECK(cached(96, true) == std::vector{0, 0, 32, 0, 32, 0});
  CHECK(cached(1000, false) == std::vector(6, 0));
}

TEST_CASE("server: drafts give a geometric number of tokens a step") {
  ConstantCost cost;
  serving::Server server = server_with(cost);
  server.policy.draft_tokens = 3;
  server.policy.acceptance = 0.7;
  const serving::Load load =
      serving::make_load({.concurrency = 8, .num_requests = 40, .output_tokens = {5000, 5000}}, {});
  CHECK(kStep / mean_latency(serving::Latency::kTpot, server, load) ==
        Approx((1 - std::pow(0.7, 4)) / (1 - 0.7)).epsilon(0.01));
}

TEST_CASE("server: a pipeline keeps a batch in each stage") {
  ConstantCost cost;
  cost.shares = {0.25, 0.25, 0.25, 0.25};
  serving::Server server = server_with(cost);
  server.pools[0].stages = 4;
  const serving::Load load = serving::make_load(
      {.concurrency = 8, .num_requests = 8, .input_tokens = {8, 8}, .output_tokens = {1000, 1000}},
      {});
  CHECK(mean_latency(serving::Latency::kTpot, server, load) == Approx(kStep).epsilon(0.002));
  CHECK(cost.seen.size() == Approx(4000).epsilon(0.002));
}

TEST_CASE("server: only a load above the capacity is reported as an overload") {
  ConstantCost cost;
  serving::Server server = server_with(cost);
  server.policy.stack.max_seqs = 10;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    for (const double rate : {500, 850, 1200}) {
      const serving::Load load = serving::make_load({.rate = rate,
                                                     .num_requests = 2000,
                                                     .input_tokens = {8, 8},
                                                     .output_tokens = {10, 10},
                                                     .seed = seed},
                                                    {});
      CHECK(serving::Summary(server, load, run_server(server, load), 1).overload.has_value() ==
            (rate > 1000));
    }
  }
}

TEST_CASE("server: each request goes to a replica that holds the fewest") {
  constexpr std::uint32_t kReplicas = 7;
  ConstantCost cost;
  serving::Server server = server_with(cost);
  server.pools[0].engines = kReplicas;
  server.policy.stack.token_time = server.policy.stack.request_time = 0;
  const serving::Load load =
      serving::make_load({.rate = 900, .num_requests = 400, .output_tokens = {1, 100}}, {});
  const std::vector<serving::Outcome> outcomes = run_server(server, load).outcomes;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    std::array<int, kReplicas> held{};
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (outcomes[earlier].finish > outcomes[i].arrival) ++held.at(outcomes[earlier].replica);
    }
    // Of those, it is the first from its turn on.
    std::uint32_t expected = i % kReplicas;
    while (held.at(expected) > std::ranges::min(held)) expected = (expected + 1) % kReplicas;
    CHECK(outcomes[i].replica == expected);
  }
}

TEST_CASE("server: random servers conserve tokens and keep their limits") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned most) { return static_cast<unsigned>(random() % most) + 1; };
    ConstantCost cost;
    serving::Server server =
        server_with(cost, std::array{"vllm", "sglang", "trtllm"}.at(seed % 3), 260 + up_to(600));
    serving::Policy& policy = server.policy;
    policy.stack.max_batch_tokens = (seed % 3 == 2 ? 128 : 8) + up_to(100);
    policy.stack.max_seqs = up_to(20);
    policy.stack.lookahead = up_to(2) - 1;
    policy = {policy.stack, up_to(2) == 1, up_to(4), up_to(3) - 1, 0.5, up_to(3) - 1, 0.6, seed};
    server.router = static_cast<serving::Router>(up_to(serving::kRouters) - 1);
    serving::Pool& pool = server.pools[0];
    pool.engines = up_to(3);
    pool.replicas_per_engine = up_to(2);
    pool.stages = up_to(3);
    pool.cache.per_sequence = up_to(4) - 1;
    cost.shares.assign(pool.stages, 1.0 / pool.stages);
    if (up_to(3) == 1) server.pools = {pool, pool};
    server.transfer_time = [](std::uint32_t, std::uint32_t, serving::Tokens tokens) {
      return tokens * kStep / 50;
    };

    serving::LoadOptions options{
        .num_requests = 60, .input_tokens = {1, 128}, .output_tokens = {1, 100}, .seed = seed};
    if (up_to(2) == 1) options.rate = up_to(500);
    serving::Load load = serving::make_load(options, {});
    load.prefix_block = 16;
    load.prefix_ids.resize(24);
    std::iota(load.prefix_ids.begin(), load.prefix_ids.end(), 0);
    std::uint64_t inputs = 0;
    std::uint64_t outputs = 0;
    for (serving::Request& request : load.requests) {
      request.first_id = 8 * (up_to(3) - 1);
      request.ids = request.input_tokens / 16;
      inputs += request.input_tokens;
      outputs += request.output_tokens;
    }

    const serving::ServerRun run = run_server(server, load);
    CHECK(run.tokens.generated == outputs);
    CHECK(run.tokens.inputs == inputs);
    CHECK(cost.prompt_tokens + run.tokens.reused <= inputs + run.tokens.recomputed);
    if (run.tokens.recomputed == 0) CHECK(cost.prompt_tokens + run.tokens.reused == inputs);
    CHECK(cost.most_tokens <= policy.stack.max_batch_tokens);
    CHECK(run.pools.back().peak_cache_share <= 1);
    CHECK(run.samples.back().time <= run.duration);
    CHECK(std::ranges::all_of(run.outcomes, [](const serving::Outcome& each) {
      return each.arrival <= each.first_scheduled && each.first_scheduled < each.first_token &&
             each.first_token <= each.finish;
    }));
    if (seed % 3 == 2) CHECK(run.tokens.recomputed == 0);
  }
}

}  // namespace etforge::test
