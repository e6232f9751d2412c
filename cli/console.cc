#include "etforge/cli/console.h"

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/base/diagnostic_text.h"

namespace etforge::cli {
namespace {

bool is_terminal() { return ::isatty(STDERR_FILENO) != 0; }

bool wants_colour() {
  const char* terminal = std::getenv("TERM");
  return is_terminal() && !std::getenv("NO_COLOR") &&
         !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace

Console::Console(bool is_quiet) : is_quiet_(is_quiet), draws_bars_(!is_quiet && is_terminal()) {}

Console::~Console() { write_error(""); }

void Console::write_error(std::string_view text) {
  if (bar_is_shown_.exchange(false)) std::fputs("\r\x1b[K", stderr);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void Console::report(const Diagnostic& finding) {
  if (!is_quiet_ || finding.severity == Severity::kError)
    write_error(render(finding, wants_colour()));
}

void Console::note(std::string_view line) {
  if (!is_quiet_) write_error(std::string(line) + "\n");
}

void Console::show_progress(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  if (!draws_bars_ || total == 0) return;
  const std::unique_lock lock(bar_mutex_, std::try_to_lock);
  if (!lock || Clock::now() < next_bar_) return;
  next_bar_ = Clock::now() + std::chrono::milliseconds(100);
  constexpr std::uint64_t kWidth = 30;
  write_error(fmt::format("{} [{:<{}}] {} of {}", stage, std::string(done * kWidth / total, '='),
                          kWidth, done, total));
  bar_is_shown_ = true;
}

bool Console::print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return true;
  report({code::kWriteFailed,
          "cannot write to standard output: " + std::generic_category().message(errno)});
  return false;
}

}  // namespace etforge::cli
