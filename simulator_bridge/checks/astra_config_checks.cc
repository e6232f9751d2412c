// What ASTRA-sim needs of its configuration.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/yaml_file.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/config/astra_algorithms.h"
#include "etforge/simulator_bridge/config/custom_collectives.h"

namespace etforge {
namespace {

// Describes the type that the value should have. Empty if ASTRA-sim can read it as it is.
std::string_view expected_type(const std::string& key, AstraKeyType type, const Json& value) {
  using enum Json::Kind;
  switch (type) {
    case AstraKeyType::kInteger:
    case AstraKeyType::kNumber:
      return value.kind() == kNumber ? "" : "a number, without quotes";
    case AstraKeyType::kSwitch:
      return value.kind() == kNumber || value.kind() == kBool ? "" : "0 or 1, without quotes";
    case AstraKeyType::kWord:
      return value.kind() == kString ? "" : "a string";
    case AstraKeyType::kList:
      break;
  }
  if (value.kind() != kArray ||
      std::ranges::count(value.items(), kString, &Json::kind) != std::ssize(value.items()))
    return "a list of strings";
  return key.ends_with("-custom") && value.items().size() != 1 ? "a list of one string" : "";
}

Diagnostics check_system_types(const Json& settings) {
  Diagnostics findings;
  for (const auto& [key, type] : astra_keys()) {
    // ASTRA-sim never reads boost-mode.
    if (key == "boost-mode" || std::ranges::count(settings.keys(), key) == 0) continue;
    if (const std::string_view expected = expected_type(key, type, settings[key]);
        !expected.empty())
      findings.push_back(
          {code::kAstraConfig,
           fmt::format("system.json: ASTRA-sim needs `{}` to be {}", key, expected)});
  }
  return findings;
}

// ASTRA-sim reads this file with the same library.
Diagnostics check_network_types(const AstraConfig& config) {
  const YamlFile file(decode_text(config.network_text, kAstraNetworkFile), kAstraNetworkFile);
  for (std::size_t d = 0; d < config.network.size(); ++d) {
    const YAML::Node count = file.root()["npus_count"][d];
    if (count.as<Rank>(0) != config.network[d].size) {
      return {{code::kAstraConfig,
               fmt::format("network.yml: ASTRA-sim cannot read `{}` as a count of NPUs",
                           count.Scalar()),
               fmt::format("write {}", config.network[d].size)}};
    }
  }
  return {};
}

Diagnostics check_memory_file(const AstraConfig& config) {
  constexpr std::array<std::string_view, 4> kTypes = {"NO_MEMORY_EXPANSION",
                                                      "PER_NPU_MEMORY_EXPANSION",
                                                      "PER_NODE_MEMORY_EXPANSION", "MEMORY_POOL"};
  const Json json =
      Json::parse(decode_text(config.memory_text, kAstraMemoryFile), kAstraMemoryFile);
  Diagnostics findings;
  if (std::ranges::count(kTypes, json["memory-type"].text()) == 0) {
    findings.push_back({code::kAstraConfig,
                        "remote_memory.json: `memory-type` has no value that ASTRA-sim knows",
                        fmt::format("choose from {}", fmt::join(kTypes, ", "))});
  }
  for (const char* key :
       {"remote-mem-latency", "remote-mem-bw", "num-nodes", "num-npus-per-node"}) {
    if (std::ranges::count(json.keys(), key) == 0 || json[key].kind() == Json::Kind::kNumber)
      continue;
    findings.push_back(
        {code::kAstraConfig,
         fmt::format("remote_memory.json: ASTRA-sim needs `{}` to be a number, without quotes",
                     key)});
  }
  return findings;
}

Diagnostics check_values(const AstraConfig& config) {
  Diagnostics findings;
  const auto report = [&](std::string message, std::string hint = {},
                          Severity severity = Severity::kError) {
    findings.push_back(
        {code::kAstraConfig, "system.json: " + std::move(message), std::move(hint), severity});
  };
  const Json& settings = config.settings;
  if (settings["preferred-dataset-splits"].as_unsigned().value_or(0) == 0) {
    report("`preferred-dataset-splits` must be 1 or more, or ASTRA-sim divides by zero",
           "try --set astra.preferred-dataset-splits=1");
  }
  if (config.number("active-chunks-per-dimension", 1) < 1)
    report("`active-chunks-per-dimension` must be 1 or more, or ASTRA-sim stalls");
  const auto check_word = [&](std::string_view key, std::initializer_list<std::string_view> words,
                              bool matters) {
    if (std::ranges::count(words, settings[key].text()) > 0) return;
    const bool is_absent = settings[key].is_null();
    report(fmt::format("`{}` {}", key,
                       is_absent ? "is missing, so ASTRA-sim uses an uninitialised value"
                                 : "has no value that ASTRA-sim knows"),
           fmt::format("try --set astra.{}={}", key, *words.begin()),
           is_absent && !matters ? Severity::kWarning : Severity::kError);
  };
  check_word("collective-optimization", {"localBWAware", "baseline"}, config.network.size() > 1);
  check_word("scheduling-policy", {"FIFO", "LIFO", "EXPLICIT"}, false);
  for (const std::string_view key :
       {"roofline-enabled", "replay-only", "trace-enabled", "track-local-mem"}) {
    if (settings[key].text() == "false")
      report(fmt::format("`{}` is false, which ASTRA-sim takes for on", key), "write 0");
  }
  if (config.is_on("roofline-enabled") &&
      (config.peak_flops() <= 0 || config.number("local-mem-bw") <= 0)) {
    report("the roofline is on, so `peak-perf` and `local-mem-bw` must be above 0");
  } else if (config.number("local-mem-bw") <= 0) {
    report("`local-mem-bw` is missing, so reductions cost nothing", "", Severity::kWarning);
  }
  if (config.is_on("replay-only")) {
    report("`replay-only` is on, so communication without a recorded duration costs nothing", "",
           Severity::kWarning);
  }
  for (const CollectiveKind kind : kAstraCollectives) {
    if (std::string fault = AstraAlgorithms(config, kind).fault_at_start(); !fault.empty())
      report(std::move(fault));
  }
  if (std::ranges::count(config.network, 1, &Dimension::size) > 0) {
    findings.push_back({code::kAstraConfig, "network.yml: ASTRA-sim refuses a dimension of one NPU",
                        "leave that dimension out"});
  }
  return findings;
}

}  // namespace

Diagnostics check_astra_config(const AstraConfig& config) {
  Diagnostics findings = check_system_types(config.settings);
  // A value of the wrong type would be reported again as a missing one.
  if (findings.empty()) findings = check_values(config);
  append(findings, check_network_types(config));
  append(findings, check_memory_file(config));
  append(findings, check_custom_collectives(config));
  return findings;
}

}  // namespace etforge
