#include "etforge/base/staged_folder.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "etforge/base/parallel.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStagingMark = ".etforge-staging-";
// Beyond this many of the user's own entries, a folder is not worth mirroring for a swap.
constexpr int kMostLinks = 2000;

[[noreturn]] void fail(const Path& folder, const std::error_code& cause) {
  throw Error(code::kWriteFailed,
              fmt::format("cannot write {}: {}", folder.string(), cause.message()));
}

std::vector<std::string> entries_of(const Path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename().string());
  }
  return names;
}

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

bool swap_folders([[maybe_unused]] const Path& a, [[maybe_unused]] const Path& b) {
#ifdef RENAME_EXCHANGE
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
  return false;
#endif
}

class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

StagedFolder::StagedFolder(Path target, IsEarlierOutput is_earlier_output)
    : shown_(std::move(target)), is_earlier_output_(std::move(is_earlier_output)) {
  try {
    target_ = fs::weakly_canonical(fs::absolute(shown_));
    if (!target_.has_filename() && target_.has_relative_path()) target_ = target_.parent_path();
    if (is_file(target_)) fail(shown_, std::make_error_code(std::errc::not_a_directory));
    target_exists_ = is_folder(target_);
    fs::create_directories(target_.parent_path());

    const Path parent = !target_exists_ || can_swap() ? target_.parent_path() : target_;
    const std::string prefix = fmt::format(".{}{}", target_.filename().string(), kStagingMark);
    remove_abandoned(parent, prefix);
    for (int attempt = 0; staging_.empty(); ++attempt) {
      const Path candidate = parent / fmt::format("{}{}-{}", prefix, ::getpid(), attempt);
      if (fs::create_directory(candidate)) staging_ = candidate;
    }
    lock_ = lock_folder(staging_);
  } catch (const fs::filesystem_error& error) {
    fail(shown_, error.code());
  }
}

StagedFolder::~StagedFolder() {
  remove_folder(staging_);
  if (lock_ >= 0) ::close(lock_);
}

bool StagedFolder::can_swap() const {
  struct stat own{};
  struct stat parent{};
  if (::stat(target_.c_str(), &own) != 0 || ::stat(target_.parent_path().c_str(), &parent) != 0) {
    return false;
  }
  if (own.st_dev != parent.st_dev || own.st_uid != ::geteuid()) return false;
  if (::access(target_.parent_path().c_str(), W_OK) != 0) return false;
  if (::access(target_.c_str(), W_OK) != 0) return false;
  if ((fs::current_path() / "").string().starts_with((target_ / "").string())) return false;
  const std::vector<std::string> names = entries_of(target_);
  for (const std::string& name : names) {
    if (is_earlier_output_(name)) return true;
  }
  return names.empty();
}

void StagedFolder::check_replaceable(const std::string& name) const {
  std::error_code ignored;
  if (!target_exists_ || !fs::exists(fs::symlink_status(target_ / name, ignored))) return;
  if (is_earlier_output_(name) && !is_folder(target_ / name)) return;
  throw Error(
      code::kForeignFile,
      fmt::format("{} is in the way, and etforge did not write it", (shown_ / name).string()),
      "move it, or choose another folder with -o");
}

void StagedFolder::write(const std::string& name, std::string_view bytes, bool executable) const {
  check_replaceable(name);
  write_file(staging_ / name, bytes, shown_ / name, executable);
}

OutputFile StagedFolder::open(const std::string& name) const {
  check_replaceable(name);
  return {staging_ / name, shown_ / name};
}

void StagedFolder::adopt(const Path& file) const {
  check_replaceable(file.filename().string());
  std::error_code error;
  fs::create_hard_link(file, staging_ / file.filename(), error);
  if (error) fs::copy_file(file, staging_ / file.filename(), error);
  if (error) fail(shown_, error);
}

std::uintmax_t StagedFolder::space() const {
  std::error_code unknown;
  const fs::space_info disk = fs::space(staging_, unknown);
  // Some file systems do not say.
  return unknown || disk.capacity == 0 ? UINTMAX_MAX : disk.available;
}

// First mirrors the user's entries with hard links, so that they are in the target before and after
// the swap. On failure the staging folder is as it was.
bool StagedFolder::swap_with_target() const {
  std::vector<std::string> linked;
  std::error_code error;
  int count = 0;
  for (auto entry = fs::recursive_directory_iterator(target_, error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const Path name = entry->path().lexically_relative(target_);
    const bool is_directory = fs::is_directory(entry->symlink_status(error));
    if (entry.depth() == 0) {
      if (!is_directory && is_earlier_output_(name.string())) continue;
      linked.push_back(name.string());
    }
    if (++count > kMostLinks) {
      error = std::make_error_code(std::errc::too_many_links);
    } else if (is_directory) {
      fs::create_directory(staging_ / name, entry->path(), error);
    } else {
      fs::create_hard_link(entry->path(), staging_ / name, error);
    }
    if (error) break;
  }
  if (!error) fs::permissions(staging_, fs::status(target_).permissions(), error);
  if (!error && swap_folders(staging_, target_)) return true;
  for (const std::string& name : linked) fs::remove_all(staging_ / name);
  return false;
}

void StagedFolder::move_files_in() const {
  const HeldSignals held;
  for (const std::string& name : entries_of(target_)) {
    if (is_earlier_output_(name) && !fs::exists(staging_ / name) && !is_folder(target_ / name)) {
      fs::remove(target_ / name);
    }
  }
  for (const std::string& name : entries_of(staging_)) fs::rename(staging_ / name, target_ / name);
}

void StagedFolder::commit() {
  try {
    if (!target_exists_) {
      fs::rename(staging_, target_);
    } else if (staging_.parent_path() == target_ || !swap_with_target()) {
      move_files_in();
    }
  } catch (const fs::filesystem_error& error) {
    fail(shown_, error.code());
  }
}

}  // namespace etforge
