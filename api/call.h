#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "etforge/api/options.h"

namespace etforge::api {

// A request and its context, for callers that fill them in by name: the command line and Python.
class Call {
 public:
  // Throws Error if there is no command of that name.
  static Call named(std::string_view command);

  template <typename Request, typename Function>
  static Call of(Function function) {
    const auto request = std::make_shared<Request>();
    Call call(request->inputs, options_of(*request), requires { request->job; });
    call.run_ = [request, function](const Context& context) { return function(*request, context); };
    return call;
  }

  Inputs& inputs() const { return *inputs_; }
  Context& context() const { return *context_; }
  // Those of the request, and then those of the context.
  const Options& options() const { return options_; }
  Result run() const { return run_(*context_); }

 private:
  Call(Inputs& inputs, Options options, bool takes_limits);

  Inputs* inputs_;
  std::unique_ptr<Context> context_ = std::make_unique<Context>();
  Options options_;
  std::function<Result(const Context&)> run_;
};

}  // namespace etforge::api
