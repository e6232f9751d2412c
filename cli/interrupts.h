#pragma once

namespace etforge::cli {

// While one exists, Ctrl-C only makes check() throw, so that half-written output is cleared away.
class InterruptScope {
 public:
  InterruptScope();
  ~InterruptScope();

  static void check();
  // Ends the process by the signal that it caught, if any, so that a shell's loop stops too.
  static void pass_on();
};

}  // namespace etforge::cli
