// A name resolves, in this order, to a local, a local of an enclosing function, a top-level name of
// the file, an imported name, or a built-in one.
#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/compile/builtin_table.h"
#include "etforge/generator/compile/compiler.h"
#include "etforge/generator/syntax/habits.h"

namespace etforge::language {

Compiler::Scope::~Scope() {
  for (const Local& local : std::span(unit_.locals).subspan(first_)) {
    if (!local.is_captured) continue;
    for (const std::size_t use : local.uses)
      unit_.function->code[use].storage = Storage::kLocalCell;
  }
  unit_.locals.resize(first_);
  --unit_.open_scopes;
}

std::uint32_t Compiler::add_local(std::string name) {
  unit_->locals.push_back({std::move(name)});
  const auto count = static_cast<std::uint32_t>(unit_->locals.size());
  unit_->function->locals = std::max(unit_->function->locals, count);
  return count - 1;
}

Compiler::Variable Compiler::declare(const Syntax& where, const std::string& name) {
  if (is_top_level()) {
    unit_->module->defined.insert(name);
    return {Storage::kGlobal, unit_->module->own.at(name).global};
  }
  const Variable local{Storage::kLocal, add_local(name)};
  emit(where, Op::kDeclare, local);
  return local;
}

// Takes the value from the stack.
void Compiler::bind(const Syntax& pattern) {
  if (pattern.kind == SyntaxKind::kName) {
    emit(pattern, Op::kStore, declare(pattern, pattern.name));
    return;
  }
  emit(pattern, {.op = Op::kUnpack, .a = static_cast<std::uint32_t>(pattern.children.size())});
  for (const Syntax& item : pattern.children) bind(item);
}

std::optional<Compiler::Variable> Compiler::find_lexical(Unit& unit, const std::string& name) {
  for (auto i = static_cast<std::uint32_t>(unit.locals.size()); i-- > 0;) {
    if (unit.locals[i].name == name) return Variable{Storage::kLocal, i};
  }
  const auto index = static_cast<std::uint32_t>(std::ranges::find(unit.capture_names, name) -
                                                unit.capture_names.begin());
  if (index == unit.capture_names.size()) {
    if (!unit.enclosing) return std::nullopt;
    const std::optional<Variable> outer = find_lexical(*unit.enclosing, name);
    if (!outer) return std::nullopt;
    const bool is_local = outer->storage == Storage::kLocal;
    if (is_local) unit.enclosing->locals[outer->index].is_captured = true;
    unit.capture_names.push_back(name);
    unit.function->captures.push_back({is_local, outer->index});
  }
  return Variable{Storage::kCaptured, index};
}

const Module::Binding* Compiler::find_global(const std::string& name) const {
  const Module& module = *unit_->module;
  // The top level runs in order, so `let max = max(a, b)` still sees the built-in one.
  const auto own = module.own.find(name);
  if (own != module.own.end() && (unit_->enclosing || module.defined.contains(name)))
    return &own->second;
  const auto imported = module.imported.find(name);
  return imported == module.imported.end() ? nullptr : &imported->second;
}

const Module* Compiler::module_named(const Syntax& object) {
  if (object.kind != SyntaxKind::kName || find_lexical(*unit_, object.name)) return nullptr;
  const Module::Binding* binding = find_global(object.name);
  return binding ? binding->alias_of : nullptr;
}

void Compiler::load_name(const Syntax& name) {
  if (const std::optional<Variable> variable = find_lexical(*unit_, name.name)) {
    emit(name, Op::kLoad, *variable);
  } else if (const Module::Binding* binding = find_global(name.name)) {
    if (binding->alias_of)
      fail(name, code::kWrongType,
           fmt::format("`{0}` is an import; name something in it, as in `{0}.x`", name.name));
    const auto own = unit_->module->own.find(name.name);
    if (own == unit_->module->own.end() || &own->second != binding)
      program_.borrowed_globals.insert(binding->global);
    emit(name, Op::kLoad, {Storage::kGlobal, binding->global});
  } else if (const std::optional<std::uint32_t> index = find_builtin(name.name)) {
    if (builtin(*index).is_property) {
      emit(name, {.op = Op::kProperty, .a = *index});
    } else {
      emit_constant(name, Value::builtin(*index));
    }
  } else if (const std::optional<Value> value = find_constant(name.name)) {
    emit_constant(name, *value);
  } else {
    fail_unknown(name, false);
  }
}

void Compiler::load_member(const Module& module, const Syntax& field) {
  const Module::Binding* binding = module.exported(field.name);
  if (!binding && module.world && field.name == "world") binding = &*module.world;
  if (!binding || binding->alias_of) {
    fail(field, code::kUnknownName,
         fmt::format("{} defines no `{}`", program_.sources[module.source].name, field.name),
         suggest(field.name, module.names()));
  }
  program_.borrowed_globals.insert(binding->global);
  emit(field, Op::kLoad, {Storage::kGlobal, binding->global});
}

Compiler::Variable Compiler::assignable(const Syntax& name) {
  if (name.kind != SyntaxKind::kName)
    fail(name, code::kSyntax, "only a variable, or a part of one, can be assigned to");
  if (const std::optional<Variable> variable = find_lexical(*unit_, name.name)) return *variable;
  const Module::Binding* binding = find_global(name.name);
  if (!binding) fail_unknown(name, true);
  const auto own = unit_->module->own.find(name.name);
  if (own == unit_->module->own.end() || &own->second != binding) {
    fail(name, code::kSyntax,
         fmt::format("`{}` belongs to another file, and cannot be changed from this one",
                     name.name));
  }
  return {Storage::kGlobal, binding->global};
}

void Compiler::fail_unknown(const Syntax& name, bool is_assigned) const {
  if (unit_->module->own.contains(name.name)) {
    fail(name, code::kUnknownName, fmt::format("`{}` is used before its definition", name.name));
  }
  std::vector<std::string> names;
  for (const Unit* unit = unit_; unit; unit = unit->enclosing) {
    for (const Local& local : unit->locals) names.push_back(local.name);
  }
  for (const auto& more :
       {unit_->module->names(), is_assigned ? std::vector<std::string>() : builtin_names()})
    names.insert(names.end(), more.begin(), more.end());
  std::erase(names, name.name);
  std::string hint = suggest(name.name, names);
  if (is_assigned) {
    hint += fmt::format("{} new variable starts with `let {} = ...`", hint.empty() ? "a" : " A",
                        name.name);
  } else if (const std::string_view habit = habit_of_unknown_name(name.name); !habit.empty()) {
    hint = habit;
  } else if (hint.empty() && text_at(source(), {0, name.span.start}).ends_with("// ")) {
    hint = habit_of_comment(locate(source(), name.span));
  }
  fail(name, code::kUnknownName, fmt::format("unknown name `{}`", name.name), hint);
}

}  // namespace etforge::language
