// The least simulator, built as C++17 against each version's headers.
#include <fstream>
#include <iostream>

#include "et_feeder.h"
#include "trace_files.h"

static_assert(__cplusplus == 201703L);

int main(int argc, char** argv) try {
  using etforge::test::make_node;
  if (argc != 2) return 2;
  auto last = make_node(1, {2});
  etforge::test::add_attribute(last, "comm_size").set_int32_val(4096);
  std::ofstream(argv[1], std::ios::binary) << etforge::test::encode({last, make_node(2)});

  Chakra::ETFeeder feeder(argv[1]);
  std::string order;
  const std::uint64_t size = feeder.lookupNode(1)->comm_size();
  while (feeder.hasNodesToIssue()) {
    const std::shared_ptr<Chakra::ETFeederNode> node = feeder.getNextIssuableNode();
    order += node->name();
    feeder.freeChildrenNodes(node->id());
    feeder.removeNode(node->id());
  }
  std::cout << order << ' ' << size << '\n';
  return order == "n2n1" && size == 4096 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
