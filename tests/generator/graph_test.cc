// The edges that a program gives, and the classes that its ranks fall into.
#include <utility>

#include "support/catch.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

// "a b<a c<a,b" for the nodes of rank 0. `op("x")` is a compute node.
std::string edges(const std::string& program) {
  const Graph graph =
      evaluate("fn op(name) { compute(name) }\n" + program, {.num_npus = 4}).set.graphs[0];
  std::string text;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    text.append(node == 0 ? "" : " ").append(graph.name(graph.nodes[node]));
    char separator = '<';
    for (const Dependency edge : graph.parents(node))
      (text += std::exchange(separator, ',')) += graph.name(graph.nodes[edge.parent()]);
  }
  return text;
}

std::size_t classes(const std::string& program) {
  return evaluate("mesh tp = 8, dp = 32, pp = 4\n" + program).set.graphs.size();
}

}  // namespace

TEST_CASE("an async block starts after what came before, and wait joins it") {
  CHECK(edges("op('a'); let h = async { op('b'); op('c') }; op('d'); wait(h); op('e')") ==
        "a b<a c<b d<a e<c,d");
  CHECK(edges("let hs = [async { op('a') }, [async { op('b') }]]; wait(hs); op('c')") ==
        "a b c<a,b");
}

TEST_CASE("blocks of one stream queue behind each other") {
  CHECK(edges("async 's' { op('a') }; async 't' { op('b') }; async 's' { op('c') }; wait('s'); "
              "op('d')") == "a b c<a d<c");
  CHECK(edges("op('a'); wait('unused'); op('b')") == "a b<a");
}

TEST_CASE("a handle and a stream cover nested blocks") {
  CHECK(edges("let h = async { async { op('a') }; op('b') }; wait(h); op('c')") == "a b c<a,b");
  CHECK(edges("async 's' { async 't' { op('a') } }; async 's' { op('b') }") == "a b<a");
}

TEST_CASE("empty blocks and operations that emit nothing pass their dependencies on") {
  CHECK(edges("let h = async { op('a') }; let g = async { wait(h) }; wait(g); op('b')") == "a b<a");
  CHECK(
      edges(
          "async 's' { op('a') }; wait(async 's' { all_reduce(1, over = group([0])) }); op('b')") ==
      "a b<a");
  CHECK(edges("op('a'); send(1, to = rank); recv(1, from = world.shift(4)); barrier(group([1, "
              "2])); op('b')") == "a b<a");
}

TEST_CASE("collectives on one group run in program order across blocks, however it is spelt") {
  CHECK(edges("async { barrier(name = 'a') }; async { barrier(group([0, 1, 2, 3]), name = 'b') }; "
              "barrier(dims[0], name = 'c')") == "a b<a c<b");
  CHECK(edges("async { barrier(name = 'a') }; barrier(group([1, 0, 2, 3]), name = 'b')") == "a b");
}

TEST_CASE("ranks are split only by what the program asks of them") {
  CHECK(classes("all_reduce(1, over = tp * pp); send(1, to = pp.next); let unused = rank") == 1);
  CHECK(classes("compute('stage {pp.index}')") == 4);
  CHECK(classes("if rank == 13 { compute() }") == 2);
  CHECK(classes("if rank in [1, 5, 700] { compute() }") == 2);
  CHECK(classes("compute(flops = rank % 3)") == 3);
  CHECK(classes("if pp.size - 1 - pp.index > 0 and tp.index < 2 { compute() }") == 3);
  CHECK(classes("send(1, to = (rank + 5) % num_npus)") == 1);
  CHECK(classes("send(1, to = tp.at(0)); if tp.index == 0 { recv(1, from = rank) }") == 2);
  CHECK(classes("barrier(group([0, 2, 5]))") == 2);
  CHECK(classes("compute(time = random(rank) * 1 ms)") == 1024);
}

TEST_CASE("string tags are the same numbers on every rank, and clear of numeric ones") {
  const TraceSet set = evaluate(
                           "if rank == 0 { send(1, 1, 'b'); send(1, 1, 1); send(1, 1, 'a') } else "
                           "{ recv(1, 0, 'a') }",
                           {.num_npus = 2})
                           .set;
  CHECK(set.graph(0).nodes[0].tag == 3);
  CHECK(set.graph(0).nodes[2].tag == 2);
  CHECK(set.graph(1).nodes[0].tag == 2);
}

}  // namespace etforge::test
