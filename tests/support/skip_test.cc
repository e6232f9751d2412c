#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("a test counts as skipped only if nothing in it failed") {
  const auto status_of = [](const std::string& test) {
    return run("'" ETFORGE_TOOL_DIR "/failing_tests' '" + test + "'", Scratch()).status;
  };
  CHECK(status_of("skips") == 77);
  CHECK(status_of("fails and skips") == 1);
}

}  // namespace etforge::test
