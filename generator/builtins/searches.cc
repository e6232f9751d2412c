// The built-in functions of search files, and those of a workload that runs as a probe.
#include <fmt/format.h>

#include "etforge/generator/values/arguments.h"
#include "etforge/generator/vm/interpreter.h"
#include "etforge/generator/vm/search_state.h"

namespace etforge::language {
namespace {

constexpr std::string_view kFirstNode = "first node";
constexpr std::string_view kEndNode = "end node";

SearchState& search_of(Interpreter& interpreter) {
  if (!interpreter.options().search)
    throw Error(code::kBadCall, "this works only in a search file",
                "move it to a file that the workload names, as in `search \"my_search\"`");
  return *interpreter.options().search;
}

Settings to_settings(const Value& record) {
  if (!record.is(Kind::kRecord)) wrong_type("`settings`", "a record such as {tp: 2}", record);
  Settings settings;
  settings.reserve(record.as<Record>().fields.size());
  for (const auto& [name, value] : record.as<Record>().fields)
    settings.emplace_back(text_of(name), to_text(value));
  return settings;
}

// The arguments are the settings, the time and the memory.
Offer& add_offer(Interpreter& interpreter, Arguments a) {
  constexpr std::int64_t kStepsToOffer = 200;
  interpreter.budget().spend(kStepsToOffer);
  return search_of(interpreter)
      .offers.emplace_back(Offer{to_settings(a[0]), is_given(a[1]) ? to_time(a[1], "`time`") : 0,
                                 is_given(a[2]) ? to_bytes(a[2], "`memory`") : 0});
}

Value candidate(Interpreter& interpreter, Arguments a) {
  add_offer(interpreter, a);
  return Value::none();
}

Value branch(Interpreter& interpreter, Arguments a) {
  if (!a[0].is(Kind::kClosure)) wrong_type("`body`", "a function", a[0]);
  Offer& offer = add_offer(interpreter, a.subspan(1));
  offer.body = a[0];
  if (!is_given(a[4])) return Value::none();
  for (const Value& probe : items_of(a[4], "`probes`", interpreter.budget()))
    offer.probes.push_back(to_settings(probe));
  return Value::none();
}

Value reject(Interpreter& interpreter, Arguments a) {
  search_of(interpreter)
      .offers.push_back(
          {.settings = to_settings(a[0]), .refusal = to_string_value(a[1], "`reason`")});
  return Value::none();
}

Value hold_fixed(Interpreter& interpreter, Arguments a) {
  for (const Value& name : items_of(a[0], "`names`", interpreter.budget()))
    search_of(interpreter).held_fixed.push_back(to_string_value(name, "a name"));
  return Value::none();
}

Value reserved_memory(Interpreter& interpreter, Arguments a) {
  const Total reserved = search_of(interpreter)
                             .reserved(to_bytes(a[0], "`tensors`"), to_bytes(a[1], "`activations`"),
                                       to_whole_between(a[2], "`communicators`", 0, INT32_MAX));
  return Value::integer(static_cast<std::int64_t>(std::min<Total>(reserved, INT64_MAX)),
                        measures::kBytes);
}

Value device_memory(Interpreter& interpreter, Arguments /*none*/) {
  return Value::integer(
      static_cast<std::int64_t>(std::min<Total>(search_of(interpreter).capacity, INT64_MAX)),
      measures::kBytes);
}

// A part is never probed by itself.
Value probe_for(Interpreter& interpreter, Arguments /*none*/) {
  const ProbeReport* report = interpreter.options().probe;
  return report && interpreter.emitter().prefix().empty() ? make_string(report->purpose)
                                                          : Value::none();
}

Value measured(Interpreter& interpreter, Arguments a) {
  const Value body = std::move(a[0]);
  Emitter& emitter = interpreter.emitter();
  const NodeIndex first = emitter.size();
  emitter.begin_async("");
  interpreter.call(body, {});
  emitter.wait(emitter.end_async());
  std::array parts = {make_string(kFirstNode), Value::integer(first), make_string(kEndNode),
                      Value::integer(emitter.size())};
  return make_record(parts);
}

// Returns a copy that another thread may own, and notes the sections in it.
Value detached(const Value& value, ProbeReport& report, Budget& budget, unsigned depth) {
  constexpr unsigned kDeepest = 100;
  if (depth > kDeepest) throw Error(code::kLimit, "a probe's report is nested too deeply");
  budget.allot_items(1);
  if (value.is(Kind::kString)) return make_string(text_of(value));
  if (value.is(Kind::kRatio)) return Value::real(to_double(value), value.measure());
  if (value.kind() <= Kind::kFloat) return value;
  std::vector<Value> parts;
  if (value.is_sequence()) {
    for (const Value& item : items_of(value, "", budget))
      parts.push_back(detached(item, report, budget, depth + 1));
    return make_list(std::move(parts));
  }
  if (!value.is(Kind::kRecord))
    wrong_type("an item of a probe's report", "a number, a string, a list or a record", value);
  auto& record = value.as<Record>();
  const Value* first = record.find(kFirstNode);
  if (const Value* end = first ? record.find(kEndNode) : nullptr) {
    Value costs = make_record({});
    report.sections.emplace_back(
        Section{static_cast<NodeIndex>(to_whole_between(*first, kFirstNode, 0, INT32_MAX)),
                static_cast<NodeIndex>(to_whole_between(*end, kEndNode, 0, INT32_MAX))},
        &costs.as<Record>());
    return costs;
  }
  for (const auto& [key, item] : record.fields)
    parts.insert(parts.end(),
                 {make_string(text_of(key)), detached(item, report, budget, depth + 1)});
  return make_record(parts);
}

Value end_probe(Interpreter& interpreter, Arguments a) {
  ProbeReport* report = interpreter.options().probe;
  if (!report) throw Error(code::kBadCall, "end_probe() works only in a probe");
  if (interpreter.view().rank() == 0)
    report->value = detached(a[0], *report, interpreter.budget(), 0);
  throw ProbeEnded();
}

}  // namespace

std::vector<Builtin> search_builtins() {
  return {
      {"candidate(settings, time?, memory?)", candidate},
      {"branch(body, settings, time?, memory?, probes?)", branch},
      {"reject(settings, reason)", reject},
      {"hold_fixed(names)", hold_fixed},
      {"reserved_memory(tensors, activations, communicators)", reserved_memory},
      {"device_memory", device_memory},
      {"searched_parameters",
       [](Interpreter& interpreter, Arguments) { return search_of(interpreter).parameters; }},
      {"probe_for", probe_for},
      {"measured(body)", measured},
      {"end_probe(report)", end_probe},
  };
}

}  // namespace etforge::language
