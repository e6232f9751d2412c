#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"
#include "etforge/base/json.h"
#include "etforge/base/progress.h"
#include "etforge/cli/interrupts.h"

namespace etforge::cli {

// Results go to standard output, and everything else to standard error.
class Console {
 public:
  struct Mode {
    bool json = false;
    bool quiet = false;
    bool strict = false;
  };

  Console() = default;
  void set_mode(Mode mode) { mode_ = mode; }
  const Mode& mode() const { return mode_; }

  // Shows the findings and keeps them for the JSON. Returns whether none is an error.
  bool report(Diagnostics findings);
  const Diagnostics& findings() const { return findings_; }
  // A message that --quiet suppresses.
  void note(std::string_view line);
  // The command's result, as text or, under --json, with the findings added. Throws Error if it
  // cannot be written.
  void result(std::string_view text, Json json);

  // A bar on a terminal, once the work has taken a moment. It also looks for an interrupt.
  Progress progress(std::string label);

 private:
  void write_error(std::string_view text);

  Mode mode_;
  Diagnostics findings_;
  std::atomic<bool> bar_is_shown_ = false;
};

}  // namespace etforge::cli
