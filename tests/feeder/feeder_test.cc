#include <algorithm>

#include <malloc.h>

#include "etforge/feeder/file_feeder.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

FileFeeder feeder_of(const std::string& text) {
  const Scratch scratch;
  return FileFeeder(scratch.write("w.0.et", ProtoTrace::from_text(text).bytes()));
}

}  // namespace

TEST_CASE("the feeder gives the lowest ready id first, whatever the file's order") {
  FileFeeder feeder = feeder_of(
      "id=9 type=COMP_NODE\nid=2 type=COMP_NODE ctrl=9\nid=5 type=COMP_NODE\nid=1 type=COMP_NODE "
      "deps=5,5\nid=12 type=COMP_NODE");
  std::vector<NodeId> order;
  while (const Node* node = feeder.take()) {
    order.push_back(node->id);
    feeder.finish(*node);
  }
  CHECK(order == std::vector<NodeId>{5, 1, 9, 2, 12});
  CHECK(feeder.is_done());
}

TEST_CASE("a taken node can be put back, and only a taken one can finish") {
  FileFeeder feeder = feeder_of(
      "id=0 type=COMM_SEND_NODE name=s comm_dst=3 note=\"hi\"\nid=1 type=COMP_NODE deps=0");
  const Node& send = *feeder.take();
  CHECK(feeder.name(send) == "s");
  CHECK(feeder.peer(send) == 3);
  CHECK(feeder.attribute(send, "note")->payload == "hi");
  CHECK(feeder.take() == nullptr);
  CHECK_THROWS_AS(feeder.finish(*feeder.find(1)), Error);
  feeder.put_back(send);
  CHECK(feeder.take() == &send);
  feeder.finish(send);
  CHECK_THROWS_AS(feeder.finish(send), Error);
}

TEST_CASE("the feeder refuses a file that could not finish") {
  CHECK_THROWS_AS(feeder_of("id=1 type=COMP_NODE\nid=1 type=COMP_NODE"), Error);
  CHECK_THROWS_AS(feeder_of("id=1 type=COMP_NODE deps=7"), Error);
  CHECK_THROWS_AS(feeder_of("id=0 type=COMP_NODE\nid=1 type=COMP_NODE deps=0,1"), Error);
  CHECK(feeder_of("id=1 type=COMP_NODE ctrl=0").graph().dangling.size() == 1);
}

TEST_CASE("feeding takes no memory for a node") {
  std::string text = "id=0 type=COMP_NODE\n";
  for (int id = 1; id < 5000; ++id)
    text += "id=" + std::to_string(id) + " type=COMP_NODE deps=" + std::to_string(id - 1) + "\n";
  FileFeeder feeder = feeder_of(text);
  const std::size_t before = mallinfo2().uordblks;
  std::size_t most = 0;
  while (const Node* node = feeder.take()) {
    most = std::max(most, mallinfo2().uordblks);
    feeder.finish(*node);
  }
  CHECK(most == before);
}

}  // namespace etforge::test
