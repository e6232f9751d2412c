// A transfer becomes a send and a receive with the task's id. An edge must lie within one NPU, so
// one between tasks that share none is carried by a transfer of no bytes.
#include "etforge/converter/flexflow/flexflow.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "etforge/converter/flexflow/dot_file.h"

namespace etforge {
namespace {

constexpr std::string_view kLabelHint =
    "a label is { npu=N | name | any | COMP_NODE | seconds=S } or { npu=N | name | any | "
    "COMM_SEND_RECV_NODE | from=N | to=N | bytes=B }; stock FlexFlow exports neither";

// A transfer if it ends on another NPU than it starts on.
struct Task {
  std::string name;
  Rank start = 0;
  Rank end = 0;
  Nanoseconds duration = 0;
  Bytes bytes = 0;
  std::size_t place = 0;  // In the file.
  std::int64_t tag = 0;
  std::set<std::pair<Rank, NodeId>> parents;  // With the NPU on which each edge lies.

  bool is_transfer() const { return start != end; }
  bool is_on(Rank npu) const { return npu == start || npu == end; }
};

// The fields of a record label. A backslash protects the next character.
std::vector<std::string_view> record_fields(std::string_view label) {
  label = trim_blanks(label);
  if (label.starts_with('{') && label.ends_with('}')) label = label.substr(1, label.size() - 2);
  std::vector<std::string_view> fields;
  std::size_t start = 0;
  for (std::size_t at = 0; at < label.size(); at += label[at] == '\\' ? 2 : 1) {
    if (label[at] != '|') continue;
    fields.push_back(trim_blanks(label.substr(start, at - start)));
    start = at + 1;
  }
  fields.push_back(trim_blanks(label.substr(start)));
  return fields;
}

std::string without_escapes(std::string_view field) {
  constexpr std::string_view kEscaped = "\\\"{}|<> ";
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    if (field[at] == '\\' && field.find_first_of(kEscaped, at + 1) == at + 1) ++at;
    text += field[at];
  }
  return text;
}

std::string_view field_value(std::string_view field) {
  return trim_blanks(field.substr(field.find('=') + 1));  // npos + 1 is 0.
}

class TaskGraph {
 public:
  TaskGraph(const ForeignText& file, const ForeignOptions& options)
      : file_(file),
        options_(options),
        megahertz_(ForeignParameters(options, std::vector<std::string>{"npu_frequency"})
                       .megahertz("npu_frequency")) {}

  ForeignSet convert() {
    const dot_file::Digraph digraph = dot_file::parse(file_);
    for (const dot_file::NodeStatement& node : digraph.nodes) {
      if (node.label) add_task(node.name, *node.label);
    }
    // A node may be named again without a label, as in a subgraph.
    for (const dot_file::NodeStatement& node : digraph.nodes) known_id(node.name);
    if (tasks_.empty()) throw Error(code::kBadFlexflow, file_.name + " has no tasks");
    last_own_id_ = tasks_.rbegin()->first;
    for (const dot_file::Edge& edge : digraph.edges) add_edge(edge);
    number_transfers();

    ForeignSet result{.set = split_by_npu()};
    file_.warn_of_all(local_transfers_, code::kAssumed,
                      "this transfer stays on one NPU, and is taken to cost no time",
                      result.warnings);
    file_.warn_of_all(bare_edges_, code::kAssumed,
                      "this edge leaves its NPU without a transfer; one of 0 bytes is added",
                      result.warnings);
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view part, std::string message,
                         std::string_view hint = {}) const {
    throw Error(file_.at(part, code::kBadFlexflow, std::move(message), std::string(hint)));
  }

  NodeId id_of(std::string_view name) const {
    constexpr std::string_view kPrefix = "node";
    if (!name.starts_with(kPrefix) ||
        name.find_first_not_of("0123456789", kPrefix.size()) != std::string_view::npos)
      fail(name, fmt::format("expected a name such as node7, not `{}`", name));
    return file_.whole_number(name.substr(kPrefix.size()), code::kBadFlexflow, "a task's id");
  }

  NodeId known_id(std::string_view name) const {
    const NodeId id = id_of(name);
    if (id > last_own_id_ || !tasks_.contains(id))
      fail(name, fmt::format("{} has no label anywhere", name));
    return id;
  }

  Rank npu_of(std::string_view field) {
    const std::string_view digits = field_value(field);
    const std::uint64_t npu = file_.whole_number(digits, code::kBadFlexflow, "an NPU's number");
    if (options_.num_npus && npu >= *options_.num_npus) {
      throw Error(file_.at(digits, code::kBadShape,
                           fmt::format("there is no NPU {} in a job of {}", npu,
                                       count_of(*options_.num_npus, "NPU")),
                           "NPUs count from 0; without --num_npus and --dims the graph decides"));
    }
    if (npu >= options_.limits.max_npus) {
      exceed_limit(fmt::format("{} speaks of NPU {}", file_.name, npu), "max_npus",
                   options_.limits.max_npus);
    }
    used_npus_ = std::max(used_npus_, static_cast<Rank>(npu + 1));
    return static_cast<Rank>(npu);
  }

  Nanoseconds duration_of(std::string_view field) const {
    constexpr double kCyclesPerMegahertz = 1e6;
    const std::string_view digits = field_value(field);
    const double seconds = parse_double(digits).value_or(-1);
    if (!(seconds >= 0)) fail(digits, fmt::format("expected a time in seconds, not `{}`", digits));
    const double time =
        megahertz_ ? std::nearbyint(seconds * (*megahertz_ * kCyclesPerMegahertz)) * kMicrosecond
                   : seconds * kNanosecondsPerSecond;
    if (time > static_cast<double>(kLongestDuration)) fail(digits, "this lasts over 100 days");
    return std::llround(time);
  }

  void add_task(std::string_view name, std::string_view label) {
    const NodeId id = id_of(name);
    const std::vector<std::string_view> fields = record_fields(label);
    const std::string_view type = fields.size() > 3 ? fields[3] : "";
    const bool is_compute = type == "COMP_NODE";
    if (!is_compute && type != "COMM_SEND_RECV_NODE")
      fail(label, "the label's fourth field is not COMP_NODE or COMM_SEND_RECV_NODE", kLabelHint);
    if (const std::size_t needed = is_compute ? 5 : 7; fields.size() != needed) {
      fail(label,
           fmt::format("the label of a {} has {} fields, not {}", type, needed, fields.size()),
           kLabelHint);
    }
    Task task{.name = without_escapes(fields[1]), .place = tasks_.size()};
    if (is_compute) {
      task.start = task.end = npu_of(fields[0]);
      task.duration = duration_of(fields[4]);
    } else {
      task.start = npu_of(fields[4]);
      task.end = npu_of(fields[5]);
      task.bytes =
          file_.whole_number(field_value(fields[6]), code::kBadFlexflow, "a size in bytes");
      if (!task.is_transfer()) local_transfers_.push_back(name);
    }
    if (!tasks_.emplace(id, std::move(task)).second)
      fail(name, fmt::format("{} has a label already", name));
  }

  void add_edge(const dot_file::Edge& edge) {
    const NodeId from = known_id(edge.from);
    const Task& parent = tasks_.at(from);
    Task& child = tasks_.at(known_id(edge.to));
    // A transfer is held back at either end, but is known to be over only where it arrives.
    if (child.is_on(parent.end)) {
      child.parents.emplace(parent.end, from);
    } else if (parent.is_on(child.start)) {
      child.parents.emplace(child.start, from);
    } else {
      bare_edges_.push_back(edge.from);
      const auto [signal, is_new] =
          signals_.try_emplace({from, child.start}, tasks_.rbegin()->first + 1);
      if (is_new) {
        tasks_.emplace(signal->second, Task{.name = parent.name + "_done",
                                            .start = parent.end,
                                            .end = child.start,
                                            .place = tasks_.size(),
                                            .parents = {{parent.end, from}}});
      }
      child.parents.emplace(child.start, signal->second);
    }
  }

  // As Chakra's converter meets them, going through the NPUs.
  void number_transfers() {
    std::vector<Task*> transfers;
    for (auto& [id, task] : tasks_) {
      if (task.is_transfer()) transfers.push_back(&task);
    }
    std::ranges::sort(transfers, {}, [](const Task* task) {
      return std::pair(std::min(task->start, task->end), task->place);
    });
    for (std::int64_t tag = 0; Task * task : transfers) task->tag = tag++;
  }

  TraceSet split_by_npu() const {
    std::map<Rank, std::vector<NodeId>> ids;
    for (const auto& [id, task] : tasks_) {
      ids[task.start].push_back(id);
      if (task.is_transfer()) ids[task.end].push_back(id);
    }
    TraceSet set;
    std::optional<GraphIndex> idle;
    for (Rank npu = 0; npu < options_.num_npus.value_or(used_npus_); ++npu) {
      const auto next = static_cast<GraphIndex>(set.graphs.size());
      const auto own = ids.find(npu);
      if (own == ids.end() && !idle) idle = next;
      set.graph_of.push_back(own == ids.end() ? *idle : next);
      if (set.graph_of.back() == next)
        set.graphs.push_back(own == ids.end() ? Graph() : graph_of(npu, own->second));
    }
    return set;
  }

  Graph graph_of(Rank npu, const std::vector<NodeId>& ids) const {
    file_.check_nodes(ids.size(), options_.limits);
    Graph graph;
    LinkTable<Peer> peers(graph.peers);
    for (const NodeId id : ids) {
      const Task& task = tasks_.at(id);
      Node node{.id = id, .duration = task.duration, .type = NodeType::kCompute};
      if (task.is_transfer()) {
        const bool sends = npu == task.start;
        node.type = sends ? NodeType::kSend : NodeType::kRecv;
        node.bytes = task.bytes;
        node.tag = task.tag;
        node.link = peers.index_of({.value = sends ? task.end : task.start});
      }
      node.name = graph.strings.add(fmt::format("{}_{}", name_of(node.type), task.name));
      node.forms = standard_forms(node);
      for (const auto& [where, parent] : task.parents) {
        if (where != npu) continue;
        graph.dependencies.emplace_back(
            static_cast<NodeIndex>(std::ranges::lower_bound(ids, parent) - ids.begin()));
      }
      graph.append(node);
    }
    return graph;
  }

  const ForeignText& file_;
  const ForeignOptions& options_;
  std::optional<double> megahertz_;
  std::map<NodeId, Task> tasks_;
  NodeId last_own_id_ = ~NodeId{0};                    // Later ones are added transfers.
  std::map<std::pair<NodeId, Rank>, NodeId> signals_;  // Those, by task and destination.
  Rank used_npus_ = 0;
  std::vector<std::string_view> local_transfers_;
  std::vector<std::string_view> bare_edges_;
};

}  // namespace

ForeignSet convert_flexflow(const ForeignText& file, const ForeignOptions& options) {
  return TaskGraph(file, options).convert();
}

}  // namespace etforge
