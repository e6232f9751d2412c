// The encodings of etforge's attributes, in which defaults are not written, and kinds in brackets
// are numbered from 0:
// - `etforge.lowered_from` (header): the set is lowered for ASTRA-sim, from this many ranks.
// - `etforge.memory` (header): pairs: 8 × the nodes since the pair before, plus the kind (weights,
//   gradients, optimizer, activations, cache); then the bytes taken, or given back, before that
//   node. Added nodes do not count.
// - `etforge.op`: the operator class (other, matmul, attention, convolution, embedding, norm,
//   softmax, dropout, elementwise, loss, routing, optimizer), the pass (none, forward, backward,
//   weight gradient, recomputed), and the shape on this rank: batch, m, n and k for the three
//   matrix classes, else the output's.
// - `etforge.ns`: the exact duration, if it is not modelled.
// - `etforge.origin`: `given`, `recorded` or `modelled`. The default is `modelled` for a node with
//   work, else `given`.
// - `etforge.size`: an all-gather's whole buffer, if its shards were rounded up.
// - `etforge.send_sizes`, `etforge.recv_sizes`: an uneven all-to-all's bytes for and from each
//   member.
// - `etforge.alone`: this BROADCAST is only a wait.
// - `etforge.added`: the lowering added this node. Later ids have moved up by one.
// - `etforge.added_deps`: the lowering added this many data dependencies, at the end.
// - `etforge.was`: what the node was: type, collective kind, on the host, alone, origin,
//   nanoseconds plus 1 (0 if they are unchanged or modelled), FLOPs, bytes, tag, communicator,
//   whether its group is a list, and then the group's members or its strides and sizes. A relayed
//   message has there how many ranks ahead its peer is.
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
