#include "etforge/base/output/locked_folder.h"

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "etforge/base/output/folder_switch.h"
#include "etforge/base/output/staging.h"

namespace etforge {

namespace fs = std::filesystem;

LockedFolder::LockedFolder(Path folder, const Progress& progress) : shown_(std::move(folder)) {
  try {
    path_ = fs::weakly_canonical(fs::absolute(shown_));
    if (!path_.has_filename() && path_.has_relative_path()) path_ = path_.parent_path();
    if (is_file(path_)) fail_to_write(shown_, std::make_error_code(std::errc::not_a_directory));
    fs::create_directories(path_.parent_path());
    // The lock is on a file, because network file systems share no locks on folders.
    const bool may_write_beside = ::access(path_.parent_path().c_str(), W_OK) == 0;
    lock_path_ = (may_write_beside ? path_.parent_path() : path_) /
                 hidden_name(path_.filename().string(), "lock");
    while (!try_to_lock()) {
      if (progress) progress(0, 0);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    settle_files(path_);
  } catch (const fs::filesystem_error& error) {
    if (lock_ >= 0) ::close(lock_);
    fail_to_write(shown_, error.code());
  }
}

LockedFolder::~LockedFolder() {
  if (lock_ < 0) return;
  ::unlink(lock_path_.c_str());
  ::close(lock_);
}

// Returns false if another process holds the lock. Where locks are unavailable, it returns true.
bool LockedFolder::try_to_lock() {
  lock_ = ::open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (lock_ < 0) return true;
  const bool is_taken = ::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // The previous holder of the lock may have removed the file after we opened it.
  struct stat opened{};
  struct stat named{};
  if (!is_taken && ::fstat(lock_, &opened) == 0 && ::stat(lock_path_.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino)
    return true;
  ::close(std::exchange(lock_, -1));
  return false;
}

}  // namespace etforge
