#include "etforge/trace/shape.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/thousands.h"
#include "etforge/base/units.h"

namespace etforge {

namespace {

// Commas separate the sizes, unless an `x` does: "8,4,2", but "8 x 1,024".
std::vector<std::uint64_t> sizes_in(std::string_view given) {
  constexpr std::string_view kTimes = "\u00D7";
  std::string text(given);
  std::ranges::replace(text, 'X', 'x');
  for (std::size_t at = 0; (at = text.find(kTimes, at)) != std::string::npos;)
    text.replace(at, kTimes.size(), "x");
  const char separator = text.find('x') == std::string::npos ? ',' : 'x';
  if (separator == ',') refuse_thousands_commas(text);
  std::vector<std::uint64_t> sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string size = text.substr(start, end - start);
    size.erase(size.find_last_not_of(' ') + 1);  // npos + 1 is 0.
    size.erase(0, size.find_first_not_of(' '));
    sizes.push_back(parse_count(size).value_or(0));
    start = end + 1;
  }
  return sizes;
}

}  // namespace

Shape Shape::parse(std::string_view text) {
  constexpr std::uint64_t kMostRanks = std::numeric_limits<std::int32_t>::max();
  Shape shape;
  std::uint64_t product = 1;
  for (const std::uint64_t size : sizes_in(text)) {
    if (size == 0) {
      throw Error(code::kUsage, fmt::format("`{}` is not a network shape", text),
                  "give the sizes innermost first, as in --dims 8x4x2");
    }
    product *= size;
    if (size > kMostRanks || product > kMostRanks) {
      throw Error(code::kLimit, fmt::format("{} is more NPUs than a trace can number", text));
    }
    shape.sizes.push_back(static_cast<Rank>(size));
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
