#include "etforge/input/old_cases.h"

#include <fmt/format.h>

namespace etforge {
namespace {

struct CollectiveNames {
  std::string kind;
  std::string in_cpp;
  std::string in_early_python;
};

const std::vector<CollectiveNames>& collectives() {
  static const std::vector<CollectiveNames> all = {
      {"ALL_REDUCE", "AllReduce", "allreduce"},
      {"ALL_TO_ALL", "AllToAll", "alltoall"},
      {"ALL_GATHER", "AllGather", "allgather"},
      {"REDUCE_SCATTER", "ReduceScatter", "reducescatter"}};
  return all;
}

void add_cpp_cases(std::vector<OldCase>& cases) {
  cases.push_back({"oneCompNode", "compute"});
  cases.push_back({"twoCompNodesIndependent", "compute", {{"count", "2"}, {"dependent", "false"}}});
  cases.push_back({"twoCompNodesDependent", "compute", {{"count", "2"}}});
  for (const CollectiveNames& names : collectives())
    cases.push_back({"oneCommNode" + names.in_cpp, "collective", {{"kind", names.kind}}});
  for (int size = 64; size <= 65536; size *= 2) {
    cases.push_back({fmt::format("commNodesSingleSendSingleRecv.{}", size),
                     "ring",
                     {{"size", std::to_string(size)}}});
  }
  int number = 0;
  for (const auto& [before, after] : Settings{{"1", "0"}, {"1", "1"}, {"0", "1"}, {"0", "2"}}) {
    cases.push_back({fmt::format("invalidNodeCase{}", ++number),
                     "invalid",
                     {{"before", before}, {"after", after}},
                     "has an invalid node"});
  }
  cases.push_back({"threeLayerDataParallel", "three_layers"});
  cases.push_back(
      {"threeLayerDataParallelSequentiallyDependent", "three_layers", {{"sequential", "true"}}});
  cases.push_back({"parallelismComparisonDataParallel", "data_parallel"});
  cases.push_back({"parallelismComparisonModelParallel", "model_parallel"});
  cases.push_back({"parallelismComparisonPipelineParallel", "pipeline_parallel"});
}

void add_python_cases(std::vector<OldCase>& cases, const OldDefaults& defaults) {
  const Settings::value_type runtime("runtime", fmt::format("{} us", defaults.runtime));
  const auto bare = [&](std::string name, std::string type, std::string flaw = {}) {
    cases.push_back(
        {std::move(name),
         "bare",
         {{"type", std::move(type)}, {"tensor_size", std::to_string(defaults.tensor_size)}},
         std::move(flaw)});
  };
  const auto collective = [&](std::string name, const std::string& kind, std::uint64_t size) {
    cases.push_back({std::move(name),
                     "collective",
                     {{"kind", kind}, {"name", kind}, {"comm_size", std::to_string(size)}}});
  };
  cases.push_back({"one_metadata_node_all_types", "all_types"});
  bare("one_remote_mem_load_node", "MEM_LOAD_NODE");
  bare("one_remote_mem_store_node", "MEM_STORE_NODE");
  cases.push_back({"one_comp_node", "compute", {runtime}});
  cases.push_back(
      {"two_comp_nodes_independent", "compute", {runtime, {"count", "2"}, {"dependent", "false"}}});
  cases.push_back({"two_comp_nodes_dependent", "compute", {runtime, {"count", "2"}}});
  for (const CollectiveNames& names : collectives()) {
    collective(names.kind, names.kind, defaults.comm_size);
    // Its name until June 2024, which tutorials still use.
    collective("one_comm_coll_node_" + names.in_early_python, names.kind, defaults.comm_size);
  }
  collective("BROADCAST", "BROADCAST", defaults.comm_size);
  collective("BARRIER", "BARRIER", 0);
  bare("one_comm_send_node", "COMM_SEND_NODE", "has a send without a peer or a size");
  bare("one_comm_recv_node", "COMM_RECV_NODE", "has a receive without a peer or a size");
}

}  // namespace

std::vector<OldCase> old_cases(const OldDefaults& defaults) {
  std::vector<OldCase> cases;
  add_cpp_cases(cases);
  add_python_cases(cases, defaults);
  for (OldCase& each : cases) each.workload = "old_generators/" + each.workload;
  return cases;
}

}  // namespace etforge
