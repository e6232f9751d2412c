#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "et_def.pb.h"

// Input for the feeders, written by libprotobuf rather than by etforge. C++17.
namespace etforge::test {

using Ids = std::vector<std::uint64_t>;
using Messages = std::vector<ChakraProtoMsg::Node>;

// A compute node named "n<id>" that lasts 10 * id microseconds.
ChakraProtoMsg::Node make_node(std::uint64_t id, const Ids& data = {}, const Ids& control = {});
ChakraProtoMsg::AttributeProto& add_attribute(ChakraProtoMsg::Node& node, const std::string& name);
// Nodes 0 to 9, each with a comm_size of 100 + id in another of the ten integer types.
Messages one_node_for_each_integer_type();

std::string delimited(const google::protobuf::MessageLite& message);
std::string without_header(const Messages& nodes);
// With a header of version "0.0.4".
std::string encode(const Messages& nodes);
std::string gzipped(const std::string& bytes);

}  // namespace etforge::test
