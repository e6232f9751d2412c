#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/converter/pytorch/records/records.h"
#include "etforge/trace/annotations.h"

namespace etforge::pytorch {

struct ElementType {
  Bytes bytes = 0;  // 0 if unknown.
  std::optional<DataType> dtype;
};
// Parses any spelling, such as "c10::Half", "Half" or "Tensor(long int)".
ElementType element_type(std::string_view name);

// One input of an operator, the same from a host trace as from Kineto, as far as each records it.
struct Argument {
  enum class Kind : std::uint8_t { kOther, kTensor, kNumber, kText, kList };

  Kind kind = Kind::kOther;
  std::int64_t number = 0;  // Also a boolean, or a tensor's storage.
  bool is_boolean = false;
  std::string text;
  std::vector<Argument> items;
  // Of a tensor.
  std::vector<std::uint64_t> shape;
  std::uint64_t elements = 0;
  ElementType type;

  // Of a tensor, or of all tensors in a list. 0 if unknown.
  Bytes bytes() const;
  std::optional<std::int64_t> as_number() const {
    return kind == Kind::kNumber ? std::optional(number) : std::nullopt;
  }
  std::vector<std::int64_t> numbers() const;
  // The first tensor in it; null if there is none.
  const Argument* first_tensor() const;
};

class Arguments {
 public:
  Arguments() = default;
  // `record` is a host node or a Kineto event whose JSON was kept.
  explicit Arguments(const Record& record);

  std::size_t size() const { return items_.size(); }
  // Returns an argument of kind kOther if `index` is out of range.
  const Argument& operator[](std::size_t index) const;
  // One of a Kineto event's `args`.
  const Json& operator[](std::string_view key) const { return named_[key]; }

 private:
  std::vector<Argument> items_;
  Json named_;
};

// A record's kept text.
Json json_of(const Record& record);
std::optional<std::int64_t> integer_in(const Json& json);

// A list that Kineto wrote as text, which it cuts short with an ellipsis.
struct WrittenList {
  std::vector<std::int64_t> numbers;  // Those before the ellipsis.
  bool is_cut = false;
};
WrittenList list_in(const Json& json);

// Saturating arithmetic, so that sizes from damaged files cannot overflow.
std::uint64_t capped_product(std::uint64_t a, std::uint64_t b);
std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b);
std::uint64_t product_of(std::span<const std::uint64_t> sizes);

}  // namespace etforge::pytorch
