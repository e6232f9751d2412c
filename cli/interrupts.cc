#include "etforge/cli/interrupts.h"

#include <atomic>
#include <csignal>

#include "etforge/base/diagnostic.h"

namespace etforge::cli {
namespace {

std::atomic<int> caught_signal = 0;

// A signal that is ignored, as under nohup, stays so.
void handle_interrupts(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

InterruptScope::InterruptScope() {
  handle_interrupts([](int number) { caught_signal = number; });
}

InterruptScope::~InterruptScope() { handle_interrupts(SIG_DFL); }

void InterruptScope::check() {
  if (caught_signal != 0) throw Error(code::kInterrupted, "interrupted; nothing was changed");
}

void InterruptScope::pass_on() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace etforge::cli
