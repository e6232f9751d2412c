#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "etforge/base/output/locked_folder.h"
#include "etforge/base/output/output_file.h"
#include "etforge/base/output/staging.h"

namespace etforge {

// Files that reach a folder together or not at all. They are written to a hidden folder, and
// commit() puts them in place. The target stays the same folder, and its other entries are never
// touched.
class StagedFolder {
 public:
  // Whether an entry of the target is earlier output, to be replaced or removed. All else stays.
  using IsEarlierOutput = std::function<bool(const std::string& name)>;

  // The destructor discards uncommitted files. `progress` is as for Staging.
  StagedFolder(const LockedFolder& target, IsEarlierOutput is_earlier_output, Progress progress);

  // Throws Error if the target has an entry of this name that is not earlier output.
  void check_replaceable(const std::string& name) const;
  // Safe to call from several threads.
  void write(const std::string& name, std::string_view bytes, bool executable = false) const;
  OutputFile open(const std::string& name) const;
  // Adds an existing file or symlink by hard link or copy, and leaves the original in place.
  void adopt(const Path& file, const std::string& name) const;
  // Returns the free bytes on the disk.
  std::uintmax_t space() const;
  void commit();

 private:
  const Path& staged() const { return staging_->path(); }
  bool can_stage_beside() const;

  const Path& shown_;
  const Path& target_;
  std::optional<Staging> staging_;
  IsEarlierOutput is_earlier_output_;
  bool target_exists_ = false;
};

}  // namespace etforge
