// What ASTRA-sim needs of one rank's nodes, and of their order.
#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/config/astra_algorithms.h"
#include "etforge/trace/attribute.h"

namespace etforge {
namespace {

// Without involved_dim, ASTRA-sim involves this many dimensions.
constexpr std::size_t kDefaultInvolved = 4;

bool is_unnamed(const Graph& graph, const Node& node) {
  return graph.groups[node.link].communicator() == Group::kUnnamed;
}

class NodeChecks {
 public:
  NodeChecks(const GraphUnderCheck& subject, const AstraConfig& config)
      : subject_(subject),
        graph_(subject.graph),
        config_(config),
        shape_(config.shape()),
        splits_(config.splits()),
        all_reduce_(config, CollectiveKind::kAllReduce) {}

  void run() {
    if (graph_.nodes.empty()) {
      subject_.log.add(code::kAstraEmptyRank, "", subject_.ranks, [&] {
        return Diagnostic{.message = fmt::format("rank {} has no nodes, which aborts ASTRA-sim",
                                                 subject_.ranks[0]),
                          .hint = std::string(kRewriteHint)};
      });
    }
    const bool roofline = config_.is_on("roofline-enabled");
    for (index_ = 0; index_ < graph_.size(); ++index_) {
      const Node& node = graph_.nodes[index_];
      if (node.on_host) {
        report(code::kAstraHostNode,
               node.is_communication()
                   ? "is communication with is_cpu_op set, on which ASTRA-sim stalls"
                   : "runs on the CPU, which makes ASTRA-sim fail as it finishes");
      } else if (node.type == NodeType::kCompute) {
        if (roofline) check_roofline(node);
      } else if (node.is_collective()) {
        check_collective(node);
      } else if (node.is_message()) {
        check_message(node);
      } else if (!node.stands_alone) {
        report(code::kAstraNodeType,
               node.type == NodeType::kMetadata
                   ? "is a METADATA_NODE, which aborts ASTRA-sim"
                   : fmt::format("is a {}, which makes ASTRA-sim stall or fail as it finishes",
                                 name_of(node.type)));
      }
    }
    if (config_.is_on("track-local-mem")) check_memory_tracking();
    check_order();
  }

 private:
  // Cases with the same text are one finding.
  void report(std::string_view code, std::string_view what) const {
    subject_.report(code, what, index_, what, kRewriteHint);
  }

  void check_roofline(const Node& node) const {
    if (node.bytes == 0) {
      report(code::kAstraRoofline,
             "has no tensor_size above 0, so ASTRA-sim's roofline skips it and nothing wakes its "
             "children");
    } else if (node.flops == 0) {
      report(code::kAstraRoofline, "has no num_ops above 0, on which ASTRA-sim's roofline stalls");
    } else if (graph_.parents(index_).empty() &&
               static_cast<double>(node.flops) < config_.peak_flops() &&
               static_cast<double>(node.bytes) < config_.number("local-mem-bw")) {
      report(code::kAstraRoofline,
             "is a root that takes under 1 ns on the roofline, which aborts ASTRA-sim");
    }
  }

  void check_collective(const Node& node) {
    if (node.kind == CollectiveKind::kBroadcast) {
      subject_.report(
          code::kAstraMispriced, "broadcast", index_,
          "is a broadcast, for which ASTRA-sim only waits duration_micros and sends nothing",
          kRewriteHint, Severity::kWarning);
      return;
    }
    if (!runs_in_astra(node.kind)) {
      std::string kind(name_of(node.kind));
      std::ranges::transform(kind, kind.begin(), [](char c) {
        return c == '_' ? c : static_cast<char>(c - 'a' + 'A');
      });
      report(code::kAstraUnsupportedCollective,
             fmt::format("is a {} collective, which ASTRA-sim does not support", kind));
      return;
    }
    const Bytes size = astra_comm_size(graph_, node);
    if (node.kind == CollectiveKind::kAllGather && size < splits_) {
      subject_.report(code::kAstraSize, "", index_,
                      fmt::format("is an all_gather with a comm_size of {} B, below "
                                  "preferred-dataset-splits ({}), so ASTRA-sim's "
                                  "chunks have size 0 and it never ends",
                                  size, splits_),
                      kRewriteHint);
    } else if (node.kind == CollectiveKind::kAllReduce &&
               std::max<Bytes>(size, 1) < all_reduce_.least_size(graph_.groups[node.link].size())) {
      report(
          code::kAstraSize,
          "is so small that ASTRA-sim's halvingDoubling ends up with empty messages, and aborts");
    }
    if (graph_.parents(index_).empty() && config_.number("endpoint-delay", 1) == 0) {
      report(code::kAstraConfig,
             "is a collective without parents, which aborts ASTRA-sim while `endpoint-delay` is 0");
    }
    if (node.kind == CollectiveKind::kAllToAll && is_uneven(graph_, node)) {
      report(code::kAstraSize, "is an uneven all_to_all, whose sizes ASTRA-sim cannot follow");
    }
    // The group's checks depend only on this key, so run them once for each.
    if (seen_
            .emplace(node.link, node.kind,
                     is_unnamed(graph_, node) ? node.extras : StringId::kEmpty)
            .second)
      check_group(node);
  }

  void check_group(const Node& node) const {
    const Rank size = graph_.groups[node.link].size();
    if (size == 1) {
      report(code::kAstraGroupOfOne,
             "runs on a group of one, a single member, on which ASTRA-sim stalls");
      return;
    }
    std::vector<bool> involved(shape_.count(), true);
    if (is_unnamed(graph_, node)) {
      const std::optional<Attribute> given =
          find_attribute(graph_.extras(node), schema::kInvolvedDim);
      const std::vector<std::int64_t> flags =
          given ? given->integers() : std::vector<std::int64_t>(kDefaultInvolved, 1);
      if (given && (given->type != AttributeType::kBool || !given->is_list)) {
        report(code::kAstraUnnamedGroup,
               "has an involved_dim that is not a list of booleans, on which ASTRA-sim exits");
      } else if (flags.size() < shape_.count()) {
        report(code::kAstraUnnamedGroup,
               "lacks an involved_dim entry for some dimensions, which ASTRA-sim then skips");
      }
      for (std::size_t d = 0; d < std::min(flags.size(), involved.size()); ++d)
        involved[d] = flags[d] != 0;
    }
    const AstraAlgorithms algorithms(config_, node.kind);
    const bool is_subgroup = !is_unnamed(graph_, node) && size != shape_.num_npus();
    const std::string fault =
        is_subgroup ? algorithms.fault_on_subgroup(size) : algorithms.fault_on_dimensions(involved);
    if (!fault.empty()) report(code::kAstraAlgorithm, "cannot run in ASTRA-sim: " + fault);
  }

  void check_message(const Node& node) const {
    const Peer& peer = graph_.peers[node.link];
    if (!present(node.forms.tag))
      report(code::kAstraMessage, "has no comm_tag, on which ASTRA-sim stalls");
    if (node.tag < 0 || node.tag > INT32_MAX)
      report(code::kAstraMessage, "has a tag outside 0 to 2^31-1, which aborts ASTRA-sim");
    if (node.type != NodeType::kSend || !present(node.forms.link)) return;
    if (node.bytes == 0 && present(node.forms.bytes))
      report(code::kAstraMessage, "sends 0 bytes, which aborts ASTRA-sim");
    if (node.bytes > 0 && node.bytes < config_.least_message_size() &&
        graph_.parents(index_).empty()) {
      subject_.report(code::kAstraMessage, "tiny", index_,
                      fmt::format("is a root that sends under {} B, which aborts ASTRA-sim's "
                                  "congestion-aware back end",
                                  config_.least_message_size()),
                      kRewriteHint, Severity::kWarning);
    }
    if (peer.of(subject_.ranks[0]) == subject_.ranks[0])
      report(code::kAstraMessage, "sends to its own rank, which aborts ASTRA-sim");
  }

  void check_memory_tracking() {
    std::set<std::string_view> written;
    for (index_ = 0; index_ < graph_.size(); ++index_) {
      const std::string_view extras = graph_.extras(graph_.nodes[index_]);
      const std::optional<Attribute> outputs = find_attribute(extras, "outputs");
      if (!outputs || !find_attribute(extras, "inputs")) {
        report(code::kAstraMemoryTracking,
               "lacks the attribute `inputs` or `outputs`, on which ASTRA-sim's memory tracking "
               "stalls");
        continue;
      }
      // The list alternates between names and sizes.
      const std::vector<std::string_view> tensors = outputs->strings();
      for (std::size_t i = 0; i + 1 < tensors.size(); i += 2) {
        if (parse_double(tensors[i + 1]) == 0 || written.insert(tensors[i]).second) continue;
        subject_.report(
            code::kAstraMemoryTracking, "", index_,
            fmt::format(
                "writes the tensor \"{}\" a second time, which aborts ASTRA-sim's memory tracking",
                tensors[i]),
            "turn it off with --set astra.track-local-mem=0");
      }
    }
  }

  // Warns of unordered collectives on different groups. verify() reports those on one group.
  void check_order() const {
    const IssueOrder& issue_order = subject_.issue_order;
    if (issue_order.order.size() != graph_.size() || graph_.groups.size() < 2) return;
    Precedence precedence(issue_order);
    const std::vector<NodeIndex> calls = issue_order.nodes_where(std::mem_fn(&Node::is_collective));
    for (std::size_t i = 0; i + 1 < calls.size(); ++i) {
      if (graph_.nodes[calls[i]].link == graph_.nodes[calls[i + 1]].link ||
          precedence.precedes(calls[i], calls[i + 1]))
        continue;
      subject_.report(code::kAstraSlotRace, "", calls[i],
                      fmt::format("and {} are collectives with no order between them; ASTRA-sim "
                                  "runs one at a time, so ranks "
                                  "that pick differently stall",
                                  describe_node(graph_, calls[i + 1])),
                      kRewriteHint, Severity::kWarning);
      return;
    }
  }

  const GraphUnderCheck& subject_;
  const Graph& graph_;
  const AstraConfig& config_;
  Shape shape_;
  std::uint64_t splits_;
  AstraAlgorithms all_reduce_;
  NodeIndex index_ = 0;
  std::set<std::tuple<std::uint32_t, CollectiveKind, StringId>> seen_;
};

}  // namespace

void check_astra_nodes(const GraphUnderCheck& subject, const AstraConfig& config) {
  NodeChecks(subject, config).run();
}

}  // namespace etforge
