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
