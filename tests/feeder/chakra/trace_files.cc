#include "trace_files.h"

#include <sstream>
#include <stdexcept>

#include <google/protobuf/util/delimited_message_util.h>
#include <zlib.h>

namespace etforge::test {

ChakraProtoMsg::Node make_node(std::uint64_t id, const Ids& data, const Ids& control) {
  ChakraProtoMsg::Node node;
  node.set_id(id);
  node.set_name("n" + std::to_string(id));
  node.set_type(ChakraProtoMsg::COMP_NODE);
  node.set_duration_micros(10 * id);
  node.mutable_data_deps()->Add(data.begin(), data.end());
  node.mutable_ctrl_deps()->Add(control.begin(), control.end());
  return node;
}

ChakraProtoMsg::AttributeProto& add_attribute(ChakraProtoMsg::Node& node, const std::string& name) {
  node.add_attr()->set_name(name);
  return *node.mutable_attr(node.attr_size() - 1);
}

Messages one_node_for_each_integer_type() {
  Messages nodes;
  const auto next = [&]() -> ChakraProtoMsg::AttributeProto& {
    return add_attribute(nodes.emplace_back(make_node(nodes.size())), "comm_size");
  };
  next().set_int32_val(100);
  next().set_int64_val(101);
  next().set_uint32_val(102);
  next().set_uint64_val(103);
  next().set_sint32_val(104);
  next().set_sint64_val(105);
  next().set_fixed32_val(106);
  next().set_fixed64_val(107);
  next().set_sfixed32_val(108);
  next().set_sfixed64_val(109);
  return nodes;
}

std::string delimited(const google::protobuf::MessageLite& message) {
  std::ostringstream out;
  google::protobuf::util::SerializeDelimitedToOstream(message, &out);
  return out.str();
}

std::string without_header(const Messages& nodes) {
  std::string bytes;
  for (const auto& node : nodes) bytes += delimited(node);
  return bytes;
}

std::string encode(const Messages& nodes) {
  ChakraProtoMsg::GlobalMetadata header;
  header.set_version("0.0.4");
  return delimited(header) + without_header(nodes);
}

std::string gzipped(const std::string& bytes) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY);
  std::string input = bytes;
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw std::runtime_error("zlib could not pack the input");
  return packed;
}

}  // namespace etforge::test
