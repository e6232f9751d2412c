// Runs the shell sessions in tests/**/*.transcript, and those in the manual's `console` blocks.
// A line with `$ ` is a command, and lines with `> ` continue it. What follows is what it writes,
// and then `[exit N]` unless it succeeds. ETFORGE_UPDATE=1 rewrites the files with what happened.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>
#include <utility>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_under(const fs::path& folder, std::string_view suffix) {
  std::set<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == suffix) files.insert(entry.path());
  }
  return {files.begin(), files.end()};
}

// The file's text as it would be with today's output. Commands share one folder. In a transcript a
// line with `## ` is a remark; in the manual, a block that starts with `# file: NAME` is saved
// first.
std::string replay(const fs::path& file) {
  const bool is_manual = file.extension() == ".md";
  const Scratch scratch;
  if (is_manual) fs::create_directory_symlink(source_dir() / "examples", scratch / "examples");
  std::istringstream lines(slurp(file));
  std::string result;
  std::string command;
  bool in_session = !is_manual;
  std::ofstream saved;
  const auto finish_command = [&] {
    if (command.empty()) return;
    const Outcome outcome = run("PATH='" ETFORGE_TOOL_DIR "':$PATH; export LC_ALL=C\n{\n" +
                                    std::exchange(command, "") + "} 2>&1",
                                scratch);
    result += outcome.out + outcome.err +
              (outcome.status == 0 ? "" : "[exit " + std::to_string(outcome.status) + "]\n");
  };
  for (std::string line; std::getline(lines, line);) {
    const bool continues = !command.empty() && (line.starts_with("> ") || line == ">");
    if (!continues) finish_command();
    if (is_manual && line.starts_with("```")) {
      in_session = line == "```console";
      saved.close();
    } else if (in_session && (continues || line.starts_with("$ "))) {
      command += line.substr(std::min<std::size_t>(line.size(), 2)) + "\n";
    } else if (in_session) {
      if (!line.starts_with("## ")) continue;
      if (!result.empty() && !result.ends_with("\n\n") &&
          result.rfind("\n## ") + 1 != result.rfind('\n', result.size() - 2) + 1)
        result += "\n";
    } else if (line.starts_with("# file: ")) {
      saved.open(scratch / line.substr(line.find(':') + 2));
    } else if (saved.is_open()) {
      saved << line << '\n';
    }
    result += line + "\n";
  }
  finish_command();
  return result;
}

void check_all(const std::vector<fs::path>& files) {
  REQUIRE(!files.empty());
  for (const fs::path& file : files) {
    const std::string actual = replay(file);
    if (std::getenv("ETFORGE_UPDATE")) std::ofstream(file) << actual;
    if (actual == slurp(file)) continue;
    const Scratch scratch;
    FAIL_CHECK(
        run("diff -u '" + file.string() + "' '" + scratch.write("actual", actual) + "'", scratch)
            .out);
  }
}

}  // namespace

TEST_CASE("transcripts: generator") {
  check_all(files_under(source_dir() / "tests/generator", ".transcript"));
}
TEST_CASE("transcripts: feeder") {
  check_all(files_under(source_dir() / "tests/feeder", ".transcript"));
}
TEST_CASE("transcripts: converter") {
  check_all(files_under(source_dir() / "tests/converter", ".transcript"));
}
TEST_CASE("transcripts: simulator_bridge") {
  check_all(files_under(source_dir() / "tests/simulator_bridge", ".transcript"));
}
TEST_CASE("transcripts: workloads") {
  check_all(files_under(source_dir() / "tests/workloads", ".transcript"));
}
TEST_CASE("transcripts: cli") { check_all(files_under(source_dir() / "tests/cli", ".transcript")); }

TEST_CASE("transcripts: golden") {
  check_all(files_under(source_dir() / "tests/golden", ".transcript"));
}

TEST_CASE("transcripts: the manual") {
  std::vector<fs::path> pages = files_under(source_dir() / "docs", ".md");
  pages.push_back(source_dir() / "README.md");
  check_all(pages);
}

TEST_CASE("every diagnostic is in the manual, and its text in a transcript") {
  const std::string codes = slurp(source_dir() / "base/codes.h");
  const std::string manual = slurp(source_dir() / "docs/diagnostics.md");
  std::string transcripts;
  for (const fs::path& file : files_under(source_dir() / "tests", ".transcript"))
    transcripts += slurp(file);
  const std::regex definition("\"([a-z-]+)\";");
  int count = 0;
  for (std::sregex_iterator match(codes.begin(), codes.end(), definition);
       match != std::sregex_iterator(); ++match, ++count) {
    const std::string code = (*match)[1];
    INFO(code);
    CHECK(manual.find("| `" + code + "` |") != std::string::npos);
    // No input should bring about the first, and the second has a test of its own.
    if (code != "internal" && code != "interrupted")
      CHECK(transcripts.find("[" + code + "]") != std::string::npos);
  }
  CHECK(count > 60);
}

}  // namespace etforge::test
