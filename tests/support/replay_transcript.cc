// Runs the shell session in a transcript, or those in the `console` blocks of a page of the manual.
// A line with `$ ` is a command, and lines with `> ` continue it. What follows is what it writes,
// and then `[exit N]` unless it succeeds. $TESTS is the folder of the tests. ETFORGE_UPDATE=1
// rewrites the file with what happened.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "support/environment.h"

namespace etforge::test {
namespace {

namespace fs = std::filesystem;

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
    const Outcome outcome = run("PATH='" ETFORGE_TOOL_DIR "':$PATH; export LC_ALL=C TESTS='" +
                                    (source_dir() / "tests").string() + "'\n{\n" +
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

bool is_up_to_date(const fs::path& file) {
  const std::string actual = replay(file);
  if (actual == slurp(file)) return true;
  if (std::getenv("ETFORGE_UPDATE")) return static_cast<bool>(std::ofstream(file) << actual);
  const Scratch scratch;
  const std::string compare =
      "diff -u '" + file.string() + "' '" + scratch.write("actual", actual) + "'";
  std::puts(run(compare, scratch).out.c_str());
  return false;
}

}  // namespace
}  // namespace etforge::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: replay_transcript FILE");
  return etforge::test::is_up_to_date(std::filesystem::absolute(argv[1])) ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
