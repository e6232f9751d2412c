#pragma once

#include <atomic>

namespace etforge::cli {

// While it is on, Ctrl-C only sets interrupt_flag(), so that the call can clear away half-written
// output. Otherwise Ctrl-C ends the process at once.
void catch_interrupts(bool is_on);
const std::atomic<bool>& interrupt_flag();

// Ends the process by the signal that it caught, if any, so that a shell's loop stops too.
void pass_on_interrupt();

}  // namespace etforge::cli
