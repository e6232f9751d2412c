#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/cli/command.h"
#include "etforge/cli/table.h"
#include "etforge/generator/workload.h"
#include "etforge/input/input.h"
#include "etforge/system/system_file.h"

namespace etforge::cli {
namespace {

std::string first_line(std::string_view text) {
  if (text.starts_with("# ")) text.remove_prefix(2);
  return std::string(text.substr(0, text.find('\n')));
}

void list_all(Console& console) {
  std::string text;
  Json json = Json::object();
  const auto section = [&](std::string_view title, const char* key,
                           const std::vector<std::string>& names, const auto& describe) {
    Table table("ll");
    Json entries = Json::array();
    for (const std::string& name : names) {
      const std::string description = first_line(describe(name));
      table.add({name, description});
      entries.push(Json::object({{"name", name}, {"description", description}}));
    }
    text += fmt::format("{}\n{}\n", title, table.text());
    json.add(key, std::move(entries));
  };
  section("Workloads", "workloads", runnable_workloads(),
          [](const std::string& name) { return Source::bundled(name)->text; });
  section("Systems", "systems", names_of(bundled_systems()),
          [](const std::string& name) { return find_embedded(bundled_systems(), name)->text; });
  section("Devices", "devices", names_of(bundled_devices()),
          [](const std::string& name) { return find_embedded(bundled_devices(), name)->text; });
  console.result(text + "`etforge list NAME` shows the parameters of one.\n", std::move(json));
}

void list_workload(const std::string& name, Source source, Console& console) {
  const Workload workload(std::move(source), {});
  std::array<Table, 2> tables = {Table("lll"), Table("lll")};
  Json entries = Json::array();
  for (const Parameter& parameter : workload.parameters()) {
    tables.at(parameter.is_axis ? 1 : 0)
        .add({parameter.name, parameter.default_text, parameter.description});
    entries.push(Json::object({{"name", parameter.name},
                               {"default", parameter.default_text},
                               {"description", parameter.description},
                               {"is_axis", parameter.is_axis}}));
  }
  std::string text = workload.description().empty()
                         ? name + "\n"
                         : fmt::format("{}: {}\n", name, workload.description());
  if (const std::string rows = tables[0].text(); !rows.empty())
    text += "\nParameters, with their defaults\n" + rows;
  if (const std::string rows = tables[1].text(); !rows.empty())
    text += "\nMesh axes, innermost first\n" + rows;
  text += entries.items().empty() ? "\nIt has no parameters.\n"
                                  : "\nChange any of them with --set NAME=VALUE.\n";
  console.result(text, Json::object({{"name", name},
                                     {"description", workload.description()},
                                     {"parameters", entries}}));
}

Json device_json(const std::string& name) {
  return System{.device = load_device(name)}.to_json()["device"];
}

void list_system(const std::string& name, std::string_view text, Console& console) {
  console.result(
      text, is_device_file(text, name) ? device_json(name) : parse_system(text, name).to_json());
}

bool list(const Arguments& arguments, Console& console) {
  if (arguments.positional().size() > 1) throw Error(code::kUsage, "list takes at most one NAME");
  if (arguments.positional().empty()) {
    list_all(console);
    return true;
  }
  const std::string& name = arguments.positional()[0];
  Diagnostics warnings;
  if (is_file(name) && (name.ends_with(".yml") || name.ends_with(".yaml"))) {
    list_system(name, read_text(name, {}), console);
  } else if (detect_foreign(name)) {
    throw Error(code::kUnknownInput, fmt::format("{} is not in the workload language", name),
                "`etforge stats` describes it, and docs/text-workloads.md has any parameters");
  } else if (std::optional<Source> source = find_workload(name, {}, warnings)) {
    console.report(std::move(warnings));
    if (arguments.has("source")) {
      console.result(source->text, Json::object({{"name", name}, {"source", source->text}}));
    } else {
      list_workload(name, std::move(*source), console);
    }
  } else if (const EmbeddedFile* system = find_embedded(bundled_systems(), name)) {
    list_system(name, system->text, console);
  } else if (const EmbeddedFile* device = find_embedded(bundled_devices(), name)) {
    console.result(device->text, device_json(name));
  } else {
    std::vector<std::string> names = runnable_workloads();
    for (const auto files : {bundled_systems(), bundled_devices()})
      std::ranges::copy(names_of(files), std::back_inserter(names));
    throw Error(code::kUnknownInput, fmt::format("`{}` is no workload, system or device", name),
                suggest(name, names));
  }
  return true;
}

}  // namespace

Command list_command() {
  return {
      "etforge list",
      "[NAME]",
      "Show the bundled workloads and systems, or the parameters of one.",
      "NAME is a bundled workload, system or device, a .workload file, or a system or device file.",
      "  etforge list\n"
      "  etforge list gpt3_1f1b\n"
      "  etforge list gpt3_1f1b --source > mine.workload\n"
      "  etforge list dgx-h100 > mine.yml",
      {{"source", "", "Show a workload's text, to start one of your own from"}},
      list};
}

}  // namespace etforge::cli
