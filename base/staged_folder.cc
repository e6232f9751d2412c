#include "etforge/base/staged_folder.h"

#include <csignal>
#include <cstdio>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace etforge {
namespace {

namespace fs = std::filesystem;

// Beyond this many of the user's own entries, a folder is not worth mirroring for a swap.
constexpr int kMostLinks = 2000;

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

StagedFolder::StagedFolder(Path target, IsEarlierOutput is_earlier_output, Progress progress)
    : shown_(std::move(target)), is_earlier_output_(std::move(is_earlier_output)) {
  try {
    target_ = fs::weakly_canonical(fs::absolute(shown_));
    if (!target_.has_filename() && target_.has_relative_path()) target_ = target_.parent_path();
    if (is_file(target_)) fail_to_write(shown_, std::make_error_code(std::errc::not_a_directory));
    target_exists_ = is_folder(target_);
    fs::create_directories(target_.parent_path());

    staging_.emplace(!target_exists_ || can_swap() ? target_.parent_path() : target_,
                     target_.filename().string(), shown_, std::move(progress));
  } catch (const fs::filesystem_error& error) {
    fail_to_write(shown_, error.code());
  }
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
  write_file(staged() / name, bytes, shown_ / name, executable);
}

OutputFile StagedFolder::open(const std::string& name) const {
  check_replaceable(name);
  return {staged() / name, shown_ / name};
}

void StagedFolder::adopt(const Path& file) const {
  check_replaceable(file.filename().string());
  std::error_code error;
  fs::create_hard_link(file, staged() / file.filename(), error);
  if (error) fs::copy_file(file, staged() / file.filename(), error);
  if (error) fail_to_write(shown_, error);
}

std::uintmax_t StagedFolder::space() const {
  std::error_code unknown;
  const fs::space_info disk = fs::space(staged(), unknown);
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
      fs::create_directory(staged() / name, entry->path(), error);
    } else {
      fs::create_hard_link(entry->path(), staged() / name, error);
    }
    if (error) break;
  }
  if (!error) fs::permissions(staged(), fs::status(target_).permissions(), error);
  if (!error && swap_folders(staged(), target_)) return true;
  for (const std::string& name : linked) fs::remove_all(staged() / name);
  return false;
}

void StagedFolder::move_files_in() const {
  const HeldSignals held;
  for (const std::string& name : entries_of(target_)) {
    if (is_earlier_output_(name) && !fs::exists(staged() / name) && !is_folder(target_ / name)) {
      fs::remove(target_ / name);
    }
  }
  for (const std::string& name : entries_of(staged())) fs::rename(staged() / name, target_ / name);
}

void StagedFolder::commit() {
  try {
    if (!target_exists_) {
      fs::rename(staged(), target_);
    } else if (staged().parent_path() == target_ || !swap_with_target()) {
      move_files_in();
    }
  } catch (const fs::filesystem_error& error) {
    fail_to_write(shown_, error.code());
  }
}

}  // namespace etforge
