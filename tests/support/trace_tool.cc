// For transcripts: `trace_tool write FILE` makes a trace from the text on standard input, and
// `trace_tool show FILE` prints one, both through libprotobuf.
#include <fstream>
#include <iostream>
#include <sstream>

#include "support/environment.h"
#include "support/proto_trace.h"

namespace {

// A line for each node, in the form that `write` takes, without etforge's own attributes.
void show(const ChakraProtoMsg::Node& node) {
  std::cout << "id=" << node.id() << " type=" << ChakraProtoMsg::NodeType_Name(node.type())
            << " name=" << node.name();
  for (int i = 0; i < node.data_deps_size(); ++i)
    std::cout << (i == 0 ? " deps=" : ",") << node.data_deps(i);
  for (int i = 0; i < node.ctrl_deps_size(); ++i)
    std::cout << (i == 0 ? " ctrl=" : ",") << node.ctrl_deps(i);
  if (node.duration_micros() > 0) std::cout << " us=" << node.duration_micros();
  for (const auto& attribute : node.attr()) {
    if (attribute.name().starts_with("etforge.") ||
        (attribute.name() == "is_cpu_op" && !attribute.bool_val()))
      continue;
    std::cout << ' ' << attribute.name() << '=';
    if (attribute.has_string_val()) {
      std::cout << '"' << attribute.string_val() << '"';
    } else if (attribute.has_bool_list()) {
      for (const bool flag : attribute.bool_list().values()) std::cout << (flag ? 't' : 'f');
    } else {
      std::cout << attribute.int64_val() + attribute.int32_val() + attribute.uint64_val() +
                       (attribute.bool_val() ? 1 : 0);
    }
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  using etforge::test::ProtoTrace;
  if (argc != 3) return 2;
  try {
    if (std::string_view(argv[1]) == "show") {
      for (const auto& node : ProtoTrace::parse(etforge::test::slurp(argv[2])).nodes) show(node);
    } else {
      std::ostringstream text;
      text << std::cin.rdbuf();
      std::ofstream(argv[2], std::ios::binary) << ProtoTrace::from_text(text.str()).bytes();
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
