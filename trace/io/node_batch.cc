#include "etforge/trace/io/node_batch.h"

#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>
#include <simdjson.h>

#include "et_def.pb.h"
#include "etforge/trace/wire.h"

namespace etforge {
namespace {

constexpr const char* kBatchType = "etforge/Batch";
constexpr int kNodesField = 1;

// Knows the schema, and `message Batch { repeated Node nodes = 1; }`.
google::protobuf::util::TypeResolver* batch_resolver() {
  namespace protobuf = google::protobuf;
  static protobuf::DescriptorPool pool;
  static const std::unique_ptr<protobuf::util::TypeResolver> shared_resolver = [] {
    protobuf::FileDescriptorProto file;
    const protobuf::Descriptor* node = ChakraProtoMsg::Node::descriptor();
    node->file()->CopyTo(&file);
    pool.BuildFile(file);
    file.Clear();
    file.set_name("batch.proto");
    file.set_syntax("proto3");
    file.add_dependency(node->file()->name());
    protobuf::DescriptorProto* batch = file.add_message_type();
    batch->set_name("Batch");
    protobuf::FieldDescriptorProto* nodes = batch->add_field();
    nodes->set_name("nodes");
    nodes->set_number(kNodesField);
    nodes->set_label(protobuf::FieldDescriptorProto::LABEL_REPEATED);
    nodes->set_type_name(fmt::format(".{}", node->full_name()));
    pool.BuildFile(file);
    return std::unique_ptr<protobuf::util::TypeResolver>(
        protobuf::util::NewTypeResolverForDescriptorPool("etforge", &pool));
  }();
  return shared_resolver.get();
}

}  // namespace

std::optional<std::vector<std::string>> nodes_to_json(std::span<const std::string> nodes) {
  std::string batch;
  for (const std::string& node : nodes) wire::append_field(batch, kNodesField, node);
  std::string json;
  if (!google::protobuf::util::BinaryToJsonString(batch_resolver(), kBatchType, batch, &json).ok())
    return std::nullopt;
  std::vector<std::string> lines;
  simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(json);
  simdjson::ondemand::document document = parser.iterate(padded);
  for (simdjson::ondemand::object object : document["nodes"])
    lines.emplace_back(object.raw_json().value());
  return lines;
}

std::optional<std::vector<std::string>> nodes_from_json(std::span<const std::string_view> objects) {
  std::string batch;
  const std::string json = fmt::format(R"({{"nodes":[{}]}})", fmt::join(objects, ","));
  if (!google::protobuf::util::JsonToBinaryString(batch_resolver(), kBatchType, json, &batch).ok())
    return std::nullopt;
  std::vector<std::string> nodes;
  ChakraProtoMsg::Node node;
  // The translator keeps the order of the keys, so parse its bytes to get the usual ones.
  for (wire::Reader reader(batch); !reader.at_end();) {
    reader.varint();  // The key of `nodes`.
    const std::string_view bytes = reader.bytes(reader.varint());
    if (!node.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
    nodes.push_back(node.SerializeAsString());
  }
  return nodes.size() == objects.size() ? std::optional(std::move(nodes)) : std::nullopt;
}

}  // namespace etforge
