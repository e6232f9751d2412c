#pragma once

#include <cstdint>
#include <string>

namespace etforge::test {

// Runs an output folder by ASTRA-sim's rules of scheduling, with ranks and nodes finishing in a
// random order. It reads the files with libprotobuf and shares nothing with the verifier. Returns
// what ASTRA-sim would trip over, or nothing.
std::string dry_run_with_resources(const std::string& folder, std::uint64_t seed);

}  // namespace etforge::test
