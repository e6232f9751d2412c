// The module etforge._core, which runs the calls of api/ by name. The package around it converts
// keywords and results.
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "etforge/api/call.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/version.h"

namespace etforge::python {
namespace {

namespace py = pybind11;

// A name, and the text of a workload or loaded traces if the input is one of those.
using PythonInput = std::tuple<std::string, api::Text, std::shared_ptr<api::Traces>>;

// The latest word of progress, which any thread may set.
class LatestProgress {
 public:
  using Value = std::tuple<std::string, std::uint64_t, std::uint64_t>;

  void set(std::string_view stage, std::uint64_t done, std::uint64_t total) {
    const std::scoped_lock lock(mutex_);
    if (total > 0) value_.emplace(stage, done, total);
  }
  std::optional<Value> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(value_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<Value> value_;
};

// Once the interpreter is exiting, it ends any other thread that asks for the GIL, which C++ frames
// do not survive. So the calls of daemon threads are cancelled first, and never return.
std::atomic<std::thread::id> exiting_thread;
std::atomic<int> running_calls = 0;

void end_calls_at_exit() {
  const py::gil_scoped_release released;
  exiting_thread = std::this_thread::get_id();
  while (running_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool has_ended_soon(const std::future<api::Result>& result, std::atomic<bool>& cancelled) {
  const py::gil_scoped_release released;
  const std::future_status status = result.wait_for(std::chrono::milliseconds(50));
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id())
    return status == std::future_status::ready;
  cancelled = true;
  result.wait();
  --running_calls;
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Python runs its signal handlers only on the main thread and with the GIL. So the call gets a
// thread of its own, while this one looks for Ctrl-C.
api::Result run_interruptibly(const api::Call& call, const py::object& on_progress) {
  std::atomic<bool> cancelled = false;
  LatestProgress progress;
  call.context().cancelled = &cancelled;
  if (!on_progress.is_none())
    call.context().on_progress = std::bind_front(&LatestProgress::set, &progress);
  std::future<api::Result> result = std::async(std::launch::async, [&] { return call.run(); });
  ++running_calls;
  try {
    while (!has_ended_soon(result, cancelled)) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (const auto latest = progress.take()) on_progress(*py::cast(*latest));
    }
  } catch (...) {
    cancelled = true;
    while (!has_ended_soon(result, cancelled)) continue;
    --running_calls;
    throw;
  }
  --running_calls;
  return result.get();
}

api::Call call_of(const std::string& command, std::shared_ptr<const api::Traces>& loaded) {
  if (command != "load") return api::Call::named(command);
  return api::Call::of<api::JobRequest>(
      [&loaded](const api::JobRequest& request, const api::Context& context) {
        api::LoadResult result = api::load(request, context);
        loaded = result.traces;
        return result;
      });
}

py::tuple run(const std::string& command, const std::vector<PythonInput>& inputs,
              const Settings& options, const py::object& on_progress) {
  std::shared_ptr<const api::Traces> loaded;
  api::Result result;
  try {
    const api::Call call = call_of(command, loaded);
    for (const auto& [name, text, traces] : inputs) {
      api::InputSource& source = call.inputs().emplace_back(name);
      source.workload_text = text;
      source.traces = traces;
    }
    for (const auto& [name, text] : options) api::find_option(call.options(), name).set(text);
    result = run_interruptibly(call, on_progress);
  } catch (const Error& error) {
    result.findings = {error.diagnostic()};
  }
  std::string text;
  for (const std::string& note : result.notes) text += note + "\n";
  std::vector<std::string> messages;
  messages.reserve(result.findings.size());
  for (const Diagnostic& finding : result.findings) messages.push_back(as_utf8(render(finding)));
  return py::make_tuple(result.to_json().dump(), as_utf8(text + result.text), messages,
                        std::const_pointer_cast<api::Traces>(loaded));
}

py::dict describe_options(const std::string& command) {
  std::shared_ptr<const api::Traces> unused;
  const api::Call call = call_of(command, unused);
  py::dict described;
  for (const api::Option& option : call.options()) {
    const bool is_repeatable = std::holds_alternative<api::Texts*>(option.destination) ||
                               std::holds_alternative<Settings*>(option.destination);
    described[py::cast(option.name)] =
        py::make_tuple(option.value.empty(), is_repeatable, option.help);
  }
  return described;
}

template <typename Number>
py::array to_array(const std::vector<Number>& numbers) {
  return py::array_t<Number>(std::ssize(numbers), numbers.data());
}

py::object to_array(const api::TextColumn& column, const char* dtype) {
  const py::object values = py::module_::import("numpy").attr("array")(column.values, dtype);
  return values[to_array(column.codes)];
}

py::dict nodes(const api::Traces& traces, std::uint64_t rank) {
  api::NodeColumns columns;
  {
    const py::gil_scoped_release released;
    columns = traces.nodes(rank);
  }
  using namespace py::literals;
  // Names can be long and mostly differ, so they are the one column of Python objects.
  return py::dict("id"_a = to_array(columns.id), "type"_a = to_array(columns.type, "U"),
                  "name"_a = to_array(columns.name, "O"), "kind"_a = to_array(columns.kind, "U"),
                  "flops"_a = to_array(columns.flops), "bytes"_a = to_array(columns.bytes),
                  "duration_ns"_a = to_array(columns.duration_ns),
                  "group_size"_a = to_array(columns.group_size), "peer"_a = to_array(columns.peer),
                  "amount_unknown"_a = to_array(columns.amount_unknown).attr("astype")("bool"));
}

// Raises etforge.Error in place of etforge::Error.
void translate_error(std::exception_ptr failure) {
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const Error& error) {
    const py::object type = py::module_::import("etforge").attr("Error");
    const std::string json = api::Result{.findings = {error.diagnostic()}}.to_json().dump();
    const py::object findings = py::module_::import("json").attr("loads")(json)["findings"];
    PyErr_SetObject(type.ptr(), type(as_utf8(render(error.diagnostic())), findings).ptr());
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate_error);
  py::class_<api::Traces, std::shared_ptr<api::Traces>>(module, "Traces").def("nodes", nodes);
  py::module_::import("atexit").attr("register")(py::cpp_function(end_calls_at_exit));
  // A forked child has none of its parent's threads.
  py::module_::import("os").attr("register_at_fork")(
      py::arg("after_in_child") = py::cpp_function([] { running_calls = 0; }));
  module.def("run", run);
  module.def("describe_options", describe_options);
  module.attr("version") = tool_version();
}

}  // namespace etforge::python
