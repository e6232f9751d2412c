#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace etforge::test {

std::filesystem::path source_dir();
std::filesystem::path bin_dir();

// What a test may need but not have. Each says that the test is skipped before it returns nothing.
// The reference data is the folder `shared` beside the checkout, or $ETFORGE_SHARED.
std::optional<std::filesystem::path> shared_dir();
std::optional<std::string> astra_sim(const char* variable = "ASTRA_SIM");
bool has_program(const std::string& name);
bool can_limit_memory();

// What a test program exits with. CTest's status for a skip is given only if nothing has failed.
int exit_status(bool has_failed);

// A folder that is removed with it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }
  // Creates folders as needed, and returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string slurp(const std::filesystem::path& file);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs a shell command in `folder`, with etforge's programs first on the PATH.
Outcome run(const std::string& command, const Scratch& folder);

}  // namespace etforge::test
