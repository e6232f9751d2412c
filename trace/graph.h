#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/group.h"
#include "etforge/trace/node.h"

namespace etforge {

// Stores strings contiguously. Adding one invalidates all views into the pool.
class StringPool {
 public:
  StringId add(std::string_view text) {
    if (text.empty()) return StringId::kEmpty;
    characters_ += text;
    starts_.push_back(characters_.size());
    return static_cast<StringId>(count() - 1);
  }
  // For strings that repeat: reuses a recent copy. Equal strings may still get different ids.
  StringId intern(std::string_view text);

  std::string_view operator[](StringId id) const {
    const auto i = static_cast<std::size_t>(id);
    return {characters_.data() + starts_[i], starts_[i + 1] - starts_[i]};
  }
  std::size_t count() const { return starts_.size() - 1; }
  // Makes room for the pool to grow by this factor.
  void reserve_growth(double factor);

  bool operator==(const StringPool&) const = default;

 private:
  std::string characters_;
  std::vector<std::size_t> starts_{0, 0};
  std::array<StringId, 256> recent_{};  // By hash.
};

// An edge from a parent. Data and control edges constrain the order in the same way.
class Dependency {
 public:
  explicit Dependency(NodeIndex parent, bool is_control = false)
      : bits_(parent << 1U | (is_control ? 1U : 0U)) {}
  NodeIndex parent() const { return bits_ >> 1U; }
  bool is_control() const { return (bits_ & 1U) != 0; }
  bool operator==(const Dependency&) const = default;

 private:
  std::uint32_t bits_;
};

// An edge from an id that no node has.
struct DanglingDependency {
  NodeIndex node = 0;
  NodeId missing = 0;
  bool is_control = false;
  bool operator==(const DanglingDependency&) const = default;
};

// Encoded fields that are only carried along to the files, such as a recorded operator's inputs.
// They can be most of a graph's bytes, so copies of the graph share them.
struct CarriedFields {
  std::vector<std::string_view> by_node;  // Empty if no node has any.
  std::shared_ptr<const void> owner;

  std::string_view of(NodeIndex node) const { return node < by_node.size() ? by_node[node] : ""; }
  bool operator==(const CarriedFields& other) const { return by_node == other.by_node; }
};

// The nodes and dependencies of one rank, or of all the ranks that share them.
struct Graph {
  std::vector<Node> nodes;  // By rising id.
  // Node i has the dependencies from dependency_starts[i] up to dependency_starts[i + 1].
  std::vector<std::uint32_t> dependency_starts{0};
  std::vector<Dependency> dependencies;
  std::vector<DanglingDependency> dangling;
  std::vector<Group> groups;
  std::vector<Peer> peers;
  StringPool strings;
  CarriedFields carried;
  // The encoded header of the source file, without the attributes that the writer adds.
  std::string header;

  NodeIndex size() const { return static_cast<NodeIndex>(nodes.size()); }
  std::span<const Dependency> parents(NodeIndex node) const {
    return {dependencies.data() + dependency_starts[node],
            dependencies.data() + dependency_starts[node + 1]};
  }
  std::string_view name(const Node& node) const { return strings[node.name]; }
  std::string_view extras(const Node& node) const { return strings[node.extras]; }
  // The last node with this id, or kNoNode.
  NodeIndex find(NodeId id) const;

  // Adds a node whose parents are the dependencies pushed since the previous node.
  NodeIndex append(const Node& node) {
    nodes.push_back(node);
    dependency_starts.push_back(static_cast<std::uint32_t>(dependencies.size()));
    return size() - 1;
  }

  bool operator==(const Graph&) const = default;
};

// Fills a graph's `groups` or `peers` without duplicates, and gives each value's index.
template <typename Link>
class LinkTable {
 public:
  explicit LinkTable(std::vector<Link>& links) : links_(links) {}

  std::uint32_t index_of(const Link& link) {
    if (latest_ < links_.size() && links_[latest_] == link) return latest_;
    const auto [entry, is_new] =
        index_.try_emplace(link, static_cast<std::uint32_t>(links_.size()));
    if (is_new) links_.push_back(link);
    latest_ = entry->second;
    return latest_;
  }

 private:
  std::vector<Link>& links_;
  std::map<Link, std::uint32_t> index_;
  std::uint32_t latest_ = 0;
};

// `node 7 "name"`, for messages.
std::string describe_node(const Graph& graph, NodeIndex node);

}  // namespace etforge
