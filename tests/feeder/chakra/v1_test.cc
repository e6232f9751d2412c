#include <unordered_set>

#include "both_versions.h"

namespace etforge::test {
namespace {

using Chakra::ETFeederNode;

std::shared_ptr<ETFeederNode> wrap(const ChakraProtoMsg::Node& message) {
  return std::make_shared<ETFeederNode>(std::make_shared<ChakraProtoMsg::Node>(message));
}

Ids children_of(const ETFeederNode& node) {
  Ids ids;
  for (const auto& child : node.getChildren()) ids.push_back(child->id());
  return ids;
}

TEST_CASE("v1: plain, gzipped and headerless files give the lowest id first") {
  check_forms_of_file();
}
TEST_CASE("v1: a file that could not run to its end is refused") { check_bad_files(); }
TEST_CASE("v1: a read-only file is read and closed") { check_file_is_left_alone(); }
TEST_CASE("v1: every integer type is read") { check_integer_types(); }
TEST_CASE("v1: each getter reads its own field") { check_getters(); }
TEST_CASE("v1: a node is decoded only when asked for") { check_lazy_decoding(); }

TEST_CASE("v1: control edges are ignored, even dangling or circular ones") {
  CHECK(drain(open_nodes({make_node(1, {}, {2}), make_node(2, {}, {1, 99})})) == Ids{1, 2});
}

TEST_CASE("v1: there are nodes to issue until all are removed") {
  CHECK_FALSE(open_nodes({}).hasNodesToIssue());
  auto feeder = open_nodes({make_node(1), make_node(2, {1})});
  CHECK(feeder.getNextIssuableNode() == feeder.lookupNode(1));
  CHECK(feeder.getNextIssuableNode() == nullptr);
  CHECK(feeder.hasNodesToIssue());
  feeder.freeChildrenNodes(1);
  feeder.removeNode(1);
  feeder.removeNode(1);
  feeder.removeNode(99);
  CHECK(feeder.getNextIssuableNode()->id() == 2);
  feeder.freeChildrenNodes(2);
  CHECK(feeder.hasNodesToIssue());
  feeder.removeNode(2);
  CHECK_FALSE(feeder.hasNodesToIssue());
}

TEST_CASE("v1: unknown and removed ids are out of range") {
  auto feeder = open_nodes({make_node(1)});
  CHECK(complaint_of<std::out_of_range>([&] { feeder.lookupNode(2); }) ==
        Containing{"t.et has no node 2"});
  CHECK_THROWS_AS(feeder.pushBackIssuableNode(2), std::out_of_range);
  CHECK_THROWS_AS(feeder.freeChildrenNodes(2), std::out_of_range);
  feeder.removeNode(1);
  CHECK(complaint_of<std::out_of_range>([&] { feeder.lookupNode(1); }) ==
        Containing{"node 1 has been removed"});
  CHECK(drain(feeder) == Ids{1});
}

TEST_CASE("v1: a node that is pushed back comes once, even if it was still waiting") {
  auto feeder = open_nodes({make_node(1), make_node(2), make_node(3, {4}), make_node(4)});
  CHECK(feeder.getNextIssuableNode()->id() == 1);
  feeder.pushBackIssuableNode(1);
  feeder.pushBackIssuableNode(1);
  feeder.pushBackIssuableNode(3);
  CHECK(drain(feeder) == Ids{1, 2, 3, 4});
}

TEST_CASE("v1: freeing a parent twice does not stand in for another parent") {
  auto feeder = open_nodes({make_node(1), make_node(2, {1, 3}), make_node(3)});
  feeder.freeChildrenNodes(1);
  feeder.freeChildrenNodes(1);
  CHECK(drain(feeder) == Ids{1, 3, 2});
}

TEST_CASE("v1: added nodes join the graph") {
  auto feeder = open_nodes({make_node(5), make_node(6, {5})});
  const auto five = feeder.lookupNode(5);
  feeder.removeNode(5);
  feeder.addNode(five);
  CHECK(feeder.lookupNode(5) == five);

  feeder.addNode(wrap(make_node(1, {6})));
  feeder.addNode(wrap(make_node(2, {1, 5})));
  feeder.addNode(wrap(make_node(3)));
  CHECK_THROWS_AS(feeder.addNode(wrap(make_node(4, {99}))), std::out_of_range);
  CHECK_THROWS_AS(feeder.addNode(nullptr), std::invalid_argument);
  CHECK(children_of(*five) == Ids{6, 2});
  CHECK(drain(feeder) == Ids{3, 5, 6, 1, 2});
}

TEST_CASE("v1: children are listed once, for as long as the feeder lives") {
  std::shared_ptr<ETFeederNode> root;
  {
    auto feeder = open_nodes({make_node(1), make_node(2, {1, 1}), make_node(3, {}, {1})});
    root = feeder.lookupNode(1);
    CHECK(root->getChildren() == std::vector{feeder.lookupNode(2)});
    for (const int id : {2, 3, 3}) root->addChild(feeder.lookupNode(id));
    CHECK(children_of(*root) == Ids{2, 3});
  }
  CHECK(root->getChakraNode()->name() == "n1");
  CHECK(complaint_of([&] { root->getChildren(); }) ==
        "the children of node 1 were destroyed with its feeder");
}

TEST_CASE("v1: nothing is left to read or resolve") {
  auto feeder = open_nodes({make_node(1, {2}), make_node(2)});
  feeder.readGlobalMetadata();
  feeder.readNextWindow();
  feeder.resolveDep();
  CHECK(feeder.readNode() == nullptr);
  const auto node = feeder.lookupNode(1);
  CHECK(node->getDepUnresolvedParentIDs().empty());
  node->setDepUnresolvedParentIDs({7});
  node->addDepUnresolvedParentID(8);
  CHECK(node->getDepUnresolvedParentIDs() == Ids{7, 8});
  CHECK(drain(feeder) == Ids{2, 1});
}

TEST_CASE("v1: absent attributes are zero") {
  const auto node = wrap(make_node(1));
  CHECK(Ids{node->num_ops(), node->tensor_loc(), node->tensor_size(), node->comm_priority(),
            node->comm_size(), node->comm_src(), node->comm_dst(), node->comm_tag(),
            node->involved_dim_size()} == Ids(9, 0));
  CHECK_FALSE(node->is_cpu_op());
  CHECK(node->comm_type() == ChakraProtoMsg::ALL_REDUCE);
  CHECK(node->pg_name().empty());
}

TEST_CASE("v1: groups, other attributes and attributes of the wrong type") {
  auto message = make_node(1);
  add_attribute(message, "pg_name").set_string_val("12");
  add_attribute(message, "stream").set_int64_val(7);
  add_attribute(message, "comm_size").set_string_val("large");
  auto& dims = *add_attribute(message, "involved_dim").mutable_bool_list();
  dims.add_values(false);
  dims.add_values(true);

  const auto node = open_nodes({message}).lookupNode(1);
  CHECK(node->pg_name() == "12");
  CHECK(node->involved_dim_size() == 2);
  CHECK_FALSE(node->involved_dim(0));
  CHECK(node->involved_dim(1));
  CHECK_THROWS_AS(node->involved_dim(2), std::out_of_range);
  CHECK(node->get_other_attr("stream").int64_val() == 7);
  CHECK(node->has_other_attr("involved_dim"));
  CHECK_FALSE(node->has_other_attr("pg_name"));
  CHECK_THROWS_AS(node->get_other_attr("colour"), std::runtime_error);
  CHECK(complaint_of([&] { node->comm_size(); }) ==
        R"(the attribute "comm_size" of node 1 is not an integer)");
}

TEST_CASE("v1: Chakra's sample trace runs to its end") {
  const auto shared = shared_dir();
  if (!shared) return;
  Chakra::ETFeeder feeder(*shared / "pytorch/public/chakra-feeder/chakra.0.et.gz");
  const auto first = feeder.lookupNode(216);
  CHECK(first->name() == "aten::flatten_dense_tensors(0)");
  Ids children = children_of(*first);
  children.resize(3);
  CHECK(children == Ids{217, 430, 435});

  Ids order;
  std::unordered_set<std::uint64_t> done;
  std::uint64_t micros = 0;
  std::uint64_t too_early = 0;
  while (const auto node = feeder.getNextIssuableNode()) {
    const auto message = node->getChakraNode();
    for (const auto parent : message->data_deps()) too_early += done.contains(parent) ? 0 : 1;
    order.push_back(node->id());
    done.insert(node->id());
    micros += node->runtime();
    feeder.freeChildrenNodes(node->id());
    feeder.removeNode(node->id());
  }
  REQUIRE(order.size() == 3664);
  CHECK(order[0] == 216);
  CHECK(too_early == 0);
  CHECK(micros == 381795);
  CHECK_FALSE(feeder.hasNodesToIssue());
}

}  // namespace
}  // namespace etforge::test
