#include "etforge/trace/io/json_writer.h"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "et_def.pb.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/io/node_batch.h"
#include "etforge/trace/io/text_repair.h"

namespace etforge {
namespace {

// Drops the fields that the schema lacks, and counts the messages that have any.
template <typename Message>
std::optional<Message> known_part(const std::string& encoded,
                                  std::atomic<std::uint64_t>& incomplete) {
  Message message;
  if (!message.ParseFromString(encoded)) return std::nullopt;
  const std::size_t size = message.ByteSizeLong();
  message.DiscardUnknownFields();
  if (message.ByteSizeLong() != size) ++incomplete;
  return message;
}

// The header, and then the nodes, each on one line.
std::vector<std::string> messages_to_json(const TraceMessages& messages, const std::string& name,
                                          Diagnostics& warnings) {
  std::atomic<std::uint64_t> incomplete = 0;
  std::atomic<std::uint64_t> repairs = 0;
  const auto or_stored = [&](std::optional<std::string> repaired, const std::string& stored) {
    repairs += repaired ? 1 : 0;
    return std::move(repaired).value_or(stored);
  };
  const auto damaged = [&](std::size_t index) {
    return Error(code::kBadTraceFile,
                 fmt::format("message {} of {} has a damaged field", index + 1, name),
                 "JSON cannot hold it; DOT and GraphML can");
  };
  std::vector<std::string> texts(messages.nodes.size() + 1);
  const std::string stored = messages.header.value_or("");
  const auto header = known_part<ChakraProtoMsg::GlobalMetadata>(
      or_stored(repaired_header(stored), stored), incomplete);
  if (!header || !google::protobuf::util::MessageToJsonString(*header, texts.data()).ok())
    throw damaged(0);
  parallel_for(divide_up(messages.nodes.size(), kNodesInBatch), [&](std::size_t batch) {
    const std::size_t first = batch * kNodesInBatch;
    std::vector<std::string> nodes;
    for (std::size_t i = first; i < std::min(first + kNodesInBatch, messages.nodes.size()); ++i) {
      const auto node = known_part<ChakraProtoMsg::Node>(
          or_stored(repaired_node(messages.nodes[i]), messages.nodes[i]), incomplete);
      if (!node) throw damaged(i + 1);
      nodes.push_back(node->SerializeAsString());
    }
    std::optional<std::vector<std::string>> lines = nodes_to_json(nodes);
    if (!lines) throw damaged(first + 1);
    std::ranges::move(*lines, &texts[first + 1]);
  });
  if (repairs > 0 && std::ranges::count(warnings, code::kBadName, &Diagnostic::code) == 0)
    warnings.push_back(repair_warning(name));
  if (incomplete > 0 && std::ranges::count(warnings, code::kLeftOut, &Diagnostic::code) == 0) {
    warnings.push_back(
        as_warning({code::kLeftOut,
                    fmt::format("fields that the schema lacks are left out, first from {} of {}",
                                count_of(incomplete, "message"), name)}));
  }
  return texts;
}

// The layout of Python's json.dumps(indent=2); protobuf's own differs between its versions.
void append_indented(std::string_view line, std::string& out) {
  std::size_t depth = 0;
  const auto new_line = [&] { out.append("\n").append(2 * depth, ' '); };
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const bool opens = c == '{' || c == '[';
    if (c == '"') {
      const std::size_t start = at++;
      while (line[at] != '"') at += line[at] == '\\' ? 2 : 1;
      out += line.substr(start, at + 1 - start);
    } else if (opens && (line[at + 1] == '}' || line[at + 1] == ']')) {
      out += line.substr(at++, 2);
    } else if (c == '}' || c == ']') {
      --depth;
      new_line();
      out += c;
    } else {
      out += c;
      depth += opens ? 1 : 0;
      if (opens || c == ',') new_line();
      if (c == ':') out += ' ';
    }
  }
}

}  // namespace

JsonTraceWriter::JsonTraceWriter(const Json& members) {
  Json start = Json::object({{kJsonTracesKey, kJsonTracesVersion}});
  for (std::size_t i = 0; i < members.keys().size(); ++i)
    start.add(members.keys()[i], members.items()[i]);
  text_ = start.dump();
  text_.resize(text_.rfind("\n}"));
  text_ += ",\n  \"ranks\": [";
}

void JsonTraceWriter::add_rank(Rank rank, const TraceMessages& messages, Diagnostics& warnings) {
  const std::vector<std::string> texts =
      messages_to_json(messages, fmt::format("rank {}", rank), warnings);
  text_ += fmt::format("{}\n    {{\n      \"rank\": {},\n",
                       std::exchange(is_empty_, false) ? "" : ",", rank);
  if (messages.header) text_ += fmt::format("      \"header\": {},\n", texts[0]);
  text_ += "      \"nodes\": [";
  for (std::size_t i = 1; i < texts.size(); ++i)
    text_.append(i == 1 ? "" : ",").append("\n        ").append(texts[i]);
  text_ += "\n      ]\n    }";
}

std::string JsonTraceWriter::finish() && { return std::move(text_) + "\n  ]\n}\n"; }

std::string jsonize(const TraceMessages& messages, const std::string& name, Diagnostics& warnings) {
  std::string text;
  for (const std::string& line : messages_to_json(messages, name, warnings))
    append_indented(line, text);
  return text;
}

}  // namespace etforge
