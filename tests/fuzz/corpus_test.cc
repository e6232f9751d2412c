#include <filesystem>

#include "support/catch.h"
#include "support/environment.h"
#include "targets.h"

namespace etforge::test {

// A file is called <outcome>.<what it shows>, where the outcome is `accepted` or a refusal's code.
TEST_CASE("each kept input of the fuzzers has the outcome that its name says") {
  for (const fuzz::FuzzTarget& target : fuzz::targets()) {
    int accepted = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator(source_dir() / "tests/fuzz/corpus" / target.name)) {
      INFO(entry.path().string());
      const std::string outcome(fuzz::outcome_of(target, slurp(entry.path())));
      CHECK(outcome == entry.path().stem().string());
      accepted += outcome == "accepted" ? 1 : 0;
    }
    // A fuzzer needs a sound input to start from.
    INFO(target.name);
    CHECK(accepted > 0);
  }
}

}  // namespace etforge::test
