#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/generator/values/budget.h"
#include "etforge/generator/values/number.h"

// The built-in functions as the compiler and the interpreter see them. builtins/ defines them.
namespace etforge::language {

class Interpreter;

// One value per parameter, unset if it was omitted. A variadic function gets all that were passed.
// They are on the interpreter's stack, which Interpreter::call() may reallocate, so copy what you
// need before calling it.
using Arguments = std::span<Value>;

struct Builtin {
  using Run = Value (*)(Interpreter&, Arguments);

  // `signature` is "name" for a value such as `rank`, or "name(a, b?, ~c)" or "name(...)". `?`
  // marks an optional parameter, and `~` one that may stay a coordinate.
  Builtin(std::string_view signature, Run function);

  std::string name;
  std::string_view topic;  // The heading under which it is listed.
  std::vector<std::string> parameters;
  std::vector<bool> is_required;
  std::vector<bool> keeps_coordinate;
  bool is_variadic = false;
  bool is_property = false;
  bool takes_dimensions = false;  // If false, dimension arguments become their sizes.
  std::size_t opaque_arguments =
      0;  // So many of the first may be opaque, which makes the result so.
  Run run;
};

// All of them, with those of a topic together.
const std::vector<Builtin>& all_builtins();
std::optional<std::uint32_t> find_builtin(std::string_view name);
const Builtin& builtin(std::uint32_t index);
// Looks up a built-in constant: `none`, or a word such as `bf16` that evaluates to its own name.
std::optional<Value> find_constant(std::string_view name);
std::vector<std::string> builtin_names();

// The library, by file.
std::vector<Builtin> number_builtins();
std::vector<Builtin> list_builtins();
std::vector<Builtin> mesh_builtins();
std::vector<Builtin> operation_builtins();
std::vector<Builtin> attribute_builtins();
std::vector<Builtin> search_builtins();
std::vector<Builtin> tensor_builtins();
std::vector<Builtin> tape_builtins();

// These evaluate group(ranks), `object.name` for an axis or a peer, and `a * b` for axes.
Value group_of(Interpreter& interpreter, const Value& ranks);
Value get_rank_field(Interpreter& interpreter, const Value& object, const std::string& name);
Value join_axes(Interpreter& interpreter, const Value& inner, const Value& outer);

// These evaluate `object.name`, `dim @ axis` and `+ - * /` for dimensions, tensors and tapes.
Value get_tensor_field(Interpreter& interpreter, const Value& object, const std::string& name);
Value split_dimension(Interpreter& interpreter, const Value& dim, const Value& axis);
Value combine_tensors(Interpreter& interpreter, Operator op, const Value& left, const Value& right);
Value make_dimension(const std::string& name, const Value& size);

// The `attrs` of an operation, encoded as a node's attributes.
std::string encode_attributes(const Value& attrs, Budget& budget);

}  // namespace etforge::language
