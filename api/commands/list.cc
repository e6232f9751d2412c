#include "etforge/api/commands/list.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/api/commands/fabric_view.h"
#include "etforge/api/commands/language_view.h"
#include "etforge/api/session.h"
#include "etforge/api/text/table.h"
#include "etforge/api/text/wrapping.h"
#include "etforge/base/suggest.h"
#include "etforge/generator/compile/builtin_table.h"
#include "etforge/input/input.h"
#include "etforge/system/fabric_file.h"
#include "etforge/system/stack_file.h"
#include "etforge/system/system_file.h"
#include "etforge/system/topology_file.h"

namespace etforge::api {
namespace {

// Returns the first line of a file's opening comment, and the rest of a sentence that it leaves
// open.
std::string summary_line(std::string_view text) {
  std::string summary;
  while (text.starts_with("# ") && !summary.ends_with('.')) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = text.substr(2, end - 2);
    const std::size_t stop = summary.empty() ? std::string_view::npos : line.find(". ");
    summary.append(summary.empty() ? "" : " ")
        .append(stop == std::string_view::npos ? line : line.substr(0, stop + 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return summary;
}

// Names under headings, each with the first line of its file.
class Catalogue {
 public:
  void add(std::string_view title, const char* key, std::span<const EmbeddedFile> files,
           const std::vector<std::string>& names) {
    Table table("ll");
    Json entries = Json::array();
    for (const std::string& name : names) {
      const std::string description = summary_line(find_embedded(files, name)->text);
      table.add({name, description});
      entries.push(Json::object({{"name", name}, {"description", description}}));
    }
    text_ += fmt::format("{}\n{}\n", title, table.wrapped_text());
    json_.add(key, std::move(entries));
  }

  void answer(std::string_view advice, Session& session) const {
    session.answer(text_ + wrapped(advice), json_);
  }

 private:
  std::string text_;
  Json json_ = Json::object();
};

void list_all(Session& session) {
  Catalogue all;
  all.add("Workloads", "workloads", bundled_workloads(), runnable_workloads());
  all.add("Examples", "examples", bundled_workloads(), bundled_workloads_in("examples"));
  all.add("Library", "library", bundled_workloads(), bundled_workloads_in("lib"));
  all.add("Systems", "systems", bundled_systems(), names_of(bundled_systems()));
  all.add("Devices", "devices", bundled_devices(), names_of(bundled_devices()));
  all.add("Stacks", "stacks", bundled_stacks(), names_of(bundled_stacks()));
  all.add("Fabrics", "fabrics", bundled_fabrics(), names_of(bundled_fabrics()));
  all.answer(
      "`etforge list NAME` shows one of them, and `etforge list builtins` the built-in functions.",
      session);
}

void list_folder(const std::vector<std::string>& names, Session& session) {
  Catalogue folder;
  if (names[0].starts_with("lib/")) {
    folder.add("Library", "library", bundled_workloads(), names);
  } else if (names[0].starts_with("examples/")) {
    folder.add("Examples", "examples", bundled_workloads(), names);
  } else {
    folder.add("Workloads", "workloads", bundled_workloads(), names);
  }
  folder.answer("`etforge list NAME` shows one of them, and with --source its text.", session);
}

// The device shows its stack's main constants too, since they decide its speed as much as its peaks
// do.
Json system_json(System system) {
  for (const char* key : {"efficiency.matmul", "efficiency.attention", "efficiency.convolution",
                          "efficiency.memory", "efficiency.narrow", "matmul_ramp", "attention_ramp",
                          "communication_share", "launch_time", "communication_launch_time"})
    system.set(fmt::format("device.{}", key), system.stack.get(key));
  return system.to_json();
}

Json device_json(const std::string& name) {
  System system;
  system.set("device", name);
  return system_json(std::move(system))["device"];
}

System system_with_fabric(const std::string& name) {
  System system = find_bundled_system(kDefaultSystem).value();
  system.set("fabric", name);
  return system;
}

void list_system(const std::string& name, std::string_view text, Session& session) {
  session.answer(std::string(text), is_device_file(text, name)
                                        ? device_json(name)
                                        : system_json(parse_system(text, name)));
}

std::string hint_for_name(const std::string& name) {
  if (language::find_builtin(name)) return "`etforge list builtins` shows that function";
  for (const std::string& full : {"lib/" + name, "examples/" + name}) {
    if (find_embedded(bundled_workloads(), full)) return fmt::format("did you mean `{}`?", full);
  }
  return suggest(name, listed_names());
}

void run_list(const ListRequest& request, Session& session) {
  if (request.inputs.size() > 1) throw Error(code::kUsage, "list takes at most one NAME");
  if (request.inputs.empty()) {
    list_all(session);
    return;
  }
  const std::string& name = request.inputs[0].name;
  Diagnostics warnings;
  const bool is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
  const std::string text =
      is_file(name) && (is_yaml || name.ends_with(".txt") || !Path(name).has_extension())
          ? read_text(name, {})
          : "";
  if (const EmbeddedFile* fabric = find_embedded(bundled_fabrics(), name); fabric && text.empty()) {
    list_fabric(system_with_fabric(name), wrapped_yaml(fabric->text), session);
  } else if (!text.empty() && (is_yaml ? is_fabric_file(text, name)
                                       : is_topology_file(text) && !detect_foreign(name))) {
    list_fabric(system_with_fabric(name), text, session);
  } else if (is_file(name) && is_yaml) {
    list_system(name, text, session);
  } else if (detect_foreign(name)) {
    throw Error(code::kUnknownInput, fmt::format("{} is not in the workload language", name),
                "`etforge stats` describes it, and docs/text-workloads.md has any parameters");
  } else if (std::optional<Source> source = find_workload(name, {}, warnings)) {
    session.report(std::move(warnings));
    if (request.source) {
      session.answer(source->text, Json::object({{"name", name}, {"source", source->text}}));
    } else {
      list_workload(name, std::move(*source), session);
    }
  } else if (const EmbeddedFile* system = find_embedded(bundled_systems(), name)) {
    list_system(name, wrapped_yaml(system->text), session);
  } else if (const EmbeddedFile* device = find_embedded(bundled_devices(), name)) {
    session.answer(wrapped_yaml(device->text), device_json(name));
  } else if (const EmbeddedFile* stack = find_embedded(bundled_stacks(), name)) {
    session.answer(wrapped_yaml(stack->text),
                   System{.chosen_stack = bundled_stack(name)}.to_json()["stack"]);
  } else if (const std::vector<std::string> names = bundled_workloads_in(name); !names.empty()) {
    list_folder(names, session);
  } else if (name == "builtins") {
    list_builtins(session);
  } else {
    throw Error(code::kUnknownInput,
                fmt::format("`{}` is no workload, system, device, stack or fabric", name),
                hint_for_name(name));
  }
}

}  // namespace

std::vector<std::string> bundled_workloads_in(std::string_view folder) {
  const std::string prefix = fmt::format("{}{}", folder, folder.ends_with('/') ? "" : "/");
  std::vector<std::string> names = names_of(bundled_workloads());
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  return names;
}

std::vector<std::string> listed_names() {
  std::vector<std::string> names = runnable_workloads();
  for (const char* folder : {"examples", "lib"}) {
    names.emplace_back(folder);
    std::ranges::move(bundled_workloads_in(folder), std::back_inserter(names));
  }
  for (const auto files :
       {bundled_systems(), bundled_devices(), bundled_stacks(), bundled_fabrics()})
    std::ranges::move(names_of(files), std::back_inserter(names));
  names.emplace_back("builtins");
  return names;
}

Options options_of(ListRequest& request) {
  return {{"source", "", "Show a workload's text, to start one of your own from", &request.source}};
}

Result list(const ListRequest& request, const Context& context) {
  return Session::run(request, context, run_list);
}

}  // namespace etforge::api
