#pragma once

#include <string>
#include <system_error>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/base/progress.h"

namespace etforge {

// A hidden folder for output that is not complete yet. It is removed with this, or after a kill
// when the next one for the same name is made.
class Staging {
 public:
  // In `parent`, for the file or folder `name`. Throws Error, which names `shown_as`.
  // Once `progress` throws, a long removal is left to the background.
  Staging(const Path& parent, const std::string& name, const Path& shown_as,
          Progress progress = {});
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const Path& path() const { return path_; }

 private:
  Progress progress_;
  Path path_;
  int lock_ = -1;  // Tells it from one that a killed run left.
};

// For what etforge keeps beside the output `name` while it writes that.
std::string hidden_name(const std::string& name, std::string_view purpose);

// Empty if the folder cannot be read.
std::vector<std::string> entries_of(const Path& folder);

[[noreturn]] void fail_to_write(const Path& shown_as, const std::error_code& cause);

}  // namespace etforge
