#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/simulator_bridge/system.h"

namespace etforge {
namespace {

// Largest first.
std::vector<Rank> prime_factors(Rank number) {
  std::vector<Rank> factors;
  for (Rank divisor = 2; divisor <= number / divisor; ++divisor) {
    for (; number % divisor == 0; number /= divisor) factors.push_back(divisor);
  }
  if (number > 1) factors.push_back(number);
  std::ranges::reverse(factors);
  return factors;
}

// Keeps the system's inner sizes for as long as they leave every further dimension more than one
// NPU, and shares out the rest evenly.
std::vector<Rank> factor_into(const System& system, Rank num_npus, std::size_t count) {
  std::vector<Rank> sizes;
  for (const Dimension& dimension : system.network) {
    if (sizes.size() + 1 >= count || dimension.size == Dimension::kAuto ||
        num_npus % dimension.size != 0)
      break;
    if (prime_factors(num_npus / dimension.size).size() < count - sizes.size() - 1) break;
    sizes.push_back(dimension.size);
    num_npus /= dimension.size;
  }
  std::vector<Rank> rest(count - sizes.size(), 1);
  for (const Rank factor : prime_factors(num_npus)) *std::ranges::min_element(rest) *= factor;
  std::ranges::sort(rest, std::greater());
  sizes.insert(sizes.end(), rest.begin(), rest.end());
  return sizes;
}

// Fills the dimensions from the inside. Empty if the job does not fit them evenly.
std::vector<Rank> fill(const System& system, std::uint64_t num_npus) {
  std::vector<Rank> sizes;
  for (std::size_t d = 0; d < system.network.size(); ++d) {
    std::uint64_t size = system.network[d].size;
    if (size == Dimension::kAuto) {
      size = num_npus;
      for (const Dimension& outer : std::span(system.network).subspan(d + 1))
        size = divide_up(size, std::max<Rank>(outer.size, 1));
    }
    size = std::min(size, num_npus);
    if (num_npus % size != 0) return {};
    sizes.push_back(static_cast<Rank>(size));
    num_npus /= size;
  }
  return num_npus == 1 ? sizes : std::vector<Rank>();
}

[[noreturn]] void refuse_count(const System& system, Rank num_npus) {
  constexpr std::uint64_t kFarthest = 1U << 20U;
  std::string nearest;
  for (const bool upwards : {false, true}) {
    for (std::uint64_t distance = 1; distance < kFarthest && (upwards || distance < num_npus);
         ++distance) {
      const std::uint64_t count = upwards ? num_npus + distance : num_npus - distance;
      if (fill(system, count).empty()) continue;
      nearest += fmt::format("{}{}", nearest.empty() ? "use " : " or ", count);
      break;
    }
  }
  std::string sizes;
  for (const Dimension& dimension : system.network) {
    sizes += (sizes.empty() ? "" : " x ") +
             (dimension.size == Dimension::kAuto ? "auto" : std::to_string(dimension.size));
  }
  throw Error(
      code::kBadShape,
      fmt::format("{} do not fill the network of {} ({}) evenly", count_of(num_npus, "NPU"),
                  system.name, sizes),
      fmt::format("{}give the shape yourself, as with --dims {}",
                  nearest.empty() ? "" : nearest + " NPUs, or ",
                  Shape{factor_into(system, num_npus, prime_factors(num_npus).size() > 1 ? 2 : 1)}
                      .to_string()));
}

}  // namespace

void settle_shape(System& system, Rank num_npus, const ShapeRequest& request) {
  std::vector<Rank> sizes;
  if (request.dims) {
    sizes = request.dims->sizes;
  } else if (request.num_dims) {
    sizes = factor_into(system, num_npus, *request.num_dims);
  } else {
    sizes = fill(system, num_npus);
  }
  if (sizes.empty()) refuse_count(system, num_npus);
  system.network.resize(sizes.size(), Dimension(system.network.back()));
  for (std::size_t d = 0; d < sizes.size(); ++d) system.network[d].size = sizes[d];
}

}  // namespace etforge
