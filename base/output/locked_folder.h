#pragma once

#include "etforge/base/files.h"
#include "etforge/base/progress.h"

namespace etforge {

// Keeps other runs from writing to an output folder, which need not exist yet.
class LockedFolder {
 public:
  // Waits for any other run that holds the lock, calling `progress` meanwhile. Throws Error.
  LockedFolder(Path folder, const Progress& progress);
  ~LockedFolder();
  LockedFolder(const LockedFolder&) = delete;
  LockedFolder& operator=(const LockedFolder&) = delete;

  const Path& path() const { return path_; }    // Absolute, with symlinks resolved.
  const Path& shown() const { return shown_; }  // As the user wrote it.

 private:
  bool try_to_lock();

  Path shown_;
  Path path_;
  Path lock_path_;
  int lock_ = -1;
};

}  // namespace etforge
