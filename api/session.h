#pragma once

#include <functional>
#include <string>

#include "etforge/api/options.h"
#include "etforge/base/file_log.h"
#include "etforge/base/progress.h"

namespace etforge::api {

// One call while it runs. It collects the result, and passes findings, notes and progress on to the
// caller's context.
class Session {
 public:
  // Checks the request, guards the files that it names, and runs `body`, which may throw Error.
  template <typename Request, typename Body>
  static Result run(Request request, const Context& context, Body body) {
    return Session(context).run_checked(options_of(request),
                                        [&](Session& session) { body(request, session); });
  }

  // The context's, with a log that keeps the outputs from replacing any file that is read.
  const Limits& limits() const { return limits_; }
  FileLog& files() const { return *limits_.files; }
  bool is_strict() const { return context_.strict; }

  // Adds the findings. In a strict call, they all become errors.
  void report(Diagnostics findings);
  // The same, and ends the call if there is an error.
  void require(Diagnostics findings);
  // For warnings that come when the output is written already, and so cannot fail the call.
  void report_after_writing(Diagnostics warnings);
  const Diagnostics& findings() const { return result_.findings; }
  bool ok() const { return result_.ok(); }

  void note(std::string line);
  void answer(std::string text, Json values);
  // It also looks for a cancellation.
  Progress progress(std::string stage) const;

  // Whoever makes temporary files or child processes, or has an answer to give when it is
  // cancelled, holds one of these; see Context::on_writing.
  class Writing {
   public:
    explicit Writing(const Session& session);
    ~Writing();
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;

   private:
    const Context& context_;
  };

 private:
  explicit Session(const Context& context);
  Result run_checked(const Options& options, const std::function<void(Session&)>& body);
  void guard_files(const Options& options) const;

  const Context& context_;
  Limits limits_;
  Result result_;
};

}  // namespace etforge::api
