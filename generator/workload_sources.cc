#include "etforge/generator/workload_sources.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "etforge/generator/vm/interpreter.h"
#include "etforge/generator/vm/node_watch.h"

namespace etforge {
namespace {

using language::CallStack;
using language::NodeWatch;
using language::OpenCall;

class WorkloadSources : public NodeSources {
 public:
  WorkloadSources(std::shared_ptr<const language::Program> program, WorkloadOptions options,
                  const std::vector<Graph>& graphs)
      : program_(std::move(program)), options_(std::move(options)) {
    for (const Graph& graph : graphs) sizes_.insert(graph.size());
  }

  FoundSources find(Rank rank, const Graph* /*graph*/,
                    const std::vector<NodeIndex>& nodes) const override {
    NodeWatch watch;
    for (const NodeIndex node : nodes) watch.nodes.try_emplace(node);
    FoundSources found(nodes.size());
    if (!evaluate(rank, watch)) return found;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const NodeWatch::Sighting& sighting = watch.nodes.at(nodes[i]);
      if (!sighting.emitted.empty()) found[i] = source_of(sighting);
    }
    return found;
  }

 private:
  // Returns false if the rank comes out differently now, as when a data file has changed.
  bool evaluate(Rank rank, NodeWatch& watch) const {
    try {
      language::Interpreter interpreter(*program_, options_, {{rank}},
                                        [](const language::Candidates&) {});
      interpreter.watch(watch);
      return sizes_.contains(interpreter.run().graph.size());
    } catch (const Error&) {
      return false;
    }
  }

  const Source& file_of(const OpenCall& call) const {
    return program_->sources[call.function->source];
  }

  // These files only wrap operator(), so their callers say more about a node than they do.
  bool is_wrapper(const OpenCall& call) const {
    const Source& file = file_of(call);
    return !file.is_users &&
           (file.name == "lib/operators.workload" || file.name == "lib/precision.workload");
  }

  // Notes how the user's code reached the function at `depth`.
  void note_calls(const CallStack& stack, std::size_t depth,
                  std::vector<std::string>& notes) const {
    constexpr std::size_t kMostCalls = 4;
    for (; depth > 0 && notes.size() < kMostCalls; --depth) {
      const OpenCall& caller = stack[depth - 1];
      if (!file_of(caller).is_users) continue;
      const std::string& name = stack[depth].function->name;
      const TextLocation from = language::locate(file_of(caller), caller.span);
      notes.push_back(fmt::format("{} at {}:{}:{}",
                                  name.empty() ? "imported" : fmt::format("in {}(), called", name),
                                  from.file, from.line, from.column));
    }
  }

  NodeSource source_of(const NodeWatch::Sighting& sighting) const {
    const bool is_replayed = !sighting.recorded.empty();
    const CallStack& stack = is_replayed ? sighting.recorded : sighting.emitted;
    std::size_t depth = stack.size() - 1;
    while (depth > 0 && is_wrapper(stack[depth])) --depth;
    NodeSource source{language::locate(file_of(stack[depth]), stack[depth].span)};
    note_calls(stack, depth, source.calls);
    if (const OpenCall& replay = sighting.emitted.back(); is_replayed && file_of(replay).is_users) {
      const TextLocation at = language::locate(file_of(replay), replay.span);
      source.calls.push_back(fmt::format("replayed at {}:{}:{}", at.file, at.line, at.column));
    }
    return source;
  }

  std::shared_ptr<const language::Program> program_;
  WorkloadOptions options_;
  std::set<NodeIndex> sizes_;
};

}  // namespace

std::shared_ptr<const NodeSources> workload_sources(
    std::shared_ptr<const language::Program> program, WorkloadOptions options,
    const std::vector<Graph>& graphs) {
  return std::make_shared<WorkloadSources>(std::move(program), std::move(options), graphs);
}

}  // namespace etforge
