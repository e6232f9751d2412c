#include "etforge/simulator_bridge/config/custom_collectives.h"

#include <fmt/format.h>

#include "etforge/base/yaml_file.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {
namespace {

// The file of kPerNodeKey holds paths too, so the output folder gets its own copy.
constexpr std::string_view kPerNodeFile = "per_node_custom.yml";

std::string locate_prefix(const std::string& prefix, const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    const Path found = std::filesystem::absolute(folder / prefix).lexically_normal();
    if (is_file(rank_file_name(found.string(), 0))) return found.string();
  }
  return prefix;
}

std::string locate_per_node_prefixes(const Path& file, std::vector<Path> folders,
                                     const Limits& limits) {
  folders.push_back(file.parent_path());
  const YamlFile yaml(read_text(file, limits), file.string());
  std::string text;
  for (const auto& [node, prefix] : yaml.entries(yaml.root())) {
    if (!parse_unsigned(node.Scalar()) || !prefix.IsScalar())
      yaml.fail(node, "each line must give a node's id and the prefix of its algorithm's traces");
    text +=
        fmt::format("{}: {}\n", node.Scalar(), json_quote(locate_prefix(prefix.Scalar(), folders)));
  }
  return text;
}

// Names the first trace that ASTRA-sim would miss. Empty if the algorithm's traces are complete.
std::string fault_of_prefix(const std::string& prefix, Rank num_npus) {
  Rank files = 0;
  while (Path(prefix).is_absolute() && files < num_npus && is_file(rank_file_name(prefix, files)))
    ++files;
  const bool is_whole = files > 1 && num_npus % files == 0 &&
                        (files == num_npus || !is_file(rank_file_name(prefix, files + 1)));
  return is_whole ? "" : fmt::format("ASTRA-sim will not find {}", rank_file_name(prefix, files));
}

}  // namespace

std::vector<Path> folders_to_search(const Path& folder) {
  std::vector<Path> folders = {folder, "."};
  for (Path above = std::filesystem::absolute(folder).lexically_normal();
       above.has_relative_path();) {
    above = above.parent_path();
    folders.push_back(above);
  }
  return folders;
}

void locate_custom_collectives(AstraConfig& config, const std::vector<Path>& folders,
                               const Limits& limits) {
  const Json given = config.settings;
  for (const std::string& key : given.keys()) {
    const Json& value = given[key];
    if (key.ends_with("-implementation-custom") && value.items().size() == 1)
      config.settings.set(key,
                          Json::array(std::array{locate_prefix(value.items()[0].text(), folders)}));
    if (key != kPerNodeKey) continue;
    const auto folder = std::ranges::find_if(
        folders, [&](const Path& each) { return is_file(each / value.text()); });
    if (folder == folders.end()) continue;
    config.named_files[std::string(kPerNodeFile)] =
        locate_per_node_prefixes(*folder / value.text(), folders, limits);
    config.settings.set(key, kPerNodeFile);
  }
  if (config.settings.dump() != given.dump()) config.system_text = config.settings.dump();
}

Diagnostics check_custom_collectives(const AstraConfig& config) {
  Diagnostics findings;
  const auto report = [&](std::string_view key, const std::string& fault) {
    if (fault.empty()) return;
    findings.push_back({code::kAstraConfig, fmt::format("system.json: for `{}`, {}", key, fault),
                        "it runs in the output folder, so give the path in full"});
  };
  const Rank num_npus = config.shape().num_npus();
  for (const std::string& key : config.settings.keys()) {
    const Json& value = config.settings[key];
    if (key.ends_with("-implementation-custom") && value.items().size() == 1)
      report(key, fault_of_prefix(value.items()[0].text(), num_npus));
    if (key != kPerNodeKey) continue;
    const auto copy = config.named_files.find(value.text());
    if (copy == config.named_files.end()) {
      report(key, "ASTRA-sim will not find " + value.text());
      continue;
    }
    const YamlFile yaml(copy->second, copy->first);
    for (const auto& [node, prefix] : yaml.entries(yaml.root()))
      report(key, fault_of_prefix(prefix.Scalar(), num_npus));
  }
  return findings;
}

}  // namespace etforge
