// What PyTorch's, Kineto's and the runtimes' names mean to the converter.
#pragma once

#include <cstdint>
#include <string_view>

#include "etforge/converter/pytorch/records/operator_table.h"
#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

enum class Role : std::uint8_t {
  kPlain,
  kRoot,  // The host trace's node for a process or a thread.
  kStep,
  kOptimizer,
  kAutograd,
  kMatrixKernel,  // A kernel that may multiply matrices. Only its operator gives the shapes.
  // The converter reads the arguments of the rest.
  kMatrix,
  kGroupTable,
  kCall,        // c10d::
  kFunctional,  // _c10d_functional::, which names the group of the call inside it.
  kWaitTensor,
  kCallRecord,   // record_param_comms
  kDeviceLabel,  // Of a back end whose transfers run on the device, such as nccl:all_reduce.
  kGlooLabel,    // Of Gloo, or of another back end whose transfers run on the host.
  kLibraryCall,  // A transfer that does not go through c10d.
  kTransferKernel,
};

constexpr bool has_arguments(Role role) { return role >= Role::kMatrix; }
// Whether an operator is a call, or a layer of one.
constexpr bool is_part_of_call(Role role) {
  return role == Role::kCall || role == Role::kCallRecord || role == Role::kDeviceLabel ||
         role == Role::kLibraryCall;
}

struct Meaning {
  Role role = Role::kPlain;
  OperatorClass op = OperatorClass::kOther;  // Never a matrix class: those need their shapes.
  bool is_aten = false;
};

struct NameFacts {
  Meaning meaning;
  RowIndex row = kNoRow;
};

// These classify an operator or a label, and a kernel, by name.
NameFacts facts_of_operator(std::string_view name, const OperatorTable& table);
NameFacts facts_of_kernel(std::string_view name, const OperatorTable& table);

enum class EventKind : std::uint8_t {
  // The first two are counted, and not kept.
  kUnknown,
  kAside,  // It repeats other events, waits for them, or is the profiler's own.
  kOperator,
  kLabel,
  kRuntime,
  kSync,
  kKernel,
  kCopy,
  kMemset,
};

// What a timed event says of itself.
struct EventTraits {
  std::string_view category;
  std::string_view name;
  std::string_view task_type;  // Ascend's device events have this in place of a category.
  bool has_stream = false;
};
EventKind kind_of_event(const EventTraits& event);

// What a call of a device's runtime waits for. Launches are known by their correlation id.
enum class RuntimeKind : std::uint8_t { kOther, kStreamWait, kDeviceSync, kStreamSync, kEventSync };
RuntimeKind runtime_kind_of(std::string_view name);

inline bool holds_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace etforge::pytorch
