#include "etforge/generator/vm/interpreter.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/syntax/habits.h"
#include "etforge/generator/tensor/tracer.h"
#include "etforge/generator/values/data_types.h"
#include "etforge/generator/vm/search_state.h"
#include "etforge/generator/vm/settings.h"

namespace etforge::language {
namespace {

// The fast path for common integer arithmetic and comparisons. Returns false for anything else.
[[gnu::always_inline]] inline bool apply_quickly(Operator op, Value& left, const Value& right) {
  if (!left.is(Kind::kInt) || !right.is(Kind::kInt)) return false;
  const std::int64_t a = left.as_int();
  const std::int64_t b = right.as_int();
  const bool right_is_plain = right.measure() == measures::kPlain;
  Measure measure = left.measure();
  std::int64_t result = 0;
  if (op == Operator::kMultiply) {
    if (!right_is_plain && std::exchange(measure, right.measure()) != measures::kPlain)
      return false;
    if (__builtin_mul_overflow(a, b, &result)) return false;
  } else if (op >= Operator::kDivide && op <= Operator::kModulo) {
    if (!right_is_plain || a < 0 || b <= 0 || (op == Operator::kDivide && a % b != 0)) return false;
    if (op == Operator::kModulo && measure != measures::kPlain) return false;
    result = op == Operator::kModulo ? a % b : a / b;
  } else {
    if (measure != right.measure()) {
      if (!right_is_plain && std::exchange(measure, right.measure()) != measures::kPlain)
        return false;
      if (!takes_plain(measure)) return false;
    }
    if (is_comparison(op)) {
      new (&left) Value(Value::boolean(holds(op, a <=> b)));
      return true;
    }
    if (op > Operator::kSubtract || (op == Operator::kAdd ? __builtin_add_overflow(a, b, &result)
                                                          : __builtin_sub_overflow(a, b, &result)))
      return false;
  }
  new (&left) Value(Value::integer(result, measure));
  return true;
}

}  // namespace

Interpreter::Interpreter(const Program& program, const WorkloadOptions& options,
                         Candidates candidates, RankView::SplitOff split_off)
    : program_(program),
      options_(options),
      budget_(options.limits),
      view_(options, std::move(candidates), std::move(split_off)),
      emitter_(options.limits),
      tracers_(program.parts.size()),
      constants_(program.constants.data()),
      globals_(program.globals.size()),
      has_emitted_(program.sources.size()),
      bindings_(program.call_sites.size()) {
  result_.parameters.resize(program.parameters.size());
  result_.facts.resize(program.parts.size());
}

Interpreter::~Interpreter() {
  for (const Value& cell : cells_) cell.as<Cell>().value = {};
}

Tracer& Interpreter::tracer() {
  std::unique_ptr<Tracer>& tracer = tracers_[part_];
  if (!tracer)
    tracer = std::make_unique<Tracer>(view_, [this](std::string note) { print(std::move(note)); });
  return *tracer;
}

void Interpreter::print(std::string line) {
  if (part_ != 0) line = fmt::format("{}: {}", program_.parts[part_].name(), line);
  result_.printed.push_back(std::move(line));
}

bool Interpreter::is_borrowed(const Value& value) const {
  return std::ranges::any_of(program_.borrowed_globals, [&](std::uint32_t global) {
    return globals_[global].is_identical(value);
  });
}

ClassResult Interpreter::run() {
  if (program_.parts[0].mesh.axes.empty()) {
    std::vector<MeshAxis> no_mesh;
    view_.begin(settle_mesh(no_mesh, options_));
  }
  try {
    call(Value::make<Closure>(0), {});
  } catch (const ProbeEnded&) {
    frames_.clear();
  } catch (Error& error) {
    add_context(error.diagnostic());
    throw;
  }
  result_.graph =
      emitter_.finish(view_.rank(), program_.parts.size() == 1 ? facts() : ModelFacts{});
  result_.string_tags = emitter_.string_tags();
  result_.num_npus = view_.num_npus();
  result_.is_outline = view_.is_outline();
  result_.ranks = view_.take_ranks();
  return std::move(result_);
}

inline Value& Interpreter::variable(const Instruction& instruction) {
  switch (instruction.storage) {
    case Storage::kLocal:
      return locals_[instruction.a];
    case Storage::kLocalCell:
      return locals_[instruction.a].as<Cell>().value;
    case Storage::kCaptured:
      return locals_[-1].as<Closure>().cells[instruction.a].as<Cell>().value;
    default:
      return globals_[instruction.a];
  }
}

// Runs until the calls are no deeper than `until_depth`.
void Interpreter::execute(std::size_t until_depth) {
  while (frames_.size() > until_depth) {
    // Charge the budget once per straight run of instructions, not once per instruction.
    std::int64_t steps = 0;
    for (bool goes_on = true; goes_on; ++steps) {
      const Instruction& instruction = *next_++;
      switch (instruction.op) {
        case Op::kConstant:
          push(constants_[instruction.a]);
          break;
        case Op::kPop:
          pop();
          break;
        case Op::kLoad:
          push(variable(instruction));
          if (!top_[-1].is_set()) fail_unset();
          break;
        case Op::kStore:
          variable(instruction) = pop();
          break;
        case Op::kBinary:
          if (apply_quickly(instruction.operation, top_[-2], top_[-1])) {
            pop();
          } else {
            Value right = pop();
            binary(instruction.operation, top_[-1], std::move(right));
          }
          break;
        case Op::kJumpIfFalse:
          if (!to_condition(pop())) {
            next_ = code_ + instruction.a;
            goes_on = next_ > &instruction;
          }
          break;
        case Op::kJumpIfSet:
          if (locals_[instruction.b].is_set()) next_ = code_ + instruction.a;
          break;
        case Op::kNext: {
          Value* state = locals_ + instruction.b;
          const std::int64_t place = state[1].as_int();
          if (place < length_of(state[0])) {
            push(item_of(state[0], place));
            state[1] = Value::integer(place + 1);
          } else {
            state[0] = {};
            next_ = code_ + instruction.a;
          }
          break;
        }
        case Op::kJump:
          budget_.spend(std::exchange(steps, 0));
          next_ = code_ + instruction.a;
          break;
        case Op::kCall:
          budget_.spend(std::exchange(steps, 0));
          invoke(program_.call_sites[instruction.a], bindings_[instruction.a]);
          break;
        case Op::kReturn:
          budget_.spend(std::exchange(steps, 0));
          leave();
          goes_on = false;
          break;
        default:
          execute_rare(instruction);
      }
    }
    if (!frames_.empty()) budget_.spend(steps);
  }
}

void Interpreter::execute_rare(const Instruction& instruction) {
  const std::uint32_t a = instruction.a;
  switch (instruction.op) {
    case Op::kDeclare:
      declare_cell(instruction);
      break;
    case Op::kUpdate:
      update(instruction);
      break;
    case Op::kProperty:
      push(builtin(a).run(*this, {}));
      break;
    case Op::kNegate:
      top_[-1] = negate(settled_top(1)[0]);
      break;
    case Op::kNot:
      top_[-1] = Value::boolean(!to_condition(top_[-1]));
      break;
    case Op::kField:
      get_field(constants_[a]);
      break;
    case Op::kIndex: {
      const std::span<Value> operands = settled_top(2);
      operands[0] = get_item(operands[0], operands[1], budget_);
      pop();
      break;
    }
    case Op::kFormat:
      format(a);
      break;
    case Op::kList:
    case Op::kRecord: {
      const std::span<Value> parts = settled_top(a);
      budget_.allot_items(a + 1);
      Value made =
          instruction.op == Op::kRecord
              ? make_record(parts)
              : make_list({std::move_iterator(parts.begin()), std::move_iterator(parts.end())});
      top_ -= a;
      push(std::move(made));
      break;
    }
    case Op::kUnpack:
      unpack(a);
      break;
    case Op::kAppend: {
      std::vector<Value>& items = locals_[a].as<List>().items;
      budget_.allot_items(items.size() < options_.limits.max_nodes ? 1 : items.size() + 1);
      settled_top(1);
      items.push_back(pop());
      break;
    }
    case Op::kClosure:
      make_closure(a);
      break;
    case Op::kIterate:
      begin_iteration(instruction);
      break;
    case Op::kMarkStack:
      locals_[a] = Value::integer(top_ - locals_);
      break;
    case Op::kUnwindStack:
      drop_to(locals_ + locals_[a].as_int());
      break;
    case Op::kBeginAsync: {
      const Value stream = pop();
      emitter_.begin_async(stream.is(Kind::kNone) ? ""
                                                  : to_string_value(stream, "a stream's name"));
      break;
    }
    case Op::kEndAsync:
      push(Value::make<Handle>(emitter_.end_async()));
      budget_.allot_items(top_[-1].as<Handle>().nodes.size() + 1);
      break;
    case Op::kDimension:
      top_[-1] = make_dimension(text_of(constants_[a]), top_[-1]);
      break;
    case Op::kBeginImport:
      push(Value::integer(emitter_.size()));
      break;
    case Op::kEndImport:
      end_import(a);
      break;
    case Op::kImportAgain:
      import_again(a);
      break;
    case Op::kParam:
      set_parameter(a);
      break;
    case Op::kBeginPart:
      begin_part(a);
      break;
    default:
      declare_mesh(a);
  }
}

std::span<Value> Interpreter::settled_top(std::size_t count) {
  const std::span<Value> values(top_ - count, count);
  for (Value& value : values) view_.settle(value);
  return values;
}

void Interpreter::fail_unset() const {
  const Instruction& instruction = next_[-1];
  const bool is_global = instruction.storage == Storage::kGlobal;
  for (const Mesh::Axis& axis : program_.parts[part_].mesh.axes) {
    if (is_global && std::ranges::count(axis.globals, instruction.a) > 0) {
      throw Error(code::kBadMesh,
                  fmt::format("`{}` is used before the mesh is complete", axis.name),
                  fmt::format("it is complete once {} has declared its axes",
                              program_.sources[program_.parts[part_].mesh.completed_in].name));
    }
  }
  throw Error(code::kUnknownName,
              fmt::format("`{}` is used before its definition",
                          is_global ? program_.globals[instruction.a] : "this"));
}

void Interpreter::binary(Operator op, Value& left, Value right) {
  // A dimension stands for its size, but two are the same if their names are.
  const bool compares =
      (op == Operator::kEqual || op == Operator::kNotEqual) && left.kind() == right.kind();
  if (op != Operator::kSplit && op != Operator::kIn && !compares) {
    replace_by_size(left);
    replace_by_size(right);
  }
  if (left.is(Kind::kCoordinate) || right.is(Kind::kCoordinate)) {
    const bool stays_opaque =
        op <= Operator::kPower && (view_.is_opaque(left) || view_.is_opaque(right)) &&
        view_.sample_of(left).is_number() && view_.sample_of(right).is_number();
    if (left.is(Kind::kCoordinate) && !stays_opaque) view_.settle(right);
    if (std::optional<Value> result = view_.apply_lazily(op, left, right)) {
      left = std::move(*result);
      return;
    }
    if (stays_opaque) {
      left = view_.make_opaque(calculate(op, view_.sample_of(left), view_.sample_of(right)));
      return;
    }
    view_.settle(left);
    view_.settle(right);
  }
  if (op == Operator::kSplit) {
    left = split_dimension(*this, left, right);
  } else if (op <= Operator::kDivide && (left.is(Kind::kTensor) || right.is(Kind::kTensor))) {
    left = combine_tensors(*this, op, left, right);
  } else if (right.is(Kind::kAxis) && op == Operator::kIn) {
    const auto rank =
        static_cast<Rank>(to_whole_between(left, "a rank", 0, view_.world_size() - 1));
    left = Value::boolean(view_.has_member(right, view_.in_job(rank)));
  } else if (left.is(Kind::kAxis) && right.is(Kind::kAxis) && op == Operator::kMultiply) {
    left = join_axes(*this, left, right);
  } else {
    apply(op, left, right, budget_);
  }
}

void Interpreter::update(const Instruction& instruction) {
  const bool replaces = instruction.operation == Operator::kAssign;
  if (instruction.b > 0) settled_top(instruction.b + 1);
  Value value = pop();
  Value* place = &variable(instruction);
  if (!place->is_set()) fail_unset();
  Value* const keys = top_ - instruction.b;
  for (const Value* key = keys; key != top_; ++key)
    place = &place_of(*place, *key, replaces && key + 1 == top_, budget_);
  if (replaces) {
    *place = std::move(value);
  } else if (!apply_quickly(instruction.operation, *place, value)) {
    binary(instruction.operation, *place, std::move(value));
  }
  drop_to(keys);
}

void Interpreter::get_field(const Value& name) {
  Value& object = top_[-1];
  if (object.is(Kind::kRecord)) {
    try {
      object = get_item(object, name, budget_);
    } catch (Error& error) {
      const std::string_view habit = habit_of_method(text_of(name));
      if (!habit.empty() && find_builtin(text_of(name)) && !is_suggestion(error.diagnostic().hint))
        error.diagnostic().hint = habit;
      throw;
    }
  } else if (object.is(Kind::kAxis) || object.is(Kind::kPeer)) {
    object = get_rank_field(*this, object, text_of(name));
  } else if (object.kind() >= Kind::kDim) {
    object = get_tensor_field(*this, object, text_of(name));
  } else {
    std::string hint(habit_of_method(text_of(name)));
    if (hint.empty() && object.is_sequence())
      hint = "use len(items), and `items += [item]` to append";
    throw Error(code::kWrongType,
                fmt::format("{} has no field `{}`", describe_kind(object), text_of(name)), hint);
  }
}

// If any of the values is opaque, replaces them all by their samples, and returns true.
bool Interpreter::take_samples(std::span<Value> values) {
  if (std::ranges::none_of(values, [&](const Value& value) { return view_.is_opaque(value); }))
    return false;
  for (Value& value : values) value = view_.sample_of(value);
  return true;
}

void Interpreter::format(std::size_t count) {
  const bool is_opaque = options_.allows_outline && take_samples({top_ - count, count});
  text_.clear();
  for (const Value& part : settled_top(count)) {
    if (part.is(Kind::kString)) {
      text_ += text_of(part);
    } else if (part.is(Kind::kInt) && part.measure() == measures::kPlain) {
      std::array<char, 24> digits{};
      text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), part.as_int()).ptr);
    } else {
      text_ += to_text(part);
    }
    if (text_.size() > options_.limits.max_bytes) break;
  }
  budget_.allot_text(text_.size());
  drop_to(top_ - count);
  push(is_opaque ? view_.make_opaque(make_string(text_)) : make_string(text_));
}

void Interpreter::unpack(std::size_t count) {
  const Value sequence = pop();
  if (!sequence.is_sequence()) wrong_type("what is unpacked", "a list", sequence);
  if (std::cmp_not_equal(length_of(sequence), count)) {
    throw Error(code::kOutOfRange,
                fmt::format("{} cannot be unpacked into {}", count_of(length_of(sequence), "item"),
                            count_of(count, "name")));
  }
  for (std::int64_t i = length_of(sequence); i-- > 0;) push(item_of(sequence, i));
}

void Interpreter::make_closure(std::uint32_t function) {
  Value closure = Value::make<Closure>(function);
  for (const Function::Capture capture : program_.functions[function].captures) {
    closure.as<Closure>().cells.push_back(
        capture.is_local ? locals_[capture.index] : locals_[-1].as<Closure>().cells[capture.index]);
  }
  budget_.allot_items(closure.as<Closure>().cells.size() + 1);
  push(std::move(closure));
}

void Interpreter::declare_cell(const Instruction& instruction) {
  if (instruction.storage == Storage::kLocal) return;
  constexpr std::size_t kFewCells = 1024;
  if (cells_.size() > 2 * cells_kept_ + kFewCells) {
    std::erase_if(cells_, [](const Value& cell) { return cell.as<Cell>().references == 1; });
    cells_kept_ = cells_.size();
  }
  cells_.push_back(Value::make<Cell>());
  Value& local = locals_[instruction.a];
  if (instruction.b != 0) cells_.back().as<Cell>().value = std::move(local);
  local = cells_.back();
}

void Interpreter::begin_iteration(const Instruction& instruction) {
  Value sequence = pop();
  if (!sequence.is_sequence()) {
    std::string hint;
    if (sequence.is_number() || sequence.is(Kind::kCoordinate))
      hint = "count with a range, as in `for i in 0..n`";
    if (sequence.is(Kind::kRecord)) hint = "use keys(), values() or items()";
    throw Error(code::kWrongType, fmt::format("cannot loop over {}", describe_kind(sequence)),
                hint);
  }
  if (instruction.b != 0) budget_.foresee_loop(length_of(sequence));
  locals_[instruction.a] = std::move(sequence);
  locals_[instruction.a + 1] = Value::integer(0);
}

void Interpreter::end_import(std::uint32_t source) {
  has_emitted_[source] = pop().as_int() != emitter_.size();
}

void Interpreter::import_again(std::uint32_t source) const {
  if (!has_emitted_[source]) return;
  throw Error(code::kBadImport,
              fmt::format("this would run {} a second time, but a file runs only once",
                          program_.sources[source].name),
              "make each model a part, as in `import \"gpt2\" as reward()`");
}

void Interpreter::set_parameter(std::uint32_t index) {
  const Parameter& parameter = program_.parameters[index];
  Value& value = settled_top(1)[0];
  replace_by_size(value);
  if (const auto usual = options_.defaults.find(parameter.name.substr(parameter.prefix_size()));
      usual != options_.defaults.end() && parameter.is_librarys)
    value = parse_default(usual->first, usual->second, value);
  // If a later file makes this parameter an axis, leave the value `auto` to declare_mesh().
  const auto setting = options_.settings.find(parameter.name);
  if (setting != options_.settings.end() && !(parameter.is_axis && setting->second == "auto")) {
    const Value fallback = value;
    value = parse_setting(parameter.name, setting->second, fallback);
    if (value.is(Kind::kString) && fallback.is(Kind::kString))
      value = make_string(usual_spelling(text_of(value), text_of(fallback), parameter, program_));
  }
  if (!parameter.is_axis) result_.parameters[index] = to_text(value);
}

}  // namespace etforge::language
