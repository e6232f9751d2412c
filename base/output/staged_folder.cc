#include "etforge/base/output/staged_folder.h"

#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "etforge/base/output/folder_switch.h"

namespace etforge {

namespace fs = std::filesystem;

StagedFolder::StagedFolder(const LockedFolder& target, IsEarlierOutput is_earlier_output,
                           Progress progress)
    : shown_(target.shown()),
      target_(target.path()),
      is_earlier_output_(std::move(is_earlier_output)),
      target_exists_(is_folder(target_)) {
  staging_.emplace(!target_exists_ || can_stage_beside() ? target_.parent_path() : target_,
                   target_.filename().string(), shown_, std::move(progress));
}

// Staging beside the target is preferred, since a killed run then leaves nothing inside it. That
// works only if both are on one mount and give new files the same group.
bool StagedFolder::can_stage_beside() const {
  const Path parent = target_.parent_path();
  struct stat own{};
  struct stat outer{};
  if (::stat(target_.c_str(), &own) != 0 || ::stat(parent.c_str(), &outer) != 0) return false;
  if (own.st_gid != outer.st_gid || ((own.st_mode ^ outer.st_mode) & S_ISGID) != 0) return false;
  // Linux compares the mounts before it looks for the file, so this also finds a bind mount.
  const std::string absent = hidden_name(target_.filename().string(), "absent");
  std::error_code error;
  fs::rename(parent / absent, target_ / absent, error);
  return error != std::errc::cross_device_link && own.st_dev == outer.st_dev &&
         ::access(parent.c_str(), W_OK) == 0;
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

void StagedFolder::adopt(const Path& file, const std::string& name) const {
  check_replaceable(name);
  std::error_code error;
  fs::create_hard_link(file, staged() / name, error);
  if (error) fs::copy(file, staged() / name, fs::copy_options::copy_symlinks, error);
  if (error) fail_to_write(shown_, error);
}

std::uintmax_t StagedFolder::space() const {
  std::error_code unknown;
  const fs::space_info disk = fs::space(staged(), unknown);
  // Some file systems do not report their capacity. Treat those as unlimited.
  return unknown || disk.capacity == 0 ? UINTMAX_MAX : disk.available;
}

void StagedFolder::commit() {
  std::error_code rename_error;
  if (!is_folder(target_)) {
    fs::rename(staged(), target_, rename_error);
    if (!rename_error) return;
  }
  try {
    target_exists_ = true;
    std::vector<std::string> outgoing;
    for (std::string& name : entries_of(target_)) {
      if (is_earlier_output_(name) && !is_folder(target_ / name)) {
        outgoing.push_back(std::move(name));
      } else if (fs::exists(staged() / name)) {
        check_replaceable(name);  // The entry appeared after write() checked for it.
      }
    }
    switch_files(target_, outgoing, staged());
  } catch (const fs::filesystem_error& error) {
    fail_to_write(shown_, error.code());
  }
}

}  // namespace etforge
