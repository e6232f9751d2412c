#include "etforge/converter/pytorch/roles.h"

#include <array>

#include "etforge/converter/pytorch/matrix_work.h"

namespace etforge::pytorch {
namespace {

template <typename Value>
using Fragment = std::pair<std::string_view, Value>;

// The first that fits counts.
constexpr auto kRolePrefixes = std::to_array<Fragment<Role>>({
    {"[pytorch|profiler|", Role::kRoot},
    {"ProfilerStep#", Role::kStep},
    {"Optimizer.step", Role::kOptimizer},
    {"autograd::engine::evaluate_function", Role::kAutograd},
    {"## process_group:init", Role::kGroupTable},
    {"c10d::", Role::kCall},
    {"_c10d_functional::wait_tensor", Role::kWaitTensor},
    {"c10d_functional::wait_tensor", Role::kWaitTensor},
    {"_c10d_functional::", Role::kFunctional},
    {"record_param_comms", Role::kCallRecord},
    {"nccl:", Role::kNcclLabel},
    {"gloo:", Role::kGlooLabel},
});

// These group times, and say which kernels are bound by memory. No count of FLOPs depends on them.
constexpr auto kClassFragments = std::to_array<Fragment<OperatorClass>>({
    {"loss", OperatorClass::kLoss},
    {"ntropy", OperatorClass::kLoss},
    {"oftmax", OperatorClass::kSoftmax},
    {"_norm", OperatorClass::kNorm},
    {"Norm", OperatorClass::kNorm},
    {"dropout", OperatorClass::kDropout},
    {"mbedding", OperatorClass::kEmbedding},
    {"elementwise", OperatorClass::kElementwise},
    {"triton_poi_", OperatorClass::kElementwise},
});

constexpr auto kRuntimeFragments = std::to_array<Fragment<RuntimeKind>>({
    {"StreamWaitEvent", RuntimeKind::kStreamWait},
    {"DeviceSynchronize", RuntimeKind::kDeviceSync},
    {"CtxSynchronize", RuntimeKind::kDeviceSync},
    {"ThreadSynchronize", RuntimeKind::kDeviceSync},
    {"StreamSynchronize", RuntimeKind::kStreamSync},
    {"EventSynchronize", RuntimeKind::kEventSync},
});

template <typename Value, std::size_t kSize>
Value find_fragment(std::string_view name, const std::array<Fragment<Value>, kSize>& fragments) {
  for (const auto& [fragment, value] : fragments) {
    if (name.find(fragment) != std::string_view::npos) return value;
  }
  return {};
}

}  // namespace

Meaning meaning_of_operator(std::string_view name) {
  if (is_matrix_operator(name)) return {Role::kMatrix};
  for (const auto& [prefix, role] : kRolePrefixes) {
    if (name.starts_with(prefix)) return {role};
  }
  return {Role::kPlain, find_fragment(name, kClassFragments), name.starts_with("aten::")};
}

Meaning meaning_of_kernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  for (const std::string_view prefix :
       {"ncclKernel", "ncclDevKernel", "ncclSymk", "ncclSymDev", "rccl", "msccl"}) {
    if (name.starts_with(prefix)) return {Role::kNcclKernel};
  }
  return {Role::kPlain, find_fragment(name, kClassFragments)};
}

RuntimeKind runtime_kind_of(std::string_view name) {
  // Freeing device memory waits for the whole device.
  if (name == "cudaFree" || name == "hipFree") return RuntimeKind::kDeviceSync;
  return find_fragment(name, kRuntimeFragments);
}

}  // namespace etforge::pytorch
