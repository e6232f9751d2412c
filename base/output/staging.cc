#include "etforge/base/output/staging.h"

#include <chrono>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"
#include "etforge/base/process.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

// A short grace period that starts when `progress` first throws to cancel the work.
class Patience {
 public:
  explicit Patience(const Progress& progress) : progress_(progress) {}

  bool has_run_out() {
    try {
      if (progress_) progress_(0, 0);
    } catch (const Cancelled&) {
      deadline_ = std::min(deadline_, Clock::now() + std::chrono::milliseconds(250));
    }
    return Clock::now() >= deadline_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  const Progress& progress_;
  Clock::time_point deadline_ = Clock::time_point::max();
};

// Removing a million files takes as long as writing them, so after an interrupt `rm` finishes it.
void remove_folder(const Path& folder, const Progress& progress) {
  constexpr std::size_t kBatch = 256;
  const CancellationScope uninterrupted(nullptr);
  Patience patience(progress);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();) {
    if (patience.has_run_out() && start_in_background({"rm", "-rf", "--", folder.string()})) return;
    std::vector<Path> batch;
    for (; entry != fs::directory_iterator() && batch.size() < kBatch; entry.increment(error))
      batch.push_back(entry->path());
    parallel_for(batch.size(), [&](std::size_t i) {
      std::error_code ignored;
      fs::remove_all(batch[i], ignored);
    });
  }
  fs::remove_all(folder, error);
}

// Returns a descriptor that holds the lock, or -1 if the folder is locked or cannot be opened.
int lock_folder(const Path& folder) {
  const int file = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0 || ::flock(file, LOCK_EX | LOCK_NB) == 0) return file;
  ::close(file);
  return -1;
}

void remove_abandoned(const Path& parent, const std::string& prefix, const Progress& progress) {
  for (const std::string& name : entries_of(parent)) {
    if (!name.starts_with(prefix)) continue;
    if (const int lock = lock_folder(parent / name); lock >= 0) {
      remove_folder(parent / name, progress);
      ::close(lock);
    }
  }
}

}  // namespace

Staging::Staging(const Path& parent, const std::string& name, const Path& shown_as,
                 Progress progress)
    : progress_(std::move(progress)) {
  const std::string prefix = hidden_name(name, "staging-");
  remove_abandoned(parent.empty() ? "." : parent, prefix, progress_);
  for (int attempt = 0; path_.empty(); ++attempt) {
    const Path candidate = parent / fmt::format("{}{}-{}", prefix, ::getpid(), attempt);
    std::error_code error;
    if (fs::create_directory(candidate, error)) path_ = candidate;
    if (error) fail_to_write(shown_as, error);
  }
  lock_ = lock_folder(path_);
}

Staging::~Staging() {
  remove_folder(path_, progress_);
  if (lock_ >= 0) ::close(lock_);
}

std::string hidden_name(const std::string& name, std::string_view purpose) {
  // A file name may have 255 bytes, so leave room for the prefix and suffix.
  constexpr std::size_t kLongestName = 200;
  return fmt::format(".{}.etforge-{}", name.substr(0, kLongestName), purpose);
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
