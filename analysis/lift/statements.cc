#include "etforge/analysis/lift/statements.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/lift/rank_order.h"
#include "etforge/trace/duration.h"
#include "etforge/trace/node_roles.h"
#include "etforge/trace/recorded_names.h"

namespace etforge::lift {
namespace {

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Drops what would keep like nodes apart, such as a layer's number, and all that a string would
// have to escape.
std::string plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 40;
  for (const std::string_view noise : {"void ", "(anonymous namespace)::", "at::native::"}) {
    if (name.starts_with(noise)) name.remove_prefix(noise.size());
  }
  std::string plain = without_indices(name.substr(0, name.find_first_of("<#")));
  std::erase_if(plain, [](char c) {
    return !is_letter_or_digit(c) && std::string_view(" .:_()-").find(c) == std::string_view::npos;
  });
  return plain.substr(0, kLongest);
}

std::string size_text(Bytes bytes) {
  for (const auto& [unit, shift] : {std::pair("GiB", 30U), {"MiB", 20U}, {"KiB", 10U}}) {
    if (bytes > 0 && bytes % (Bytes{1} << shift) == 0)
      return fmt::format("{} {}", bytes >> shift, unit);
  }
  return fmt::format("{} B", bytes);
}

class StatementWriter {
 public:
  StatementWriter(const Simulation& run, ClassIndex rank_class, Rank rank, const JobMesh& mesh)
      : graph_(run.matching->graph(rank_class)),
        times_(run.times[rank_class]),
        rank_(rank),
        mesh_(mesh),
        order_(graph_),
        annotations_(graph_),
        needs_handles_(order_.first_of_lane.size()) {
    for (const RankOrder::Entry& entry : order_.entries) {
      for (const RankOrder::Wait& wait : entry.waits) {
        if (wait.all_but > 0) needs_handles_[wait.lane] = true;
      }
    }
  }

  void write(RankStatements& result) {
    using enum RankOrder::Entry::Kind;
    result.steps.emplace_back();
    Kernel kernel;
    const auto end_kernel = [&] {
      if (kernel.node != kNoNode) result.steps.push_back({compute(std::exchange(kernel, {}))});
    };
    for (const RankOrder::Entry& entry : order_.entries) {
      if (entry.kind != kKernel || !continues(kernel, entry.node)) end_kernel();
      if (entry.kind == kKernel) {
        add(entry.node, kernel);
      } else {
        result.steps.back().after.push_back(entry.kind == kWait ? Statement{wait(entry.waits)}
                                                                : of_lane(entry));
      }
    }
    end_kernel();
    for (std::uint32_t lane = 0; lane < needs_handles_.size(); ++lane) {
      if (needs_handles_[lane]) result.variables.insert(lane_name(lane) + "_calls");
    }
  }

 private:
  // One or more nodes that become one statement.
  struct Kernel {
    NodeIndex node = kNoNode;
    Flops flops = 0;
    Bytes bytes = 0;
    double time = 0;
  };

  NodeIndex launcher_of(NodeIndex index) const { return etforge::launcher_of(graph_, index); }
  std::string_view name_of_launcher(NodeIndex index) const {
    return graph_.name(graph_.nodes[launcher_of(index)]);
  }

  // An operator's kernels share its work by their times, so only their sum repeats. A run on a CPU
  // has thousands of operators without work, which say nothing singly.
  bool continues(const Kernel& kernel, NodeIndex index) {
    if (kernel.node == kNoNode) return false;
    const Node& first = graph_.nodes[kernel.node];
    const Node& node = graph_.nodes[index];
    if (node.on_host && !node.has_work()) return !first.has_work();
    if (!node.has_work() || !first.has_work() || launcher_of(index) == index) return false;
    const std::string_view name = name_of_launcher(index);
    return launcher_of(index) == launcher_of(kernel.node) ||
           (name.ends_with(kContinued) &&
            operator_name(name) == operator_name(name_of_launcher(kernel.node)));
  }

  void add(NodeIndex index, Kernel& kernel) const {
    if (kernel.node == kNoNode) kernel.node = index;
    kernel.flops += graph_.nodes[index].flops;
    kernel.bytes += graph_.nodes[index].bytes;
    kernel.time += static_cast<double>(times_[index].end - times_[index].start);
  }

  Statement compute(const Kernel& kernel) {
    const Node& node = graph_.nodes[kernel.node];
    const Annotations& notes = annotations_.of(node);
    const bool is_filler = node.on_host && !node.has_work();
    const bool is_product = is_matrix(notes.op) && node.has_work();
    Statement result{.time = kernel.time,
                     .matrix_flops = is_product ? kernel.flops : 0,
                     .is_optimizer = !is_filler && notes.op == OperatorClass::kOptimizer};
    std::string& text = result.text;
    text = fmt::format(
        "compute(\"{}\", time = {}",
        is_filler ? "other operators" : plain_name(operator_name(name_of_launcher(kernel.node))),
        Statement::kTime);

    if (kernel.flops > 0) text += fmt::format(", flops = {}", kernel.flops);
    if (kernel.bytes > 0) text += ", bytes = " + size_text(kernel.bytes);
    if (!is_filler && notes.op != OperatorClass::kOther)
      text += fmt::format(", kind = \"{}\"", etforge::name_of(notes.op));
    if (kernel.flops > 0 && notes.dtype != DataType::kBf16)
      text += fmt::format(", dtype = {}", etforge::name_of(notes.dtype));
    if (is_product && notes.shape.size() == 4 && std::ranges::count(notes.shape, 0U) == 0) {
      text += fmt::format(", shape = [{}]", fmt::join(notes.shape, ", "));
      if (notes.pass <= Pass::kForward && notes.shape[0] == 1)
        result.weights = static_cast<double>(notes.shape[2] * notes.shape[3]);
    }
    if (is_product && notes.pass != Pass::kNone)
      text += fmt::format(", backward = {}", notes.pass > Pass::kForward);
    text += ')';
    return result;
  }

  Statement collective(const Node& node) {
    const Group& group = graph_.groups[node.link];
    const Annotations& notes = annotations_.of(node);
    const std::string over = mesh_.name_of(group, rank_);
    const bool grows = mesh_.grows(group);
    const bool is_scatter = node.kind == CollectiveKind::kReduceScatter ||
                            node.kind == CollectiveKind::kReduceScatterBlock;
    // Smaller calls carry a loss or a norm, and not weights or gradients.
    constexpr Bytes kSmallestBucket = 64 << 10;
    const Bytes bucket = grows && node.bytes >= kSmallestBucket ? node.bytes : 0;
    std::string size =
        fmt::format("{}{}{}", Statement::kSizeStart, size_text(node.bytes), Statement::kSizeEnd);
    if (is_uneven(graph_, node))
      size = fmt::format("sizes = own_sizes({}, [{}], [{}])", over,
                         fmt::join(notes.send_sizes, ", "), fmt::join(notes.recv_sizes, ", "));
    std::string text =
        fmt::format("{}({}over = {}", is_scatter ? "reduce_scatter" : etforge::name_of(node.kind),
                    node.kind == CollectiveKind::kBarrier ? "" : size + ", ", over);
    if (notes.root != 0) text += fmt::format(", root = {}", notes.root);
    if (has_own_time(node)) {
      const std::string time{Statement::kTime};
      text += grows && !notes.is_amount_unknown ? fmt::format(", time = as_recorded({})", time)
                                                : ", time = " + time;
    }
    return {.text = text + ')',
            .time = static_cast<double>(node.duration),
            .gradients = is_scatter || node.kind == CollectiveKind::kAllReduce ? bucket : 0,
            .gathered = node.kind == CollectiveKind::kAllGather ? bucket : 0,
            .is_shared_out = grows && is_scatter};
  }

  Statement transfer(const Node& node) {
    if (node.is_collective()) return collective(node);
    const bool is_send = node.type == NodeType::kSend;
    std::string text = fmt::format("{}({}", node.type == NodeType::kLoad ? "load" : "store",
                                   size_text(node.bytes));
    if (node.is_message())
      text = fmt::format("{}({}, {} = {}", is_send ? "send" : "recv", size_text(node.bytes),
                         is_send ? "to" : "from", mesh_.peer_of(graph_.peers[node.link], rank_));
    if (node.is_message() && node.tag != 0) text += fmt::format(", tag = {}", node.tag & INT32_MAX);
    if (has_own_time(node)) text += fmt::format(", time = {}", Statement::kTime);
    return {.text = text + ')',
            .time = static_cast<double>(node.duration),
            .is_message = node.is_message()};
  }

  std::string lane_name(std::uint32_t lane) {
    const Node& node = graph_.nodes[order_.first_of_lane[lane]];
    std::string name = fmt::format("stream{}", lane);
    if (node.is_collective() && graph_.groups[node.link].is_axis())
      name = mesh_.name_of(graph_.groups[node.link], rank_);
    if (node.is_message())
      name = (node.type == NodeType::kSend ? "to_" : "from_") +
             mesh_.peer_of(graph_.peers[node.link], rank_);
    std::erase(name, ' ');
    std::ranges::replace_if(name, std::not_fn(is_letter_or_digit), '_');
    return name;
  }

  std::string wait(const std::vector<RankOrder::Wait>& waits) {
    std::vector<std::string> items;
    items.reserve(waits.size());
    for (const auto& [lane, all_but] : waits)
      items.push_back(all_but == 0
                          ? fmt::format("\"{}\"", lane_name(lane))
                          : fmt::format("all_but({}_calls, {})", lane_name(lane), all_but));
    return fmt::format("wait({})", fmt::join(items, ", "));
  }

  Statement of_lane(const RankOrder::Entry& entry) {
    const Node& node = graph_.nodes[entry.node];
    Kernel kernel;
    add(entry.node, kernel);
    Statement result = is_transfer(node) ? transfer(node) : compute(kernel);
    if (!is_transfer(node)) result.text.insert(result.text.size() - 1, ", beside = true");
    if (entry.kind == RankOrder::Entry::Kind::kBlocking) {
      result.is_blocking_call = node.is_collective();
      return result;
    }
    const std::string lane = lane_name(entry.lane);
    result.text = fmt::format("async \"{}\" {{ {}{} }}", lane,
                              entry.waits.empty() ? "" : wait(entry.waits) + "; ", result.text);
    if (needs_handles_[entry.lane])
      result.text = fmt::format("{}_calls += [{}]", lane, result.text);
    return result;
  }

  const Graph& graph_;
  const std::vector<NodeTimes>& times_;
  Rank rank_;
  const JobMesh& mesh_;
  RankOrder order_;
  AnnotationCache annotations_;
  std::vector<bool> needs_handles_;  // By lane.
};

}  // namespace

RankStatements::RankStatements(const Simulation& run, ClassIndex rank_class, Rank rank,
                               const JobMesh& mesh) {
  StatementWriter(run, rank_class, rank, mesh).write(*this);
}

}  // namespace etforge::lift
