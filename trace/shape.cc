#include "etforge/trace/shape.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/units.h"

namespace etforge {

Shape Shape::parse(std::string_view text) {
  constexpr std::uint64_t kMostRanks = std::numeric_limits<std::int32_t>::max();
  Shape shape;
  std::uint64_t product = 1;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX,", start), text.size());
    const std::uint64_t size = parse_unsigned(text.substr(start, end - start)).value_or(0);
    if (size == 0) {
      throw Error(code::kUsage, fmt::format("`{}` is not a network shape", text),
                  "give the sizes innermost first, as in --dims 8x4x2");
    }
    product *= size;
    if (size > kMostRanks || product > kMostRanks) {
      throw Error(code::kLimit, fmt::format("{} is more NPUs than a trace can number", text));
    }
    shape.sizes.push_back(static_cast<Rank>(size));
    start = end + 1;
  }
  return shape;
}

std::string Shape::to_string() const { return fmt::format("{}", fmt::join(sizes, "x")); }

Rank Shape::stride(std::size_t dimension) const {
  Rank product = 1;
  for (std::size_t inner = 0; inner < dimension; ++inner) product *= sizes[inner];
  return product;
}

Axis Shape::axis(const std::vector<bool>& involved) const {
  Axis product;
  for (std::size_t d = 0; d < std::min(count(), involved.size()); ++d) {
    if (involved[d]) product = *product.times(axis(d));
  }
  return product;
}

std::size_t Shape::outermost_between(Rank a, Rank b) const {
  std::size_t dimension = 0;
  for (; dimension + 1 < count(); ++dimension) {
    a /= sizes[dimension];
    b /= sizes[dimension];
    if (a == b) break;
  }
  return dimension;
}

std::size_t Shape::innermost_between(Rank a, Rank b) const {
  for (std::size_t dimension = 0; dimension < count(); ++dimension) {
    if (a % sizes[dimension] != b % sizes[dimension]) return dimension;
    a /= sizes[dimension];
    b /= sizes[dimension];
  }
  return 0;
}

std::size_t Shape::outermost_of(const Group& group, Rank rank) const {
  const auto [lowest, highest] = group.bounds(rank);
  return outermost_between(lowest, highest);
}

}  // namespace etforge
