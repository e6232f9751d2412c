#pragma once

#include <array>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/generator/values/rank_values.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"

namespace etforge::language {

[[noreturn]] void memory_overflows();

// Stands for the place at which an operator of a tape was recorded. It is 0 unless nodes are
// watched.
using SiteId = std::uint32_t;

// Builds one class's graph from its operations in program order. A node's id is its index.
class Emitter {
 public:
  // Until all classes are known, the i-th string tag is numbered kFirstStringTag - i.
  static constexpr std::int64_t kFirstStringTag = std::numeric_limits<std::int64_t>::min() / 2;

  // The part of the workload whose code is running.
  struct Scope {
    std::string_view prefix;  // Of its nodes, streams and tags.
    Rank origin = 0;          // Of its axes.
    bool is_muted = false;    // On a rank outside the part, nothing is emitted or allocated.
  };

  explicit Emitter(const Limits& limits);
  void enter(Scope scope) { scope_ = scope; }
  std::string_view prefix() const { return scope_.prefix; }

  // Appends a node in program order. The stream is added to `notes` here. `attributes` are the
  // user's own, already encoded.
  void emit(Node node, std::string_view name, const Annotations& notes,
            std::string_view attributes) {
    node.extras = extras_for(notes, attributes);
    emit(node, name);
  }
  // The two steps of emit() above. The extras can be reused as long as stream() does not change.
  StringId extras_for(const Annotations& notes, std::string_view attributes);
  void emit(Node node, std::string_view name);
  const void* stream() const { return blocks_.back().stream; }
  NodeIndex size() const { return graph_.size(); }
  // Says where the next node was recorded.
  void note_site(SiteId site);
  SiteId site_of(NodeIndex node) const { return node < sites_.size() ? sites_[node] : 0; }

  // Allocates `bytes` just before the next node, or frees them if the size is negative.
  void change_memory(MemoryKind kind, std::int64_t bytes);
  std::int64_t held(MemoryKind kind) const { return held_[static_cast<std::size_t>(kind)]; }

  // `group` is an axis, which counts from the origin of the current part.
  std::uint32_t link_to(const Group& group);
  std::uint32_t link_to(const AxisValue& axis, Rank num_npus);
  std::uint32_t link_to(const Peer& peer) { return scope_.is_muted ? 0 : peers_.index_of(peer); }
  std::int64_t string_tag(const std::string& tag);
  // Messages to oneself emit nothing, but must still match.
  void note_self_message(const Node& node);

  // An empty name means no stream.
  void begin_async(const std::string& stream);
  std::vector<NodeIndex> end_async();
  void wait(std::span<const NodeIndex> nodes);
  void wait(const std::string& stream);

  // Throws Error if a message to oneself is unmatched.
  Graph finish(Rank rank, ModelFacts facts);
  std::vector<std::string> string_tags() const;

 private:
  struct Stream {
    std::string name;
    std::vector<NodeIndex> tail;
  };
  struct Block {
    std::vector<NodeIndex> frontier;  // What its next node must wait for.
    std::vector<NodeIndex> nested;    // The last nodes of the blocks nested in this one.
    Stream* own_stream = nullptr;
    const Stream* stream = nullptr;  // Its own, or that of a block around it.
    std::uint64_t serial = 0;
  };
  struct LatestCall {
    NodeIndex node = kNoNode;
    std::size_t depth = 0;
    std::uint64_t block = 0;
  };

  // Returns the name with the part's prefix. The next call overwrites it.
  const std::string& scoped(std::string_view name) {
    return scoped_name_.assign(scope_.prefix).append(name);
  }
  void prune(std::vector<NodeIndex>& nodes);
  void follow_earlier_collective(std::uint32_t group_index);
  void log_memory();

  const Limits& limits_;
  Graph graph_;
  LinkTable<Group> groups_;
  LinkTable<Peer> peers_;
  std::vector<Block> blocks_;
  std::uint64_t blocks_opened_ = 0;
  std::map<std::string, Stream> streams_;
  std::vector<LatestCall> latest_calls_;      // By group.
  std::vector<std::uint32_t> group_of_axis_;  // By axis id.
  std::map<std::tuple<const Stream*, DataType, std::string>, StringId, std::less<>> plain_extras_;
  std::map<std::string, std::int64_t> string_tags_;
  std::map<std::int64_t, std::array<std::vector<Bytes>, 2>> self_messages_;  // Sends, receives.
  std::vector<NodeIndex> implied_;
  Scope scope_;
  std::string scoped_name_;
  std::array<std::int64_t, kMemoryKinds> held_{};
  std::array<std::int64_t, kMemoryKinds> logged_{};
  bool memory_has_changed_ = false;
  std::vector<MemoryEvent> memory_log_;
  std::vector<SiteId> sites_;  // By node.
};

}  // namespace etforge::language
