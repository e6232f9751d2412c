// Each name in the folder first becomes a symlink through `.etforge-switch/current`, which points
// to the old files. One atomic rename points `current` to the new files, which then replace the
// symlinks.
#include "etforge/base/output/folder_switch.h"

#include <csignal>
#include <cstdio>
#include <set>

#include <fcntl.h>

#include "etforge/base/output/staging.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSwitchFolder = ".etforge-switch";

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

class FolderSwitch {
 public:
  explicit FolderSwitch(const Path& folder) : folder_(folder), own_(folder / kSwitchFolder) {}

  void run(const std::vector<std::string>& outgoing, const Path& incoming) const {
    const std::vector<std::string> names = entries_of(incoming);
    fs::create_directories(own_ / "old");
    fs::rename(incoming, own_ / "new");
    if (hold_old_files(outgoing)) {
      for (const std::string& name : outgoing) redirect(name);
      const std::set<std::string_view> redirected(outgoing.begin(), outgoing.end());
      for (const std::string& name : names) {
        if (!redirected.contains(name)) fs::create_symlink(link_for(name), folder_ / name);
      }
      replace_by_link(own_ / "current", "new");
    }
    for (const std::string& name : outgoing) {
      if (!fs::exists(fs::symlink_status(own_ / "new" / name))) fs::remove(folder_ / name);
    }
    for (const std::string& name : names) move_in(name);
    fs::rename(own_ / "old", incoming);
    fs::remove_all(own_);
  }

  void settle() const {
    if (!is_folder(own_)) return;
    for (const std::string& name : entries_of(folder_)) {
      std::error_code no_link;
      if (fs::read_symlink(folder_ / name, no_link) != link_for(name)) continue;
      if (const Path file = own_ / "current" / name; fs::exists(fs::symlink_status(file))) {
        fs::rename(file, folder_ / name);
      } else {
        fs::remove(folder_ / name);
      }
    }
    fs::remove_all(own_);
  }

 private:
  static Path link_for(const std::string& name) { return Path(kSwitchFolder) / "current" / name; }

  // Returns false if the file system lacks hard links or symlinks. Files then move in one by one.
  bool hold_old_files(const std::vector<std::string>& names) const {
    std::error_code error;
    fs::create_symlink("old", own_ / "current", error);
    for (const std::string& name : names) {
      if (error) break;
      if (fs::is_symlink(folder_ / name)) {
        fs::create_symlink(folder_ / fs::read_symlink(folder_ / name), own_ / "old" / name, error);
      } else {
        fs::create_hard_link(folder_ / name, own_ / "old" / name, error);
      }
    }
    return !error;
  }

  void replace_by_link(const Path& entry, const Path& destination) const {
    fs::create_symlink(destination, own_ / "link");
    fs::rename(own_ / "link", entry);
  }

  // Exchanges the entries, because renaming over one would make ext4 flush the file to disk.
  void move_in(const std::string& name) const {
    const Path file = own_ / "new" / name;
    const Path place = folder_ / name;
    if (::renameat2(AT_FDCWD, file.c_str(), AT_FDCWD, place.c_str(), RENAME_EXCHANGE) != 0)
      fs::rename(file, place);
  }

  void redirect(const std::string& name) const { replace_by_link(folder_ / name, link_for(name)); }

  Path folder_;
  Path own_;
};

}  // namespace

void switch_files(const Path& folder, const std::vector<std::string>& outgoing,
                  const Path& incoming) {
  const HeldSignals held;
  try {
    FolderSwitch(folder).run(outgoing, incoming);
  } catch (const fs::filesystem_error&) {
    settle_files(folder);
    throw;
  }
}

void settle_files(const Path& folder) { FolderSwitch(folder).settle(); }

}  // namespace etforge
