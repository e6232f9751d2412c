#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include "etforge/base/limits.h"

namespace etforge::api {

// The usual limits, with this machine's memory as `max_memory`.
Limits default_limits();

// How a call runs, as opposed to what it computes. Calls share no state, so several may run at
// once. Any callback may be left empty.
struct Context {
  std::uint64_t threads = 0;  // At most so many; 0 means one for each core.
  Limits limits = default_limits();
  bool strict = false;  // Whether warnings count as errors.

  // Setting this flag, from any thread, ends the call with the error `interrupted`.
  const std::atomic<bool>* cancelled = nullptr;

  // Called from any thread, with a stage such as "Reading". A `total` of 0 is unknown.
  std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)> on_progress;
  // These two hear of the result's findings and notes as they arise, one at a time.
  std::function<void(const Diagnostic&)> on_finding;
  std::function<void(std::string_view)> on_note;
  // Called with true while there are temporary files or child processes, which ending the process
  // would leave behind, and with false afterwards. Cancelling clears them away.
  std::function<void(bool)> on_writing;
};

}  // namespace etforge::api
