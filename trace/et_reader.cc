#include "etforge/trace/et_reader.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "etforge/base/large_array.h"
#include "etforge/trace/message_stream.h"
#include "etforge/trace/node_attributes.h"
#include "etforge/trace/old_schemas.h"

namespace etforge {
namespace {

// Thrown for a valid file that uses something newer than this version supports.
class TooNew : public std::runtime_error {
 public:
  TooNew(const std::string& what, const char* hint) : std::runtime_error(what), hint_(hint) {}

  Error for_file(const std::string& name) const {
    return {code::kNewerSchema, name + what(), hint_};
  }

 private:
  const char* hint_;
};

// Chakra's enums grow by a few values at a time, so a far larger type means a damaged file.
[[noreturn, gnu::noinline]] void refuse_type(std::uint64_t type) {
  constexpr std::uint64_t kMostPlausible = 127;
  if (type > kMostPlausible) throw wire::Malformed("a node has no known type");
  throw TooNew(" has a node of type " + std::to_string(type) +
                   ", from a newer schema than etforge's, whose types end at " +
                   std::to_string(kNodeTypes - 1),
               "use a newer etforge, or write the trace without such nodes");
}

void expect(const wire::Field& field, wire::Type type) {
  if (field.type != type) throw wire::Malformed("a node's field has the wrong type");
}

// Builds a TraceFile from messages in today's schema.
class Decoder {
 public:
  Decoder(TraceFile& file, const ReadOptions& options)
      : file_(file),
        graph_(file.graph),
        options_(options),
        groups_(file.groups),
        peers_(graph_.peers) {}

  void read_header(std::string_view message) {
    if (options_.on_message) options_.on_message(message);
    wire::Field field;
    for (wire::Reader reader(message); reader.next(field);) {
      if (field.number != schema::kHeaderAttribute ||
          !read_own_header_attribute(Attribute::parse(field.payload))) {
        graph_.header += field.encoded;
      }
    }
  }

  [[gnu::flatten]] void read_node(std::string_view message) {
    if (options_.on_message) options_.on_message(message);
    Node node;
    extras_.clear();
    NodeLinks links{.own_rank = options_.rank};
    pending_ = {};
    wire::Field field;
    for (wire::Reader reader(message); reader.next(field);) {
      if (field.number != schema::kAttribute) {
        read_field(field, node);
        continue;
      }
      // What an attribute means depends on the node's type, which may yet follow.
      if (node.type == NodeType::kInvalid) find_type(reader, node);
      expect(field, wire::Type::kDelimited);
      const Attribute attribute = Attribute::parse(field.payload);
      if (!absorb_attribute(attribute, node, links) && !read_own_attribute(attribute, node))
        extras_ += field.encoded;
    }
    complete(node, links);
    node.extras = graph_.strings.intern(extras_);
    graph_.nodes.push_back(node);
    graph_.dependency_starts.push_back(static_cast<std::uint32_t>(parent_ids_.size()));
  }

  // Reserves `factor` times the current sizes, to avoid reallocations and their memory peaks.
  void reserve_growth(double factor) {
    const auto grow = [&](auto& items) {
      reserve_large(items, static_cast<std::size_t>(static_cast<double>(items.size()) * factor));
    };
    grow(graph_.nodes);
    grow(graph_.dependency_starts);
    grow(parent_ids_);
    grow(is_control_);
    graph_.strings.reserve_growth(factor);
  }

  // Sorts the nodes by id and turns parents' ids into indices.
  void finish() {
    std::vector<NodeIndex> file_order;
    if (!std::ranges::is_sorted(graph_.nodes, {}, &Node::id)) {
      file_order.resize(graph_.size());
      std::iota(file_order.begin(), file_order.end(), 0);
      std::ranges::stable_sort(file_order, {}, [&](NodeIndex i) { return graph_.nodes[i].id; });
      std::vector<Node> sorted;
      sorted.reserve(graph_.size());
      for (const NodeIndex i : file_order) sorted.push_back(graph_.nodes[i]);
      graph_.nodes = std::move(sorted);
    }
    const std::vector<std::uint32_t> starts = graph_.dependency_starts;
    graph_.dependencies.reserve(parent_ids_.size());
    for (NodeIndex node = 0; node < graph_.size(); ++node) {
      const NodeIndex read_as = file_order.empty() ? node : file_order[node];
      for (std::uint32_t edge = starts[read_as]; edge < starts[read_as + 1]; ++edge) {
        const NodeIndex parent = graph_.find(parent_ids_[edge]);
        if (parent == kNoNode) {
          graph_.dangling.push_back({node, parent_ids_[edge], is_control_[edge] != 0});
        } else {
          graph_.dependencies.emplace_back(parent, is_control_[edge] != 0);
        }
      }
      graph_.dependency_starts[node + 1] = static_cast<std::uint32_t>(graph_.dependencies.size());
    }
  }

 private:
  // Attribute values that are applied only after all of the node's fields are read.
  struct Pending {
    std::optional<DurationOrigin> origin;
    std::optional<Attribute> involved;
    Nanoseconds exact_time = -1;
  };

  static void set_type(const wire::Field& field, Node& node) {
    expect(field, wire::Type::kVarint);
    if (field.bits >= kNodeTypes) refuse_type(field.bits);
    const auto type = static_cast<NodeType>(field.bits);
    if (node.type != NodeType::kInvalid && node.type != type)
      throw wire::Malformed("a node has two types");
    node.type = type;
  }

  [[gnu::noinline]] static void find_type(wire::Reader rest, Node& node) {
    for (wire::Field field; rest.next(field);) {
      if (field.number == schema::kType) set_type(field, node);
    }
  }

  bool read_own_header_attribute(const Attribute& attribute) {
    const auto value = static_cast<std::uint64_t>(attribute.integer().value_or(0));
    if (attribute.name == schema::kFormat) {
      if (value > schema::kFormatVersion)
        throw TooNew(" was written by a newer etforge", "read it with that version");
      written_by_etforge_ = true;
    } else if (attribute.name == schema::kNodeCount) {
      file_.facts.promised_nodes = value;
    } else if (attribute.name == schema::kLoweredFrom) {
      file_.facts.lowered_from = static_cast<Rank>(value);
    } else {
      return false;
    }
    return true;
  }

  void read_field(const wire::Field& field, Node& node) {
    switch (field.number) {
      case schema::kId:
        expect(field, wire::Type::kVarint);
        node.id = field.bits;
        break;
      case schema::kName:
        expect(field, wire::Type::kDelimited);
        node.name = graph_.strings.add(field.payload);
        break;
      case schema::kType:
        set_type(field, node);
        break;
      case schema::kControlDependencies:
      case schema::kDataDependencies:
        wire::for_each_scalar(field, wire::Type::kVarint, [&](NodeId parent) {
          parent_ids_.push_back(parent);
          is_control_.push_back(field.number == schema::kControlDependencies ? 1 : 0);
        });
        break;
      case schema::kDuration:
        expect(field, wire::Type::kVarint);
        if (field.bits > kLongestDuration / kMicrosecond)
          throw wire::Malformed("a node lasts over 100 days");
        node.duration = static_cast<Nanoseconds>(field.bits) * kMicrosecond;
        break;
      default:
        extras_ += field.encoded;
    }
  }

  // Reads an etforge attribute. Returns false if the attribute must stay in the extras.
  bool read_own_attribute(const Attribute& attribute, Node& node) {
    if (attribute.name == schema::kExactTime) {
      pending_.exact_time = static_cast<Nanoseconds>(attribute.integer().value_or(-1));
    } else if (attribute.name == schema::kOrigin) {
      pending_.origin = find_by_name<DurationOrigin>(attribute.payload, kDurationOrigins);
    } else if (attribute.name == schema::kStandsAlone) {
      node.stands_alone = node.type == NodeType::kCollective;
    } else {
      if (attribute.name == schema::kInvolvedDim) pending_.involved = attribute;
      return false;
    }
    return true;
  }

  void complete(Node& node, const NodeLinks& links) {
    // If the duration disagrees with the exact time, someone edited it, so keep the duration.
    if (pending_.exact_time >= 0 && std::abs(pending_.exact_time - node.duration) < kMicrosecond)
      node.duration = pending_.exact_time;
    const bool modelled = node.has_work() && (written_by_etforge_ || node.duration == 0);
    node.origin =
        pending_.origin.value_or(modelled ? DurationOrigin::kModelled : DurationOrigin::kGiven);

    if (node.type == NodeType::kCollective && node.on_host && !present(node.forms.work)) {
      node.stands_alone = true;
    }
    if (node.type == NodeType::kCollective) {
      if (reference_.name != links.group_name) reference_.name = links.group_name;
      reference_.involved.clear();
      if (pending_.involved) {
        for (const std::int64_t flag : pending_.involved->integers())
          reference_.involved.push_back(flag != 0);
      }
      node.link = groups_.index_of(reference_);
    } else if (node.is_message()) {
      node.link = peers_.index_of({.value = present(node.forms.link) ? links.peer : -1});
    }
  }

  TraceFile& file_;
  Graph& graph_;
  const ReadOptions& options_;
  LinkTable<GroupReference> groups_;
  LinkTable<Peer> peers_;
  bool written_by_etforge_ = false;
  std::vector<NodeId> parent_ids_;
  std::vector<std::uint8_t> is_control_;
  // Reused from node to node.
  std::string extras_;
  Pending pending_;
  GroupReference reference_;
};

void check_node_count(std::size_t count, const std::string& path, const Limits& limits) {
  if (count > limits.max_nodes)
    exceed_limit(path + " has too many nodes", "max_nodes", limits.max_nodes);
}

// Reads a file from before October 2023, or a later one without a header. Only the nodes reveal the
// schema, so all of them are examined before any is decoded.
void read_unlabelled(MessageStream& stream, std::string_view first, Decoder& decoder,
                     TraceFile& file, const Limits& limits) {
  SchemaDetective detective;
  StringPool messages;
  std::vector<std::pair<StringId, std::uint64_t>> nodes;  // With the offset of each.
  file.facts.has_header = is_old_header(first);
  decoder.read_header(file.facts.has_header ? detective.translate_header(first) : "");
  for (auto message = file.facts.has_header ? stream.next() : first; message;
       message = stream.next()) {
    detective.examine(*message);
    nodes.emplace_back(messages.add(*message), stream.offset());
    check_node_count(nodes.size(), stream.path(), limits);
  }
  file.facts.is_old_schema = detective.is_old();
  for (const auto& [message, offset] : nodes) {
    stream.blame(offset);
    decoder.read_node(detective.translate_node(messages[message]));
  }
}

void read_messages(MessageStream& stream, TraceFile& file, const ReadOptions& options) {
  // After this many nodes, extrapolate the size of the whole file and reserve memory for it.
  constexpr NodeIndex kSample = 4096;
  constexpr double kHeadroom = 1.2;

  Decoder decoder(file, options);
  const std::optional<std::string_view> first = stream.next();
  if (!first) throw wire::Malformed("it is empty");
  file.facts.is_gzip = stream.is_gzip();
  if (is_header(*first)) {
    decoder.read_header(*first);
    while (const std::optional<std::string_view> message = stream.next()) {
      decoder.read_node(*message);
      check_node_count(file.graph.size(), stream.path(), options.limits);
      if (file.graph.size() == kSample && !file.facts.is_gzip) {
        const double most = static_cast<double>(options.limits.max_nodes) / kSample;
        decoder.reserve_growth(std::min(most, kHeadroom / stream.share_read()));
      }
    }
  } else {
    read_unlabelled(stream, *first, decoder, file, options.limits);
  }
  decoder.finish();
}

}  // namespace

TraceFile read_trace_file(const std::string& path, const ReadOptions& options) {
  MessageStream stream(path, options.limits.max_bytes);
  TraceFile file;
  try {
    read_messages(stream, file, options);
  } catch (const TooNew& news) {
    throw news.for_file(path);
  } catch (const wire::Malformed& fault) {
    if (stream.offset() == 0) {
      throw Error(code::kBadTraceFile,
                  path + " is not a Chakra trace, or is cut short: " + fault.what());
    }
    throw Error(code::kBadTraceFile,
                path + " is damaged at byte " + std::to_string(stream.offset()) +
                    (stream.is_gzip() ? " (unpacked): " : ": ") + fault.what(),
                "copy or generate it again");
  }
  return file;
}

std::string TraceMessages::bytes() const {
  std::string file;
  const auto put = [&](const std::string& message) {
    wire::append_scalar(file, wire::Type::kVarint, message.size());
    file += message;
  };
  if (header) put(*header);
  std::ranges::for_each(nodes, put);
  return file;
}

TraceMessages read_trace_messages(const std::string& path, const Limits& limits) {
  TraceMessages messages;
  const auto keep = [&](std::string_view message) {
    (messages.header ? messages.nodes.emplace_back() : messages.header.emplace()) = message;
  };
  if (!read_trace_file(path, {.limits = limits, .on_message = keep}).facts.has_header)
    messages.header.reset();
  return messages;
}

TraceFile decode_trace(const TraceMessages& messages, const std::string& name,
                       const ReadOptions& options) {
  check_node_count(messages.nodes.size(), name, options.limits);
  TraceFile file{.facts = {.has_header = messages.header.has_value()}};
  Decoder decoder(file, options);
  try {
    decoder.read_header(messages.header.value_or(""));
    for (const std::string& node : messages.nodes) decoder.read_node(node);
  } catch (const TooNew& news) {
    throw news.for_file(name);
  } catch (const wire::Malformed& fault) {
    throw Error(code::kBadTraceFile, name + " is damaged after " +
                                         std::to_string(file.graph.size()) +
                                         " nodes: " + fault.what());
  }
  decoder.finish();
  return file;
}

}  // namespace etforge
