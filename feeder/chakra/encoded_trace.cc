#include "etforge/feeder/chakra/encoded_trace.h"

#include <span>
#include <stdexcept>
#include <utility>

#include "etforge/feeder/file_feeder.h"
#include "etforge/trace/et_reader.h"
#include "etforge/trace/schema.h"
#include "etforge/trace/wire.h"

namespace etforge::chakra {
namespace {

// Chakra's interface has no way to raise a limit, so this is near what a graph can index.
constexpr std::uint64_t kMostNodes = 1U << 30U;

// Simulators that were written for Chakra catch std::runtime_error.
Graph read_graph(const std::string& path, const ReadOptions& options, EdgeKinds obeyed) {
  try {
    TraceFile file = read_trace_file(path, options);
    file.graph = with_edges(std::move(file.graph), obeyed);
    check_runs_to_end(file, path, false);
    return std::move(file.graph);
  } catch (const Error& error) {
    throw std::runtime_error(error.what());
  }
}

NodeId id_in(std::string_view message) {
  NodeId id = 0;
  wire::Field field;
  for (wire::Reader reader(message); reader.next(field);) {
    if (field.number == schema::kId) id = field.bits;
  }
  return id;
}

bool parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

Graph with_edges(Graph graph, EdgeKinds kinds) {
  std::uint32_t kept = 0;
  std::uint32_t edge = 0;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (; edge < graph.dependency_starts[node + 1]; ++edge) {
      const Dependency dependency = graph.dependencies[edge];
      if (kinds.include(dependency.is_control())) graph.dependencies[kept++] = dependency;
    }
    graph.dependency_starts[node + 1] = kept;
  }
  graph.dependencies.erase(graph.dependencies.begin() + kept, graph.dependencies.end());
  std::erase_if(graph.dangling, [&](const auto& lost) { return !kinds.include(lost.is_control); });
  return graph;
}

EncodedTrace::EncodedTrace(std::string path, EdgeKinds obeyed) : path_(std::move(path)) {
  std::vector<StringId> in_file_order;
  const ReadOptions options{
      .limits = {.max_nodes = kMostNodes},
      .on_message = [&](std::string_view bytes) { in_file_order.push_back(messages_.add(bytes)); }};
  Graph graph = read_graph(path_, options, obeyed);

  header_ = in_file_order.front();
  nodes_.resize(graph.size());
  for (const StringId message : std::span(in_file_order).subspan(1)) {
    nodes_[graph.find(id_in(messages_[message]))] = message;
  }

  // Drop the graph's strings, since the encoded messages hold them too.
  for (Node& node : graph.nodes) node.name = node.extras = StringId::kEmpty;
  const StringPool discarded = std::exchange(graph.strings, {});
  graph_ = std::make_shared<const Graph>(std::move(graph));
}

ChakraProtoMsg::GlobalMetadata EncodedTrace::decode_header() const {
  ChakraProtoMsg::GlobalMetadata header;
  if (!parse(messages_[header_], header)) {
    throw std::runtime_error(path_ + ": protobuf cannot decode the header");
  }
  return header;
}

std::shared_ptr<ChakraProtoMsg::Node> EncodedTrace::decode(NodeIndex node) const {
  auto message = std::make_shared<ChakraProtoMsg::Node>();
  if (!parse(messages_[nodes_[node]], *message)) {
    throw std::runtime_error(path_ + ": protobuf cannot decode " + describe_node(*graph_, node));
  }
  return message;
}

}  // namespace etforge::chakra
