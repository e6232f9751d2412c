// Operators' FLOPs and bytes, and the work that a recording does not give.
#include "etforge/trace/unknown_work.h"
#include "recorder.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

Converted convert_operator(const std::string& name, const Values& inputs) {
  Recorder run;
  run.op(name, 0, 10, inputs);
  return convert(run);
}

Flops flops_of(const std::string& name, const Values& inputs) {
  return convert_operator(name, inputs).node(name).flops;
}

// The leading inputs, and then others at their places.
Values inputs_with(Values inputs, const std::map<std::size_t, Value>& others) {
  inputs.resize(others.rbegin()->first + 1, opaque());
  for (const auto& [place, value] : others) inputs[place] = value;
  return inputs;
}

// The scores that a mask leaves, counted one by one. -1 is no limit.
std::uint64_t count_scores(int queries, int keys, int left, int right) {
  std::uint64_t scores = 0;
  for (int own = keys - queries; own < keys; ++own) {
    for (int key = 0; key < keys; ++key)
      scores += (left < 0 || key >= own - left) && (right < 0 || key <= own + right) ? 1 : 0;
  }
  return scores;
}

}  // namespace

TEST_CASE("work: products, attention and convolutions equal their closed forms") {
  CHECK(flops_of("aten::baddbmm", {tensor({1}), tensor({5, 2, 3}), tensor({5, 3, 4})}) ==
        2 * 5 * 2 * 3 * 4);
  CHECK(flops_of("aten::mv", {tensor({2, 3}), tensor({3})}) == 12);
  const Value qkv = tensor({2, 4, 32, 8});
  const Flops full = 4 * 2 * 4 * 32 * 32 * 8;
  CHECK(flops_of("aten::_scaled_dot_product_flash_attention",
                 {qkv, qkv, qkv, number(0), flag(false)}) == full);
  CHECK(flops_of("aten::_scaled_dot_product_flash_attention",
                 {qkv, qkv, qkv, number(0), flag(true)}) == full / 2);
  CHECK(flops_of("aten::_scaled_dot_product_efficient_attention_backward", {qkv, qkv, qkv, qkv}) ==
        full * 5 / 2);
  // ResNet's first layer.
  const Value image = tensor({1, 3, 224, 224});
  const Value filters = tensor({64, 3, 7, 7});
  const Flops forward = 2 * 118'013'952;
  CHECK(flops_of("aten::convolution", {image, filters, opaque(), numbers({2, 2}), numbers({3, 3}),
                                       numbers({1}), flag(false)}) == forward);
  Values backward = {tensor({1, 64, 112, 112}), image, filters};
  backward.resize(10, number(0));
  backward.push_back(list({flag(false), flag(true), flag(false)}));
  CHECK(flops_of("aten::convolution_backward", backward) == forward);
}

TEST_CASE("work: it counts once, at the innermost operator, and from Kineto's shapes alone") {
  Recorder run;
  run.op("aten::mm", 0, 50).args =
      R"("Input Dims": [[8, 8], [8, 8]], "Input type": ["c10::Half", "c10::Half"])";
  run.op("aten::mm", 10, 30).args =
      R"("Input Dims": [[8, 8], [8, 4]], "Input type": ["c10::Half", "c10::Half"])";
  run.kernel("main", 12, 15, 299.999);
  run.kernel("reduce", 20, 315, 99.999);
  const Converted converted = convert({{"device.json", run.device()}});
  CHECK(converted.node("main").flops == 384);
  CHECK(converted.node("reduce").flops == 128);
  CHECK(converted.notes("main").dtype == DataType::kFp16);
  CHECK(converted.notes("main").shape == std::vector<std::uint64_t>{1, 8, 4, 8});
}

TEST_CASE("work: a kernel's name tells tf32 from fp32") {
  Recorder run;
  for (const auto& [name, start] : {std::pair("xmma_gemm_tf32f32", 100), {"sgemm_128x64", 200}}) {
    run.op("aten::mm", start, 50, {tensor({8, 16}), tensor({16, 4})});
    run.kernel(name, start + 10, start + 20, 5);
  }
  const Converted converted = convert(run);
  CHECK(converted.notes("xmma_gemm_tf32f32").dtype == DataType::kTf32);
  CHECK(converted.notes("sgemm_128x64").dtype == DataType::kFp32);
}

TEST_CASE("work: a kernel that streams its tensors gets their bytes, and a lookup none") {
  Recorder run;
  const Values inputs = {tensor({8, 16}), tensor({16}), number(1)};
  double start = 0;
  for (const std::string name : {"aten::add", "aten::copy_", "aten::index_select"}) {
    run.op(name, start += 100, 50, inputs).args =
        R"("Input Dims": [[8, 16], [16], []], "Input type": ["float", "float", "Scalar"])";
    run.kernel("elementwise " + name, start + 10, start + 20, 5);
  }
  for (const Files& files : {files_of({run}), Files{{"device.json", run.device()}}}) {
    const Converted converted = convert(files);
    CHECK(converted.node("elementwise aten::add").bytes == 4 * (128 + 16 + 128));
    CHECK(converted.node("elementwise aten::copy_").bytes == 4 * (128 + 16));
    CHECK(converted.node("elementwise aten::index_select").bytes == 0);
  }
}

TEST_CASE("work: groups multiply a product only if both operands have them") {
  constexpr Flops kOne = 2 * 6 * 8 * 10;
  for (const std::string name :
       {"aten::_grouped_mm", "aten::_scaled_grouped_mm", "aten::_scaled_grouped_mm_v2"}) {
    CHECK(flops_of(name, {tensor({6, 8}), tensor({8, 10})}) == kOne);
    CHECK(flops_of(name, {tensor({3, 6, 8}), tensor({8, 10})}) == kOne);
    CHECK(flops_of(name, {tensor({6, 8}), tensor({3, 8, 10})}) == kOne);
    CHECK(flops_of(name, {tensor({3, 6, 8}), tensor({3, 8, 10})}) == 3 * kOne);
  }
}

TEST_CASE("work: packed and transposed operands") {
  constexpr Flops kProduct = 2 * 6 * 64 * 16;
  const Value a = tensor({6, 64});
  CHECK(flops_of("aten::_weight_int4pack_mm",
                 {a, tensor({2, 1, 32, 2}), number(32), tensor({2, 16, 2})}) == kProduct);
  CHECK(flops_of("aten::_dyn_quant_matmul_4bit",
                 {a, tensor({999}), number(32), number(64), number(16)}) == kProduct);
  CHECK(flops_of("_Linear", {tensor({16, 64}), tensor({2, 3, 64})}) == kProduct);
  CHECK(flops_of("mkldnn::_linear_pointwise",
                 {a, tensor({6, 16}), tensor({16, 64}), opaque(), text("add")}) == kProduct);
  for (const Value& weight : {tensor({16, 64}), tensor({64, 16})})
    CHECK(flops_of("tex_ts::te_gemm_ts", inputs_with({weight}, {{5, a}, {10, tensor({6, 16})}})) ==
          kProduct);
  const Converted fp4 = convert_operator("_C::cutlass_scaled_fp4_mm",
                                         {tensor({6, 16}), tensor({6, 32}), tensor({16, 32})});
  CHECK(fp4.node("_C::cutlass_scaled_fp4_mm").flops == kProduct);
  CHECK(fp4.notes("_C::cutlass_scaled_fp4_mm").dtype == DataType::kFp4);
  // Inputs that do not fit the row give no wrong figure.
  CHECK(convert_operator("_Linear", {tensor({16, 32}), a}).notes("_Linear").is_amount_unknown);
}

TEST_CASE("work: a recurrent layer has two products in the backward pass for each forward") {
  const Value weights = list({tensor({32, 4}), tensor({32, 8}), tensor({32}), tensor({32})});
  CHECK(flops_of("aten::_cudnn_rnn", {tensor({5, 3, 4}), weights}) == 2 * 15 * 32 * 12);
  CHECK(flops_of("aten::_cudnn_rnn_backward", {tensor({5, 3, 4}), weights}) == 4 * 15 * 32 * 12);
}

TEST_CASE("work: attention counts the scores that its window leaves") {
  const auto [queries, keys] =
      GENERATE(std::pair(512, 512), std::pair(128, 512), std::pair(512, 256), std::pair(1, 300));
  const auto [left, right] = GENERATE(std::pair(-1, -1), std::pair(-1, 0), std::pair(99, 0),
                                      std::pair(40, 70), std::pair(9999, 0));
  const Value q = tensor({1, queries, 1, 1});
  const Value kv = tensor({1, keys, 1, 1});
  const auto forward = static_cast<double>(flops_of(
      "flash_attn::_flash_attn_forward",
      inputs_with({q, kv, kv}, {{5, flag(false)}, {6, number(left)}, {7, number(right)}})));
  // The area of a band differs from the count by at most half a score for each query.
  CHECK(forward == Approx(4.0 * static_cast<double>(count_scores(queries, keys, left, right)))
                       .margin(queries == 1 ? 0 : 2 * queries));
  CHECK(static_cast<double>(
            flops_of("flash_attn::_flash_attn_backward",
                     inputs_with({q, q, kv, kv},
                                 {{11, flag(false)}, {12, number(left)}, {13, number(right)}}))) ==
        2.5 * forward);
}

TEST_CASE("work: each attention operator has its causal flag, and its corner") {
  const Value q = tensor({1, 2, 16, 8});
  const Value kv = tensor({1, 2, 64, 8});
  constexpr Flops kScore = 4 * 2 * 8;
  constexpr Flops kTopLeft = kScore * 16 * 16 / 2;
  constexpr Flops kBottomRight = kScore * 16 * 64 - kTopLeft;
  const auto causal_at = [&](const std::string& name, std::size_t place, std::size_t last) {
    Values inputs = {q, kv, kv};
    if (name.ends_with("backward")) inputs.insert(inputs.begin(), q);
    return flops_of("aten::_scaled_dot_product_" + name,
                    inputs_with(inputs, {{place, flag(true)}, {last, opaque()}}));
  };
  CHECK(causal_at("flash_attention", 4, 6) == kBottomRight);
  CHECK(causal_at("flash_attention", 7, 9) == kBottomRight);
  CHECK(causal_at("efficient_attention", 6, 7) == kTopLeft);
  CHECK(causal_at("cudnn_attention", 6, 8) == kTopLeft);
  CHECK(causal_at("fused_attention_overrideable", 5, 7) == kTopLeft);
  CHECK(causal_at("fused_attention_overrideable_backward", 13, 16) == kTopLeft * 5 / 2);
  const Values by_position = {tensor({1, 16, 2, 8}), tensor({1, 64, 2, 8}), tensor({1, 64, 2, 8})};
  CHECK(flops_of("aten::_efficient_attention_forward",
                 inputs_with(by_position, {{9, number(1)}})) == kTopLeft);
  CHECK(flops_of("aten::_efficient_attention_forward",
                 inputs_with(by_position, {{9, number(2)}})) == kBottomRight);
}

TEST_CASE("work: packed sequences are exact if their lengths follow, and else a counted guess") {
  const std::string name = "flash_attn::_flash_attn_varlen_forward";
  const auto packed = [&](int tokens, int count, int longest, const Value& pages = opaque(),
                          int longest_keys = 0) {
    const Value qkv = tensor({tokens, 1, 1});
    return convert_operator(
        name, inputs_with({qkv, qkv, qkv, tensor({count + 1}), tensor({count + 1}), number(longest),
                           number(std::max(longest, longest_keys))},
                          {{9, flag(false)}, {15, pages}}));
  };
  CHECK(packed(96, 3, 32).node(name).flops == 4 * 3 * 32 * 32);
  CHECK(packed(96, 3, 32)[Count::kGuessedLengths] == 0);
  CHECK(packed(96, 3, 56).node(name).flops == 4 * (56 * 56 + 2 * 20 * 20));
  CHECK(packed(96, 3, 56)[Count::kGuessedLengths] == 1);
  // With a cache, the keys are known only for one sequence, or if nothing was cached.
  const Value pages = tensor({3, 4});
  CHECK(packed(96, 3, 32, pages).node(name).flops == 4 * 3 * 32 * 32);
  CHECK(packed(8, 1, 8, pages, 500).node(name).flops == 4 * 8 * 500);
  CHECK(packed(3, 3, 1, pages, 500).notes(name).is_amount_unknown);
}

TEST_CASE("work: attention counts once, although its operator calls a lower one") {
  Recorder run;
  const Value qkv = tensor({1, 2, 16, 8});
  run.op("aten::_scaled_dot_product_flash_attention", 0, 20,
         {qkv, qkv, qkv, number(0), flag(true)});
  run.op("aten::_flash_attention_forward", 2, 10, Values(3, tensor({1, 16, 2, 8})));
  run.kernel("flash_fwd_kernel", 4, 8, 30);
  CHECK(convert(run).node("flash_fwd_kernel").flops == 4 * 2 * 8 * 16 * 16 / 2);
}

TEST_CASE("work: products and calls that are captured into a graph keep only their host time") {
  const std::string runtime = GENERATE("cuda", "hip");
  const Converted converted = convert_job(2, [&](Recorder& run, int) {
    const Values square = {tensor({4, 4}), tensor({4, 4})};
    run.runtime(runtime + "StreamBeginCapture", 0, 1);
    run.op("aten::mm", 10, 10, square);
    run.nccl("c10d::allreduce_", "allreduce", 30, floats(8), "0", 0, 1, 2);
    run.op("aten::bmm", 50, 10, square, 2);
    run.gpu("gemm", run.runtime("cudaLaunchKernel", 52, 2, 2), 56, 10);
    run.runtime(runtime + "StreamEndCapture", 70, 1);
  });
  CHECK(converted.node("aten::mm").flops == 0);
  CHECK(converted.time_of("aten::mm") == 10);
  CHECK(converted.node("gemm").flops == 128);
  CHECK(converted.calls().empty());
  CHECK(converted.warnings().empty());
}

TEST_CASE("work: a kernel's is unknown unless shapes give it, or it multiplies no matrices") {
  Recorder run;
  double start = 0;
  const auto launch = [&](const std::string& op, const std::string& kernel) {
    run.op(op, start += 100, 50);
    run.kernel(kernel, start + 10, start + 20, 10);
  };
  launch("aten::sum", "reduction");
  launch("mylib::op", "triton_poi_fused_addmm_gelu_1");
  launch("mylib::op", "triton_tem_fused_layer_norm_mm_2");
  launch("mylib::op", "mystery");
  launch("aten::_trilinear", "sm90_xmma_gemm");
  launch("aten::mm", "without_shapes");
  const Converted converted = convert(run);
  for (const char* name : {"reduction", "triton_poi_fused_addmm_gelu_1"})
    CHECK(!converted.notes(name).is_amount_unknown);
  for (const char* name :
       {"triton_tem_fused_layer_norm_mm_2", "mystery", "sm90_xmma_gemm", "without_shapes"})
    CHECK(converted.notes(name).is_amount_unknown);
  CHECK(converted[Count::kUnknownKernels] == 4);
  CHECK(find_unknown_work(converted.set).share() == Approx(4.0 / 6));
}

}  // namespace etforge::test
