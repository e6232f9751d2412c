#include "etforge/trace/io/et_writer.h"

#include <algorithm>

#include "etforge/trace/attribute.h"

namespace etforge {
namespace {

using wire::Type;

// An upper bound on a node's encoded fields and known attributes, apart from strings and parents.
constexpr std::size_t kFixedNodeBytes = 384;

constexpr bool is_written(AttributeType form) { return form > AttributeType::kInExtras; }

char* put_key(char* out, std::uint64_t number, Type type) {
  return wire::put_varint(out, wire::key(number, type));
}

// Proto3 leaves out zeros.
char* put_number(char* out, std::uint64_t number, std::uint64_t value) {
  return value == 0 ? out : wire::put_varint(put_key(out, number, Type::kVarint), value);
}

// Writes an attribute up to its value, which will take `value_size` bytes.
[[gnu::always_inline]] inline char* begin_attribute(char* out, std::string_view name,
                                                    AttributeType form, std::size_t value_size) {
  const std::uint64_t value_key = wire::key(static_cast<std::uint64_t>(form), wire_type_of(form));
  out = put_key(out, schema::kAttribute, Type::kDelimited);
  out = wire::put_varint(out, 2 + name.size() + wire::varint_size(value_key) + value_size);
  out = put_key(out, schema::kAttributeName, Type::kDelimited);
  *out++ = static_cast<char>(name.size());
  return wire::put_varint(wire::put_bytes(out, name), value_key);
}

[[gnu::always_inline]] inline char* put_integer(char* out, std::string_view name,
                                                AttributeType form, std::uint64_t value) {
  if (!is_written(form)) return out;
  const Type type = wire_type_of(form);
  const std::uint64_t bits = to_bits(form, static_cast<std::int64_t>(value));
  std::size_t size = wire::varint_size(bits);
  if (type != Type::kVarint) size = type == Type::kFixed32 ? 4 : 8;
  return wire::put_scalar(begin_attribute(out, name, form, size), type, bits);
}

char* put_text(char* out, std::string_view name, std::string_view text) {
  out = begin_attribute(out, name, AttributeType::kString,
                        wire::varint_size(text.size()) + text.size());
  return wire::put_bytes(wire::put_varint(out, text.size()), text);
}

[[gnu::always_inline]] inline char* put_parents(char* out, const Graph& graph, NodeIndex node,
                                                bool control) {
  std::size_t size = 0;
  for (const Dependency edge : graph.parents(node)) {
    if (edge.is_control() == control) size += wire::varint_size(graph.nodes[edge.parent()].id);
  }
  if (size == 0) return out;
  out = put_key(out, control ? schema::kControlDependencies : schema::kDataDependencies,
                Type::kDelimited);
  out = wire::put_varint(out, size);
  for (const Dependency edge : graph.parents(node)) {
    if (edge.is_control() == control) out = wire::put_varint(out, graph.nodes[edge.parent()].id);
  }
  return out;
}

char* put_work(char* out, const Graph& graph, const Node& node) {
  if (!node.is_communication()) {
    out = put_integer(out, schema::kNumOps, node.forms.work, node.flops);
    return put_integer(out, schema::kTensorSize, node.forms.bytes, node.bytes);
  }
  Bytes size = node.bytes;
  if (node.type == NodeType::kCollective) {
    out =
        put_integer(out, schema::kCommType, node.forms.work, static_cast<std::uint64_t>(node.kind));
  }
  if (node.is_collective() && node.kind == CollectiveKind::kAllGather) {
    const Rank members = graph.groups[node.link].size();
    size = divide_up(node.bytes, members);
    if (node.bytes % members != 0) {
      out = put_integer(out, schema::kExactSize, AttributeType::kUint64, node.bytes);
    }
  }
  return put_integer(out, schema::kCommSize, node.forms.bytes, size);
}

// Writes the etforge attributes for values that the reader cannot infer from Chakra's fields.
char* put_own_attributes(char* out, const Node& node, std::uint64_t micros) {
  const bool modelled = node.origin == DurationOrigin::kModelled;
  if (node.origin != (node.has_work() ? DurationOrigin::kModelled : DurationOrigin::kGiven)) {
    out = put_text(out, schema::kOrigin, name_of(node.origin));
  }
  if (!modelled && node.duration != static_cast<Nanoseconds>(micros) * kMicrosecond) {
    out = put_integer(out, schema::kExactTime, AttributeType::kUint64,
                      static_cast<std::uint64_t>(node.duration));
  }
  if (node.stands_alone && !node.on_host) {
    out = put_integer(out, schema::kStandsAlone, AttributeType::kBool, 1);
  }
  return out;
}

}  // namespace

RankEncoder::RankEncoder(const Graph& graph, Rank lowered_from)
    : graph_(graph),
      lowered_from_(lowered_from),
      variables_(graph.groups.size() + graph.peers.size() + 1) {}

std::string_view RankEncoder::encode(Rank rank, std::span<const std::string> group_names) {
  if (update_variables(rank, group_names) && patchable_) {
    for (const Patch& patch : patches_) {
      wire::put_bytes(buffer_.data() + patch.offset, variables_[patch.variable]);
    }
  } else {
    encode_nodes(0, graph_.size(), {});
  }
  return {buffer_.data(), size_};
}

std::string_view RankEncoder::encode_part(Rank rank, std::span<const std::string> group_names,
                                          NodeIndex first, NodeIndex end,
                                          MicrosecondRounder rounder) {
  update_variables(rank, group_names);
  encode_nodes(first, end, rounder);
  patchable_ = false;
  return {buffer_.data(), size_};
}

// Returns whether every value kept its length.
bool RankEncoder::update_variables(Rank rank, std::span<const std::string> group_names) {
  bool same_lengths = true;
  for (Variable i = 0; i < variables_.size(); ++i) {
    std::string& value = variables_[i];
    const std::size_t before = value.size();
    value.clear();
    if (i < graph_.groups.size()) {
      wire::append_scalar(value, Type::kVarint, group_names[i].size());
      value += group_names[i];
    } else {
      const std::size_t peer = i - graph_.groups.size();
      const std::int64_t end = peer < graph_.peers.size() ? graph_.peers[peer].of(rank) : rank;
      wire::append_scalar(value, Type::kVarint, static_cast<std::uint64_t>(end));
    }
    same_lengths = same_lengths && value.size() == before;
    longest_variable_ = std::max(longest_variable_, value.size());
  }
  return same_lengths;
}

void RankEncoder::encode_nodes(NodeIndex first, NodeIndex end, MicrosecondRounder rounder) {
  constexpr std::size_t kUsualNodeBytes = 112;
  size_ = 0;
  room_for((end - first) * kUsualNodeBytes);
  patches_.clear();
  patchable_ = true;
  if (first == 0) encode_header();
  for (NodeIndex index = first; index < end; ++index)
    encode_node(index, static_cast<std::uint64_t>(rounder.next(graph_.nodes[index].duration)));
}

void RankEncoder::encode_header() {
  std::string header = graph_.header;
  if (header.empty()) wire::append_field(header, schema::kHeaderVersion, schema::kVersion);
  AttributeWriter writer(header, schema::kHeaderAttribute);
  writer.number(schema::kFormat, AttributeType::kUint64, schema::kFormatVersion);
  writer.number(schema::kNodeCount, AttributeType::kUint64, graph_.size());
  if (lowered_from_ != 0)
    writer.number(schema::kLoweredFrom, AttributeType::kUint64, lowered_from_);
  char* out = room_for(wire::kLongestVarint + header.size());
  out = wire::put_bytes(wire::put_varint(out, header.size()), header);
  size_ = static_cast<std::size_t>(out - buffer_.data());
}

void RankEncoder::encode_node(NodeIndex index, std::uint64_t micros) {
  const Node& node = graph_.nodes[index];
  const std::string_view name = graph_.name(node);
  const std::string_view extras = graph_.extras(node);
  const std::string_view carried = graph_.carried.of(index);
  char* const start =
      room_for(kFixedNodeBytes + name.size() + extras.size() + carried.size() + longest_variable_ +
               graph_.parents(index).size() * wire::kLongestVarint);
  const std::size_t first_patch = patches_.size();

  char* out = put_number(start + 1, schema::kId, node.id);
  if (!name.empty()) {
    out = wire::put_varint(put_key(out, schema::kName, Type::kDelimited), name.size());
    out = wire::put_bytes(out, name);
  }
  out = put_number(out, schema::kType, static_cast<std::uint64_t>(node.type));
  out = put_parents(out, graph_, index, true);
  out = put_parents(out, graph_, index, false);
  out = put_number(out, schema::kDuration, micros);
  out = put_integer(out, schema::kIsCpuOp, node.forms.on_host, node.on_host ? 1 : 0);
  out = put_work(out, graph_, node);
  if (node.is_communication()) out = put_links(out, node);
  out = put_own_attributes(out, node, micros);
  out = wire::put_bytes(wire::put_bytes(out, carried), extras);

  // One byte was reserved for the length. If it needs more, shift the node to make room.
  const auto length = static_cast<std::size_t>(out - start - 1);
  const std::size_t shift = wire::varint_size(length) - 1;
  if (shift > 0) {
    std::memmove(start + 1 + shift, start + 1, length);
    for (std::size_t i = first_patch; i < patches_.size(); ++i) patches_[i].offset += shift;
  }
  wire::put_varint(start, length);
  size_ += 1 + shift + length;
}

char* RankEncoder::put_links(char* out, const Node& node) {
  if (node.type == NodeType::kCollective) {
    return is_written(node.forms.link)
               ? put_variable(out, schema::kPgName, node.forms.link, node.link)
               : out;
  }
  const auto peer = static_cast<Variable>(graph_.groups.size() + node.link);
  const auto self = static_cast<Variable>(variables_.size() - 1);
  const bool sends = node.type == NodeType::kSend;
  out = put_variable(out, schema::kCommSrc, sends ? node.forms.self : node.forms.link,
                     sends ? self : peer);
  out = put_variable(out, schema::kCommDst, sends ? node.forms.link : node.forms.self,
                     sends ? peer : self);
  return put_integer(out, schema::kCommTag, node.forms.tag, static_cast<std::uint64_t>(node.tag));
}

char* RankEncoder::put_variable(char* out, std::string_view name, AttributeType form,
                                Variable variable) {
  if (!is_written(form)) return out;
  const std::string& value = variables_[variable];
  if (form >= AttributeType::kSint32 && form != AttributeType::kString) {
    patchable_ = false;  // Not a plain varint; only other tools write these.
    return put_integer(out, name, form, wire::Reader(value).varint());
  }
  out = begin_attribute(out, name, form, value.size());
  patches_.push_back({static_cast<std::size_t>(out - buffer_.data()), variable});
  return wire::put_bytes(out, value);
}

char* RankEncoder::room_for(std::size_t bytes) {
  if (size_ + bytes > buffer_.size()) buffer_.resize(std::max(size_ + bytes, size_ + size_ / 4));
  return buffer_.data() + size_;
}

}  // namespace etforge
