// What PyTorch's and CUDA's names mean to the converter.
#pragma once

#include <cstdint>
#include <string_view>

#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

enum class Role : std::uint8_t {
  kPlain,
  kRoot,  // The host trace's node for a process or a thread.
  kStep,
  kOptimizer,
  kAutograd,
  // The converter reads the arguments of the rest.
  kMatrix,
  kGroupTable,
  kCall,        // c10d::
  kFunctional,  // _c10d_functional::, which names the group of the call inside it.
  kWaitTensor,
  kCallRecord,  // record_param_comms
  kNcclLabel,
  kGlooLabel,
  kNcclKernel,
};

constexpr bool has_arguments(Role role) { return role >= Role::kMatrix; }

struct Meaning {
  Role role = Role::kPlain;
  OperatorClass op = OperatorClass::kOther;  // Never a matrix class: those need their shapes.
  bool is_aten = false;
};

// Of an operator or a label, and of a kernel.
Meaning meaning_of_operator(std::string_view name);
Meaning meaning_of_kernel(std::string_view name);

// What a call of the CUDA or HIP runtime waits for. Launches are known by their correlation id.
enum class RuntimeKind : std::uint8_t { kOther, kStreamWait, kDeviceSync, kStreamSync, kEventSync };
RuntimeKind runtime_kind_of(std::string_view name);

}  // namespace etforge::pytorch
