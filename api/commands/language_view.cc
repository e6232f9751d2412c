#include "etforge/api/commands/language_view.h"

#include <array>

#include <fmt/format.h>

#include "etforge/api/text/table.h"
#include "etforge/api/text/wrapping.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/generator/compile/builtin_table.h"
#include "etforge/generator/syntax/file_summary.h"
#include "etforge/generator/workload.h"

namespace etforge::api {
namespace {

using language::Builtin;
using language::FileSummary;

// A long expression would widen every row.
std::string shown_default(const Parameter& parameter) {
  constexpr std::size_t kLongest = 32;
  const std::string& text = parameter.default_text;
  const std::size_t line_end = text.find('\n');
  if (text.size() <= kLongest && line_end == std::string::npos) return text;
  if (!text.starts_with('"') && !text.starts_with('[')) return "(follows from others)";
  return text.substr(0, std::min(line_end, kLongest - 4)) + " ...";
}

// Breaks lines only between arguments, and aligns them after the bracket.
std::string signature_text(const std::string& name, std::vector<std::string> arguments) {
  if (arguments.empty()) return fmt::format("  {}()\n", name);
  for (std::string& argument : arguments) argument += ',';
  arguments.back().back() = ')';
  const std::string start = fmt::format("  {}(", name);
  return filled(arguments, start, std::string(start.size(), ' '));
}

std::string functions_text(const FileSummary& summary) {
  std::string text = summary.functions.empty() ? "" : "\nFunctions\n";
  for (const FileSummary::Definition& function : summary.functions) {
    std::vector<std::string> arguments;
    arguments.reserve(function.arguments.size());
    for (const auto& [name, fallback] : function.arguments)
      arguments.push_back(fallback.empty() ? name : fmt::format("{} = {}", name, fallback));
    text += signature_text(function.name, std::move(arguments));
    if (!function.comment.empty()) text += wrapped(function.comment, "      ", "      ");
  }
  if (summary.imports.empty()) return text;
  return text + "\n" +
         wrapped(fmt::format("It also brings in all that {} offer{}.",
                             join_words(summary.imports, "and"),
                             summary.imports.size() == 1 ? "s" : ""));
}

Json functions_json(const FileSummary& summary) {
  Json functions = Json::array();
  for (const FileSummary::Definition& function : summary.functions) {
    Json arguments = Json::array();
    for (const auto& [name, fallback] : function.arguments) {
      Json argument = Json::object({{"name", name}, {"required", fallback.empty()}});
      if (!fallback.empty()) argument.add("default", fallback);
      arguments.push(std::move(argument));
    }
    functions.push(Json::object(
        {{"name", function.name}, {"arguments", arguments}, {"description", function.comment}}));
  }
  return functions;
}

// A method's name starts with a dot, and its first parameter is the object.
bool is_method(const Builtin& builtin) { return builtin.name.starts_with('.'); }

std::string builtin_title(const Builtin& builtin) {
  return is_method(builtin) ? builtin.parameters[0] + builtin.name : builtin.name;
}

std::string builtin_text(const Builtin& builtin) {
  if (builtin.is_property) return fmt::format("  {}\n", builtin.name);
  std::vector<std::string> arguments;
  for (std::size_t i = is_method(builtin) ? 1 : 0; i < builtin.parameters.size(); ++i)
    arguments.push_back(builtin.parameters[i] + (builtin.is_required[i] ? "" : "?"));
  if (builtin.is_variadic) arguments.emplace_back("...");
  return signature_text(builtin_title(builtin), std::move(arguments));
}

Json builtin_json(const Builtin& builtin) {
  Json arguments = Json::array();
  for (std::size_t i = is_method(builtin) ? 1 : 0; i < builtin.parameters.size(); ++i) {
    const bool is_required = builtin.is_required[i];
    arguments.push(Json::object({{"name", builtin.parameters[i]}, {"required", is_required}}));
  }
  std::string_view kind = is_method(builtin) ? "method" : "function";
  if (builtin.is_property) kind = "value";
  return Json::object({{"name", builtin_title(builtin)},
                       {"topic", builtin.topic},
                       {"kind", kind},
                       {"arguments", arguments},
                       {"variadic", builtin.is_variadic}});
}

}  // namespace

void list_workload(const std::string& name, Source source, Session& session) {
  const bool is_library = !source.is_users && source.name.starts_with("lib/");
  const FileSummary summary = language::summarize_file(source);
  const Workload workload(std::move(source), {});
  std::array<Table, 2> tables = {Table("lll"), Table("lll")};
  Json entries = Json::array();
  for (const Parameter& axis : workload.axes())
    tables[1].add({axis.name, shown_default(axis), axis.description});
  for (const Parameter& parameter : workload.parameters()) {
    if (!parameter.is_axis)
      tables[0].add({parameter.name, shown_default(parameter), parameter.description});
    entries.push(Json::object({{"name", parameter.name},
                               {"default", parameter.default_text},
                               {"description", parameter.description},
                               {"is_axis", parameter.is_axis}}));
  }
  const bool has_parameters = !workload.parameters().empty();
  std::string text =
      fitted(workload.description().empty() ? name : name + ": " + workload.description());
  const std::string functions = is_library || !has_parameters ? functions_text(summary) : "";
  text += functions;
  if (const std::string rows = tables[0].wrapped_text(); !rows.empty())
    text += "\nParameters, with their defaults\n" + rows;
  if (const std::string rows = tables[1].wrapped_text(); !rows.empty())
    text += "\nMesh axes, innermost first\n" + rows;
  if (has_parameters) {
    text += "\nChange any of them with --set NAME=VALUE.\n";
  } else if (functions.empty()) {
    text += "\nIt has no parameters.\n";
  }
  session.answer(text, Json::object({{"name", name},
                                     {"description", workload.description()},
                                     {"parameters", entries},
                                     {"functions", functions_json(summary)},
                                     {"imports", Json::array(summary.imports)}}));
}

void list_builtins(Session& session) {
  std::string text;
  Json entries = Json::array();
  std::string_view topic;
  for (const Builtin& builtin : language::all_builtins()) {
    if (builtin.topic != topic)
      text += fmt::format("{}{}\n", text.empty() ? "" : "\n", builtin.topic);
    topic = builtin.topic;
    text += builtin_text(builtin);
    entries.push(builtin_json(builtin));
  }
  session.answer(
      text + "\nAn argument with `?` may be left out, and `...` stands for any number of them.\n",
      Json::object({{"builtins", entries}}));
}

}  // namespace etforge::api
