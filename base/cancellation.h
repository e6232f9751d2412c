// Stopping a call from another thread. The flag belongs to the threads that work for the call, and
// parallel.h hands it on to them, so that calls which run at once do not affect each other.
#pragma once

#include <atomic>
#include <exception>

namespace etforge {

// It is no Error, so that nothing takes it for a fault of the input.
struct Cancelled : std::exception {};

// Gives this thread a flag, or none, for as long as it lives.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>* flag);
  ~CancellationScope();
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

  static const std::atomic<bool>* current_flag();

 private:
  const std::atomic<bool>* outer_flag_;
};

// Throws Cancelled if this thread's flag is set. A loop that can run for long must call it.
void check_cancelled();

}  // namespace etforge
