// A member runs its steps in order. Slices run side by side, but a slice's send waits for the
// previous slice's last send on the same channel.
#include "etforge/collectives/call_nodes.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace etforge {
namespace {

using PlannedMessage = MemberPrograms::Message;

class CallWriter {
 public:
  CallWriter(const ExpandedCall& call, NodeId first_id, Graph& graph)
      : call_(call), graph_(graph), next_id_(first_id) {
    std::string extras;
    call.notes.append_to(extras);
    message_extras_ = graph.strings.intern(extras);
    extras.clear();
    Annotations{
        .stream = call.notes.stream, .op = OperatorClass::kElementwise, .pass = call.notes.pass}
        .append_to(extras);
    compute_extras_ = graph.strings.intern(extras);
  }

  // Adds one slice's nodes, and returns those that end it.
  std::vector<NodeIndex> add_slice(std::uint32_t slice) {
    // A wider step gets a join node, or the next step's nodes would each have too many edges.
    constexpr std::size_t kWidestStep = 8;
    std::vector<NodeIndex> latest;
    sent_before_ = std::exchange(sent_, {});
    for (std::span<const PlannedMessage> rest = call_.programs.messages[call_.member];
         !rest.empty();) {
      const std::uint32_t step = rest[0].step;
      const std::string name = call_.slices == 1 ? fmt::format("{}.{}", call_.name, step)
                                                 : fmt::format("{}.{}.{}", call_.name, slice, step);
      std::vector<NodeIndex> nodes;
      Bytes added = 0;
      for (; !rest.empty() && rest[0].step == step; rest = rest.subspan(1)) {
        const Bytes all = call_.bytes_of(rest[0]);
        if (all == 0) continue;
        const Bytes bytes = divide_up(all, call_.slices);
        nodes.push_back(add_message(rest[0], bytes, slice, name, latest));
        if (!rest[0].is_send)
          added += static_cast<Bytes>(Total{bytes} * rest[0].added / rest[0].chunks);
      }
      if (nodes.empty()) continue;
      if (added > 0 || (nodes.size() > kWidestStep && !rest.empty()))
        nodes = {add_compute(added, name, nodes)};
      latest = std::move(nodes);
    }
    return latest;
  }

 private:
  using Channel = std::tuple<std::uint32_t, Rank, bool>;  // Phase, peer, and whether it adds.

  NodeIndex add_message(const PlannedMessage& message, Bytes bytes, std::uint32_t slice,
                        const std::string& step_name, const std::vector<NodeIndex>& after) {
    for (const NodeIndex node : after) graph_.dependencies.emplace_back(node);
    if (message.is_send) {
      const Channel channel(call_.programs.schedule.steps[message.step].phase, message.partner,
                            message.added > 0);
      if (const auto earlier = sent_before_.extract(channel))
        graph_.dependencies.emplace_back(earlier.mapped());
      sent_[channel] = graph_.size();
    }
    return add({.bytes = bytes,
                .tag = call_.first_tag + slice,
                .extras = message_extras_,
                .link = call_.link_of(message),
                .type = message.is_send ? NodeType::kSend : NodeType::kRecv},
               step_name + (message.is_send ? ".send" : ".recv"));
  }

  // A reduction reads two operands and writes one. With nothing to add, it only joins the nodes.
  NodeIndex add_compute(Bytes added, const std::string& step_name,
                        const std::vector<NodeIndex>& after) {
    for (const NodeIndex node : after) graph_.dependencies.emplace_back(node);
    return add({.bytes = 3 * added,
                .extras = compute_extras_,
                .type = NodeType::kCompute,
                .origin = added > 0 ? DurationOrigin::kModelled : DurationOrigin::kGiven},
               step_name + (added > 0 ? ".add" : ".done"));
  }

  NodeIndex add(Node node, const std::string& name) {
    node.id = next_id_++;
    node.name = graph_.strings.intern(name);
    node.forms = standard_forms(node);
    return graph_.append(node);
  }

  const ExpandedCall& call_;
  Graph& graph_;
  NodeId next_id_;
  StringId message_extras_{};
  StringId compute_extras_{};
  std::map<Channel, NodeIndex> sent_;  // The last send of this slice, and of the one before.
  std::map<Channel, NodeIndex> sent_before_;
};

}  // namespace

std::vector<NodeIndex> append_call(const ExpandedCall& call, NodeId first_id, Graph& graph) {
  CallWriter writer(call, first_id, graph);
  std::vector<NodeIndex> ends;
  for (std::uint32_t slice = 0; slice < call.slices; ++slice)
    std::ranges::copy(writer.add_slice(slice), std::back_inserter(ends));
  return ends;
}

}  // namespace etforge
