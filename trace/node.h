#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/units.h"

namespace etforge {

// A node's id in its file. Ids need not be dense.
using NodeId = std::uint64_t;
// A node's position in its graph, whose nodes are sorted by id.
using NodeIndex = std::uint32_t;
inline constexpr NodeIndex kNoNode = ~NodeIndex{0};

enum class StringId : std::uint32_t { kEmpty };  // NOLINT(performance-enum-size): any index

// The next three are numbered as in the schema.
enum class NodeType : std::uint8_t {
  kInvalid,
  kMetadata,
  kLoad,
  kStore,
  kCompute,
  kSend,
  kRecv,
  kCollective,
};
inline constexpr unsigned kNodeTypes = 8;

enum class CollectiveKind : std::uint8_t {
  kAllReduce,
  kReduce,
  kAllGather,
  kGather,
  kScatter,
  kBroadcast,
  kAllToAll,
  kReduceScatter,
  kReduceScatterBlock,
  kBarrier,
};
inline constexpr unsigned kCollectiveKinds = 10;

// The field that holds an attribute's value. A list of a type has the next number.
enum class AttributeType : std::uint8_t {
  kAbsent = 0,
  // Not in the schema. A known attribute that has a doc string stays whole among the extras.
  kInExtras = 1,
  kDouble = 3,
  kFloat = 5,
  kInt32 = 7,
  kInt64 = 9,
  kUint32 = 11,
  kUint64 = 13,
  kSint32 = 15,
  kSint64 = 17,
  kFixed32 = 19,
  kFixed64 = 21,
  kSfixed32 = 23,
  kSfixed64 = 25,
  kBool = 27,
  kString = 29,
  kBytes = 31,
};

// The longest duration of a node. 100 days exceeds any real run, yet sums do not overflow.
inline constexpr Nanoseconds kLongestDuration = 100LL * 24 * 3600 * 1'000'000'000;

// Where a duration comes from. Only a modelled one changes with the system.
enum class DurationOrigin : std::uint8_t { kGiven, kRecorded, kModelled };
inline constexpr unsigned kDurationOrigins = 3;

// Which known attributes a node has, and with what type, so that it is written as it was read.
struct AttributeForms {
  AttributeType on_host{};  // is_cpu_op
  AttributeType bytes{};    // tensor_size or comm_size
  AttributeType work{};     // num_ops or comm_type
  AttributeType link{};     // pg_name, or a message's peer (comm_dst or comm_src)
  AttributeType self{};     // A message's own rank (comm_src or comm_dst)
  AttributeType tag{};      // comm_tag

  bool operator==(const AttributeForms&) const = default;
};

constexpr bool present(AttributeType form) { return form != AttributeType::kAbsent; }

struct Node {
  NodeId id = 0;
  Nanoseconds duration = 0;
  Flops flops = 0;
  // Bytes that a compute or memory node moves, a message's size, or a collective's whole buffer.
  Bytes bytes = 0;
  std::int64_t tag = 0;
  StringId name{};
  // Every other field and attribute, encoded as in a file.
  StringId extras{};
  // A collective's index into the graph's `groups`, or a message's index into its `peers`.
  std::uint32_t link = 0;
  NodeType type = NodeType::kInvalid;
  CollectiveKind kind = CollectiveKind::kAllReduce;
  DurationOrigin origin = DurationOrigin::kGiven;
  bool on_host = false;
  AttributeForms forms;
  // Marks a collective node that synchronises with no other rank: the host's record of a call whose
  // transfer is another node, or a timed wait that the lowering wrote as a broadcast.
  bool stands_alone = false;

  bool is_collective() const { return type == NodeType::kCollective && !stands_alone; }
  bool is_message() const { return type == NodeType::kSend || type == NodeType::kRecv; }
  bool is_memory() const { return type == NodeType::kLoad || type == NodeType::kStore; }
  bool is_communication() const { return type >= NodeType::kSend; }
  bool is_device_compute() const { return type == NodeType::kCompute && !on_host; }
  bool has_work() const { return type == NodeType::kCompute && (flops > 0 || bytes > 0); }

  bool operator==(const Node&) const = default;
};
static_assert(sizeof(Node) == 64, "a node should fill one cache line");

// The forms that etforge writes, which are the ones that Chakra's first feeder can read.
inline AttributeForms standard_forms(const Node& node) {
  using enum AttributeType;
  AttributeForms forms{.on_host = kBool};
  if (node.has_work() && node.flops > 0) forms.work = kInt64;
  if ((node.has_work() && node.bytes > 0) || node.is_memory()) forms.bytes = kUint64;
  if (node.is_communication()) forms.bytes = kInt64;
  if (node.type == NodeType::kCollective) forms.work = kInt64;
  if (node.is_collective()) forms.link = kString;
  if (node.is_message()) forms.link = forms.self = forms.tag = kInt32;
  return forms;
}

std::string_view name_of(NodeType type);        // "COMP_NODE"
std::string_view name_of(CollectiveKind kind);  // "all_reduce"
std::string_view name_of(DurationOrigin origin);

// The enumerator, among the first `count`, that name_of() calls `name`.
template <typename Enum>
std::optional<Enum> find_by_name(std::string_view name, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <typename Enum>
std::vector<std::string> all_names(unsigned count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (unsigned i = 0; i < count; ++i) names.emplace_back(name_of(static_cast<Enum>(i)));
  return names;
}

}  // namespace etforge
