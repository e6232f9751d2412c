#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "etforge/generator/tensor/axis_set.h"
#include "etforge/generator/values/number.h"
#include "etforge/generator/values/value.h"
#include "etforge/trace/annotations.h"

// Dimensions and tensors. They describe data, and hold none.
namespace etforge::language {

// An exact, non-negative rational number. Throws Error on overflow.
class Fraction {
 public:
  Fraction(Total top = 1, Total bottom = 1);
  // From an integer, a quotient or a dimension. `what` names the value in messages.
  static Fraction of(const Value& number, std::string_view what);

  Fraction operator*(const Fraction& other) const;
  Fraction operator/(const Fraction& other) const {
    return *this * Fraction(other.bottom_, other.top_);
  }
  bool operator==(const Fraction&) const = default;
  bool is_whole() const { return bottom_ == 1; }
  std::uint64_t rounded_up() const;
  Value to_value() const;

 private:
  Total top_;
  Total bottom_;
};

struct Dim {
  // What happens if the ranks do not divide the size.
  enum class Fit : std::uint8_t {
    kExact,    // It is an error.
    kPadded,   // Each rank's part is rounded up.
    kAverage,  // Sizes are averages, and may be fractions.
  };

  // One of the all-to-alls that carry an exchange along this dimension, side by side.
  struct Leg {
    AxisSet over;
    std::string axis_name;
    Fraction share;  // Its size, over that of the plain all-to-all.
  };

  std::string name;
  Fraction size;
  Fit fit = Fit::kExact;
  // If set, the relative load of each entry, for entries that are unevenly loaded.
  std::shared_ptr<const std::vector<std::uint64_t>> loads;
  std::shared_ptr<const std::vector<Leg>> legs;  // If set, they replace the plain all-to-all.
  Fraction used;                                 // The share of its entries that have any work.
  // Only ShardingPlan changes these three.
  AxisSet split;
  std::string split_name;
  Fraction local;

  std::string to_text() const;
};

// On each mesh axis a tensor is split along one dimension, a partial sum, or else replicated.
struct Layout {
  std::vector<Dim> dims;
  AxisSet partial;

  AxisSet split_axes() const;
  Fraction elements() const;
  Fraction local_elements() const;
  const Dim* find(std::string_view name) const;
  // Whether both have the same splits and partial sums. They must have the same dimensions.
  bool is_placed_like(const Layout& other) const;
  // Throws Error if two dimensions share a name or an axis.
  void check() const;
};

// The type of a tensor's elements.
struct ElementType {
  DataType dtype = DataType::kBf16;
  bool is_index = false;   // Whole numbers of 8 bytes, without a gradient.
  std::uint8_t block = 0;  // So many elements share a scale, in formats such as MXFP8; or else 0.

  static ElementType of(const Value& name);
  std::string_view name() const;
  Fraction bytes() const;  // With its share of a scale.
  // Gradients of quantized values are computed in bf16.
  ElementType of_gradient() const { return dtype >= DataType::kFp8 ? ElementType() : *this; }
  Bytes bytes_of(const Layout& layout) const {
    return (layout.local_elements() * bytes()).rounded_up();
  }
  bool operator==(const ElementType&) const = default;
};

enum class Role : std::uint8_t {
  kActivation,
  kWeight,
  kShared,  // A weight that all its uses under one name share.
  kSparse,  // A weight of which a step touches few rows, and updates them in the backward pass.
  kCache,   // Held like a weight, but no parameter.
  kFrozen,  // A weight without a gradient.
};
inline constexpr unsigned kRoles = 6;
std::string_view name_of(Role role);

struct DimValue final : OpaqueObject {
  static constexpr Kind kKind = Kind::kDim;
  explicit DimValue(Dim value) : dim(std::move(value)) {}

  bool equals(const OpaqueObject& other) const override {
    return dim.name == static_cast<const DimValue&>(other).dim.name;
  }
  std::string printed(bool is_nested) const override {
    return is_nested ? dim.to_text() : format_number(dim.size.to_value());
  }

  Dim dim;
};

// Where a number is wanted, a dimension stands for its size.
inline void replace_by_size(Value& value) {
  if (value.is(Kind::kDim)) value = value.as<DimValue>().dim.size.to_value();
}

struct Tensor final : OpaqueObject {
  static constexpr Kind kKind = Kind::kTensor;

  bool is_like(const Tensor& other) const;
  std::string to_text() const;
  bool equals(const OpaqueObject& other) const override {
    return is_like(static_cast<const Tensor&>(other));
  }
  std::string printed(bool /*is_nested*/) const override { return to_text(); }

  std::uint64_t id = 0;  // Unique in an evaluation.
  std::string name;
  Layout layout;
  ElementType type;
  Role role = Role::kActivation;
  bool has_gradient = false;
  // An earlier tape saves it, so a later one need not count its memory again.
  bool is_held = false;
  // For a tape's weights: the axes over which their gradients must still be summed.
  AxisSet summed_over;
};

}  // namespace etforge::language
