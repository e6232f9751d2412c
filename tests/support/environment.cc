#include "support/environment.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <sys/wait.h>

namespace etforge::test {

namespace fs = std::filesystem;

fs::path source_dir() { return ETFORGE_SOURCE_DIR; }
fs::path bin_dir() { return ETFORGE_BIN_DIR; }

namespace {

bool has_skipped = false;

void skip(const std::string& reason) {
  std::printf("SKIPPED, because %s\n", reason.c_str());
  has_skipped = true;
}

}  // namespace

int exit_status(bool has_failed) {
  if (has_failed) return EXIT_FAILURE;
  return has_skipped ? ETFORGE_SKIP_STATUS : EXIT_SUCCESS;
}

std::optional<fs::path> shared_dir() {
  const char* chosen = std::getenv("ETFORGE_SHARED");
  fs::path folder = chosen ? fs::path(chosen) : source_dir().parent_path() / "shared";
  if (fs::exists(folder / "astra-sim")) return folder;
  skip("the reference data is not there");
  return std::nullopt;
}

std::optional<std::string> astra_sim(const char* variable) {
  const char* program = std::getenv(variable);
  if (program && *program != '\0') return program;
  skip(std::string(variable) + " is not set");
  return std::nullopt;
}

bool has_program(const std::string& name) {
  if (run("command -v " + name, Scratch()).status == 0) return true;
  skip(name + " is not installed");
  return false;
}

bool can_limit_memory() {
  if (std::string_view(ETFORGE_CXX_FLAGS).find("-fsanitize") == std::string_view::npos) return true;
  skip("a sanitizer cannot run under a limit on memory");
  return false;
}

Scratch::Scratch() {
  std::string name = (fs::temp_directory_path() / "etforge-test-XXXXXX").string();
  if (!::mkdtemp(name.data())) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view bytes) const {
  const fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file.string();
}

std::string slurp(const fs::path& file) {
  const std::ifstream in(file, std::ios::binary);
  if (!in) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return bytes.str();
}

Outcome run(const std::string& command, const Scratch& folder) {
  const Scratch streams;
  const std::string script =
      streams.write("script", "PATH='" + bin_dir().string() + "':$PATH\ncd '" +
                                  folder.path().string() + "'\n" + command + "\n");
  const int status = std::system(
      ("sh '" + script + "' </dev/null >'" + (streams / "out") + "' 2>'" + (streams / "err") + "'")
          .c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, slurp(streams / "out"),
          slurp(streams / "err")};
}

}  // namespace etforge::test
