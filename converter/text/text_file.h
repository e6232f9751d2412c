// Spaces, tabs, commas or semicolons separate the cells, and a cell may be quoted. Blank lines,
// comments after `#` or `//`, titles above the first line and a line of column names are passed
// over. Keywords may have any case. A whole number may be written `4096`, `4096.0`, `4,096` or
// `4.096e3`; `4.000` is refused, since it may mean 4 or 4,000.
//
// A file is taken as SimAI's if it has any of SimAI's syntax:
// - `all_gpus: n`: the number of NPUs.
// - `pp: p`: the file lists one of p pipeline stages, and data-parallel groups stay within a stage.
//   It has no schedule, so the messages between stages and the bubble are left out, with a warning.
// - `ep: e`: a collective that ends in `_EP`, such as `ALLTOALL_EP`, spans e neighbouring members
//   of a data-parallel group. One that ends in `_DP_EP` spans every e-th member.
// - `vpp:`, `ga:`, `pp_comm:`, `mode:`: these do not change the traces.
// - `BROADCAST`: a broadcast from the group's first member. SimAI itself runs nothing for it.
// - `DLRM_LAST_BOTTOM_LAYER: b`: the same as a bare b.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "etforge/converter/common/foreign.h"

// The syntax of ASTRA-sim 1.0's workload files, with what SimAI has added to it.
namespace etforge::text_file {

enum class Keyword : std::uint8_t {
  kMicro,
  kData,
  kModel,
  kDataModel,
  kModelData,
  kDlrm,
  kDlrmEnhanced,
  kTransformer,
  kCheckpointedTransformer,
  kCustomized,
  kInference,
};
inline constexpr unsigned kKeywords = 11;
std::string_view name_of(Keyword keyword);

enum class Collective : std::uint8_t {
  kNone,
  kAllReduce,
  kAllToAll,
  kAllGather,
  kReduceScatter,
  kAllReduceAllToAll,
  kBroadcast,
};
inline constexpr unsigned kCollectives = 7;
std::string_view name_of(Collective collective);

// The group that a suffix on a collective chooses.
enum class Suffix : std::uint8_t { kNone, kExperts, kExpertReplicas };

// A number, and where the file has it.
struct Count {
  std::uint64_t value = 0;
  std::string_view word;
};

// Three columns: some compute, and the collective that follows it.
struct Phase {
  Count cycles;
  Collective collective = Collective::kNone;
  Suffix suffix = Suffix::kNone;
  std::string_view collective_word;
  Count bytes;
};

struct Layer {
  std::string_view name;
  Phase forward;
  Phase input_gradient;
  Phase weight_gradient;
  Count update_cycles;
  Keyword keyword{};  // The file's, or under HYBRID_CUSTOMIZED its own.
  // The first layer that is run forward again before this one's input gradient.
  std::optional<std::size_t> replays_from;
};

// The views point into the text.
struct Workload {
  Keyword keyword{};
  std::string_view keyword_word;
  std::size_t last_bottom_layer = 0;  // Of DLRM.
  std::optional<Count> model_parallel_npus;
  std::vector<Layer> layers;
  bool has_checkpoints = false;

  bool is_for_simai = false;  // It uses something that only SimAI reads, such as the fields below.
  std::optional<Count> expert_parallel_npus;
  std::optional<Count> pipeline_stages;
  std::optional<Count> layers_in_stage;
  std::optional<Count> microbatches;
  std::optional<Count> num_npus;
};

// Whether a file that begins with `start` is a text workload, even with a misspelt keyword.
bool is_recognised(std::string_view start);

// Throws Error.
Workload parse(const ForeignText& file, Diagnostics& warnings);

}  // namespace etforge::text_file
