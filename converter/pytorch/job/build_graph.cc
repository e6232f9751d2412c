// Nodes are made in one sweep through the rank's time, and every edge comes from an existing node,
// so no recording can give a cycle.
//
// Each thread is a chain of nodes. An operator's node gets its self time, without that of nested
// operators. Where a launch, a wait or another thread attaches to the thread, the chain is cut at
// that exact time, and the operators that are still open continue in new nodes.
#include "etforge/converter/pytorch/job/build_graph.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include <fmt/format.h>

#include "etforge/base/large_array.h"
#include "etforge/converter/pytorch/job/call_nodes.h"
#include "etforge/trace/attribute.h"
#include "etforge/trace/model_facts.h"
#include "etforge/trace/recorded_names.h"

namespace etforge::pytorch {
namespace {

constexpr std::string_view kStreamAttribute = "stream";
// The prefetch distance. Records are stored in file order, not in the order of the operators.
constexpr Index kLookAhead = 16;

class GraphBuilder {
 public:
  GraphBuilder(const Job& job, Run& run)
      : run_(run),
        calls_(job, graph_),
        chains_(run.threads.size()),
        node_of_(run.operators.size(), kNoNode),
        made_(run.activities.size()),
        last_on_stream_(run.streams.size(), kNone) {
    const std::size_t expected =
        run.operators.size() + 4 * (run.activities.size() + run.waits.size()) + 64;
    reserve_large(graph_.nodes, expected);
    reserve_large(graph_.carried.by_node, expected);
    graph_.dependency_starts.reserve(expected);
    graph_.dependencies.reserve(2 * expected);
    std::ranges::stable_sort(run.waits, {}, &HostWait::end);
    for (const HostWait& wait : run.waits) chains_[wait.thread].waits.push_back(&wait);
    for (Index i = 0; i < chains_.size(); ++i) {
      chains_[i].thread = i;
      chains_[i].now = run.start;
      chains_[i].next = run.threads[i].first_operator;
    }
  }

  Graph build(Nanoseconds offset) && {
    begin(offset);
    auto wait = run_.waits.begin();
    for (Index i = 0; i < run_.activities.size(); ++i) {
      for (; wait != run_.waits.end() && wait->end < run_.activities[i].launch; ++wait)
        add_wait(*wait);
      add_activity(i);
    }
    for (; wait != run_.waits.end(); ++wait) add_wait(*wait);
    for (Chain& chain : chains_)
      advance(chain, run_.threads[chain.thread].end, run_.threads[chain.thread].end_operator - 1);
    graph_.carried.by_node.resize(graph_.size());
    return std::move(graph_);
  }

 private:
  struct Open {
    Index op;
    NodeIndex node;  // Its current node, which a cut makes stale.
  };
  struct Chain {
    Index thread = 0;
    Nanoseconds now = 0;
    Index next = 0;                            // The next operator to start.
    std::vector<Open> open{{kNone, kNoNode}};  // The call stack. Entry 0 is time outside operators.
    NodeIndex last = kNoNode;
    NodeIndex cut = 0;               // Nodes before this one take no more time.
    std::vector<NodeIndex> awaited;  // Extra parents for the chain's next node.
    std::deque<const HostWait*> waits;
  };
  struct Made {
    NodeIndex first = 0;
    NodeIndex end = 0;
    Nanoseconds done = 0;  // When the activity ends in the graph.
  };

  void depend_on(NodeIndex parent, bool is_control = false) {
    if (parent != kNoNode) depend_once(graph_, Dependency(parent, is_control));
  }

  NodeIndex append(Node node) {
    node.id = graph_.size();
    if (node.type == NodeType::kInvalid) node.type = NodeType::kCompute;
    if (run_.is_timed()) node.origin = DurationOrigin::kRecorded;
    node.forms = standard_forms(node);
    return graph_.append(node);
  }

  static std::string extras_for(std::int64_t stream, const Annotations& notes) {
    std::string extras;
    AttributeWriter(extras).number(kStreamAttribute, AttributeType::kInt64,
                                   static_cast<std::uint64_t>(stream));
    notes.append_to(extras);
    return extras;
  }

  NodeIndex append_delay(std::string_view name, Nanoseconds time) {
    return append({.duration = std::min(time, kLongestDuration),
                   .name = graph_.strings.intern(name),
                   .extras = graph_.strings.intern(extras_for(0, {.stream = kDelayStream})),
                   .on_host = true});
  }

  void carry(std::string_view fields) {
    graph_.carried.by_node.resize(graph_.size() - 1);
    graph_.carried.by_node.push_back(fields);
  }

  void begin(Nanoseconds offset) {
    NodeIndex last = kNoNode;
    for (const HostNode* table : run_.group_tables) {
      depend_on(last);
      last = append(
          {.name = graph_.strings.add(table->name), .type = NodeType::kMetadata, .on_host = true});
      carry(table->carried);
    }
    if (offset > 0) {
      depend_on(last);
      last = append_delay(kStartOffset, offset);
    }
    for (Chain& chain : chains_) chain.last = last;
  }

  StringId name_of(const Record& record) {
    const auto [known, is_new] = names_.try_emplace(record.name_hash);
    if (is_new) known->second = graph_.strings.add(record.name);
    return known->second;
  }

  std::string thread_name(Index thread) const {
    return thread == run_.main_thread ? ""
                                      : fmt::format("thread {}", run_.threads[thread].lane.second);
  }

  StringId host_extras(Index thread, const Operator* op) {
    const std::tuple key(thread, op ? op->meaning.op : OperatorClass::kOther,
                         op ? op->pass : Pass::kNone);
    const auto [known, is_new] = host_extras_.try_emplace(key);
    if (is_new)
      known->second = graph_.strings.add(extras_for(
          0, {.stream = thread_name(thread), .op = std::get<1>(key), .pass = std::get<2>(key)}));
    return known->second;
  }

  NodeIndex append_to(Chain& chain, Node node) {
    depend_on(chain.last);
    for (const NodeIndex parent : chain.awaited) depend_on(parent);
    chain.awaited.clear();
    return chain.last = append(node);
  }

  const Operator* innermost(const Chain& chain) const {
    return chain.open.back().op == kNone ? nullptr : &run_.operators[chain.open.back().op];
  }

  // Returns the node that the thread's time is now added to, starting a new one after a cut.
  Node& current_node(Chain& chain) {
    NodeIndex& node = chain.open.back().node;
    if (node == kNoNode || node < chain.cut) {
      const Operator* op = innermost(chain);
      const std::string name =
          op ? fmt::format("{}{}", op->record().name, kContinued) : std::string(kBetweenOperators);
      node = append_to(chain, {.name = graph_.strings.intern(name),
                               .extras = host_extras(chain.thread, op),
                               .on_host = true});
    }
    return graph_.nodes[node];
  }

  void spend(Chain& chain, Nanoseconds until) {
    const Nanoseconds time = until - std::exchange(chain.now, std::max(chain.now, until));
    // A Gloo worker's time is already counted in its transfers.
    if (time <= 0 || !run_.is_timed() ||
        run_.threads[chain.thread].kind == Thread::Kind::kGlooWorker)
      return;
    Node& node = current_node(chain);
    node.duration = std::min(node.duration + time, kLongestDuration);
  }

  void close_operator(Chain& chain) {
    spend(chain, innermost(chain)->end);
    chain.open.pop_back();
  }

  void open_operator(Chain& chain) {
    const Index index = chain.next++;
    const Operator& op = run_.operators[index];
    while (chain.open.size() > 1 && chain.open.back().op != op.parent) close_operator(chain);
    spend(chain, op.start);
    if (index + kLookAhead < run_.operators.size())
      __builtin_prefetch(&run_.operators[index + kLookAhead].record().name_hash);
    Node node{.name = name_of(op.record()), .on_host = true};
    const auto* const work = op.work == kNone ? nullptr : &run_.work[op.work];
    if (work && work->first == index &&
        (work->second.flops > 0 || work->second.notes.is_amount_unknown)) {
      Annotations notes = work->second.notes;
      const std::string stream = thread_name(chain.thread);
      if (run_.is_timed()) notes.stream = stream;
      node.flops = work->second.flops;
      node.bytes = work->second.bytes;
      node.extras = graph_.strings.intern(extras_for(0, notes));
      // Without recorded times, make it a device node so that the cost model estimates its time.
      node.on_host = run_.is_timed();
      if (!notes.is_amount_unknown) node.origin = DurationOrigin::kModelled;
    } else {
      node.extras = host_extras(chain.thread, &op);
    }
    if (op.parent != kNone) depend_on(node_of_[op.parent], true);
    node_of_[index] = append_to(chain, node);
    carry(op.record().carried);
    chain.open.push_back({index, node_of_[index]});
  }

  // Advances the thread to `time` or to its next wait, but at least into the operator `through`.
  void advance(Chain& chain, Nanoseconds time, Index through = kNone) {
    if (!chain.waits.empty()) time = std::min(time, chain.waits[0]->start);
    const Index end = run_.threads[chain.thread].end_operator;
    while (chain.next < end &&
           (run_.operators[chain.next].start < time || (through != kNone && chain.next <= through)))
      open_operator(chain);
    while (chain.open.size() > 1 && innermost(chain)->end < time) close_operator(chain);
    spend(chain, time);
  }

  // Cuts the chain at `time`, and returns the last node before the cut.
  NodeIndex cut_at(Chain& chain, Nanoseconds time, Index through = kNone) {
    advance(chain, time, through);
    if (!chain.awaited.empty()) current_node(chain);
    chain.cut = graph_.size();
    return chain.last;
  }

  void add_wait(const HostWait& wait) {
    Chain& chain = chains_[wait.thread];
    advance(chain, wait.start);
    chain.waits.pop_front();
    Nanoseconds over = wait.start;
    if (wait.other_thread != kNone) {
      chain.awaited.push_back(cut_at(chains_[wait.other_thread], wait.end));
      over = wait.end;
    }
    for (const Index index : wait.activities) {
      for (NodeIndex node = made_[index].first; node < made_[index].end; ++node)
        chain.awaited.push_back(node);
      over = std::clamp(made_[index].done, over, wait.end);
    }
    std::erase(chain.awaited, kNoNode);
    chain.cut = graph_.size();
    chain.now = std::max(chain.now, over);
    if (wait.name.empty()) return;
    // The part of the runtime call after the wait ends is ordinary host time.
    const Nanoseconds own = std::max<Nanoseconds>(wait.end - chain.now, 0);
    append_to(chain, {.duration = own,
                      .name = graph_.strings.intern(wait.name),
                      .extras = host_extras(chain.thread, nullptr),
                      .on_host = true});
    chain.now += own;
  }

  void add_activity(Index index) {
    const Activity& activity = run_.activities[index];
    std::vector<NodeIndex> parents = {
        cut_at(chains_[activity.thread], activity.launch, activity.op)};
    std::vector<Index> before = activity.after;
    if (activity.stream != kNone)
      before.push_back(std::exchange(last_on_stream_[activity.stream], index));
    Nanoseconds ready = activity.launch;
    for (const Index other : before) {
      if (other == kNone) continue;
      for (NodeIndex node = made_[other].first; node < made_[other].end; ++node)
        parents.push_back(node);
      ready = std::max(ready, made_[other].done);
    }
    // Gloo's worker may have had the group's previous call to finish.
    const Nanoseconds free = activity.stream == kNone
                                 ? std::clamp(workers_free_, ready, std::max(ready, activity.start))
                                 : ready;
    if (activity.start - free > kTolerance) {
      for (const NodeIndex parent : parents) depend_on(parent);
      parents.push_back(append_delay(kLaunchDelay, activity.start - free));
      ++run_.statistics[Count::kDelays];
      ready = activity.start;
    }
    Made& made = made_[index] = {graph_.size(), 0, ready + activity.length()};
    const auto push_parents = [&] {
      if (activity.op != kNone) depend_on(node_of_[activity.op], true);
      for (const NodeIndex parent : parents) depend_on(parent);
    };
    const std::int64_t number = activity.stream == kNone ? 0 : run_.streams[activity.stream].second;
    const std::string stream = stream_name(activity);
    const Node named{
        .name = name_of(activity.event ? *activity.event : run_.operators[activity.op].record()),
        .on_host =
            activity.stream == kNone && (run_.is_timed() || run_.calls[activity.calls[0]].is_gloo)};
    for (const Index call : activity.calls) {
      if (!run_.calls[call].is_matched) continue;
      push_parents();
      calls_.append(run_.calls[call], named, {.stream = stream}, extras_for(number, {}));
      made.done = run_.calls[call].done;
    }
    if (graph_.size() == made.first) {
      push_parents();
      append_kernel(activity, named, number, stream);
    }
    made.end = graph_.size();
    if (activity.stream == kNone) workers_free_ = std::max(workers_free_, made.done);
  }

  std::string stream_name(const Activity& activity) const {
    if (activity.stream == kNone) return "transfers";
    const auto [device, stream] = run_.streams[activity.stream];
    return device == run_.streams[0].first ? fmt::format("stream {}", stream)
                                           : fmt::format("device {} stream {}", device, stream);
  }

  void append_kernel(const Activity& activity, Node node, std::int64_t number,
                     std::string_view stream) {
    Annotations notes;
    if (const Operator* op = activity.op == kNone ? nullptr : &run_.operators[activity.op])
      notes = activity.flops > 0 ? run_.work[op->work].second.notes
                                 : Annotations{.op = op->meaning.op, .pass = op->pass};
    if (notes.op == OperatorClass::kOther && activity.event) notes.op = activity.event->meaning.op;
    if (activity.is_work_unknown) notes = {.pass = notes.pass, .is_amount_unknown = true};
    notes.stream = stream;
    node.duration = activity.length();
    node.flops = activity.flops;
    node.bytes = activity.bytes;
    node.extras = graph_.strings.intern(extras_for(number, notes));
    append(node);
  }

  Run& run_;
  Graph graph_;
  CallNodes calls_;
  std::vector<Chain> chains_;       // By thread.
  std::vector<NodeIndex> node_of_;  // By operator: its first node.
  std::vector<Made> made_;          // By activity.
  std::vector<Index> last_on_stream_;
  Nanoseconds workers_free_ = INT64_MIN;
  std::unordered_map<std::size_t, StringId> names_;  // By hash.
  std::map<std::tuple<Index, OperatorClass, Pass>, StringId> host_extras_;
};

// Writes the header, with the keys that Chakra's converter copies from the host trace.
void write_header(const Run& run, Graph& graph) {
  wire::append_field(graph.header, schema::kHeaderVersion, schema::kVersion);
  AttributeWriter writer(graph.header, schema::kHeaderAttribute);
  for (const std::string_view key : {"schema", "pid", "time", "start_ts", "finish_ts"}) {
    if (!run.host) break;
    const Json& value = run.host->header[key];
    if (value.kind() == Json::Kind::kString) writer.text(key, value.text());
    if (const std::optional<std::uint64_t> number = value.as_unsigned())
      writer.number(key, AttributeType::kUint64, *number);
  }
  // Count only steps that contain operators: stopping the profiler leaves an extra, empty step.
  std::uint64_t steps = 0;
  for (Index i = 0; i + 1 < run.operators.size(); ++i)
    steps += run.operators[i].role() == Role::kStep && run.operators[i + 1].parent == i ? 1 : 0;
  add_to_header({.steps = steps}, {}, graph);
}

}  // namespace

Graph build_graph(const Job& job, Run& run, Nanoseconds offset) {
  Graph graph = GraphBuilder(job, run).build(offset);
  write_header(run, graph);
  auto texts = std::make_shared<std::vector<std::shared_ptr<TextArena>>>();
  for (const RecordedFile* file : {run.host, run.device}) {
    for (std::size_t i = 0; file && i < file->batches.size(); ++i)
      texts->push_back(file->batches[i].text);
  }
  graph.carried.owner = std::move(texts);
  return graph;
}

}  // namespace etforge::pytorch
