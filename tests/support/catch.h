#pragma once

// Debian 12 has Catch2 2, and conda-forge Catch2 3.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <ostream>
#include <string_view>

namespace etforge::test {

// CHECK(text == Containing{"part"}) shows the text when it fails.
struct Containing {
  std::string_view part;
  friend bool operator==(std::string_view text, const Containing& sought) {
    return text.find(sought.part) != std::string_view::npos;
  }
  friend bool operator!=(std::string_view text, const Containing& sought) {
    return !(text == sought);
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& sought) {
    return out << "containing \"" << sought.part << '"';
  }
};

}  // namespace etforge::test
