// The built-in functions that add operators to a tape's forward graph, and that replay a tape.
#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "etforge/generator/tensor/replay.h"
#include "etforge/generator/tensor/tracer.h"
#include "etforge/generator/values/arguments.h"
#include "etforge/generator/vm/interpreter.h"

namespace etforge::language {
namespace {

using Way = GradientRule::Way;

// Adding an operator costs far more time and memory than an instruction, so charge more steps.
constexpr std::int64_t kStepsToRecord = 2000;
constexpr std::int64_t kStepsToReplay = 8;

ForwardGraph& graph_to_extend(Interpreter& interpreter) {
  interpreter.budget().spend(kStepsToRecord);
  ForwardGraph& graph = interpreter.tracer().current();
  graph.flow.site = interpreter.site();
  return graph;
}

void read_saves(Interpreter& interpreter, const Value& saves, OperatorCall& call) {
  if (!is_given(saves)) return;
  for (const Value& item : items_of(saves, "`saves`", interpreter.budget())) {
    if (item.is(Kind::kString) && text_of(item) == "output") {
      call.saves_output = true;
    } else if (item.is_number()) {
      call.extra_saved = Fraction::of(item, "the bytes in `saves`");
    } else {
      const std::uint64_t id = to_tensor(item, "what `saves` lists").id;
      const auto found = std::ranges::find(call.inputs, id, &Tensor::id);
      if (found == call.inputs.end())
        throw Error(code::kBadTensor,
                    "`saves` lists a tensor that is none of the operator's inputs");
      call.saved_inputs.push_back(found - call.inputs.begin());
    }
  }
}

bool have_same_dims(const std::vector<Dim>& a, const std::vector<Dim>& b) {
  return std::ranges::equal(
      a, b, [](const Dim& x, const Dim& y) { return x.name == y.name && x.size == y.size; });
}

void read_gradients(const Value& rules, OperatorCall& call) {
  if (!rules.is(Kind::kList)) {
    call.gradients.assign(
        call.inputs.size(),
        {Way::kJoint, is_given(rules) ? Fraction::of(rules, "`gradients`") : Fraction(2)});
    return;
  }
  if (std::cmp_not_equal(length_of(rules), call.inputs.size()))
    throw Error(code::kBadCall, fmt::format("`gradients` needs an item for each of {}",
                                            count_of(call.inputs.size(), "input")));
  for (const Value& rule : rules.as<List>().items) {
    const Tensor& input = *call.inputs[call.gradients.size()];
    if (rule.is(Kind::kString) && text_of(rule) == "same") {
      if (!have_same_dims(input.layout.dims, call.output) || call.is_local)
        throw Error(code::kBadTensor,
                    fmt::format("{} is not like the output, so its gradient cannot be \"same\"",
                                input.to_text()));
      call.gradients.push_back({Way::kSame});
    } else {
      call.gradients.push_back(
          is_given(rule) ? GradientRule{Way::kOwn, Fraction::of(rule, "an item of `gradients`")}
                         : GradientRule{});
    }
  }
}

// Returns the type of the first input that is not an index tensor, or else of the first input.
ElementType usual_type(const std::vector<const Tensor*>& inputs) {
  const auto found =
      std::ranges::find_if(inputs, [](const Tensor* input) { return !input->type.is_index; });
  return (found == inputs.end() ? inputs[0] : *found)->type;
}

Value apply_operator(Interpreter& interpreter, Arguments a) {
  enum : std::uint8_t {
    kName,
    kInputs,
    kOutput,
    kKind,
    kFlops,
    kBytes,
    kSaves,
    kGradients,
    kWhole,
    kShape,
    kDtype,
    kPrecision,
    kLocal,
    kLinear,
    kWindow,
    kQuantizes
  };
  Budget& budget = interpreter.budget();
  OperatorCall call{to_string_value(a[kName], "`name`")};
  const std::vector<Value> inputs = items_of(a[kInputs], "`inputs`", budget);
  for (const Value& input : inputs) call.inputs.push_back(&to_tensor(input, "an operator's input"));
  if (inputs.empty()) throw Error(code::kBadCall, "an operator needs an input");
  budget.spend(kStepsToRecord * std::ssize(inputs));
  call.output =
      is_given(a[kOutput]) ? to_dims(a[kOutput], "`output`", budget) : call.inputs[0]->layout.dims;
  if (is_given(a[kKind])) call.kind = to_enum<OperatorClass>(a[kKind], "`kind`", kOperatorClasses);
  if (is_given(a[kFlops])) call.flops = Fraction::of(a[kFlops], "`flops`");
  if (is_given(a[kBytes])) call.bytes = Fraction::of(a[kBytes], "`bytes`");
  if (is_given(a[kWhole])) {
    for (const Dim& dim : to_dims(a[kWhole], "`whole`", budget)) call.whole.push_back(dim.name);
  }
  if (is_given(a[kShape])) {
    for (const Value& group : items_of(a[kShape], "`shape`", budget))
      call.shape.push_back(to_dims(group, "an item of `shape`", budget));
    if (call.shape.size() != 4 || !is_matrix(call.kind))
      throw Error(code::kBadCall,
                  "`shape` is for matrix products, and lists the dimensions of [batch, m, n, k]");
  }
  call.type = is_given(a[kDtype]) ? ElementType::of(a[kDtype]) : usual_type(call.inputs);
  call.precision =
      (is_given(a[kPrecision]) ? ElementType::of(a[kPrecision]) : usual_type(call.inputs)).dtype;
  call.is_local = flag_or(a[kLocal], "`local`", false);
  call.is_linear = flag_or(a[kLinear], "`linear`", false);
  if (call.is_linear && std::ranges::any_of(call.inputs, [](const Tensor* input) {
        return input->role != Role::kActivation;
      }))
    throw Error(code::kBadTensor, "a `linear` operator cannot have weights");
  if (is_given(a[kWindow])) call.window = to_whole_between(a[kWindow], "`window`", 0, INT64_MAX);
  if (is_given(a[kQuantizes])) call.quantizes = Fraction::of(a[kQuantizes], "`quantizes`");
  read_saves(interpreter, a[kSaves], call);
  read_gradients(a[kGradients], call);
  return Value::make<Tensor>(graph_to_extend(interpreter).apply(call));
}

Value reshard(Interpreter& interpreter, Arguments a) {
  const Tensor& tensor = to_tensor(a[0], "`tensor`");
  ShardingPlan& sharding = interpreter.tracer().sharding;
  if (!is_given(a[1]))
    return Value::make<Tensor>(
        graph_to_extend(interpreter).reshard(tensor, sharding.settled(tensor.layout)));
  const Layout wanted{to_dims(a[1], "`dims`", interpreter.budget())};
  wanted.check();
  if (!have_same_dims(tensor.layout.dims, wanted.dims)) {
    throw Error(code::kBadTensor,
                fmt::format("{} cannot be resharded to {}", tensor.to_text(), to_text(a[1])),
                "name the same dimensions in the same order; view() changes them");
  }
  Layout layout{tensor.layout.dims};
  for (std::size_t i = 0; i < layout.dims.size(); ++i)
    layout.dims[i] = sharding.split(layout.dims[i], wanted.dims[i].split);
  if (flag_or(a[2], "`partial`", false))
    layout.partial = tensor.layout.partial - layout.split_axes();
  return Value::make<Tensor>(graph_to_extend(interpreter).reshard(tensor, layout));
}

Value split(Interpreter& interpreter, Arguments a) {
  std::vector<std::vector<Dim>> parts;
  for (const Value& part : items_of(a[1], "`parts`", interpreter.budget()))
    parts.push_back(to_dims(part, "a part", interpreter.budget()));
  interpreter.budget().spend(kStepsToRecord * std::ssize(parts));
  std::vector<Value> tensors;
  for (Tensor& tensor : graph_to_extend(interpreter).split(to_tensor(a[0], "`tensor`"), parts))
    tensors.push_back(Value::make<Tensor>(std::move(tensor)));
  return make_list(std::move(tensors));
}

template <ForwardGraph::Treatment How>
Value region(Interpreter& interpreter, Arguments a) {
  const Value body = std::move(a[0]);
  graph_to_extend(interpreter).begin_region(How);
  Value result = interpreter.call(body, {});
  interpreter.tracer().current().end_region();
  return result;
}

Value keep_tensor(Interpreter& interpreter, Arguments a) {
  return Value::make<Tensor>(graph_to_extend(interpreter).keep(to_tensor(a[0], "`tensor`")));
}

Value is_recomputed(Interpreter& interpreter, Arguments a) {
  return Value::boolean(graph_to_extend(interpreter).is_recomputed(to_tensor(a[0], "`tensor`")));
}

Value weight_scope(Interpreter& interpreter, Arguments a) {
  const Value body = std::move(a[1]);
  std::string outer =
      std::exchange(graph_to_extend(interpreter).scope, to_string_value(a[0], "`name`"));
  Value result = interpreter.call(body, {});
  interpreter.tracer().current().scope = std::move(outer);
  return result;
}

Value trace(Interpreter& interpreter, Arguments a) {
  Tracer& tracer = interpreter.tracer();
  if (tracer.forward_graph)
    throw Error(code::kBadTensor, "one tape cannot be recorded inside another");
  const Value body = std::move(a[0]);
  const NodeIndex nodes = interpreter.emitter().size();
  ForwardGraph& forward_graph = tracer.forward_graph.emplace(tracer.sharding, tracer.next_id);
  Value output = interpreter.call(body, {});
  if (interpreter.emitter().size() != nodes) {
    throw Error(
        code::kBadTensor,
        "this tape runs compute(), a collective or a message of its own, which it cannot record",
        "declare the work with operator(), and move tensors with reshard()");
  }
  const auto hand_on = [&](Value& item) {
    item = Value::make<Tensor>(forward_graph.add_output(to_tensor(item, "what a tape gives")));
  };
  if (output.is(Kind::kList)) {
    std::ranges::for_each(output.own<List>().items, hand_on);
  } else {
    hand_on(output);
  }
  Value tape = Value::make<Tape>(std::move(forward_graph), std::move(output));
  tracer.forward_graph.reset();
  return tape;
}

Tape::Run to_run(std::span<const Value> arguments) {
  if (!arguments[0].is(Kind::kTape)) wrong_type("`tape`", "a tape", arguments[0]);
  return {&arguments[0].as<Tape>(), to_enum<Part>(arguments[1], "`pass`", kParts),
          std::string(name_or(arguments[2], ""))};
}

Value emit_runs(Interpreter& interpreter, std::span<const Tape::Run> runs) {
  interpreter.budget().spend(kStepsToReplay *
                             static_cast<std::int64_t>(Tape::replay(runs, interpreter.emitter())));
  return Value::none();
}

Value replay(Interpreter& interpreter, Arguments a) {
  return emit_runs(interpreter, std::array{to_run(a)});
}

Value replay_together(Interpreter& interpreter, Arguments a) {
  std::vector<Tape::Run> runs;
  for (const Value& item : items_of(a[0], "`runs`", interpreter.budget())) {
    if (!item.is(Kind::kList) || length_of(item) != 3)
      wrong_type("a run", "a list of a tape, a pass and a name", item);
    runs.push_back(to_run(item.as<List>().items));
  }
  return emit_runs(interpreter, runs);
}

}  // namespace

// The operand with fewer dimensions is broadcast.
Value combine_tensors(Interpreter& interpreter, Operator op, const Value& left,
                      const Value& right) {
  static constexpr std::array<std::string_view, 4> kNames = {"add", "subtract", "multiply",
                                                             "divide"};
  OperatorCall call;
  for (const Value* operand : {&left, &right}) {
    if (!operand->is_number())
      call.inputs.push_back(
          &to_tensor(*operand, fmt::format("the other side of `{}`", symbol_of(op))));
  }
  const std::string& stem = call.inputs.back()->name;
  const std::string ending = fmt::format(".{}", kNames.at(static_cast<std::size_t>(op)));
  call.name = stem.find(ending) == std::string::npos ? stem + ending : stem;
  const Tensor& larger = **std::ranges::max_element(
      call.inputs, {}, [](const Tensor* input) { return input->layout.dims.size(); });
  call.output = larger.layout.dims;
  call.type = usual_type(call.inputs);
  call.precision = call.type.dtype;
  const bool adds = op <= Operator::kSubtract;
  call.is_sum = adds && call.inputs.size() == 2;
  for (const Tensor* input : call.inputs) {
    for (const Dim& dim : input->layout.dims) {
      const Dim* twin = larger.layout.find(dim.name);
      if (!twin || twin->size != dim.size) {
        throw Error(code::kBadTensor,
                    fmt::format("`{}` does not apply to {} and {}", symbol_of(op), to_text(left),
                                to_text(right)),
                    "dimensions match by name, and one tensor must have all of the other's");
      }
    }
    if (!adds && call.inputs.size() == 2) call.saved_inputs.push_back(call.gradients.size());
    const bool passes = adds && have_same_dims(input->layout.dims, call.output);
    call.gradients.push_back({passes ? Way::kSame : Way::kOwn});
  }
  return Value::make<Tensor>(graph_to_extend(interpreter).apply(call));
}

std::vector<Builtin> tape_builtins() {
  return {
      {"operator(name, inputs, output?, kind?, flops?, bytes?, saves?, gradients?, whole?, shape?, "
       "dtype?, precision?, local?, linear?, window?, quantizes?)",
       apply_operator},
      {"reshard(tensor, dims?, partial?)", reshard},
      {"split(tensor, parts)", split},
      {"checkpoint(body)", region<ForwardGraph::Treatment::kCheckpoint>},
      {"recomputed(body)", region<ForwardGraph::Treatment::kRecomputed>},
      {"captured(body)", region<ForwardGraph::Treatment::kCaptured>},
      {"keep_saved(tensor)", keep_tensor},
      {"is_recomputed(tensor)", is_recomputed},
      {"weight_scope(name, body)", weight_scope},
      {"trace(body)", trace},
      {"replay(tape, pass, name?)", replay},
      {"replay_together(runs)", replay_together},
  };
}

}  // namespace etforge::language
