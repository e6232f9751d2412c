#include "etforge/api/session.h"

#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"

namespace etforge::api {
namespace {

// Ends a call whose errors are among its findings already.
struct Stopped : std::exception {};

}  // namespace

Limits default_limits() {
  return {.max_memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
                        static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))};
}

Session::Session(const Context& context) : context_(context), limits_(context.limits) {
  limits_.files = std::make_shared<FileLog>();
}

Result Session::run_checked(const Options& options, const std::function<void(Session&)>& body) {
  try {
    for (const Option& option : joined({options, options_of(limits_)})) option.check();
    guard_files(options);
    const CancellationScope cancellation(context_.cancelled);
    with_threads(context_.threads, [&] { body(*this); });
  } catch (const Stopped&) {
    return std::move(result_);
  } catch (const Cancelled&) {
    report({{code::kInterrupted, "interrupted; nothing was changed"}});
  } catch (const Error& error) {
    report({error.diagnostic()});
  } catch (const std::bad_alloc&) {
    report({{code::kLimit, "out of memory"}});
  } catch (const std::exception& error) {
    report({{code::kInternal, error.what()}});
  }
  return std::move(result_);
}

void Session::guard_files(const Options& options) const {
  std::map<Path, const Option*> written_by;
  for (const Option& option : options) {
    if (!option.text_member()) continue;
    for (const std::string& value : option.texts()) {
      if (option.writes == Writes::kNo) {
        if (is_file(value)) files().note_read(value);
        continue;
      }
      files().note_output(value);
      const Option* first =
          written_by.emplace(Path(value).lexically_normal(), &option).first->second;
      if (first->text_member() != option.text_member() && !value.starts_with("/dev/"))
        throw Error(code::kUsage,
                    fmt::format("--{} and --{} both write {}", first->name, option.name, value));
    }
  }
}

void Session::report_after_writing(Diagnostics warnings) {
  for (Diagnostic& finding : warnings) {
    if (context_.on_finding) context_.on_finding(finding);
    result_.findings.push_back(std::move(finding));
  }
}

void Session::report(Diagnostics findings) {
  for (Diagnostic& finding : findings) {
    if (is_strict()) finding.severity = Severity::kError;
  }
  report_after_writing(std::move(findings));
}

void Session::require(Diagnostics findings) {
  report(std::move(findings));
  if (!ok()) throw Stopped();
}

void Session::note(std::string line) {
  if (context_.on_note) context_.on_note(line);
  result_.notes.push_back(std::move(line));
}

void Session::answer(std::string text, Json values) {
  result_.text = std::move(text);
  result_.values = std::move(values);
}

Progress Session::progress(std::string stage) const {
  return [&context = context_, stage = std::move(stage)](std::uint64_t done, std::uint64_t total) {
    if (context.cancelled && *context.cancelled) throw Cancelled();
    if (context.on_progress) context.on_progress(stage, done, total);
  };
}

Session::Writing::Writing(const Session& session) : context_(session.context_) {
  if (context_.on_writing) context_.on_writing(true);
}

Session::Writing::~Writing() {
  if (context_.on_writing) context_.on_writing(false);
}

}  // namespace etforge::api
