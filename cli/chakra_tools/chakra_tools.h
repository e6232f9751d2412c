// A flag may be cut to any beginning that no other has. Chakra's linked layout has no place for
// runtime calls, so the linker appends Kineto's events under `traceEvents`. Converting linked files
// therefore gives the same graphs as converting the pairs.
//
// FlexFlow's files differ from the old ones in three ways. They have a header. Peers and tags are
// `int32`, which Chakra's first feeder needs. And every NPU has a file, with no edge from a node
// that is not in it.
#pragma once

#include <string>
#include <vector>

namespace etforge::cli {

// The programs that stand in for Chakra's. Each returns its exit status.
int run_chakra_jsonizer(const std::vector<std::string>& words);
int run_et_converter(const std::vector<std::string>& words);
int run_et_generator(const std::vector<std::string>& words);
int run_et_visualizer(const std::vector<std::string>& words);
int run_timeline_visualizer(const std::vector<std::string>& words);
int run_trace_link(const std::vector<std::string>& words);

}  // namespace etforge::cli
