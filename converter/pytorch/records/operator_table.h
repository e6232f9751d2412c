// Classifies operators and kernels by name, from the user's rows and then the bundled
// operators.yml. docs/operators.md explains the keys that the members below stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

// The index of one of an operator's inputs.
using Place = std::size_t;
inline constexpr Place kNoPlace = 1U << 30U;  // No operator has an input there, or just after it.
inline constexpr Place kFirstTensor = kNoPlace - 1;

enum class Form : std::uint8_t {
  kPlain,  // No transfer, and no matrix work.
  kUnknown,
  kProduct,
  kLinear,
  kGroupedProduct,
  kConvolution,
  kRecurrent,
  kAttention,
  kCall,          // A transfer of the row's kind.
  kTransfer,      // One whose kind is in its arguments or its name.
  kHostTransfer,  // Like kTransfer, but its label spans the transfer, as Gloo's does.
};

struct OperatorRow {
  std::vector<std::string> names;  // A `*` stands for any text.
  Place inputs = kNoPlace;         // The number of inputs, if the row is for one overload.
  Form form = Form::kPlain;
  OperatorClass op = OperatorClass::kOther;
  bool is_backward = false;
  std::optional<DataType> dtype;

  // Products and recurrent layers.
  Place a = 0;
  Place b = 1;
  Place result = kNoPlace;
  std::vector<Place> columns;  // An input that is a number, or a tensor and one of its dimensions.
  std::vector<Place> weights;

  // Attention.
  Place q = kNoPlace;
  bool has_heads_first = false;
  bool is_top_left = false;
  Place causal = kNoPlace;
  Place window = kNoPlace;
  Place window_keys = kNoPlace;
  Place offsets = kNoPlace;
  Place longest = kNoPlace;
  std::vector<Place> cache;

  // Calls.
  NodeType type = NodeType::kCollective;
  CollectiveKind kind = CollectiveKind::kAllReduce;
  Place input = kFirstTensor;
  Place output = kNoPlace;
  Place group = kNoPlace;
  Place group_size = kNoPlace;  // For a kernel, the index of a template argument.
  Place members = kNoPlace;
  Place partner = kNoPlace;  // The root or the peer.
  bool is_uneven = false;
};

struct OperatorRows {
  std::vector<OperatorRow> operators;
  std::vector<OperatorRow> kernels;
};

// Throws Error, pointing at the line of the file `name`.
OperatorRows parse_operator_rows(std::string_view text, std::string_view name);

using RowIndex = std::uint32_t;
inline constexpr RowIndex kNoRow = ~RowIndex{0};

class OperatorTable {
 public:
  // Rows of later files take precedence over those of earlier ones. Throws Error.
  OperatorTable(const std::vector<std::string>& files, const Limits& limits);

  // These return the first row that matches the name, or kNoRow. They scan every row, so callers
  // should cache the result.
  RowIndex find_operator(std::string_view name) const;
  RowIndex find_kernel(std::string_view name) const;

  const OperatorRow& operator[](RowIndex row) const { return rows_[row]; }
  // Returns the first row from `row` on that matches the name and the number of inputs, or null.
  const OperatorRow* overload(RowIndex row, std::string_view name, std::size_t inputs) const;

  // A hash of the text of the table's files.
  std::size_t fingerprint() const { return fingerprint_; }

 private:
  RowIndex find(std::string_view name, RowIndex first, RowIndex end) const;

  std::vector<OperatorRow> rows_;  // The operators', and then the kernels'.
  RowIndex first_kernel_ = 0;
  std::size_t fingerprint_ = 0;
};

}  // namespace etforge::pytorch
