// Only skip_test.cc runs these.
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("skips") { CHECK(!has_program("no-such-program")); }

TEST_CASE("fails and skips") {
  FAIL_CHECK("on purpose");
  CHECK(!has_program("no-such-program"));
}

}  // namespace etforge::test
