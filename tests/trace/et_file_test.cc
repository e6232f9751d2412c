#include <algorithm>
#include <utility>

#include <google/protobuf/text_format.h>

#include "etforge/trace/io/et_writer.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

using ChakraProtoMsg::AttributeProto;
using google::protobuf::FieldDescriptor;

// Sets the value field with this number to `value`, or to a list of two of it.
void fill(google::protobuf::Message& message, const FieldDescriptor* field, int value) {
  const auto* reflection = message.GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    auto& list = *reflection->MutableMessage(&message, field);
    for (int i = 0; i < 2; ++i) fill(list, list.GetDescriptor()->field(0), value);
    return;
  }
  const bool is_text = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
  const std::string text =
      is_text ? "'v'"
              : std::to_string(field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL ? 1 : value);
  REQUIRE(google::protobuf::TextFormat::ParseFieldValueFromString(text, field, &message));
}

void add(ChakraProtoMsg::Node& node, const std::string& name, int field, int value) {
  AttributeProto& added = *node.add_attr();
  added.set_name(name);
  fill(added, AttributeProto::descriptor()->FindFieldByNumber(field), value);
}

// Through `generate --target chakra`, node for node.
void require_round_trip(const std::vector<ProtoTrace>& traces, const std::string& groups = "{}") {
  const Scratch scratch;
  scratch.write("in/comm_group.json", groups);
  for (Rank rank = 0; rank < traces.size(); ++rank)
    scratch.write("in/" + rank_file_name("w", rank), traces[rank].bytes());
  const Diagnostics findings =
      generate(Input::load(scratch / "in", {}), scratch / "out", Target::kChakra);
  REQUIRE(rendered(findings).empty());
  for (Rank rank = 0; rank < traces.size(); ++rank) {
    const ProtoTrace written =
        ProtoTrace::parse(slurp(scratch / ("out/" + rank_file_name("workload", rank))));
    CHECK(written.header.version() == traces[rank].header.version());
    REQUIRE(written.nodes.size() == traces[rank].nodes.size());
    for (std::size_t i = 0; i < written.nodes.size(); ++i)
      CHECK(canonical_text(written.nodes[i]) == canonical_text(traces[rank].nodes[i]));
  }
}

// The wire format by hand, for schemas that no generated class has.
std::string number(int field, int value) {
  return (field < 16 ? std::string{static_cast<char>(field << 3)}
                     : std::string{static_cast<char>(field << 3 | 0x80), 1}) +
         static_cast<char>(value);
}
std::string framed(const std::string& message) {
  return static_cast<char>(message.size()) + message;
}
std::string nested(int field, const std::string& payload) {
  return static_cast<char>(field << 3 | 2) + framed(payload);
}

// The nodes of a file, as today's schema has them.
std::vector<std::string> translated(const std::string& bytes) {
  const Scratch scratch;
  std::vector<std::string> nodes;
  bool is_header = true;
  read_trace_file(
      scratch.write("w.0.eg", bytes), {.on_message = [&](std::string_view message) {
        ChakraProtoMsg::Node node;
        if (!std::exchange(is_header, false) && node.ParseFromString(std::string(message)))
          nodes.push_back(canonical_text(node));
      }});
  return nodes;
}

}  // namespace

TEST_CASE("every field and every attribute type is kept") {
  ProtoTrace trace = ProtoTrace::from_text(
      "id=4 type=METADATA_NODE name=all\nid=900 type=COMP_NODE ctrl=4 deps=4,4 us=7 num_ops=5");
  for (int field = 3; field <= 32; ++field)
    add(trace.nodes[0], "a" + std::to_string(field), field, 77);
  trace.nodes[0].mutable_attr(0)->set_doc_string("doc");
  trace.nodes[1].mutable_attr(0)->set_doc_string("a known attribute may have one too");
  trace.nodes[1].set_start_time_micros(123);
  trace.nodes[1].mutable_inputs()->set_shapes("[[2, 3]]");
  trace.nodes[1].mutable_outputs()->set_values(std::string(100'000, 'x'));
  require_round_trip({trace});
}

TEST_CASE("integer attributes may have any width, and keep it") {
  for (int field = 7; field <= 25; field += 2) {
    std::vector<ProtoTrace> traces;
    for (int rank = 0; rank < 3; ++rank) {
      ProtoTrace trace = ProtoTrace::from_text(
          "id=0 type=COMM_SEND_NODE\nid=1 type=COMM_RECV_NODE\nid=2 type=COMM_COLL_NODE "
          "pg_name=\"all\"");
      for (int i = 0; i < 2; ++i) {
        add(trace.nodes[i], "comm_src", field, i == 0 ? rank : (rank + 2) % 3);
        add(trace.nodes[i], "comm_dst", field, i == 0 ? (rank + 1) % 3 : rank);
        add(trace.nodes[i], "comm_tag", field, 9);
      }
      add(trace.nodes[2], "comm_type", field, 2);
      for (auto& node : trace.nodes) add(node, "comm_size", field, 300);
      add(trace.nodes[2], "is_cpu_op", field, 0);
      traces.push_back(trace);
    }
    require_round_trip(traces, R"({"all": [0, 1, 2]})");
    const Scratch scratch;
    const Graph graph = read_trace_file(scratch.write("w.0.et", traces[0].bytes())).graph;
    CHECK(graph.nodes[0].bytes == 300);
    CHECK(graph.nodes[0].tag == 9);
    CHECK(graph.nodes[2].kind == CollectiveKind::kAllGather);
  }
}

TEST_CASE("the first schema is read") {
  const std::string compute = number(1, 0) + nested(2, "c") + number(3, 3) + number(7, 5);
  const std::string gather = number(1, 1) + number(3, 6) + number(4, 0) + number(13, 3) +
                             number(14, 1) + number(14, 0) + number(18, 64);
  CHECK(translated(framed(compute)) ==
        std::vector<std::string>{R"(name: "c" type: COMP_NODE duration_micros: 5)"});
  CHECK(
      translated(framed(compute) + framed(gather))[1] ==
      R"(id: 1 type: COMM_COLL_NODE data_deps: 0 attr { name: "comm_size" uint32_val: 64 } attr { name: "comm_type" int64_val: 2 } )"
      R"(attr { name: "involved_dim" bool_list { values: true values: false } })");
}

TEST_CASE("schema 0.0.2 and both kinds of 0.0.3 are read") {
  struct Variant {
    int collective_node;
    int integer_type;
    int list_type;
  };
  for (const auto [collective_node, integer_type, list_type] :
       {Variant{6, 1, 4}, Variant{7, 2, 6}, Variant{7, 3, 5}}) {
    const auto attribute = [](const std::string& name, int type, const std::string& value) {
      return nested(11, nested(1, name) + number(2, type) + value);
    };
    const auto integer = [&](const std::string& name, int value) {
      return attribute(name, integer_type, number(integer_type + 4, value));
    };
    const std::string node = number(1, 8) + number(3, collective_node) + number(4, 2) +
                             nested(6, "[4]") + integer("comm_type", 1) + integer("runtime", 9) +
                             attribute("involved_dim", list_type, number(list_type + 4, 1));
    const std::string expected =
        R"(id: 8 type: COMM_COLL_NODE data_deps: 2 duration_micros: 9 inputs { shapes: "[4]" } )"
        R"(attr { name: "comm_type" int64_val: 6 } attr { name: "involved_dim" bool_list { values: true } })";
    CHECK(translated(framed(node)) == std::vector{expected});
    if (collective_node == 6) continue;
    const std::string header =
        nested(1, nested(1, "pid") + number(2, integer_type) + number(integer_type + 4, 42));
    CHECK(translated(framed(header) + framed(node)) == std::vector{expected});
  }
}

TEST_CASE("a file without a header keeps its first node") {
  const std::string bytes =
      ProtoTrace::from_text(
          "id=0 type=MEM_STORE_NODE us=5 tensor_size=8\nid=1 type=COMP_NODE deps=0")
          .bytes();
  const Scratch scratch;
  const TraceFile file = read_trace_file(scratch.write("w.0.et", bytes.substr(bytes[0] + 1)));
  CHECK(!file.facts.has_header);
  REQUIRE(file.graph.size() == 2);
  CHECK(file.graph.nodes[0].type == NodeType::kStore);
}

TEST_CASE("a trace that is cut anywhere is refused") {
  const Scratch scratch;
  generate(evaluate("for i in 0..3 { compute(\"c\", time = 1 us) }", {.num_npus = 1}),
           scratch / "out", Target::kChakra);
  const std::string bytes = slurp(scratch / "out/workload.0.et");
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    INFO(length);
    scratch.write("out/workload.0.et", bytes.substr(0, length));
    try {
      const Diagnostics findings = generate(Input::load(scratch / "out", {}), scratch / "again");
      CHECK(codes_of(findings) == std::vector<std::string>{"missing-nodes"});
    } catch (const Error& error) {
      CHECK(error.diagnostic().code == code::kBadTraceFile);
    }
  }
}

TEST_CASE("rounding to microseconds does not add up, and is undone on reading") {
  const Graph graph =
      evaluate("for i in 0..1000 { compute(time = 400 ns) }", {.num_npus = 1}).set.graphs[0];
  const std::string bytes(RankEncoder(graph).encode(0, {}));
  std::uint64_t micros = 0;
  for (const auto& node : ProtoTrace::parse(bytes).nodes) micros += node.duration_micros();
  CHECK(micros == 400);
  const Scratch scratch;
  CHECK(std::ranges::count(read_trace_file(scratch.write("w.0.et", bytes)).graph.nodes, 400,
                           &Node::duration) == 1000);
}

TEST_CASE("patching one rank's bytes gives what encoding afresh gives") {
  const TraceSet set =
      evaluate("async { send(1, to = world.next) }\nrecv(1, from = world.prev)\nbarrier()",
               {.num_npus = 300})
          .set;
  RankEncoder reused(set.graphs[0]);
  for (Rank rank = 0; rank < 300; ++rank) {
    const std::vector names = {std::to_string(rank * 7)};
    REQUIRE((reused.encode(rank, names) == RankEncoder(set.graphs[0]).encode(rank, names)));
  }
}

}  // namespace etforge::test
