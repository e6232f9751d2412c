#include <regex>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {

TEST_CASE("every diagnostic is in the manual, and its text in a transcript") {
  const std::string codes = slurp(source_dir() / "base/codes.h");
  const std::string manual = slurp(source_dir() / "docs/diagnostics.md");
  std::string transcripts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_dir() / "tests")) {
    if (entry.path().extension() == ".transcript") transcripts += slurp(entry.path());
  }
  const std::regex definition("\"([a-z-]+)\";");
  int count = 0;
  for (std::sregex_iterator match(codes.begin(), codes.end(), definition);
       match != std::sregex_iterator(); ++match, ++count) {
    const std::string code = (*match)[1];
    INFO(code);
    CHECK(manual.find("`" + code + "`") != std::string::npos);
    // No input should bring about the first, and the second has a test of its own.
    if (code != "internal" && code != "interrupted")
      CHECK(transcripts.find("[" + code + "]") != std::string::npos);
  }
  CHECK(count > 60);
}

}  // namespace etforge::test
