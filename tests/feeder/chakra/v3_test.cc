#include <typeinfo>

#include "both_versions.h"

namespace etforge::test {
namespace {

using Chakra::FeederV3::ChakraAttr;
using Chakra::FeederV3::DependancyResolver;
using Set = std::unordered_set<std::uint64_t>;

TEST_CASE("v3: plain, gzipped and headerless files give the lowest id first") {
  check_forms_of_file();
}
TEST_CASE("v3: a file that could not run to its end is refused") { check_bad_files(); }
TEST_CASE("v3: a read-only file is read and closed") { check_file_is_left_alone(); }
TEST_CASE("v3: every integer type is read") { check_integer_types(); }
TEST_CASE("v3: each getter reads its own field") { check_getters(); }
TEST_CASE("v3: a node is decoded only when asked for") { check_lazy_decoding(); }

TEST_CASE("v3: control edges bind like data edges") {
  CHECK(drain(open_nodes({make_node(1, {}, {2}), make_node(2)})) == Ids{2, 1});
  CHECK(refusal_of(encode({make_node(1, {}, {2}), make_node(2, {1})})) == Containing{"a cycle"});
  CHECK(refusal_of(encode({make_node(1, {}, {5})})) ==
        Containing{"has a control dependency on node 5"});
  CHECK(refusal_of(encode({})) == Containing{"t.et has no nodes"});
}

TEST_CASE("v3: the header is public") {
  CHECK(open_nodes({make_node(1)}).global_metadata.version() == "0.0.4");
  CHECK(open_bytes(without_header({make_node(1)})).global_metadata.version().empty());
}

TEST_CASE("v3: there are nodes to issue only while one is ready") {
  auto feeder = open_nodes({make_node(1), make_node(2, {1})});
  CHECK(complaint_of([&] { feeder.freeChildrenNodes(1); }) == "node 1 is not taken");
  CHECK(complaint_of([&] { feeder.pushBackIssuableNode(1); }) == "node 1 is not taken");
  CHECK(feeder.getNextIssuableNode()->id() == 1);
  CHECK_FALSE(feeder.hasNodesToIssue());
  CHECK(feeder.getNextIssuableNode() == nullptr);
  feeder.pushBackIssuableNode(1);
  CHECK(feeder.hasNodesToIssue());
  CHECK(drain(feeder) == Ids{1, 2});
}

TEST_CASE("v3: the graph is fixed, and a handle on an unknown id throws when used") {
  auto feeder = open_nodes({make_node(1)});
  feeder.removeNode(1);
  CHECK(feeder.lookupNode(1)->name() == "n1");
  CHECK(complaint_of([&] { feeder.addNode(feeder.lookupNode(1)); }) == Containing{"is fixed"});
  CHECK_THROWS_AS(feeder.getDependancyResolver().add_node(make_node(2)), std::runtime_error);
  CHECK_THROWS_AS(feeder.getDependancyResolver().resolve_dependancy_free_nodes(),
                  std::runtime_error);
  const auto stranger = feeder.lookupNode(2);
  CHECK(complaint_of([&] { stranger->id(); }) == Containing{"t.et has no node 2"});
  CHECK(complaint_of([&] { stranger->name(); }) == Containing{"t.et has no node 2"});
}

TEST_CASE("v3: the resolver gives any free node, and the feeder the lowest of the rest") {
  auto feeder = open_nodes({make_node(1, {4}), make_node(2), make_node(3), make_node(4)});
  DependancyResolver& resolver = feeder.getDependancyResolver();
  const Set& free = resolver.get_dependancy_free_nodes();
  CHECK(free == Set{2, 3, 4});
  CHECK(complaint_of([&] { resolver.take_node(1); }) == "node 1 is not free");
  resolver.take_node(4);
  resolver.take_node(2);
  CHECK(resolver.get_ongoing_nodes() == Set{2, 4});
  for (int round = 0; round < 20; ++round) {
    resolver.push_back_node(2);
    resolver.take_node(2);
  }
  resolver.finish_node(4);
  CHECK(free == Set{1, 3});
  CHECK(resolver.get_ongoing_nodes() == Set{2});
  CHECK(drain(feeder) == Ids{1, 3});
}

TEST_CASE("v3: a handle and its attributes outlast the feeder's cache") {
  Messages chain = {make_node(0)};
  add_attribute(chain[0], "colour").set_string_val("red");
  for (std::uint64_t id = 1; id < 100; ++id) chain.push_back(make_node(id, {id - 1}));
  auto feeder = open_nodes(chain);
  const auto first = feeder.lookupNode(0);
  const ChakraAttr* colour = nullptr;
  CHECK_FALSE(first->get_attr_msg("shape", &colour));
  REQUIRE(first->get_attr_msg("colour", &colour));
  std::uint64_t micros = 0;
  while (const auto node = feeder.getNextIssuableNode()) {
    micros += node->runtime();
    feeder.freeChildrenNodes(node->id());
  }
  CHECK(micros == 49500);
  CHECK(colour->string_val() == "red");
  CHECK(feeder.lookupNode(1)->name() == "n1");
}

TEST_CASE("v3: each layer shows its own edges") {
  auto feeder = open_nodes({make_node(1), make_node(2), make_node(3, {1}, {2})});
  DependancyResolver& resolver = feeder.getDependancyResolver();
  const auto& data = resolver.get_data_dependancy();
  const auto& control = resolver.get_ctrl_dependancy();
  const auto& enabled = resolver.get_enabled_dependancy();
  CHECK(data.get_parents(3) == Set{1});
  CHECK(control.get_parents(3) == Set{2});
  CHECK(enabled.get_parents(3) == Set{1, 2});
  CHECK(data.get_children(1) == Set{3});
  CHECK(control.get_children(1).empty());
  CHECK(enabled.get_children(2) == Set{3});

  CHECK(complaint_of([&] { resolver.get_data_dependancy_mut().take_node(1); }) ==
        Containing{"through the resolver or its enabled layer"});
  resolver.get_enabled_dependancy_mut().take_node(1);
  CHECK(control.get_ongoing_nodes() == Set{1});
  resolver.get_enabled_dependancy_mut().finish_node(1);
  CHECK(enabled.get_parents(3) == Set{2});
  CHECK(data.get_dependancy_free_nodes() == Set{2, 3});
  CHECK(control.get_dependancy_free_nodes() == Set{2});
  CHECK_THROWS_AS(data.get_children(1), std::out_of_range);
  CHECK_THROWS_AS(data.get_parents(9), std::out_of_range);
}

TEST_CASE("v3: a resolver of one's own obeys the chosen edges") {
  CHECK_THROWS_AS(DependancyResolver(false, false), std::runtime_error);
  for (const bool obeys_data : {true, false}) {
    DependancyResolver resolver(obeys_data, !obeys_data);
    CHECK(complaint_of([&] { resolver.resolve_dependancy_free_nodes(); }) ==
          "the graph has no nodes");
    resolver.add_node(make_node(1, {}, {2}));
    CHECK(resolver.get_ctrl_dependancy().get_children(2) == Set{1});
    resolver.add_node(make_node(2, {1}));
    resolver.get_ctrl_dependancy_mut().add_node_children(2, {3});
    resolver.get_enabled_dependancy_mut().add_node(3, {1});
    CHECK(resolver.get_ctrl_dependancy().get_children(2) == Set{1, 3});
    CHECK(complaint_of([&] { resolver.take_node(1); }) ==
          "call resolve_dependancy_free_nodes() first");

    resolver.resolve_dependancy_free_nodes();
    const std::uint64_t root = obeys_data ? 1 : 2;
    CHECK(resolver.get_dependancy_free_nodes() == Set{root});
    resolver.take_node(root);
    resolver.finish_node(root);
    CHECK(resolver.get_dependancy_free_nodes() == (obeys_data ? Set{2, 3} : Set{1}));
  }

  DependancyResolver circular(true, true);
  circular.add_node(make_node(1, {1}));
  CHECK(complaint_of([&] { circular.resolve_dependancy_free_nodes(); }) ==
        "the graph has a cycle: node 1 -> node 1");
}

TEST_CASE("v3: absent attributes throw, but for three, unless given a default") {
  auto feeder = open_nodes({make_node(1)});
  const auto node = feeder.lookupNode(1);
  CHECK_FALSE(node->is_cpu_op());
  CHECK(node->tensor_loc() == 0);
  CHECK(node->comm_priority<int>() == 0);
  CHECK(node->is_cpu_op<bool>(true));
  CHECK(node->comm_src(4) == 4);
  CHECK(node->pg_name<std::string>("none") == "none");
  CHECK(node->get_inputs_values("none") == "none");
  CHECK_FALSE(node->has_attr("comm_tag"));
  CHECK(complaint_of([&] { node->comm_tag(); }) ==
        R"(the attribute "comm_tag" of node 1 is absent)");
  CHECK_THROWS_AS(node->pg_name<std::string>(), std::runtime_error);
  CHECK_THROWS_AS(node->get_attr_msg("colour"), std::runtime_error);
}

TEST_CASE("v3: attributes convert between numbers, but not from a float to an integer") {
  auto message = make_node(1);
  add_attribute(message, "count").set_sint32_val(-3);
  add_attribute(message, "share").set_float_val(0.5F);
  add_attribute(message, "blob").set_bytes_val("abc");
  add_attribute(message, "flags").mutable_bool_list()->add_values(true);
  auto feeder = open_nodes({message});
  const auto node = feeder.lookupNode(1);

  CHECK(node->get_attr<std::int64_t>("count") == -3);
  CHECK(node->get_attr<double>("count", 1) == -3.0);
  CHECK(node->get_attr<double>("share") == 0.5);
  CHECK(node->get_attr<std::string>("blob") == "abc");
  CHECK(node->get_attr<ChakraAttr>("flags").bool_list().values(0));
  CHECK(complaint_of<std::bad_cast>([&] { node->get_attr<int>("share"); }) ==
        Containing{R"(the attribute "share" of node 1 is stored as float_val)"});
  CHECK_THROWS_AS(node->get_attr<std::string>("count"), std::bad_cast);
  CHECK_THROWS_AS(node->get_attr<bool>("flags"), std::invalid_argument);

  const ChakraAttr count = node->get_attr_msg("count");
  CHECK(node->get_attr_type(count) == ChakraAttr::kSint32Val);
  CHECK(node->get_attr<std::int32_t>(count, true) == -3);
  CHECK_THROWS_AS(node->get_attr<std::int64_t>(count, true), std::bad_cast);
}

TEST_CASE("v3: Chakra's sample trace is refused for its dangling control edges") {
  const auto shared = shared_dir();
  if (!shared) return;
  const std::string path = *shared / "pytorch/public/chakra-feeder/chakra.0.et.gz";
  CHECK(complaint_of([&] { Chakra::ETFeeder{path}; }) ==
        path + R"-(: node 216 "aten::flatten_dense_tensors(0)" has a control dependency on )-"
               "node 3, which is not in the file");
}

}  // namespace
}  // namespace etforge::test
