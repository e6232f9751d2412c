#include "etforge/generator/compile/builtin_table.h"

#include <algorithm>
#include <unordered_map>

#include "etforge/generator/values/data_types.h"
#include "etforge/trace/annotations.h"

namespace etforge::language {
namespace {

const std::vector<Builtin>& library() {
  static const std::vector<Builtin> all = [] {
    std::vector<Builtin> result;
    // Returns those that it added.
    const auto add = [&](std::string_view topic, std::vector<Builtin> part) {
      for (Builtin& each : part) result.emplace_back(std::move(each)).topic = topic;
      return std::span(result).last(part.size());
    };
    for (Builtin& each : add("Numbers", number_builtins())) each.opaque_arguments = SIZE_MAX;
    add("Lists, records and text", list_builtins());
    add("Ranks and axes", mesh_builtins());
    add("Operations and memory", operation_builtins());
    add("Typed attributes", attribute_builtins());
    add("Searches", search_builtins());
    for (Builtin& each : add("Tensors", tensor_builtins())) each.takes_dimensions = true;
    for (Builtin& each : add("Tapes", tape_builtins())) each.takes_dimensions = true;
    // Its name, time, FLOPs and bytes.
    std::ranges::find(result, "compute", &Builtin::name)->opaque_arguments = 4;
    return result;
  }();
  return all;
}

std::vector<std::string> words() {
  std::vector<std::string> all = all_names<DataType>(kDataTypes);
  for (std::string& name : all_names<NodeType>(kNodeTypes)) all.push_back(std::move(name));
  return all;
}

}  // namespace

Builtin::Builtin(std::string_view signature, Run function) : run(function) {
  const std::size_t open = signature.find('(');
  name = signature.substr(0, open);
  is_property = open == std::string_view::npos;
  is_variadic = signature.ends_with("(...)");
  if (is_property || is_variadic) return;
  for (std::size_t start = open + 1; start + 1 < signature.size();) {
    const std::size_t end = signature.find_first_of(",)", start);
    std::string parameter(signature.substr(start, end - start));
    is_required.push_back(std::erase(parameter, '?') == 0);
    keeps_coordinate.push_back(std::erase(parameter, '~') > 0);
    parameters.push_back(std::move(parameter));
    start = end + 2;
  }
}

std::optional<std::uint32_t> find_builtin(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, std::uint32_t> indices;
    for (std::uint32_t i = 0; i < library().size(); ++i) indices.emplace(library()[i].name, i);
    return indices;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<Builtin>& all_builtins() { return library(); }

const Builtin& builtin(std::uint32_t index) { return library()[index]; }

std::optional<Value> find_constant(std::string_view name) {
  if (name == "none" || name == "None") return Value::none();
  if (name == "True" || name == "False") return Value::boolean(name == "True");
  if (std::ranges::count(words(), name) > 0) return make_string(name);
  // Exclude aliases such as `half` and `f16`, which could be undefined variables instead.
  const std::optional<DataType> type = find_data_type(name);
  const std::string letters = bare_letters(name);
  if (type && (letters == name_of(*type) || (letters.find("float") <= 1 && letters != "float")))
    return make_string(name_of(*type));
  return std::nullopt;
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names = words();
  names.insert(names.end(), {"true", "false", "none"});
  for (const Builtin& each : library()) {
    if (!each.name.starts_with('.')) names.push_back(each.name);
  }
  return names;
}

}  // namespace etforge::language
