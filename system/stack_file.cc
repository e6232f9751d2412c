#include "etforge/system/stack_file.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/system/keys.h"
#include "etforge/system/sheet.h"
#include "etforge/system/system_file.h"

namespace etforge {
namespace {

StackDefinition load_stack_at(const std::string& name, const Path& file, const Limits& limits,
                              int depth);

class StackReader {
 public:
  // `depth` counts the files that led to this one, to stop a cycle of `base` keys.
  StackReader(std::string_view text, std::string_view name, Limits limits, int depth)
      : file_(text, name), name_(name), limits_(std::move(limits)), depth_(depth) {}

  StackDefinition read() && {
    const std::vector<YamlFile::Entry> entries = file_.entries(file_.root());
    // A file's own sections for devices outrank its keys for all devices, wherever they stand.
    const auto turn_of = [](std::string_view key) {
      if (key == "base") return 0;
      return split_key(key).first == "devices" ? 2 : 1;
    };
    for (const int turn : {0, 1, 2}) {
      if (turn == 1) stack_.name = name_;
      for (const YamlFile::Entry& entry : entries) {
        if (turn_of(entry.key.Scalar()) == turn) apply(entry, entry.key.Scalar());
      }
    }
    return std::move(stack_);
  }

 private:
  void apply(const YamlFile::Entry& entry, const std::string& key) {
    const YAML::Node& node = entry.value;
    if (!file_.has_value(entry, node.IsNull() && StackDefinition::has_section(key))) return;
    // The longest keys are like "devices.h100.host.lead". This bounds recursion on YAML aliases.
    constexpr int kMostDots = 3;
    if (node.IsMap() && std::ranges::count(key, '.') < kMostDots) {
      for (const YamlFile::Entry& inner : file_.entries(node))
        apply(inner, key + '.' + inner.key.Scalar());
      return;
    }
    try {
      const std::string text = file_.value_or_list(node, key);
      if (key == "base") {
        stack_ = load_stack_at(text, Path(name_).parent_path() / text, limits_, depth_ + 1);
      } else {
        stack_.set(key, text);
      }
    } catch (Error& error) {
      if (!error.diagnostic().location) error.diagnostic().location = file_.locate(node);
      throw;
    }
  }

  YamlFile file_;
  std::string name_;
  Limits limits_;
  int depth_;
  StackDefinition stack_{.lacks_base = true};
};

StackDefinition load_stack_at(const std::string& name, const Path& file, const Limits& limits,
                              int depth) {
  if (name == "none") return {name};
  if (const EmbeddedFile* bundled = find_ignoring_case(bundled_stacks(), name))
    return {std::string(bundled->name), std::string(bundled->name)};
  if (!is_file(file)) {
    throw Error(code::kBadSystem, fmt::format("`{}` is neither a bundled stack nor a file", name),
                suggest_or_list(name, names_of(bundled_stacks())));
  }
  if (depth > kLongestChainOfFiles)
    throw Error(code::kBadSystem, fmt::format("{} is its own base", file.string()));
  return StackReader(read_text(file, limits), file.string(), limits, depth).read();
}

// A sweep asks once for each configuration, so the devices are read only the first time.
const std::vector<std::string>& bundled_section_names() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> names;
    for (const std::string& name : names_of(bundled_devices()))
      names.insert(names.end(), {name, load_device(name).architecture});
    return names;
  }();
  return all;
}

std::set<std::string_view> device_sections_of(const StackDefinition& stack) {
  std::set<std::string_view> sections;
  for (const auto& [key, value] : stack.keys) {
    if (const auto [head, rest] = split_key(key); head == "devices")
      sections.insert(split_key(rest).first);
  }
  return sections;
}

// An architecture of the user's own is in order, unless it is nearly one that stacks know.
Diagnostics find_misspelt_architecture(const System& system) {
  const std::string& architecture = system.device.architecture;
  std::set<std::string_view> sections = device_sections_of(bundled_stack("pytorch"));
  if (system.chosen_stack) sections.merge(device_sections_of(*system.chosen_stack));
  const std::string plain = plain_word(architecture);
  if (plain.empty() || std::ranges::count(sections, plain, plain_word) > 0 ||
      std::ranges::count(bundled_section_names(), plain, plain_word) > 0)
    return {};
  std::string hint = suggest(architecture, bundled_section_names());
  if (hint.empty()) return {};
  return {as_warning({code::kIgnoredSetting,
                      fmt::format("no stack has constants for the architecture `{}`", architecture),
                      std::move(hint)})};
}

Diagnostics warn_if_misspelt(const Stack& stack, std::string_view what, std::string_view name,
                             const std::vector<std::string>& known) {
  if (std::ranges::count(known, plain_word(name), plain_word) > 0) return {};
  std::string hint = suggest(name, known);
  // A workload may simply lack a parameter.
  if (hint.empty() && what == "parameter") return {};
  return {as_warning(
      {code::kIgnoredSetting,
       fmt::format("the stack {} names the {} `{}`, which is not known", stack.name, what, name),
       std::move(hint)})};
}

}  // namespace

Diagnostics find_misspelt_sections(const System& system) {
  Diagnostics warnings = find_misspelt_architecture(system);
  if (!system.chosen_stack) return warnings;
  const std::set<std::string_view> sections = device_sections_of(*system.chosen_stack);
  if (sections.empty()) return warnings;
  const std::vector<std::string>& bundled = bundled_section_names();
  std::vector<std::string> known = {system.device.name, system.device.base,
                                    system.device.architecture};
  known.insert(known.end(), bundled.begin(), bundled.end());
  for (const std::string_view name : sections)
    append(warnings, warn_if_misspelt(system.stack, "device", name, known));
  return warnings;
}

Diagnostics find_misspelt_parameters(const Stack& stack, const Settings& of_workload) {
  std::vector<std::string> known;
  known.reserve(of_workload.size());
  for (const auto& [name, value] : of_workload) known.push_back(name);
  // Only the library's parameters take defaults, and this is one that every model of it has.
  if (std::ranges::count(known, "gradient_dtype") == 0) return {};
  Diagnostics warnings;
  for (const auto& [name, value] : stack.parameters)
    append(warnings, warn_if_misspelt(stack, "parameter", name, known));
  return warnings;
}

const StackDefinition& bundled_stack(const std::string& name) {
  // Each is parsed when it is first needed, since a command uses only one.
  static std::mutex mutex;
  static std::map<std::string, StackDefinition> parsed;
  const std::scoped_lock lock(mutex);
  if (const auto known = parsed.find(name); known != parsed.end()) return known->second;
  return parsed[name] =
             StackReader(find_embedded(bundled_stacks(), name)->text, name, {}, 0).read();
}

StackDefinition load_stack(const std::string& name, const Path& file, const Limits& limits) {
  return load_stack_at(name, file, limits, 0);
}

}  // namespace etforge
