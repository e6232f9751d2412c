#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "et_def.pb.h"

// Trace files through libprotobuf's generated classes, which share no code with etforge's reader
// and writer.
namespace etforge::test {

struct ProtoTrace {
  ChakraProtoMsg::GlobalMetadata header;
  std::vector<ChakraProtoMsg::Node> nodes;

  // Throws unless all the bytes are valid.
  static ProtoTrace parse(const std::string& bytes);
  // A node a line, as in `id=2 type=COMP_NODE name=a deps=0,1 ctrl=7 us=5 num_ops=9 pg_name="1"`.
  // Attributes are int64, or by their spelling strings, booleans, doubles or lists such as [t,f].
  static ProtoTrace from_text(const std::string& text);
  std::string bytes() const;
};

// Null if the node has none of that name.
const ChakraProtoMsg::AttributeProto* attribute(const ChakraProtoMsg::Node& node,
                                                std::string_view name);

// Every field, with the attributes sorted and etforge's own left out.
std::string canonical_text(ChakraProtoMsg::Node node);

// Every file of a folder.
std::map<std::string, std::string> folder_content(const std::string& folder);

}  // namespace etforge::test
