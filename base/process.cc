#include "etforge/base/process.h"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace etforge {
namespace {

// A child process in its own process group. The destructor kills the group.
class Child {
 public:
  Child(std::vector<std::string> words, const Path& output) : name_(words[0]) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                     0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int fault =
        posix_spawnp(&id_, pointers[0], &actions, &attributes, pointers.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    is_running_ = fault == 0;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (!is_running_) return;
    ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  bool is_running() const { return is_running_; }
  // Detaches the child, so that it keeps running. Returns whether it was running.
  bool release() { return std::exchange(is_running_, false); }
  // Returns whether the child succeeded, or nothing while it is still running.
  std::optional<bool> outcome() {
    int status = 0;
    const pid_t ended = ::waitpid(id_, &status, WNOHANG);
    is_running_ = ended == 0;
    if (ended < 0) {
      throw Error(code::kReadFailed,
                  fmt::format("cannot learn whether {} succeeded: {}", name_,
                              std::generic_category().message(errno)),
                  "the program that uses etforge must not ignore SIGCHLD");
    }
    return is_running_ ? std::nullopt : std::optional(status == 0);
  }

 private:
  std::string name_;
  pid_t id_ = 0;
  bool is_running_ = false;
};

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string name =
      std::filesystem::absolute(std::filesystem::temp_directory_path() / "etforge-XXXXXX").string();
  if (!::mkdtemp(name.data()))
    throw Error(code::kWriteFailed,
                fmt::format("cannot create {}: {}", name, std::generic_category().message(errno)));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ProgramEnd run_program(std::vector<std::string> words, const Path& output, Nanoseconds timeout,
                       const Progress& progress) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::nanoseconds(timeout);
  Child child(std::move(words), output);
  if (!child.is_running()) return ProgramEnd::kNotStarted;
  for (;;) {
    if (const std::optional<bool> succeeded = child.outcome())
      return *succeeded ? ProgramEnd::kSucceeded : ProgramEnd::kFailed;
    if (Clock::now() >= deadline) return ProgramEnd::kTimedOut;
    if (progress) progress(0, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool start_in_background(std::vector<std::string> words) {
  return Child(std::move(words), "/dev/null").release();
}

}  // namespace etforge
