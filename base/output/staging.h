#pragma once

#include <string>
#include <system_error>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/base/progress.h"

namespace etforge {

// A hidden folder for incomplete output. The destructor removes it. If the process is killed, the
// next Staging for the same name does.
class Staging {
 public:
  // Creates the folder in `parent`, for the output `name`. Throws Error, naming `shown_as`. If
  // `progress` throws during a long removal, a background process finishes the removal.
  Staging(const Path& parent, const std::string& name, const Path& shown_as,
          Progress progress = {});
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const Path& path() const { return path_; }

 private:
  Progress progress_;
  Path path_;
  int lock_ = -1;  // Held so that other runs do not take the folder for an abandoned one.
};

// Returns the name of a hidden helper file, such as a lock, for the output `name`.
std::string hidden_name(const std::string& name, std::string_view purpose);

// Empty if the folder cannot be read.
std::vector<std::string> entries_of(const Path& folder);

[[noreturn]] void fail_to_write(const Path& shown_as, const std::error_code& cause);

}  // namespace etforge
