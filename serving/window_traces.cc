#include "etforge/serving/window_traces.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/cost/cost_model.h"
#include "etforge/driver/joined_jobs.h"
#include "etforge/serving/trace_builder.h"

namespace etforge::serving {
namespace {

// Scales the kernels of one role so that they add up to `wanted`. Their shapes then no longer tell
// their times, so those are given.
void give_work(KernelRole role, const Work& wanted, std::uint32_t stages, TraceSet& set) {
  const Work own = work_by_role(set, stages).at(static_cast<unsigned>(role));
  const auto scale = [](auto& amount, double to, double from) {
    if (from > 0) amount = std::llround(static_cast<double>(amount) * to / from);
  };
  for (Graph& graph : set.graphs) {
    AnnotationCache annotations(graph);
    for (Node& node : graph.nodes) {
      if (!node.is_device_compute() || role_of(annotations.of(node)) != role) continue;
      scale(node.duration, wanted.time, own.time);
      scale(node.flops, wanted.flops, own.flops);
      scale(node.bytes, wanted.bytes, own.bytes);
      node.origin = DurationOrigin::kGiven;
    }
  }
}

class WindowWriter {
 public:
  WindowWriter(Deployment& deployment, Nanoseconds start)
      : deployment_(deployment),
        traces_(deployment.cluster_npus()),
        npus_(deployment.num_npus(), {.free_since = start}) {}

  void add(const WindowLog::Iteration& iteration) {
    const std::span pools = deployment_.pools();
    const bool is_in_first = iteration.engine < pools[0].engines();
    Deployment::PlacedPool& pool = pools[is_in_first ? 0 : 1];
    const TraceSet pass = pass_of(pool, iteration);
    std::vector<Rank> npus(pass.num_npus());
    const std::uint32_t engine = iteration.engine - (is_in_first ? 0 : pools[0].engines());
    std::iota(npus.begin(), npus.end(), pool.first_npu + engine * pass.num_npus());
    for (Rank rank = 0; rank < pass.num_npus(); ++rank) {
      Graph graph = pass.graph(rank);
      place_links(graph, rank, npus, deployment_.cluster_npus());
      add_on(npus[rank], graph, iteration, rank / (pass.num_npus() / pool.model.stages()));
    }
  }

  void add(const WindowLog::Transfer& transfer, Tokens tokens) {
    for (const CacheMessage& message :
         deployment_.cache_messages(transfer.from, transfer.to, tokens)) {
      const NodeIndex receive = traces_.add_message(
          message, fmt::format("request.{}.cache", transfer.request),
          ended_by(message.from, transfer.start), ended_by(message.to, transfer.start));
      npus_[message.to].receives.emplace_back(transfer.end, receive);
    }
  }

  TraceSet finish() && { return std::move(traces_).finish(); }

 private:
  struct Npu {
    Nanoseconds free_since;
    std::vector<std::pair<Nanoseconds, TraceBuilder::Nodes>> ends;  // Of each iteration.
    std::vector<std::pair<Nanoseconds, NodeIndex>> receives;  // That no iteration waits for yet.
  };

  TraceSet pass_of(Deployment::PlacedPool& pool, const WindowLog::Iteration& iteration) const {
    const ModelCost::Recipe recipe = pool.cost->recipe_for(iteration.batches);
    TraceSet pass = pool.model.evaluate(recipe.pass);
    model_durations(pass, pool.model.platform().system);
    const std::uint32_t stages = pool.model.stages();
    if (recipe.attention) give_work(KernelRole::kAttention, *recipe.attention, stages, pass);
    if (recipe.experts) give_work(KernelRole::kExperts, *recipe.experts, stages, pass);
    // A folder has one device and one stack, which are those of the last pool.
    if (pool.model.platform().system.to_json()["device"].dump() !=
            deployment_.system().to_json()["device"].dump() ||
        pool.stack.name != deployment_.system().stack.name) {
      for (Graph& graph : pass.graphs) {
        for (Node& node : graph.nodes)
          node.origin = node.is_device_compute() ? DurationOrigin::kGiven : node.origin;
      }
    }
    return pass;
  }

  TraceBuilder::Nodes ended_by(Rank npu, Nanoseconds time) const {
    const auto& ends = npus_[npu].ends;
    const auto later =
        std::ranges::find_if(ends, [&](const auto& end) { return end.first > time; });
    return later == ends.begin() ? TraceBuilder::Nodes() : std::prev(later)->second;
  }

  void add_on(Rank rank, const Graph& pass, const WindowLog::Iteration& iteration,
              std::size_t stage) {
    const bool is_first_stage = stage == 0;
    Npu& npu = npus_[rank];
    const std::string prefix = fmt::format("iteration.{}.", npu.ends.size());
    TraceBuilder::Nodes parents = npu.ends.empty() ? TraceBuilder::Nodes() : npu.ends.back().second;
    // Later stages wait for their messages, and at first for what ran before the window.
    const Nanoseconds start = is_first_stage ? iteration.start : iteration.stages[stage].start;
    if ((is_first_stage || npu.ends.empty()) && start > npu.free_since)
      parents = {traces_.add_delay(rank, prefix + "idle", start - npu.free_since, parents)};
    for (const auto& [arrival, receive] : npu.receives) {
      if (arrival <= iteration.start) parents.push_back(receive);
    }
    std::erase_if(npu.receives, [&](const auto& each) { return each.first <= iteration.start; });
    const Nanoseconds host = std::llround(iteration.parts.of(TimePart::kHost));
    const Nanoseconds draft = std::llround(iteration.parts.of(TimePart::kDraft));
    if (is_first_stage && host > 0)
      parents = {traces_.add_delay(rank, prefix + "host", host, parents)};
    if (is_first_stage && draft > 0)
      parents = {traces_.add_kernel(rank, prefix + "draft", draft, parents)};
    npu.free_since = iteration.stages[stage].end;
    npu.ends.emplace_back(npu.free_since, traces_.add_pass(rank, pass, prefix, parents));
  }

  Deployment& deployment_;
  TraceBuilder traces_;
  std::vector<Npu> npus_;
};

// Every pass of a model has about as many nodes, so too many are refused before any is evaluated.
WindowLog log_within_limits(Deployment& deployment, const Server& server, const Load& load,
                            Window window) {
  ServedModel& model = deployment.pools().back().model;
  const Total nodes = model.graphs({true, 1, model.longest()}).total_nodes();
  const std::uint64_t max_nodes = deployment.cluster_options().limits.max_nodes;
  const auto most_iterations = static_cast<std::size_t>(max_nodes / std::max<Total>(nodes, 1));
  WindowLog log = log_window(server, load, window, most_iterations);
  if (log.iterations.size() <= most_iterations) return log;
  throw Error(
      code::kLimit,
      fmt::format("the window has more than {} of about {} (the limit is {} nodes)",
                  count_of(most_iterations, "iteration"), count_of(nodes, "node"), max_nodes),
      "choose a shorter --window, or raise --max_nodes");
}

}  // namespace

std::optional<WindowTraces> window_traces(Deployment& deployment, const Server& server,
                                          const Load& load, Window window) {
  const WindowLog log = log_within_limits(deployment, server, load, window);
  if (log.iterations.empty()) return std::nullopt;
  WindowTraces result{.span = {log.iterations[0].start, 0}, .iterations = log.iterations.size()};
  for (const WindowLog::Iteration& iteration : log.iterations)
    result.span.end = std::max(result.span.end, iteration.stages.back().end);
  WindowWriter writer(deployment, result.span.start);
  auto transfer = log.transfers.begin();
  const auto add_transfers_until = [&](Nanoseconds time) {
    for (; transfer != log.transfers.end() && transfer->start <= time; ++transfer) {
      if (transfer->start < result.span.start || transfer->end > result.span.end) continue;
      writer.add(*transfer, load.requests[transfer->request].input_tokens);
      ++result.transfers;
    }
  };
  for (const WindowLog::Iteration& iteration : log.iterations) {
    check_cancelled();
    add_transfers_until(iteration.start);
    writer.add(iteration);
  }
  add_transfers_until(result.span.end);
  result.set = std::move(writer).finish();
  return result;
}

}  // namespace etforge::serving
