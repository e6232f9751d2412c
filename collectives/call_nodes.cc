// A member runs its steps in order. Slices run side by side, but a slice's send waits for the
// previous slice's last send to the same peer. Channels keep no order but that of their data.
#include "etforge/collectives/call_nodes.h"

#include <algorithm>
#include <deque>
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
      const std::string name = name_of_step(slice, step);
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

  // The same for a program with channels. As in NCCL, each has a few sends in flight at once, which
  // hides their latency.
  NodeIndex add_channels(std::uint32_t slice) {
    constexpr std::size_t kSendsInFlight = 4;
    const std::vector<PlannedMessage>& messages = call_.programs.messages[call_.member];
    const NodeIndex first = graph_.size();
    std::vector<NodeIndex> received;               // In the step before, by place.
    std::deque<std::vector<NodeIndex>> in_flight;  // By step and place.
    for (auto next = messages.begin(); next != messages.end();) {
      const std::uint32_t step = next->step;
      const std::string name = name_of_step(slice, step);
      const std::vector<NodeIndex> earlier = std::exchange(received, {});
      std::vector<NodeIndex> sent;
      for (; next != messages.end() && next->step == step; ++next) {
        const Bytes bytes = divide_up(call_.bytes_of(*next), call_.slices);
        std::vector<NodeIndex> after;
        const std::size_t place = next->is_send ? next->forwards : received.size();
        if (place < earlier.size()) after.push_back(earlier[place]);
        if (next->is_send && in_flight.size() == kSendsInFlight &&
            sent.size() < in_flight[0].size())
          after.push_back(in_flight[0][sent.size()]);
        const NodeIndex node = add_message(*next, bytes, slice, name, after);
        (next->is_send ? sent : received)
            .push_back(next->is_send || next->added == 0 ? node : add_compute(bytes, name, {node}));
      }
      in_flight.push_back(std::move(sent));
      if (in_flight.size() > kSendsInFlight) in_flight.pop_front();
    }
    return add_compute(0, std::string(call_.name), unawaited_since(first));
  }

 private:
  using Link = std::tuple<std::uint32_t, Rank, bool>;  // Phase, peer, and whether it adds.

  std::string name_of_step(std::uint32_t slice, std::uint32_t step) const {
    return call_.slices == 1 ? fmt::format("{}.{}", call_.name, step)
                             : fmt::format("{}.{}.{}", call_.name, slice, step);
  }

  std::vector<NodeIndex> unawaited_since(NodeIndex first) const {
    std::vector<bool> is_awaited(graph_.size() - first);
    for (NodeIndex node = first; node < graph_.size(); ++node) {
      for (const Dependency edge : graph_.parents(node)) is_awaited[edge.parent() - first] = true;
    }
    std::vector<NodeIndex> nodes;
    for (NodeIndex node = first; node < graph_.size(); ++node) {
      if (!is_awaited[node - first]) nodes.push_back(node);
    }
    return nodes;
  }

  NodeIndex add_message(const PlannedMessage& message, Bytes bytes, std::uint32_t slice,
                        const std::string& step_name, const std::vector<NodeIndex>& after) {
    for (const NodeIndex node : after) graph_.dependencies.emplace_back(node);
    if (message.is_send) {
      const Link link(call_.programs.schedule.steps[message.step].phase, message.partner,
                      message.added > 0);
      if (const auto earlier = sent_before_.extract(link))
        graph_.dependencies.emplace_back(earlier.mapped());
      sent_[link] = graph_.size();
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
  std::map<Link, NodeIndex> sent_;  // The last send of this slice, and of the one before.
  std::map<Link, NodeIndex> sent_before_;
};

}  // namespace

std::vector<NodeIndex> append_call(const ExpandedCall& call, NodeId first_id, Graph& graph) {
  CallWriter writer(call, first_id, graph);
  std::vector<NodeIndex> ends;
  for (std::uint32_t slice = 0; slice < call.slices; ++slice) {
    if (call.programs.has_channels) {
      ends.push_back(writer.add_channels(slice));
    } else {
      std::ranges::copy(writer.add_slice(slice), std::back_inserter(ends));
    }
  }
  return ends;
}

}  // namespace etforge
