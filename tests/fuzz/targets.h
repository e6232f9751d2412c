// One entry for each kind of file that etforge parses. libFuzzer drives them, and the tests replay
// the inputs that are kept in corpus/<name>/.
#pragma once

#include <span>
#include <string_view>

namespace etforge::fuzz {

struct FuzzTarget {
  std::string_view name;
  // Parses the bytes, and takes what they give as far through the product as it goes. Error is a
  // refusal, and any other exception a fault.
  void (*use)(std::string_view bytes);
};

std::span<const FuzzTarget> targets();

// The code of the refusal, or "accepted".
std::string_view outcome_of(const FuzzTarget& target, std::string_view bytes);

}  // namespace etforge::fuzz
