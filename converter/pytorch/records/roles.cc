#include "etforge/converter/pytorch/records/roles.h"

#include <array>

namespace etforge::pytorch {
namespace {

template <typename Value>
using Fragment = std::pair<std::string_view, Value>;

// The first prefix that matches wins.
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
});

// These classes group times in reports and mark memory-bound kernels. They do not affect FLOPs.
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
    // Intel's and MTIA's.
    {"QueueFinish", RuntimeKind::kStreamSync},
    {"CommandQueueSynchronize", RuntimeKind::kStreamSync},
    {"CommandListHostSynchronize", RuntimeKind::kStreamSync},
    {"EventHostSynchronize", RuntimeKind::kEventSync},
    {"urEventWait", RuntimeKind::kEventSync},
    {"synchronizeStream", RuntimeKind::kStreamSync},
});

// Each back end also has a category that ends in `_runtime`, and some one that ends in `_driver`.
constexpr auto kCategories = std::to_array<Fragment<EventKind>>({
    {"cpu_op", EventKind::kOperator},
    {"cuda_runtime", EventKind::kRuntime},
    {"kernel", EventKind::kKernel},
    {"user_annotation", EventKind::kLabel},
    {"gpu_memcpy", EventKind::kCopy},
    {"gpu_memset", EventKind::kMemset},
    {"cuda_sync", EventKind::kSync},
    {"hpu_op", EventKind::kRuntime},
    {"gpu_user_annotation", EventKind::kAside},
    {"Trace", EventKind::kAside},
    {"overhead", EventKind::kAside},
    {"cuda_event", EventKind::kAside},
    {"xpu_sync", EventKind::kAside},
    // It may repeat a kernel, so its stream does not make it one.
    {"collective_comm", EventKind::kUnknown},
    // Those of Kineto's first versions.
    {"Operator", EventKind::kOperator},
    {"Runtime", EventKind::kRuntime},
    {"Kernel", EventKind::kKernel},
    {"Memcpy", EventKind::kCopy},
    {"Memset", EventKind::kMemset},
});

// MTIA and Ascend give all queue entries the same category. These entries are not kernels.
constexpr auto kTaskFragments = std::to_array<Fragment<EventKind>>({
    {"event_wait", EventKind::kAside},
    {"event_record", EventKind::kAside},
    {"dma_request", EventKind::kCopy},
    {"_WAIT", EventKind::kAside},
    {"_RECORD", EventKind::kAside},
    {"MEMCPY", EventKind::kCopy},
});

template <typename Value, std::size_t kSize>
Value find_fragment(std::string_view name, const std::array<Fragment<Value>, kSize>& fragments) {
  for (const auto& [fragment, value] : fragments) {
    if (holds_text(name, fragment)) return value;
  }
  return {};
}

OperatorClass class_of(std::string_view name, RowIndex row, const OperatorTable& table) {
  return row != kNoRow && table[row].op != OperatorClass::kOther
             ? table[row].op
             : find_fragment(name, kClassFragments);
}

}  // namespace

NameFacts facts_of_operator(std::string_view name, const OperatorTable& table) {
  for (const auto& [prefix, role] : kRolePrefixes) {
    if (name.starts_with(prefix)) return {{role}};
  }
  const RowIndex row = table.find_operator(name);
  switch (row == kNoRow ? Form::kPlain : table[row].form) {
    case Form::kPlain:
      return {{Role::kPlain, class_of(name, row, table), name.starts_with("aten::")}, row};
    case Form::kCall:
      return {{Role::kLibraryCall}, row};
    case Form::kTransfer:
      return {{Role::kDeviceLabel}, row};
    case Form::kHostTransfer:
      return {{Role::kGlooLabel}, row};
    default:
      return {{Role::kMatrix}, row};
  }
}

NameFacts facts_of_kernel(std::string_view name, const OperatorTable& table) {
  const RowIndex row = table.find_kernel(name);
  switch (row == kNoRow ? Form::kPlain : table[row].form) {
    case Form::kPlain:
      return {{Role::kPlain, class_of(name, row, table)}, row};
    case Form::kUnknown:
      return {{Role::kMatrixKernel}, row};
    default:
      return {{Role::kTransferKernel}, row};
  }
}

EventKind kind_of_event(const EventTraits& event) {
  for (const auto& [category, kind] : kCategories) {
    if (event.category == category) return kind;
  }
  if (event.category.ends_with("_runtime") || event.category.ends_with("_driver"))
    return EventKind::kRuntime;
  // Only a device has streams, whatever its maker calls the category.
  if (!event.has_stream && event.task_type.empty() && event.category != "mtia_ccp_events")
    return EventKind::kUnknown;
  const EventKind task =
      find_fragment(event.task_type.empty() ? event.name : event.task_type, kTaskFragments);
  return task == EventKind::kUnknown ? EventKind::kKernel : task;
}

RuntimeKind runtime_kind_of(std::string_view name) {
  // Freeing device memory waits for the whole device.
  if (name == "cudaFree" || name == "hipFree") return RuntimeKind::kDeviceSync;
  return find_fragment(name, kRuntimeFragments);
}

}  // namespace etforge::pytorch
