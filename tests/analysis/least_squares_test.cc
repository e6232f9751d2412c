#include "etforge/analysis/calibrate/least_squares.h"

#include <cmath>

#include "etforge/base/diagnostic.h"
#include "support/catch.h"

namespace etforge::test {
namespace {

// The residuals of the line a + b x at (0, 1), (1, 3), (2, 2) and (3, 6).
std::vector<double> line_residuals(const std::vector<double>& values) {
  const double a = values[0];
  const double b = values[1];
  return {a - 1, a + b - 3, a + 2 * b - 2, a + 3 * b - 6};
}

}  // namespace

TEST_CASE("least squares: a line is that of the closed form, from any start") {
  // The slope is cov(x, y) / var(x) = 7 / 5, and the line passes through the means, (1.5, 3).
  for (const double start : {-20.0, -10.0, 0.0, 10.0}) {
    const auto values = least_squares({{start, -10, 10}, {start, -10, 10}}, line_residuals);
    CHECK(std::abs(values[0] - 0.9) < 1e-3);
    CHECK(std::abs(values[1] - 1.4) < 1e-3);
  }
}

TEST_CASE("least squares: a bound is never passed, and the other parameter makes up for it") {
  const auto values = least_squares({{0, -10, 10}, {0.5, 0, 1}}, [](const auto& tried) {
    CHECK(tried[1] <= 1);
    return line_residuals(tried);
  });
  CHECK(std::abs(values[0] - 1.5) < 1e-3);
  CHECK(std::abs(values[1] - 1) < 1e-3);
}

TEST_CASE("least squares: a latency and a bandwidth are found, and an idle parameter stays") {
  const auto values =
      least_squares({{2e-5, 1e-6, 1e-4}, {9e11, 1e9, 1e12}, {3, 0, 10}}, [](const auto& tried) {
        std::vector<double> errors;
        for (const double bytes : {1e3, 1e6, 1e9})
          errors.push_back((tried[0] + bytes / tried[1]) / (5e-6 + bytes / 5e10) - 1);
        return errors;
      });
  CHECK(std::abs(values[0] / 5e-6 - 1) < 1e-3);
  CHECK(std::abs(values[1] / 5e10 - 1) < 1e-3);
  CHECK(std::abs(values[2] - 3) < 1e-9);
}

TEST_CASE("least squares: bounds out of order and residuals that are no numbers are errors") {
  CHECK_THROWS_AS(least_squares({{0, 1, -1}, {0, -1, 1}}, line_residuals), Error);
  CHECK_THROWS_AS(
      least_squares({{0, -1, 1}}, [](const auto&) { return std::vector{std::nan("")}; }), Error);
}

}  // namespace etforge::test
