// simdjson cuts the text into its messages, and each is then translated by itself, in parallel.
#include "etforge/trace/io/json_reader.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <type_traits>

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include "et_def.pb.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/io/json_writer.h"
#include "etforge/trace/io/node_batch.h"
#include "etforge/trace/schema.h"

namespace etforge {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view kFeederKey = "workload_graph";

using Pieces = std::vector<std::string_view>;
using Members = std::vector<std::pair<std::string, std::string_view>>;

// Returns the raw text of a value. Only its brackets are validated.
std::string_view source_of(ondemand::value value) {
  const ondemand::json_type type = value.type();
  if (type == ondemand::json_type::object) return value.get_object().value().raw_json().value();
  if (type == ondemand::json_type::array) return value.get_array().value().raw_json().value();
  return value.raw_json_token();
}

// A node of the feeder's layout.
class FeederNode {
 public:
  // False if the key is unknown. Throws Error if the value does not fit it.
  bool set(const std::string& key, const Json& value) {
    static constexpr auto kNarrow = std::to_array<std::string_view>(
        {"comm_priority", schema::kCommSrc, schema::kCommDst, schema::kCommTag});
    if (key == "Id") {
      node_.set_id(number(key, value, UINT64_MAX));
    } else if (key == "Name") {
      require(value.kind() == Json::Kind::kString, key, "a string");
      node_.set_name(value.text());
    } else if (key == "NodeType") {
      node_.set_type(static_cast<ChakraProtoMsg::NodeType>(number(key, value, INT32_MAX)));
    } else if (key == "runtime") {
      node_.set_duration_micros(number(key, value));
    } else if (key == "data_deps" || key == "ctrl_deps" || key == "ctrlDeps") {
      require(value.kind() == Json::Kind::kArray, key, "a list of ids");
      auto* parents = key == "data_deps" ? node_.mutable_data_deps() : node_.mutable_ctrl_deps();
      for (const Json& id : value.items()) parents->Add(number(key, id, UINT64_MAX));
    } else if (key == schema::kIsCpuOp) {
      require(value.kind() == Json::Kind::kBool, key, "true or false");
      attribute(key).set_bool_val(value.text() == "true");
    } else if (key == schema::kTensorSize) {
      attribute(key).set_uint64_val(number(key, value));
    } else if (key == schema::kCommType || key == schema::kCommSize || key == schema::kNumOps) {
      attribute(key).set_int64_val(static_cast<std::int64_t>(number(key, value)));
    } else if (std::ranges::count(kNarrow, key) > 0) {
      attribute(key).set_int32_val(static_cast<std::int32_t>(number(key, value, INT32_MAX)));
    } else {
      return false;
    }
    return true;
  }

  std::string encoded() const { return node_.SerializeAsString(); }

 private:
  static void require(bool holds, const std::string& key, std::string_view wanted) {
    if (!holds) throw Error(code::kBadJsonTrace, fmt::format("`{}` takes {}", key, wanted));
  }

  static std::uint64_t number(const std::string& key, const Json& value,
                              std::uint64_t most = INT64_MAX) {
    const std::optional<std::uint64_t> whole = value.as_unsigned();
    if (!whole || *whole > most) require(false, key, fmt::format("whole numbers up to {}", most));
    return *whole;
  }

  ChakraProtoMsg::AttributeProto& attribute(const std::string& name) {
    ChakraProtoMsg::AttributeProto& added = *node_.add_attr();
    added.set_name(name);
    return added;
  }

  ChakraProtoMsg::Node node_;
};

class JsonTraceReader {
 public:
  JsonTraceReader(std::string text, const std::string& name) : text_(std::move(text)), name_(name) {
    text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
  }

  JsonTraces read(Rank rank) {
    const Pieces documents = split_documents();
    const Members members = members_of(documents[0]);
    const auto has = [&](std::string_view key) {
      return std::ranges::count(members, key, &Members::value_type::first) > 0;
    };
    if (!has(kJsonTracesKey) && !has(kFeederKey)) {
      const bool has_header = !has("id") && !has("name") && !has("type");
      TraceMessages& messages = result_.ranks[rank];
      if (has_header) messages.header = encode<ChakraProtoMsg::GlobalMetadata>(documents[0]);
      messages.nodes = encode_nodes(std::span(documents).subspan(has_header ? 1 : 0));
    } else if (documents.size() > 1) {
      fail(documents[1], "nothing should follow the document");
    } else if (has(kFeederKey)) {
      read_feeder_layout(members, result_.ranks[rank]);
    } else {
      read_own_layout(members);
    }
    if (!unknown_keys_.empty()) {
      const std::vector<std::string> keys(unknown_keys_.begin(), unknown_keys_.end());
      result_.warnings.push_back(
          as_warning({code::kLeftOut, fmt::format("{}: a trace has no place for {}", name_,
                                                  join_words(keys, "or"))}));
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] void fail(std::string_view piece, std::string message,
                         std::string_view code = code::kBadJsonTrace) const {
    const auto offset = static_cast<std::size_t>(piece.data() - text_.data());
    throw Error({.code = code,
                 .message = std::move(message),
                 .location = locate(name_, text_, offset, piece.size())});
  }

  // simdjson reads past the end of a piece, into the rest of the text or its reserved padding.
  ondemand::document open(std::string_view piece) {
    return parser_.iterate(piece, piece.size() + simdjson::SIMDJSON_PADDING).value();
  }

  // Splits the text into top-level objects. simdjson's document stream would skip a truncated last
  // object, and does not report where an error is.
  Pieces split_documents() const {
    Pieces documents;
    const std::string_view text = text_;
    std::size_t start = 0;
    std::size_t depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (in_string) {
        in_string = c != '"';
        at += c == '\\' ? 1 : 0;
      } else if (c == '{') {
        if (depth++ == 0) start = at;
      } else if (depth > 0) {
        in_string = c == '"';
        if (c == '}' && --depth == 0) documents.push_back(text.substr(start, at + 1 - start));
      } else if (c != ' ' && c != '\t' && c != '\n') {
        fail(text.substr(at, 1), "expected an object", code::kBadJson);
      }
    }
    if (depth > 0 || documents.empty())
      fail(text.substr(start, 1), "the file ends inside this object", code::kBadJson);
    return documents;
  }

  Members members_of(std::string_view piece) {
    if (!piece.starts_with('{')) fail(piece, "expected an object");
    Members members;
    try {
      ondemand::document document = open(piece);
      for (ondemand::field field : document.get_object()) {
        std::string key(field.unescaped_key().value());
        members.emplace_back(std::move(key), source_of(field.value()));
      }
    } catch (const simdjson::simdjson_error& error) {
      fail(piece, fmt::format("this object is not valid JSON: {}", error.what()), code::kBadJson);
    }
    return members;
  }

  Pieces items_of(std::string_view piece) {
    if (!piece.starts_with('[')) fail(piece, "expected a list");
    Pieces items;
    try {
      ondemand::document document = open(piece);
      for (auto item : document.get_array()) items.push_back(source_of(item.value()));
    } catch (const simdjson::simdjson_error& error) {
      fail(items.empty() ? piece : items.back(),
           fmt::format("the list is not valid JSON from here on: {}", error.what()),
           code::kBadJson);
    }
    return items;
  }

  Json small_value(std::string_view piece) const {
    try {
      return Json::parse(piece, "this");
    } catch (const Error& error) {
      fail(piece, error.what(), code::kBadJson);
    }
  }

  void check_type_name(std::string_view piece) const {
    const Json node = small_value(piece);
    const Json& type = node["type"];
    ChakraProtoMsg::NodeType known{};
    if (type.kind() != Json::Kind::kString || !type.text().ends_with("_NODE") ||
        ChakraProtoMsg::NodeType_Parse(type.text(), &known))
      return;
    fail(piece,
         fmt::format("the type {} is from a newer schema than etforge's, or misspelt", type.text()),
         code::kNewerSchema);
  }

  template <typename Message>
  std::string encode(std::string_view piece) const {
    constexpr std::size_t kLongestReason = 200;
    Message message;
    const auto status = google::protobuf::util::JsonStringToMessage(std::string(piece), &message);
    if (status.ok()) return message.SerializeAsString();
    if constexpr (std::is_same_v<Message, ChakraProtoMsg::Node>) check_type_name(piece);
    const std::string reason(status.message());
    fail(piece, fmt::format("this does not fit Chakra's schema: {}",
                            reason.substr(0, std::min(reason.find('\n'), kLongestReason))));
  }

  std::vector<std::string> encode_nodes(std::span<const std::string_view> pieces) const {
    std::vector<std::string> nodes(pieces.size());
    parallel_for(divide_up(pieces.size(), kNodesInBatch), [&](std::size_t batch) {
      const std::size_t first = batch * kNodesInBatch;
      const std::size_t count = std::min(kNodesInBatch, pieces.size() - first);
      auto encoded = nodes_from_json(pieces.subspan(first, count));
      // One by one, the node that is at fault gets its error.
      for (std::size_t i = 0; i < count; ++i)
        nodes[first + i] =
            encoded ? std::move((*encoded)[i]) : encode<ChakraProtoMsg::Node>(pieces[first + i]);
    });
    return nodes;
  }

  void note_unknown(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    unknown_keys_.insert(fmt::format("`{}`", key));
  }

  void read_own_layout(const Members& members) {
    Pieces ranks;
    result_.members = Json::object();
    for (const auto& [key, piece] : members) {
      if (key == "ranks") {
        ranks = items_of(piece);
        continue;
      }
      const Json value = small_value(piece);
      if (key == kJsonTracesKey && value.as_unsigned() != kJsonTracesVersion)
        fail(piece, fmt::format("this etforge reads only version {}", kJsonTracesVersion));
      result_.members.add(key, value);
    }
    if (ranks.empty()) throw Error(code::kBadJsonTrace, name_ + " has no ranks");
    for (const std::string_view rank : ranks) read_own_rank(rank);
  }

  void read_own_rank(std::string_view object) {
    std::uint64_t rank = INT32_MAX;
    TraceMessages messages;
    for (const auto& [key, piece] : members_of(object)) {
      if (key == "rank") {
        rank = small_value(piece).as_unsigned().value_or(INT32_MAX);
      } else if (key == "header") {
        messages.header = encode<ChakraProtoMsg::GlobalMetadata>(piece);
      } else if (key == "nodes") {
        messages.nodes = encode_nodes(items_of(piece));
      } else {
        note_unknown(key);
      }
    }
    if (rank >= INT32_MAX) fail(object, "this needs a `rank`, as a whole number");
    if (!result_.ranks.emplace(static_cast<Rank>(rank), std::move(messages)).second)
      fail(object, fmt::format("rank {} appears twice", rank));
  }

  void read_feeder_layout(const Members& members, TraceMessages& messages) {
    ChakraProtoMsg::GlobalMetadata header;
    header.set_version(std::string(schema::kVersion));
    messages.header = header.SerializeAsString();
    Pieces nodes;
    for (const auto& [key, piece] : members) {
      if (key == kFeederKey) nodes = items_of(piece);
      if (key != kFeederKey) note_unknown(key);
    }
    messages.nodes.resize(nodes.size());
    parallel_for(nodes.size(), [&](std::size_t i) { messages.nodes[i] = feeder_node(nodes[i]); });
  }

  std::string feeder_node(std::string_view piece) {
    const Json object = small_value(piece);
    if (object["Id"].is_null() || object["NodeType"].is_null())
      fail(piece, "a node needs `Id` and `NodeType`");
    FeederNode node;
    try {
      for (std::size_t i = 0; i < object.keys().size(); ++i) {
        if (!node.set(object.keys()[i], object.items()[i])) note_unknown(object.keys()[i]);
      }
    } catch (const Error& error) {
      fail(piece, error.what());
    }
    return node.encoded();
  }

  std::string text_;
  const std::string& name_;
  ondemand::parser parser_;
  JsonTraces result_;
  std::mutex mutex_;
  std::set<std::string> unknown_keys_;
};

}  // namespace

bool is_json_traces(std::string_view start) {
  std::string dense(start);
  std::erase_if(dense, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  const auto has = [&](const std::string& part) { return dense.find(part) != std::string::npos; };
  const auto starts = [&](std::string_view key) { return dense.starts_with(key); };
  if (!starts("{")) return false;
  if (has(fmt::format("\"{}\":", kJsonTracesKey)) || has(fmt::format("\"{}\":", kFeederKey)))
    return true;
  // The jsonizer's header may be longer than `start`, so also accept the way that it begins.
  static constexpr auto kStarts =
      std::to_array<std::string_view>({"{}", R"({"version":)", R"({"id":)", R"({"name":)"});
  return has(R"("attr":[{"name":)") || (has("}{") && std::ranges::any_of(kStarts, starts));
}

JsonTraces parse_json_traces(std::string text, const std::string& name, Rank rank) {
  return JsonTraceReader(std::move(text), name).read(rank);
}

}  // namespace etforge
