#include "etforge/base/staging.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

void remove_folder(const Path& folder) {
  const std::vector<std::string> names = entries_of(folder);
  parallel_for(names.size(), [&](std::size_t i) {
    std::error_code ignored;
    fs::remove_all(folder / names[i], ignored);
  });
  ::rmdir(folder.c_str());
}

// Negative if another process holds the lock.
int lock_folder(const Path& folder) {
  const int file = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0 || ::flock(file, LOCK_EX | LOCK_NB) == 0) return file;
  ::close(file);
  return -1;
}

void remove_abandoned(const Path& parent, const std::string& prefix) {
  for (const std::string& name : entries_of(parent)) {
    if (!name.starts_with(prefix)) continue;
    if (const int lock = lock_folder(parent / name); lock >= 0) {
      remove_folder(parent / name);
      ::close(lock);
    }
  }
}

}  // namespace

Staging::Staging(const Path& parent, const std::string& name, const Path& shown_as) {
  // Leaves room for the rest in a name of 255 bytes.
  constexpr std::size_t kLongestName = 200;
  const std::string prefix = "." + name.substr(0, kLongestName) + ".etforge-staging-";
  remove_abandoned(parent.empty() ? "." : parent, prefix);
  for (int attempt = 0; path_.empty(); ++attempt) {
    const Path candidate = parent / fmt::format("{}{}-{}", prefix, ::getpid(), attempt);
    std::error_code error;
    if (fs::create_directory(candidate, error)) path_ = candidate;
    if (error) fail_to_write(shown_as, error);
  }
  lock_ = lock_folder(path_);
}

Staging::~Staging() {
  remove_folder(path_);
  if (lock_ >= 0) ::close(lock_);
}

std::vector<std::string> entries_of(const Path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename().string());
  }
  return names;
}

void fail_to_write(const Path& shown_as, const std::error_code& cause) {
  throw Error(code::kWriteFailed,
              fmt::format("cannot write {}: {}", shown_as.string(), cause.message()));
}

}  // namespace etforge
