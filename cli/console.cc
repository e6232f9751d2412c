#include "etforge/cli/console.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>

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

Json to_json(const Diagnostic& finding) {
  Json json =
      Json::object({{"code", finding.code},
                    {"severity", finding.severity == Severity::kError ? "error" : "warning"},
                    {"message", finding.message}});
  if (!finding.notes.empty()) json.add("notes", Json::array(finding.notes));
  if (!finding.hint.empty()) json.add("hint", finding.hint);
  if (const auto& at = finding.location) {
    json.add("location",
             Json::object({{"file", at->file}, {"line", at->line}, {"column", at->column}}));
  }
  if (!finding.ranks.empty()) json.add("ranks", Json::array(finding.ranks));
  if (!finding.nodes.empty()) json.add("nodes", Json::array(finding.nodes));
  return json;
}

}  // namespace

void Console::write_error(std::string_view text) {
  if (bar_is_shown_.exchange(false)) std::fputs("\r\x1b[K", stderr);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

bool Console::report(Diagnostics findings) {
  for (Diagnostic& finding : findings) {
    if (mode_.strict) finding.severity = Severity::kError;
    if (!mode_.quiet || finding.severity == Severity::kError)
      write_error(render(finding, wants_colour()));
  }
  const bool is_fine = !has_errors(findings);
  append(findings_, std::move(findings));
  return is_fine;
}

void Console::note(std::string_view line) {
  if (!mode_.quiet) write_error(std::string(line) + "\n");
}

void Console::result(std::string_view text, Json json) {
  write_error("");
  std::string document;
  if (std::exchange(mode_.json, false)) {
    Json findings = Json::array();
    for (const Diagnostic& finding : findings_) findings.push(to_json(finding));
    json.add("findings", std::move(findings));
    text = document = json.dump();
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(code::kWriteFailed,
                "cannot write to standard output: " + std::generic_category().message(errno));
  }
}

Progress Console::progress(std::string label) {
  using Clock = std::chrono::steady_clock;
  struct Bar {
    std::mutex mutex;
    Clock::time_point next_drawing = Clock::now() + std::chrono::milliseconds(300);
  };
  const auto bar = !mode_.quiet && is_terminal() ? std::make_shared<Bar>() : nullptr;
  return [this, bar, label = std::move(label)](std::uint64_t done, std::uint64_t total) {
    InterruptScope::check();
    if (!bar || total == 0) return;
    const std::unique_lock lock(bar->mutex, std::try_to_lock);
    if (!lock || Clock::now() < bar->next_drawing) return;
    bar->next_drawing = Clock::now() + std::chrono::milliseconds(100);
    constexpr std::uint64_t kWidth = 30;
    write_error(fmt::format("{} [{:<{}}] {} of {}", label, std::string(done * kWidth / total, '='),
                            kWidth, done, total));
    bar_is_shown_ = true;
  };
}

}  // namespace etforge::cli
