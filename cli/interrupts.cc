#include "etforge/cli/interrupts.h"

#include <csignal>
#include <initializer_list>

namespace etforge::cli {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<bool> is_interrupted = false;

void note_interrupt(int number) {
  caught_signal = number;
  is_interrupted = true;
}

}  // namespace

void catch_interrupts(bool is_on) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that is ignored, as under nohup, stays so.
    if (std::signal(number, is_on ? note_interrupt : SIG_DFL) == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
}

const std::atomic<bool>& interrupt_flag() { return is_interrupted; }

void pass_on_interrupt() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace etforge::cli
