// Transfers that do not go through c10d, or that are not one NCCL kernel.
#include <fmt/format.h>

#include "recorder.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

// Every rank's groups: all four ranks, its half of them, and itself.
void list_halves(Recorder& run, int rank) {
  run.groups(fmt::format(
      R"([{{"pg_name": "0", "ranks": [], "group_size": 4}}, {{"pg_name": "h{}", "ranks": [{}, {}]}}, {{"pg_name": "s{}", "ranks": [{}]}}])",
      rank / 2, rank / 2 * 2, rank / 2 * 2 + 1, rank, rank));
}

}  // namespace

TEST_CASE("library calls: each gives its kind, its size and its group") {
  struct Case {
    std::string op;
    Values inputs;
    std::string kernel;
    std::string call;
  };
  const Value buffer = tensor({64});
  const Value share = tensor({32});
  const std::vector<Case> cases = {{"sglang::outplace_all_reduce",
                                    {buffer, text("tp:0")},
                                    "ncclDevKernel_AllReduce_Sum",
                                    "all_reduce 256 on 0-3"},
                                   {"_C_custom_ar::all_reduce",
                                    {number(1), buffer, buffer},
                                    "void vllm::cross_device_reduce_2stage<c10::Half, 2>(int)",
                                    "all_reduce 256 on 2-3"},
                                   {"aiter::all_reduce",
                                    {number(1), buffer, buffer},
                                    "_ZN5aiter26cross_device_reduce_1stageIDF16bLi4EEEv",
                                    "all_reduce 256 on 0-3"},
                                   {"sgl_kernel::mscclpp_allreduce",
                                    {number(1), buffer, buffer},
                                    "a_new_kernel",
                                    "all_reduce 256 on 0-3"},
                                   {"vllm::all_gather",
                                    {share, number(0), number(2)},
                                    "ncclDevKernel_AllGather",
                                    "all_gather 256 on 2-3"},
                                   {"vllm::reduce_scatter",
                                    {buffer, number(0), number(4)},
                                    "ncclDevKernel_ReduceScatter",
                                    "reduce_scatter 256 on 0-3"},
                                   {"sglang::reg_all_gather_into_tensor",
                                    {buffer, share},
                                    "ncclDevKernel_Generic",
                                    "all_gather 256 on 2-3"},
                                   {"symm_mem::multimem_all_gather_out",
                                    {tensor({16}), text("0"), buffer},
                                    "void (anonymous namespace)::multimem_all_gather_kernel<16>()",
                                    "all_gather 256 on 0-3"},
                                   {"symm_mem::nvshmem_all_to_all",
                                    {buffer, buffer, text("0")},
                                    "alltoall_on_stream_kernel",
                                    "all_to_all 256 on 0-3"}};
  for (const Case& each : cases) {
    const Converted converted = convert_job(4, [&](Recorder& run, int rank) {
      list_halves(run, rank);
      run.op(each.op, 10, 10, each.inputs);
      run.kernel(each.kernel, 12, 16, 30);
    });
    INFO(each.op);
    CHECK(converted.calls(3) == Calls{each.call});
    CHECK(converted.node(each.kernel).is_collective());
    CHECK(converted.warnings().empty());
  }
}

TEST_CASE("library calls: members that are listed, and shares that differ") {
  const Converted converted = convert_job(4, [](Recorder& run, int rank) {
    run.op("trtllm::allgather", 0, 10,
           {tensor({1 + rank}), opaque(), numbers({rank % 2, rank % 2 + 2})});
    run.kernel("ncclDevKernel_Broadcast", 2, 6, 30);
  });
  CHECK(converted.calls(3) == Calls{"all_gather 24 on 1, 3"});
}

TEST_CASE("library calls: operators inside one another are one call") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.op("vllm::all_reduce", 0, 30, {tensor({8})});
    run.op("aten::copy_", 1, 4);
    run.gpu("Memcpy DtoD (Device -> Device)", run.runtime("cudaMemcpyAsync", 2, 1), 4, 3, 7, "",
            "gpu_memcpy");
    run.op("symm_mem::multimem_all_reduce_", 10, 10, {tensor({8}), text("sum"), text("0")});
    run.kernel("void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>()", 12, 16, 20);
    run.op("vllm::all_gather", 50, 30, {tensor({8}), number(0), number(2)});
    run.nccl("", "_allgather_base", 55, tensor({8}), "0", 0, 1, 2);
    run.kernel("ncclDevKernel_AllGather", 58, 62, 20);
  });
  CHECK(converted.calls() == Calls{"all_reduce 32 on 0-1", "all_gather 64 on 0-1"});
  CHECK(converted.node("Memcpy DtoD (Device -> Device)").type == NodeType::kCompute);
  CHECK(converted.warnings().empty());
}

TEST_CASE("library calls: what is only named like one is none") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.op("fsdp::all_gather_copy_in", 0, 10, {floats(8)});
    run.kernel("packing", 2, 6, 5);
    run.op("mylib::allreduce_workspace", 20, 5, {tensor({8})});
    run.op("mylib::maybe_allreduce_and_norm", 30, 10, {tensor({8})});
    run.kernel("fused_add_rmsnorm_kernel", 32, 36, 5);
  });
  CHECK(converted.calls().empty());
  CHECK(converted.warnings().empty());
}

TEST_CASE("library calls: without a GPU, the operator is the transfer") {
  const std::vector<Recorder> ranks = job_of(2, [](Recorder& run, int rank) {
    run.op("aten::relu", 0, 10 + 50 * rank);
    run.op("deepspeed::inference_all_reduce_", 10 + 50 * rank, 90 - 50 * rank, {tensor({8})});
    run.op("aten::add", 100, 10);
  });
  const Converted converted = convert(files_of(ranks));
  CHECK(converted.calls() == Calls{"all_reduce 32 on 0-1"});
  CHECK(std::ranges::find(converted.set.graph(0).nodes, true, &Node::is_collective)->duration ==
        40 * kMicrosecond);
  CHECK(converted.replay() == 110);
}

TEST_CASE("bare kernels: a transfer of unknown size is marked, and keeps its time") {
  const auto [kernel, call] = GENERATE(
      std::pair("void deep_ep::internode_ll::dispatch<true, 3, 10, 7168>(void*)", "all_to_all"),
      std::pair("void dpsk::ep::internode::combine<false, 8>(int4*)", "all_to_all"),
      std::pair("EpDispatchIntraNodeKernel_bf16", "all_to_all"),
      std::pair("void mori::moe::EpCombineInterNodeV1Kernel<float>(int)", "all_to_all"),
      std::pair("void deep_ep::elastic::hybrid_dispatch_impl<true>()", "all_to_all"),
      std::pair("void (anonymous namespace)::dispatchKernel<10u, true, true>(int*)", "all_to_all"),
      std::pair(
          "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()",
          "all_reduce"),
      std::pair("void userbuffers_fp16_sum_inplace_gpu_mc_rs_oop<2>(int)", "reduce_scatter"),
      std::pair("void userbuffers_fp16_sum_inplace_gpu_rw_ag<2>(int)", "all_gather"));
  const std::string name = kernel;
  const Converted converted = convert_job(2, [&](Recorder& run, int) {
    // Gloo's call launches nothing, and must not be given the kernel.
    gloo(run, "c10d::broadcast_", "gloo:broadcast", 0, 10, {floats(1), opaque(), number(0)}, 2);
    run.kernel(name, 20, 24, 300);
  });
  CHECK(converted.calls() == Calls{"broadcast 4 on 0-1", std::string(call) + " 0 on 0-1"});
  CHECK(converted.notes(name).is_amount_unknown);
  CHECK(!converted.notes("gloo:broadcast").is_amount_unknown);
  CHECK(converted.time_of(name) == 300);
}

TEST_CASE("bare kernels: a library's transfer does not queue behind NCCL's on the same ranks") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.groups(R"([{"pg_name": "0", "ranks": [], "group_size": 2}])");
    run.nccl("c10d::allreduce_", "allreduce", 0, floats(8), "0", 0, 1, 2);
    run.kernel("ncclDevKernel_AllReduce", 3, 5, 200, 9);
    run.kernel("deep_ep::internode::dispatch<8>", 20, 22, 150, 27);
  });
  CHECK(converted.time_of("deep_ep::internode::dispatch<8>") == 150);
  CHECK(converted.replay() == 205);
}

TEST_CASE("bare kernels: NCCL's early names, from a thread without operators as Horovod's is") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.op("aten::relu", 0, 10);
    run.gpu("ncclAllReduceRingLLKernel_sum_f32(ncclColl)", run.runtime("cudaLaunchKernel", 5, 2, 2),
            9, 40);
  });
  CHECK(converted.calls() == Calls{"all_reduce 0 on 0-1"});
  CHECK(converted[Count::kUnknownSizes] == 2);
}

TEST_CASE("transfers: MPI's and oneCCL's labels start in the call, and outlast it") {
  const std::string label =
      GENERATE("mpi:all_reduce", "oneccl_bindings_for_pytorch::cpu_work::allreduce");
  const Converted converted = convert_job(4, [&](Recorder& run, int rank) {
    run.groups(fmt::format(
        R"([{{"pg_name": "0", "ranks": [], "group_size": 4, "backend_config": "cpu:mpi,cuda:mpi"}},
            {{"pg_name": "p{0}", "ranks": [{0}, {1}], "backend_config": "cpu:mpi,cuda:mpi"}}])",
        rank % 2, rank % 2 + 2));
    const int start = 10 + 50 * (rank / 2);
    run.op("aten::relu", 0, start);
    run.op("c10d::allreduce_", start, 5, {floats(8 + rank % 2), opaque()});
    run.op(label, start + 2, 100 - start);
    run.op("aten::add", 104, 6);
  });
  CHECK(converted.calls(3) == Calls{"all_reduce 36 on 1, 3"});
  CHECK(std::ranges::find(converted.set.graph(0).nodes, true, &Node::is_collective)->duration ==
        40 * kMicrosecond);
  CHECK(converted.replay() == Approx(110).margin(5));
  CHECK(converted.warnings().empty());
}

TEST_CASE("transfers: torchcomms has no c10d operator, and swaps an all-gather's tensors") {
  const Converted converted = convert_job(2, [](Recorder& run, int rank) {
    const auto gather = [&](const std::string& name, double start, int all, int own) {
      run.op("record_param_comms", start, 10).args = fmt::format(
          R"("Collective name": "{}", "In msg nelems": {}, "Out msg nelems": {}, "dtype": "Float",
             "Group size": 2, "Process Group Name": "main")",
          name, all, own);
      run.kernel("ncclDevKernel_Generic", start + 2, start + 6, 20);
    };
    gather("all_gather", 0, 16, 8);
    gather("all_gather_v", 40, 12, 4 + 4 * rank);
  });
  CHECK(converted.calls() == Calls{"all_gather 64 on 0-1", "all_gather 48 on 0-1"});
  CHECK(converted.warnings().empty());
}

TEST_CASE("transfers: a kernel of any name, under the label of any back end") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.groups(R"([{"pg_name": "0", "ranks": [], "group_size": 2, "backend_config": "npu:new"}])");
    run.op("c10d::allreduce_", 0, 10, {floats(8), opaque()});
    run.op("new:all_reduce", 1, 8);
    run.kernel("ring_sum", 3, 6, 50);
  });
  CHECK(converted.calls() == Calls{"all_reduce 32 on 0-1"});
  CHECK(converted.node("ring_sum").is_collective());
  CHECK(converted.warnings().empty());
}

TEST_CASE("transfers: the copies that a call launches, if it launches no kernel") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.nccl("c10d::_allgather_base_", "_allgather_base", 0, tensor({8}), "0", 0, 1, 2);
    const int launch = run.runtime("cudaMemcpyBatchAsync", 3, 2);
    run.gpu("Memcpy DtoD (Device -> Device)", launch, 5, 40, 9, "", "gpu_memcpy");
    run.gpu("Memcpy PtoP (Device -> Device)", launch, 45, 160, 9, "", "gpu_memcpy");
    run.runtime("cudaDeviceSynchronize", 12, 213);
  });
  CHECK(converted.calls() == Calls{"all_gather 64 on 0-1"});
  CHECK(converted.time_of("Memcpy PtoP (Device -> Device)") == 200);
  CHECK(converted.replay() == 225);
  CHECK(converted.report.ranks[0].gpu_events == 2);
  CHECK(converted.warnings().empty());
}

TEST_CASE("transfers: several kernels of any name are one, without those that only pack") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.op("c10d::allreduce_", 0, 40, {floats(8), opaque()});
    run.op("aten::cat", 1, 5);
    run.kernel("packing", 2, 4, 10);
    run.op("xccl:all_reduce", 10, 20);
    run.kernel("first_phase", 11, 14, 100);
    run.kernel("second_phase", 15, 114, 60);
  });
  CHECK(converted.calls() == Calls{"all_reduce 32 on 0-1"});
  CHECK(converted.time_of("first_phase") == 160);
  CHECK(converted.node("packing").type == NodeType::kCompute);
  CHECK(converted[Count::kJoinedEvents] == 2);
}

TEST_CASE("transfers: uneven shares add up to the whole buffer, also with a rank missing") {
  const std::vector<Recorder> ranks = job_of(2, [](Recorder& run, int rank) {
    const Value shares = list({list({tensor({10}), tensor({30})})});
    run.op("c10d::allgather_", 0, 10, {shares, floats(10 + 20 * rank), opaque()});
    run.kernel("ncclDevKernel_Generic", 2, 6, 20);
    run.op("c10d::reduce_scatter_", 50, 10, {floats(10 + 20 * rank), shares, opaque()});
    run.kernel("ncclDevKernel_Generic", 52, 56, 20);
  });
  for (const Converted& converted : {convert(files_of(ranks)), convert(ranks[0])})
    CHECK(converted.calls() == Calls{"all_gather 160 on 0-1", "reduce_scatter 160 on 0-1"});

  // Each member may also record the whole as its own share times the members.
  const Converted converted = convert_job(2, [](Recorder& run, int rank) {
    const int own = 10 + 20 * rank;
    const auto record = [&](const std::string& name, int in, int out) {
      return fmt::format(
          R"("Collective name": "{}", "In msg nelems": {}, "Out msg nelems": {}, "dtype": "Float", "Group size": 2)",
          name, in, out);
    };
    run.kernel("ncclDevKernel_Broadcast_RING_LL", 0, 4, 20, 9, record("all_gather", own, 2 * own));
    run.kernel("ncclDevKernel_Reduce_Sum_f32_RING_LL", 50, 54, 20, 9,
               record("reduce_scatter", 2 * own, own));
  });
  CHECK(converted.calls(1) == Calls{"all_gather 160 on 0-1", "reduce_scatter 160 on 0-1"});
}

TEST_CASE("transfers: Gloo's scatter and sparse all-reduce, from Kineto alone") {
  const std::vector<Recorder> ranks = job_of(2, [](Recorder& run, int rank) {
    run.op("c10d::scatter_", 0, 5);
    run.op("gloo:scatter", 5, 20, {}, 2).args =
        rank == 1 ? R"("Input Dims": [[1000], [1000]], "Input type": ["float", "float"])" : "";
    run.op("c10d::allreduce_", 50, 5);
    run.op("gloo:sparse_all_reduce", 55, 20, {}, 2).args =
        R"("Input Dims": [[1000000, 64]], "Input type": ["float"])";
  });
  const Converted converted =
      convert({{"0.json", ranks[0].device()}, {"1.json", ranks[1].device()}});
  CHECK(converted.calls() == Calls{"scatter 8000 on 0-1", "all_reduce 0 on 0-1"});
  CHECK(converted.notes("gloo:sparse_all_reduce").is_amount_unknown);
  CHECK(converted.warnings() == Containing{"sparse tensors"});
}

TEST_CASE("transfers: a functional collective with out= keeps its group") {
  const Converted converted = convert_job(2, [](Recorder& run, int) {
    run.groups(
        R"([{"pg_name": "0", "ranks": [], "group_size": 2}, {"pg_name": "1", "ranks": [0, 1]}])");
    run.op("_c10d_functional::all_gather_into_tensor_out", 0, 20,
           {tensor({4}), number(2), text("1"), tensor({8})});
    gloo(run, "c10d::_allgather_base_", "gloo:all_gather", 2, 30, {tensor({8}), tensor({4})}, 2);
  });
  CHECK(converted.set.provenance->groups.at(0).name == "1");
}

}  // namespace etforge::test
