#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "et_feeder.h"
#include "support/catch.h"
#include "support/environment.h"
#include "trace_files.h"

// Helpers and checks for whichever version's et_feeder.h is on the include path.
namespace etforge::test {

// The file is gone by the time that the feeder is used.
inline Chakra::ETFeeder open_bytes(const std::string& bytes) {
  return {Scratch().write("t.et", bytes)};
}

inline Chakra::ETFeeder open_nodes(const Messages& nodes) { return open_bytes(encode(nodes)); }

// Runs the nodes one at a time, and returns their order.
inline Ids drain(Chakra::ETFeeder& feeder) {
  Ids order;
  while (const auto node = feeder.getNextIssuableNode()) {
    order.push_back(node->id());
    feeder.freeChildrenNodes(node->id());
    feeder.removeNode(node->id());
  }
  CHECK_FALSE(feeder.hasNodesToIssue());
  return order;
}

inline Ids drain(Chakra::ETFeeder&& feeder) { return drain(feeder); }

template <typename Exception = std::runtime_error, typename Action>
std::string complaint_of(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline std::string refusal_of(const std::string& bytes) {
  return complaint_of([&] { open_bytes(bytes); });
}

inline void check_forms_of_file() {
  const Messages nodes = {make_node(9), make_node(2, {7, 7}), make_node(7), make_node(0, {9, 2})};
  const Ids order = {7, 2, 9, 0};
  CHECK(drain(open_nodes(nodes)) == order);
  CHECK(drain(open_bytes(gzipped(encode(nodes)))) == order);
  CHECK(drain(open_bytes(without_header(nodes))) == order);

  auto feeder = open_nodes(nodes);
  for (const auto& node : nodes) CHECK(feeder.lookupNode(node.id())->name() == node.name());
}

inline void check_bad_files() {
  const std::string whole = encode({make_node(1), make_node(2, {1})});
  CHECK(refusal_of(whole.substr(0, whole.size() - 1)) == Containing{"t.et is damaged at byte"});
  CHECK(refusal_of("") == Containing{"t.et is not a Chakra trace"});
  CHECK(refusal_of(encode({make_node(1), make_node(1)})) ==
        Containing{"t.et has two nodes with the id 1"});
  CHECK(refusal_of(encode({make_node(1), make_node(2, {3}), make_node(3, {2})})) ==
        Containing{R"(t.et has a cycle: node 2 "n2" -> node 3 "n3" -> node 2 "n2")"});
  CHECK(refusal_of(encode({make_node(1, {5})})) ==
        Containing{R"(node 1 "n1" has a data dependency on node 5, which is not in the file)"});

  ChakraProtoMsg::GlobalMetadata header;
  header.set_version("0.0.4");
  header.add_attr()->set_name("etforge.nodes");
  header.mutable_attr(0)->set_uint64_val(2);
  CHECK(refusal_of(delimited(header) + delimited(make_node(1))) ==
        Containing{"t.et is cut short: it has 1 of its 2 nodes"});

  const Scratch folder;
  CHECK(complaint_of([&] { Chakra::ETFeeder(folder / "absent.et"); }) == Containing{"absent.et"});
  CHECK_FALSE(std::filesystem::exists(folder / "absent.et"));
}

inline void check_file_is_left_alone() {
  namespace fs = std::filesystem;
  const auto descriptors = [] { return std::distance(fs::directory_iterator("/dev/fd"), {}); };
  const Scratch folder;
  const std::string path = folder.write("t.et", encode({make_node(1)}));
  fs::permissions(path, fs::perms::owner_read);
  const auto before = descriptors();
  Chakra::ETFeeder feeder(path);
  CHECK(descriptors() == before);
  CHECK(feeder.getNextIssuableNode()->runtime() == 10);
}

inline void check_integer_types() {
  auto feeder = open_nodes(one_node_for_each_integer_type());
  for (std::uint64_t id = 0; id < 10; ++id) CHECK(feeder.lookupNode(id)->comm_size() == 100 + id);
}

inline void check_getters() {
  auto message = make_node(3);
  message.set_type(ChakraProtoMsg::COMM_COLL_NODE);
  add_attribute(message, "is_cpu_op").set_int32_val(1);
  add_attribute(message, "num_ops").set_uint64_val(1ULL << 40U);
  add_attribute(message, "tensor_loc").set_uint32_val(2);
  add_attribute(message, "tensor_size").set_int64_val(1LL << 33U);
  add_attribute(message, "comm_type").set_uint32_val(ChakraProtoMsg::ALL_GATHER);
  add_attribute(message, "comm_priority").set_int64_val(4);
  add_attribute(message, "comm_src").set_uint64_val(5);
  add_attribute(message, "comm_dst").set_sint32_val(6);
  add_attribute(message, "comm_tag").set_fixed64_val(7);
  message.mutable_inputs()->set_values("iv");
  message.mutable_inputs()->set_shapes("is");
  message.mutable_inputs()->set_types("it");
  message.mutable_outputs()->set_values("ov");
  message.mutable_outputs()->set_shapes("os");
  message.mutable_outputs()->set_types("ot");

  auto feeder = open_nodes({message});
  const auto node = feeder.lookupNode(3);
  CHECK(node->type() == ChakraProtoMsg::COMM_COLL_NODE);
  CHECK(node->runtime() == 30);
  CHECK(node->is_cpu_op());
  CHECK(node->num_ops() == 1ULL << 40U);
  CHECK(node->tensor_size() == 1ULL << 33U);
  CHECK(node->comm_type() == ChakraProtoMsg::ALL_GATHER);
  CHECK(Ids{node->tensor_loc(), node->comm_priority(), node->comm_src(), node->comm_dst(),
            node->comm_tag()} == Ids{2, 4, 5, 6, 7});
  CHECK(node->get_inputs_values() + node->get_inputs_shapes() + node->get_inputs_types() ==
        "ivisit");
  CHECK(node->get_outputs_values() + node->get_outputs_shapes() + node->get_outputs_types() ==
        "ovosot");
}

// Only protobuf minds a name that is not UTF-8, so the time of its complaint shows when it decodes.
inline void check_lazy_decoding() {
  std::string bytes = encode({make_node(1), make_node(2)});
  bytes[bytes.rfind("n2")] = '\xff';
  auto feeder = open_bytes(bytes);
  CHECK(feeder.getNextIssuableNode()->name() == "n1");
  CHECK(complaint_of([&] { feeder.lookupNode(2)->name(); }) ==
        Containing{"t.et: protobuf cannot decode node 2"});
}

}  // namespace etforge::test
