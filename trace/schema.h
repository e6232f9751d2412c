#pragma once

#include <cstdint>
#include <string_view>

// Field numbers and attribute names of et_def.proto, for the code that reads and writes it
// directly.
namespace etforge::schema {

inline constexpr std::string_view kVersion = "1.0.0";

inline constexpr std::uint64_t kHeaderVersion = 1;
inline constexpr std::uint64_t kHeaderAttribute = 2;

inline constexpr std::uint64_t kId = 1;
inline constexpr std::uint64_t kName = 2;
inline constexpr std::uint64_t kType = 3;
inline constexpr std::uint64_t kControlDependencies = 4;
inline constexpr std::uint64_t kDataDependencies = 5;
inline constexpr std::uint64_t kDuration = 7;
inline constexpr std::uint64_t kInputs = 8;
inline constexpr std::uint64_t kOutputs = 9;
inline constexpr std::uint64_t kAttribute = 10;

inline constexpr std::uint64_t kAttributeName = 1;
inline constexpr std::uint64_t kAttributeDoc = 2;

inline constexpr std::string_view kIsCpuOp = "is_cpu_op";
inline constexpr std::string_view kNumOps = "num_ops";
inline constexpr std::string_view kTensorSize = "tensor_size";
inline constexpr std::string_view kCommType = "comm_type";
inline constexpr std::string_view kCommSize = "comm_size";
inline constexpr std::string_view kCommSrc = "comm_src";
inline constexpr std::string_view kCommDst = "comm_dst";
inline constexpr std::string_view kCommTag = "comm_tag";
inline constexpr std::string_view kPgName = "pg_name";
inline constexpr std::string_view kInvolvedDim = "involved_dim";

// etforge's own attributes, described in docs/formats.md.
inline constexpr std::string_view kOwnPrefix = "etforge.";
inline constexpr std::uint64_t kFormatVersion = 1;
// In the header.
inline constexpr std::string_view kFormat = "etforge.format";
inline constexpr std::string_view kNodeCount = "etforge.nodes";
inline constexpr std::string_view kLoweredFrom = "etforge.lowered_from";
// On nodes: exact values and facts that the schema's own fields cannot hold.
inline constexpr std::string_view kExactTime = "etforge.ns";
inline constexpr std::string_view kOrigin = "etforge.origin";
inline constexpr std::string_view kExactSize = "etforge.size";
inline constexpr std::string_view kStandsAlone = "etforge.alone";

}  // namespace etforge::schema
