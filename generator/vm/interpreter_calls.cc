#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/tensor/tensor.h"
#include "etforge/generator/vm/interpreter.h"

namespace etforge::language {
namespace {

// Limits nested callbacks from built-in functions such as map(), which do use the C++ stack.
constexpr unsigned kDeepestNative = 100;
constexpr std::size_t kMostBuiltinParameters = 16;

bool is_declaration(Op op) {
  return op == Op::kParam || op == Op::kDimension || op == Op::kMesh || op == Op::kBeginPart ||
         op == Op::kImportAgain;
}

}  // namespace

void Interpreter::reserve_stack(std::size_t slots) {
  const std::ptrdiff_t height = top_ - stack_.data();
  if (height + slots <= stack_.size()) return;
  const std::ptrdiff_t locals = locals_ - stack_.data();
  stack_.resize(2 * (height + slots));
  top_ = stack_.data() + height;
  locals_ = stack_.data() + locals;
}

Value Interpreter::call(const Value& callee, std::initializer_list<Value> arguments) {
  if (++native_depth_ > kDeepestNative) {
    throw Error(code::kLimit, fmt::format("built-in functions call each other more than {} deep",
                                          kDeepestNative));
  }
  const std::size_t depth = frames_.size();
  reserve_stack(arguments.size() + 1);
  push(callee);
  for (const Value& argument : arguments) push(argument);
  Binding binding;
  invoke({static_cast<std::uint32_t>(arguments.size())}, binding);
  execute(depth);
  --native_depth_;
  settled_top(1);
  return pop();
}

Value Interpreter::call_global(const std::string& name, std::initializer_list<Value> arguments) {
  const auto callee = std::ranges::find_if(globals_, [&](const Value& global) {
    return global.is(Kind::kClosure) && name_of_function(global) == name;
  });
  if (callee == globals_.end())
    throw Error(code::kUnknownName,
                fmt::format("`{}` is no function at the end of the file", name));
  return call_back(*callee, arguments);
}

Value Interpreter::call_back(const Value& callee, std::initializer_list<Value> arguments) {
  try {
    return call(callee, arguments);
  } catch (Error& error) {
    add_context(error.diagnostic());
    // Reset the interpreter, since it may be called again after an error.
    frames_.clear();
    drop_to(stack_.data());
    native_depth_ = 0;
    throw;
  }
}

// The callee and its arguments are on the stack.
void Interpreter::invoke(const CallSite& site, Binding& binding) {
  std::size_t positional = site.positional;
  const std::size_t given = positional + site.names.size();
  Value* callee = top_ - given - 1;
  if (callee->is(Kind::kClosure)) {
    const Function& function = program_.functions[callee->as<Closure>().function];
    // An instruction pushes at most one value, apart from those that bind as many names.
    reserve_stack(function.locals + function.code.size());
    if (positional != function.parameters.size() || !site.names.empty()) {
      bind({function.name, function.parameters, function.is_required}, site, binding, positional);
    }
    enter(function);
    return;
  }

  reserve_stack(kMostBuiltinParameters);
  callee = top_ - given - 1;
  if (callee->is(Kind::kMethod)) {
    push(callee->as<Method>().self);
    std::rotate(callee + 1, top_ - 1, top_);
    *callee = Value::builtin(callee->as<Method>().builtin);
    ++positional;
  }
  if (!callee->is(Kind::kBuiltin))
    throw Error(code::kBadCall, fmt::format("{} cannot be called", describe_kind(*callee)));
  const Builtin& function = builtin(static_cast<std::uint32_t>(callee->as_int()));
  if (!function.is_variadic || !site.names.empty()) {
    bind({function.name, function.parameters, function.is_required}, site, binding,
         function.is_variadic ? 0 : positional);
  }
  call_builtin(function, function.is_variadic ? positional : function.parameters.size());
}

// Leaves one value on the stack for each parameter, in order.
void Interpreter::bind(const Signature& signature, const CallSite& site, Binding& binding,
                       std::size_t positional) {
  const std::vector<std::string>& parameters = signature.parameters;
  if (binding.callee != &parameters) {
    if (positional > parameters.size()) {
      throw Error(code::kBadCall,
                  fmt::format("{}() takes at most {}, but is given {}", signature.name,
                              count_of(parameters.size(), "argument"), positional));
    }
    binding = {};
    for (const std::string& name : site.names) {
      const auto slot =
          static_cast<std::uint32_t>(std::ranges::find(parameters, name) - parameters.begin());
      if (slot == parameters.size()) {
        throw Error(code::kBadCall, fmt::format("{}() has no parameter `{}`", signature.name, name),
                    suggest_or_list(name, parameters));
      }
      if (slot < positional || std::ranges::count(binding.slots, slot) > 0) {
        throw Error(code::kBadCall, fmt::format("{}() is given `{}` twice", signature.name, name));
      }
      binding.slots.push_back(slot);
    }
    for (std::size_t slot = positional; slot < parameters.size(); ++slot) {
      if (signature.is_required[slot] && std::ranges::count(binding.slots, slot) == 0) {
        throw Error(code::kBadCall,
                    fmt::format("{}() needs `{}`", signature.name, parameters[slot]));
      }
    }
    binding.callee = &parameters;
  }

  const std::size_t named = binding.slots.size();
  Value* const arguments = top_ - named - positional;
  if (named_.size() < named) named_.resize(named);
  for (std::size_t i = 0; i < named; ++i)
    new (&named_[i]) Value(std::move(arguments[positional + i]));
  for (std::size_t i = 0; i < named; ++i)
    new (arguments + binding.slots[i]) Value(std::move(named_[i]));
  top_ = arguments + parameters.size();
}

void Interpreter::enter(const Function& function) {
  if (frames_.size() > options_.limits.max_call_depth) {
    exceed_limit("calls are nested too deeply; a recursion may never end", "max_call_depth",
                 options_.limits.max_call_depth);
  }
  if (!frames_.empty()) frames_.back().next = next_;
  if (function.part != part_) enter_part(function.part);
  locals_ = top_ - function.parameters.size();
  top_ = locals_ + function.locals;
  next_ = code_ = function.code.data();
  frames_.push_back({&function, next_, static_cast<std::size_t>(locals_ - stack_.data())});
}

void Interpreter::leave() {
  Value result = pop();
  drop_to(locals_ - 1);
  push(std::move(result));
  frames_.pop_back();
  if (frames_.empty()) return;
  const Frame& caller = frames_.back();
  if (caller.function->part != part_) enter_part(caller.function->part);
  locals_ = stack_.data() + caller.locals;
  code_ = caller.function->code.data();
  next_ = caller.next;
}

void Interpreter::call_builtin(const Builtin& function, std::size_t count) {
  const Arguments arguments(top_ - count, count);
  const bool is_opaque = options_.allows_outline &&
                         take_samples(arguments.first(std::min(count, function.opaque_arguments)));
  for (std::size_t i = 0; i < count; ++i) {
    if (arguments[i].kind() < Kind::kCoordinate) continue;
    if (function.is_variadic || !function.keeps_coordinate[i]) view_.settle(arguments[i]);
    if (!function.takes_dimensions) replace_by_size(arguments[i]);
  }
  Value result = function.run(*this, arguments);
  if (watch_) [[unlikely]]
    note_new_nodes();
  drop_to(top_ - count - 1);
  if (is_opaque) view_.note_outline();
  push(is_opaque && !result.is(Kind::kNone) ? view_.make_opaque(std::move(result))
                                            : std::move(result));
}

CallStack Interpreter::open_calls() {
  frames_.back().next = next_;
  CallStack stack;
  stack.reserve(frames_.size());
  for (const Frame& frame : frames_) {
    const Function& function = *frame.function;
    stack.push_back({&function, function.spans[frame.next - function.code.data() - 1]});
  }
  return stack;
}

SiteId Interpreter::site() {
  if (!watch_) return 0;
  watch_->sites.push_back(open_calls());
  return static_cast<SiteId>(watch_->sites.size() - 1);
}

// Only built-in functions make nodes, so the new ones are those of the call that has just ended.
void Interpreter::note_new_nodes() {
  const NodeIndex first = std::exchange(watch_->seen, emitter_.size());
  for (auto next = watch_->nodes.lower_bound(first);
       next != watch_->nodes.end() && next->first < watch_->seen; ++next)
    next->second = {open_calls(), watch_->sites[emitter_.site_of(next->first)]};
}

void Interpreter::add_context(Diagnostic& diagnostic) {
  constexpr std::size_t kInnermostShown = 6;
  constexpr std::size_t kOutermostShown = 3;
  if (frames_.empty()) return;
  frames_.back().next = next_;
  if (part_ != 0)
    diagnostic.notes.push_back(fmt::format("in the part `{}`", program_.parts[part_].name()));
  // These errors are about the user's request, so locate them in the user's code, not bundled code.
  const bool was_declaring = next_ != code_ && is_declaration(next_[-1].op);
  if (was_declaring || diagnostic.code == code::kRequirement ||
      diagnostic.code == code::kUnevenSplit) {
    while (!frames_.empty() && !source().is_users) frames_.pop_back();
    if (frames_.empty()) return;
  }
  const auto location_of = [&](const Frame& frame) {
    const Function& function = *frame.function;
    const std::ptrdiff_t at = std::max<std::ptrdiff_t>(frame.next - function.code.data() - 1, 0);
    return locate(program_.sources[function.source], function.spans[at]);
  };
  diagnostic.location = location_of(frames_.back());
  // Show the call stack only if it has user code. Otherwise the cause can only be a setting.
  const bool has_users_code = std::ranges::any_of(frames_, [&](const Frame& frame) {
    return program_.sources[frame.function->source].is_users;
  });
  for (std::size_t depth = frames_.size() - 1; depth > 0 && has_users_code; --depth) {
    if (frames_.size() - depth > kInnermostShown && depth > kOutermostShown + 1) {
      diagnostic.notes.push_back(
          fmt::format("... {} more calls ...", format_count(depth - kOutermostShown)));
      depth = kOutermostShown;
    }
    const std::string& name = frames_[depth].function->name;
    // Skip imports between bundled files, which the user cannot change.
    if (name.empty() && !program_.sources[frames_[depth - 1].function->source].is_users) continue;
    const TextLocation from = location_of(frames_[depth - 1]);
    diagnostic.notes.push_back(fmt::format(
        "{} at {}:{}:{}", name.empty() ? "imported" : fmt::format("in {}(), called", name),
        from.file, from.line, from.column));
  }
  if (view_.has_looked()) {
    diagnostic.notes.push_back(fmt::format("on rank {}", view_.rank()));
    diagnostic.ranks = {view_.rank()};
  }
}

}  // namespace etforge::language
