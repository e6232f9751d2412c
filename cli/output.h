// What the commands that write a folder have in common.
#pragma once

#include <string>

#include "etforge/analysis/replay.h"
#include "etforge/cli/shared_flags.h"
#include "etforge/driver/prepare.h"

namespace etforge::cli {

Flags output_flags();

class FolderOutput {
 public:
  // Throws Error if the flags are wrong, before any work is done.
  explicit FolderOutput(const Arguments& arguments);

  const std::string& folder() const { return folder_; }

  // Takes the input's set. For a recorded run, `replay` gets the times of what is to be written.
  Prepared prepare(Input& input, const InputOptions& options, Replay& replay) const;
  // Reports the findings and, unless one is an error, writes the folder. Returns what the command's
  // JSON says of it.
  std::optional<Json> write(Prepared prepared, const Input& input, const InputOptions& options,
                            Console& console) const;

 private:
  std::string folder_;
  Target target_;
  bool wants_ns3_files_;
  Portion portion_;
};

}  // namespace etforge::cli
