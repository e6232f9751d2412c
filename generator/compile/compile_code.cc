#include <algorithm>

#include <fmt/format.h>

#include "etforge/generator/compile/compiler.h"

namespace etforge::language {
namespace {

std::uint32_t count_of_children(const Syntax& syntax) {
  return static_cast<std::uint32_t>(syntax.children.size());
}

// Whether evaluating it could change a variable.
bool may_assign(const Syntax& syntax) {
  return syntax.kind == SyntaxKind::kCall || syntax.kind == SyntaxKind::kAssign ||
         std::ranges::any_of(syntax.children, may_assign);
}

// Whether an expression is there only for its value.
bool is_only_a_value(const Syntax& syntax) {
  return syntax.kind == SyntaxKind::kNegate || syntax.kind == SyntaxKind::kBinary ||
         syntax.kind == SyntaxKind::kChain ||
         (syntax.kind != SyntaxKind::kAsync && !may_assign(syntax));
}

std::string hint_for_unused(const Syntax& syntax) {
  if (syntax.kind == SyntaxKind::kName) return fmt::format("a call is written `{}()`", syntax.name);
  return "a line ends a statement; to go on in the next, put the whole expression in ( )";
}

// Removes kDeclare for locals that were never captured, which is known only after compiling.
void drop_idle_instructions(Function& function) {
  std::vector<std::uint32_t> new_place;
  std::uint32_t kept = 0;
  for (std::size_t i = 0; i < function.code.size(); ++i) {
    new_place.push_back(kept);
    if (function.code[i].op == Op::kDeclare && function.code[i].storage == Storage::kLocal)
      continue;
    function.code[kept] = function.code[i];
    function.spans[kept++] = function.spans[i];
  }
  function.code.resize(kept);
  function.spans.resize(kept);
  for (Instruction& instruction : function.code) {
    const Op op = instruction.op;
    if (op == Op::kJump || op == Op::kJumpIfFalse || op == Op::kJumpIfSet || op == Op::kNext) {
      instruction.a = new_place[instruction.a];
    }
  }
}

}  // namespace

std::size_t Compiler::emit(const Syntax& where, Instruction instruction) {
  unit_->function->code.push_back(instruction);
  unit_->function->spans.push_back(where.span);
  return unit_->function->code.size() - 1;
}

void Compiler::emit(const Syntax& where, Op op, Variable variable, std::uint32_t b,
                    Operator operation) {
  const std::size_t at = emit(where, {op, variable.storage, operation, variable.index, b});
  if (variable.storage == Storage::kLocal) unit_->locals[variable.index].uses.push_back(at);
}

std::uint32_t Compiler::constant(const Value& value) {
  const auto next = static_cast<std::uint32_t>(program_.constants.size());
  if (value.is(Kind::kString)) {
    const auto [entry, is_new] = string_constants_.emplace(text_of(value), next);
    if (!is_new) return entry->second;
  }
  program_.constants.push_back(value);
  return next;
}

void Compiler::emit_constant(const Syntax& where, const Value& value) {
  emit(where, {.op = Op::kConstant, .a = constant(value)});
}

// A table of data is made once, and not by each class of ranks.
std::optional<Value> Compiler::literal_of(const Syntax& syntax) {
  if (syntax.kind == SyntaxKind::kLiteral)
    return syntax.literal.is(Kind::kString) ? program_.constants[constant(syntax.literal)]
                                            : syntax.literal;
  if (syntax.kind != SyntaxKind::kList || syntax.children.size() > limits_.max_nodes)
    return std::nullopt;
  std::vector<Value> items;
  items.reserve(syntax.children.size());
  for (const Syntax& child : syntax.children) {
    std::optional<Value> item = literal_of(child);
    if (!item) return std::nullopt;
    items.push_back(std::move(*item));
  }
  return make_list(std::move(items));
}

void Compiler::land(std::size_t jump) {
  unit_->function->code[jump].a = static_cast<std::uint32_t>(unit_->function->code.size());
}

template <typename Body>
void Compiler::iterate(const Syntax& pattern, const Syntax& sequence, Body body) {
  expression(sequence);
  const Scope scope(*unit_);
  const std::uint32_t state = add_local("");
  add_local("");
  const std::size_t start = emit(sequence, {.op = Op::kIterate, .a = state});
  begin_loop(sequence);
  unit_->loops.back().breaks.push_back(emit(sequence, {.op = Op::kNext, .b = state}));
  bind(pattern);
  body();
  unit_->function->code[start].b = end_loop(sequence) ? 0 : 1;
}

void Compiler::statement(const Syntax& syntax, bool wants_value) {
  const std::vector<Syntax>& parts = syntax.children;
  if (syntax.kind == SyntaxKind::kIf) {
    conditional(syntax, wants_value);
    return;
  }
  if (syntax.kind < SyntaxKind::kBlock) {
    expression(syntax);
    if (wants_value) return;
    if (is_only_a_value(syntax))
      warn_of_no_effect(source(), syntax.span, "this value is not used", hint_for_unused(syntax));
    emit(syntax, {Op::kPop});
    return;
  }
  switch (syntax.kind) {
    case SyntaxKind::kLet:
      expression(parts[1]);
      bind(parts[0]);
      break;
    case SyntaxKind::kDefine: {
      // Declared first, so that it can call itself.
      const Variable variable = declare(syntax, parts[0].name);
      function(parts[0]);
      emit(syntax, Op::kStore, variable);
      break;
    }
    case SyntaxKind::kAssign:
      assignment(syntax);
      break;
    case SyntaxKind::kFor:
      iterate(parts[0], parts[1], [&] { block(parts[2], false); });
      break;
    case SyntaxKind::kWhile:
      while_loop(syntax);
      break;
    case SyntaxKind::kBreak:
    case SyntaxKind::kContinue:
    case SyntaxKind::kReturn:
      leave(syntax);
      break;
    default:
      declaration(syntax);
  }
  if (wants_value) emit_constant(syntax, Value::none());
}

// A block's value is that of its last statement.
void Compiler::block(const Syntax& syntax, bool wants_value) {
  const Scope scope(*unit_);
  for (const Syntax& each : syntax.children)
    statement(each, wants_value && &each == &syntax.children.back());
  if (wants_value && syntax.children.empty()) emit_constant(syntax, Value::none());
}

void Compiler::assignment(const Syntax& syntax) {
  std::vector<const Syntax*> path;
  const Syntax* root = syntax.children.data();
  for (; root->kind == SyntaxKind::kField || root->kind == SyntaxKind::kIndex;
       root = root->children.data())
    path.push_back(root);
  const Variable variable = assignable(*root);
  std::ranges::reverse(path);
  for (const Syntax* step : path) {
    if (step->kind == SyntaxKind::kField) {
      emit_constant(*step, make_string(step->name));
    } else {
      expression(step->children[1]);
    }
  }

  const Syntax* value = &syntax.children[1];
  Operator operation = syntax.op;
  // `x = x + y` grows a list in place, as `x += y` does, where y cannot change x.
  if (path.empty() && operation == Operator::kAssign && value->kind == SyntaxKind::kBinary &&
      value->op == Operator::kAdd) {
    const Syntax& left = value->children[0];
    if (left.kind == SyntaxKind::kName && left.name == root->name &&
        !may_assign(value->children[1])) {
      operation = Operator::kAdd;
      value = &value->children[1];
    }
  }
  expression(*value);
  emit(syntax, Op::kUpdate, variable, static_cast<std::uint32_t>(path.size()), operation);
}

void Compiler::begin_loop(const Syntax& where) {
  const std::uint32_t mark = add_local("");
  const std::size_t start = emit(where, {.op = Op::kMarkStack, .a = mark}) + 1;
  unit_->loops.push_back({mark, unit_->open_asyncs, start});
}

// Returns whether the loop can be left before its end.
bool Compiler::end_loop(const Syntax& where) {
  const Loop loop = std::move(unit_->loops.back());
  unit_->loops.pop_back();
  emit(where, {.op = Op::kJump, .a = static_cast<std::uint32_t>(loop.start)});
  for (const std::size_t jump : loop.breaks) land(jump);
  return loop.leaves_early;
}

void Compiler::while_loop(const Syntax& syntax) {
  const Scope scope(*unit_);
  const Syntax& condition = syntax.children[0];
  begin_loop(condition);
  expression(condition);
  unit_->loops.back().breaks.push_back(emit(condition, {Op::kJumpIfFalse}));
  block(syntax.children[1], false);
  end_loop(condition);
}

// `return`, `break` and `continue`.
void Compiler::leave(const Syntax& syntax) {
  const bool returns = syntax.kind == SyntaxKind::kReturn;
  if (returns && !unit_->enclosing)
    fail(syntax, code::kSyntax, "`return` belongs inside a function");
  if (!returns && unit_->loops.empty())
    fail(syntax, code::kSyntax, "`break` and `continue` belong inside a loop");
  if (unit_->open_asyncs != (returns ? 0 : unit_->loops.back().open_asyncs)) {
    fail(syntax, code::kSyntax, "an async block cannot be left before its end");
  }
  if (returns) {
    for (Loop& loop : unit_->loops) loop.leaves_early = true;
    syntax.children.empty() ? emit_constant(syntax, Value::none()) : expression(syntax.children[0]);
    emit(syntax, {Op::kReturn});
    return;
  }
  Loop& loop = unit_->loops.back();
  emit(syntax, {.op = Op::kUnwindStack, .a = loop.mark});
  const std::size_t jump =
      emit(syntax, {.op = Op::kJump, .a = static_cast<std::uint32_t>(loop.start)});
  if (syntax.kind == SyntaxKind::kBreak) {
    loop.breaks.push_back(jump);
    loop.leaves_early = true;
  }
}

void Compiler::expression(const Syntax& syntax) {
  const auto apply = [&](Op op, std::uint32_t a = 0) {
    for (const Syntax& child : syntax.children) expression(child);
    emit(syntax, {.op = op, .operation = syntax.op, .a = a});
  };
  switch (syntax.kind) {
    case SyntaxKind::kLiteral:
      emit_constant(syntax, syntax.literal);
      break;
    case SyntaxKind::kName:
      load_name(syntax);
      break;
    case SyntaxKind::kString:
      apply(Op::kFormat, count_of_children(syntax));
      break;
    case SyntaxKind::kList:
      if (const std::optional<Value> list = literal_of(syntax)) {
        emit_constant(syntax, *list);
      } else {
        apply(Op::kList, count_of_children(syntax));
      }
      break;
    case SyntaxKind::kRecord:
      apply(Op::kRecord, count_of_children(syntax));
      break;
    case SyntaxKind::kNegate:
      apply(Op::kNegate);
      break;
    case SyntaxKind::kNot:
      apply(Op::kNot);
      break;
    case SyntaxKind::kBinary:
    case SyntaxKind::kLink:
      apply(Op::kBinary);
      break;
    case SyntaxKind::kChain:
      for (const Syntax& part : syntax.children) expression(part);
      break;
    case SyntaxKind::kIndex:
      apply(Op::kIndex);
      break;
    case SyntaxKind::kField:
      if (const Module* module = module_named(syntax.children[0])) {
        load_member(*module, syntax);
      } else {
        apply(Op::kField, constant(make_string(syntax.name)));
      }
      break;
    case SyntaxKind::kAnd:
    case SyntaxKind::kOr:
      logical(syntax);
      break;
    case SyntaxKind::kComprehension:
      comprehension(syntax);
      break;
    case SyntaxKind::kCall:
      call(syntax);
      break;
    case SyntaxKind::kFunction:
      function(syntax);
      break;
    case SyntaxKind::kIf:
      conditional(syntax, true);
      break;
    default:
      async(syntax);
  }
}

void Compiler::conditional(const Syntax& syntax, bool wants_value) {
  std::span<const Syntax> parts = syntax.children;
  std::vector<std::size_t> to_end;
  for (; parts.size() >= 2; parts = parts.subspan(2)) {
    expression(parts[0]);
    const std::size_t to_else = emit(parts[0], {Op::kJumpIfFalse});
    block(parts[1], wants_value);
    if (wants_value || parts.size() > 2) to_end.push_back(emit(syntax, {Op::kJump}));
    land(to_else);
  }
  if (!parts.empty()) {
    block(parts[0], wants_value);
  } else if (wants_value) {
    emit_constant(syntax, Value::none());
  }
  for (const std::size_t jump : to_end) land(jump);
}

void Compiler::logical(const Syntax& syntax) {
  const bool is_or = syntax.kind == SyntaxKind::kOr;
  std::vector<std::size_t> decided;
  for (const Syntax& operand : syntax.children) {
    expression(operand);
    if (is_or) emit(operand, {Op::kNot});
    decided.push_back(emit(operand, {Op::kJumpIfFalse}));
  }
  emit_constant(syntax, Value::boolean(!is_or));
  const std::size_t to_end = emit(syntax, {Op::kJump});
  for (const std::size_t jump : decided) land(jump);
  emit_constant(syntax, Value::boolean(is_or));
  land(to_end);
}

// Whether the call, whose callee has just been compiled, is require(condition, "...").
bool Compiler::is_requirement(const Syntax& call) const {
  const Instruction& callee = unit_->function->code.back();
  return call.children.size() == 3 && call.children[0].name == "require" &&
         callee.op == Op::kConstant && call.children[1].kind != SyntaxKind::kNamed &&
         call.children[2].kind == SyntaxKind::kString;
}

// The message is put together only if it is needed.
void Compiler::requirement_arguments(const Syntax& condition, const Syntax& message) {
  expression(condition);
  const std::size_t to_failure = emit(condition, {Op::kJumpIfFalse});
  emit_constant(condition, Value::boolean(true));
  emit_constant(message, Value::none());
  const std::size_t to_end = emit(message, {Op::kJump});
  land(to_failure);
  emit_constant(condition, Value::boolean(false));
  expression(message);
  land(to_end);
}

void Compiler::call(const Syntax& syntax) {
  CallSite site;
  expression(syntax.children[0]);
  if (is_requirement(syntax)) {
    requirement_arguments(syntax.children[1], syntax.children[2]);
    site.positional = 2;
  }
  for (const Syntax& argument : std::span(syntax.children).subspan(1 + site.positional)) {
    if (argument.kind != SyntaxKind::kNamed) {
      if (!site.names.empty())
        fail(argument, code::kSyntax, "an argument without a name cannot follow a named one");
      ++site.positional;
      expression(argument);
      continue;
    }
    site.names.push_back(argument.name);
    expression(argument.children[0]);
  }
  emit(syntax, {.op = Op::kCall, .a = static_cast<std::uint32_t>(program_.call_sites.size())});
  program_.call_sites.push_back(std::move(site));
}

void Compiler::function(const Syntax& syntax) {
  const auto index = static_cast<std::uint32_t>(program_.functions.size());
  Function& compiled =
      program_.functions.emplace_back(Function{.name = syntax.name.empty() ? "fn" : syntax.name,
                                               .source = unit_->function->source,
                                               .part = part_});
  Unit unit{.function = &compiled, .module = unit_->module, .enclosing = unit_};
  unit_ = &unit;
  {
    const Scope scope(unit);
    const auto parameters = std::span(syntax.children).first(syntax.children.size() - 1);
    for (const Syntax& parameter : parameters) {
      if (std::ranges::count(compiled.parameters, parameter.name) > 0) {
        fail(parameter, code::kSyntax,
             fmt::format("two parameters are called `{}`", parameter.name));
      }
      compiled.parameters.push_back(parameter.name);
      compiled.is_required.push_back(parameter.children.empty());
      add_local("");
    }
    // Name a parameter only after its default, so that the default can use an outer variable.
    for (std::uint32_t slot = 0; slot < parameters.size(); ++slot) {
      for (const Syntax& fallback : parameters[slot].children) {
        const std::size_t skip = emit(fallback, {.op = Op::kJumpIfSet, .b = slot});
        expression(fallback);
        emit(fallback, {.op = Op::kStore, .a = slot});
        land(skip);
      }
      unit.locals[slot].name = parameters[slot].name;
      emit(parameters[slot], Op::kDeclare, {Storage::kLocal, slot}, 1);
    }
    block(syntax.children.back(), true);
    emit(syntax, {Op::kReturn});
  }
  drop_idle_instructions(compiled);
  unit_ = unit.enclosing;
  emit(syntax, {.op = Op::kClosure, .a = index});
}

void Compiler::comprehension(const Syntax& syntax) {
  const Scope scope(*unit_);
  const Variable result{Storage::kLocal, add_local("")};
  emit(syntax, {Op::kList});
  emit(syntax, Op::kStore, result);
  comprehension_loop(syntax, 1, result.index);
  emit(syntax, Op::kLoad, result);
}

// Compiles the `for` clause at child index `place`, and all clauses after it.
void Compiler::comprehension_loop(const Syntax& syntax, std::size_t place, std::uint32_t result) {
  const std::vector<Syntax>& parts = syntax.children;
  iterate(parts[place].children[0], parts[place].children[1], [&] {
    std::size_t next = place + 1;
    for (; next < parts.size() && parts[next].kind != SyntaxKind::kFor; ++next) {
      expression(parts[next]);
      emit(parts[next],
           {.op = Op::kJumpIfFalse, .a = static_cast<std::uint32_t>(unit_->loops.back().start)});
    }
    if (next < parts.size()) {
      comprehension_loop(syntax, next, result);
      return;
    }
    expression(parts[0]);
    emit(syntax, {.op = Op::kAppend, .a = result});
  });
}

void Compiler::async(const Syntax& syntax) {
  const Syntax& first = syntax.children[0];
  syntax.children.size() > 1 ? expression(first) : emit_constant(syntax, Value::none());
  emit(first, {Op::kBeginAsync});
  ++unit_->open_asyncs;
  block(syntax.children.back(), false);
  --unit_->open_asyncs;
  emit(syntax, {Op::kEndAsync});
}

}  // namespace etforge::language
