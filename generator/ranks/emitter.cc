#include "etforge/generator/ranks/emitter.h"

#include <algorithm>

#include <fmt/format.h>

namespace etforge::language {
namespace {

constexpr std::uint32_t kNoGroupIndex = ~std::uint32_t{0};
constexpr std::uint64_t kEdgesANode = 8;  // The edges that max_nodes allows per node.

}  // namespace

void memory_overflows() { throw Error(code::kArithmetic, "the memory of a rank overflows"); }

Emitter::Emitter(const Limits& limits)
    : limits_(limits), groups_(graph_.groups), peers_(graph_.peers), blocks_(1) {}

void Emitter::emit(Node node, std::string_view name) {
  if (!scope_.prefix.empty()) [[unlikely]] {
    if (scope_.is_muted) return;
    name = scoped(name);
  }
  if (graph_.size() >= limits_.max_nodes ||
      graph_.dependencies.size() / kEdgesANode > limits_.max_nodes) {
    exceed_limit("a rank has too many nodes", "max_nodes", limits_.max_nodes);
  }
  // Doubling past the limit would reserve memory that no node may use.
  if (graph_.size() == graph_.nodes.capacity())
    graph_.nodes.reserve(std::min<std::uint64_t>(2 * graph_.size(), limits_.max_nodes));
  node.id = graph_.size();
  node.name = node.is_communication() ? graph_.strings.intern(name) : graph_.strings.add(name);
  if (memory_has_changed_) log_memory();
  if (node.is_collective()) follow_earlier_collective(node.link);
  std::vector<NodeIndex>& frontier = blocks_.back().frontier;
  if (frontier.size() > 1) prune(frontier);
  for (const NodeIndex parent : frontier) graph_.dependencies.emplace_back(parent);
  frontier.clear();
  frontier.push_back(graph_.append(node));
}

void Emitter::note_site(SiteId site) {
  if (scope_.is_muted) return;
  sites_.resize(graph_.size());
  sites_.push_back(site);
}

StringId Emitter::extras_for(const Annotations& notes, std::string_view attributes) {
  const Stream* stream = blocks_.back().stream;
  const auto encode = [&] {
    std::string extras(attributes);
    Annotations all = notes;
    if (stream) all.stream = stream->name;
    all.append_to(extras);
    return graph_.strings.intern(extras);
  };
  if (!attributes.empty() || notes.root != 0 || !notes.send_sizes.empty() || notes.has_operator())
    return encode();
  if (!stream && notes.axis.empty() && notes.dtype == DataType::kBf16) return StringId::kEmpty;
  const auto known = plain_extras_.find(std::tuple(stream, notes.dtype, notes.axis));
  if (known != plain_extras_.end()) return known->second;
  return plain_extras_[{stream, notes.dtype, std::string(notes.axis)}] = encode();
}

void Emitter::change_memory(MemoryKind kind, std::int64_t bytes) {
  if (scope_.is_muted) return;
  std::int64_t& held = held_[static_cast<std::size_t>(kind)];
  const std::int64_t before = held;
  if (__builtin_add_overflow(before, bytes, &held)) memory_overflows();
  if (held < 0) {
    throw Error(code::kOutOfRange,
                fmt::format("this frees {} B of {}, but the rank holds only {} B", -bytes,
                            name_of(kind), before));
  }
  memory_has_changed_ = true;
}

void Emitter::log_memory() {
  for (std::size_t kind = 0; kind < kMemoryKinds; ++kind) {
    if (held_[kind] != logged_[kind])
      memory_log_.push_back(
          {graph_.size(), static_cast<MemoryKind>(kind), held_[kind] - logged_[kind]});
  }
  logged_ = held_;
  memory_has_changed_ = false;
}

// Collectives on one group run in program order, even across blocks.
void Emitter::follow_earlier_collective(std::uint32_t group_index) {
  if (group_index >= latest_calls_.size()) latest_calls_.resize(group_index + 1);
  LatestCall& latest = latest_calls_[group_index];
  // If the earlier call's block is still open, this node already depends on that call.
  const bool is_implied =
      latest.depth < blocks_.size() && blocks_[latest.depth].serial == latest.block;
  if (latest.node != kNoNode && !is_implied) blocks_.back().frontier.push_back(latest.node);
  latest = {graph_.size(), blocks_.size() - 1, blocks_.back().serial};
}

// Sorts `nodes`, and removes duplicates and any node that is a parent of another in the list.
void Emitter::prune(std::vector<NodeIndex>& nodes) {
  if (nodes.size() < 2) return;
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  implied_.clear();
  for (const NodeIndex node : nodes) {
    for (const Dependency edge : graph_.parents(node)) implied_.push_back(edge.parent());
  }
  std::ranges::sort(implied_);
  std::erase_if(nodes, [&](NodeIndex node) { return std::ranges::binary_search(implied_, node); });
}

std::uint32_t Emitter::link_to(const Group& group) {
  if (scope_.is_muted) return 0;
  return groups_.index_of(scope_.origin == 0 ? group
                                             : Group(group.axis().starting_at(scope_.origin)));
}

std::uint32_t Emitter::link_to(const AxisValue& axis, Rank num_npus) {
  if (scope_.is_muted) return 0;
  if (axis.id >= group_of_axis_.size()) group_of_axis_.resize(axis.id + 1, kNoGroupIndex);
  std::uint32_t& group_index = group_of_axis_[axis.id];
  if (group_index == kNoGroupIndex)
    group_index = groups_.index_of(
        axis.group.is_axis() ? axis.group : Group::of_members(axis.group.members(0), num_npus));
  return group_index;
}

std::int64_t Emitter::string_tag(const std::string& tag) {
  return string_tags_.try_emplace(scoped(tag), kFirstStringTag - std::ssize(string_tags_))
      .first->second;
}

std::vector<std::string> Emitter::string_tags() const {
  std::vector<std::string> tags(string_tags_.size());
  for (const auto& [tag, number] : string_tags_) tags[kFirstStringTag - number] = tag;
  return tags;
}

void Emitter::note_self_message(const Node& node) {
  if (scope_.is_muted) return;
  self_messages_[node.tag][node.type == NodeType::kSend ? 0 : 1].push_back(node.bytes);
}

void Emitter::begin_async(const std::string& stream) {
  prune(blocks_.back().frontier);
  Block block{.frontier = blocks_.back().frontier,
              .stream = blocks_.back().stream,
              .serial = ++blocks_opened_};
  if (!stream.empty()) {
    const std::string& name = scoped(stream);
    block.stream = block.own_stream = &streams_.try_emplace(name, Stream{name}).first->second;
  }
  blocks_.push_back(std::move(block));
  if (!stream.empty()) wait(blocks_.back().own_stream->tail);
}

std::vector<NodeIndex> Emitter::end_async() {
  wait(blocks_.back().nested);
  Block block = std::move(blocks_.back());
  blocks_.pop_back();
  prune(block.frontier);
  if (block.own_stream) block.own_stream->tail = block.frontier;
  if (blocks_.size() > 1) {
    std::vector<NodeIndex>& nested = blocks_.back().nested;
    nested.insert(nested.end(), block.frontier.begin(), block.frontier.end());
  }
  return std::move(block.frontier);
}

void Emitter::wait(std::span<const NodeIndex> nodes) {
  std::vector<NodeIndex>& frontier = blocks_.back().frontier;
  frontier.insert(frontier.end(), nodes.begin(), nodes.end());
  if (frontier.size() > 2 * std::size_t{graph_.size()}) prune(frontier);
}

void Emitter::wait(const std::string& stream) {
  if (const auto found = streams_.find(scoped(stream)); found != streams_.end())
    wait(found->second.tail);
}

Graph Emitter::finish(Rank rank, ModelFacts facts) {
  for (const auto& [tag, sizes] : self_messages_) {
    const auto& [sent, received] = sizes;
    if (sent == received) continue;
    const std::string shown =
        tag < 0 ? '"' + string_tags()[kFirstStringTag - tag] + '"' : std::to_string(tag);
    if (sent.size() == received.size()) {
      const auto [ours, theirs] = std::ranges::mismatch(sent, received);
      throw Error(code::kMessageSize,
                  fmt::format("rank {} sends {} B to itself with tag {}, but expects {} B", rank,
                              *ours, shown, *theirs));
    }
    throw Error(sent.size() > received.size() ? code::kUnmatchedSend : code::kUnmatchedRecv,
                fmt::format("rank {} sends {} to itself with tag {}, but receives {}", rank,
                            count_of(sent.size(), "message"), shown, received.size()),
                "a number names a rank of the whole job; for a neighbour along an axis, write as "
                "in pp.next or pp.prev");
  }
  log_memory();
  if (!memory_log_.empty()) facts.communicators = graph_.groups.size() + graph_.peers.size();
  add_to_header(facts, memory_log_, graph_);
  // Release spare capacity, so that the next class can reuse that memory.
  graph_.nodes.shrink_to_fit();
  return std::move(graph_);
}

}  // namespace etforge::language
