#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/calibrate/calibration.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/shared_flags.h"
#include "etforge/cli/table.h"
#include "etforge/system/recorded_device.h"
#include "etforge/system/system_file.h"

namespace etforge::cli {
namespace {

std::string node_count(double mean) {
  return format_count(static_cast<Total>(std::ceil(mean - 1e-6)));
}

std::string constants_text(const Calibration& result) {
  Table table("lrrrl");
  table.add({"", "was", "fitted", "nodes"});
  for (const Calibration::Fitted& each : result.fitted)
    table.add({each.key, each.before, each.after, node_count(each.nodes),
               each.was_crowded ? "some beside other work" : ""});
  return "Constants\n" + table.text();
}

std::string residuals_text(const Calibration& result, bool is_held_out) {
  Table table("lrrrrr");
  table.add({"", "nodes", "measured", "error before", "error now", "scatter"});
  bool has_any = false;
  for (const Calibration::Residual& each : result.residuals) {
    if (each.is_held_out != is_held_out) continue;
    has_any = true;
    const auto error = [&](double time) {
      return fmt::format("{:+.1f}%", std::round(1000 * (time / each.measured - 1)) / 10 + 0.0);
    };
    table.add({each.what, node_count(each.nodes), format_time(std::llround(each.measured)),
               error(each.before), error(each.after),
               fmt::format("{:.1f}%", 100 * each.scatter / each.measured)});
  }
  return has_any ? fmt::format("\n{}, for one rank\n{}", is_held_out ? "Held out" : "Residuals",
                               table.text())
                 : "";
}

std::string undetermined_text(const Calibration& result) {
  // Keys that differ only in their last part share a line.
  std::vector<Calibration::Undetermined> lines;
  for (const auto& [key, reason] : result.undetermined) {
    const std::size_t dot = key.rfind('.');
    const auto same =
        std::ranges::find_if(lines, [&, &key = key, &reason = reason](const auto& line) {
          return line.reason == reason && line.key.starts_with(key.substr(0, dot + 1));
        });
    if (same == lines.end()) {
      lines.push_back({key, reason});
    } else {
      same->key += ", " + key.substr(dot);
    }
  }
  std::string text = lines.empty() ? "" : "\nNot determined, and so kept\n";
  for (const auto& [keys, reason] : lines) text += fmt::format("  {}: {}\n", keys, reason);
  return text;
}

bool run_calibrate(const Arguments& arguments, Console& console) {
  if (arguments.positional().empty()) throw Error(code::kUsage, "no INPUT was given");
  const std::string file = arguments.text("output").value_or("");
  if (file.empty())
    throw Error(code::kUsage, "no output file was given", "name one with -o system.yml");
  const double holdout = arguments.share("holdout").value_or(0);
  if (holdout >= 1) throw Error(code::kUsage, "--holdout must leave something to fit");
  const InputOptions options = input_options(arguments, console);
  Input input = load_input(arguments, options, console);
  const Platform platform = input.platform();
  if (!console.report(check_stand_in_device(platform.system))) return false;
  Calibration result = calibrate(std::move(input.set), platform, holdout, options.folding());
  if (!console.report(std::move(result.findings))) return false;

  const std::string source = fmt::to_string(fmt::join(arguments.positional(), " "));
  std::string comment = fmt::format("{}, fitted to {}.", platform.system.name, source);
  for (const std::string& caveat : result.caveats) comment += "\n" + caveat;
  if (const std::string gpu = std::exchange(result.system.device.stands_in_for, {}); !gpu.empty())
    comment += fmt::format(
        "\nThe run's GPU is a {}. Give this file its peaks and its network, and fit again.", gpu);
  replace_file(file, system_text(input.for_any_size(result.system), comment));
  console.note("Wrote " + file);
  Json json = result.to_json();
  json.add("output", file);
  json.add("base_system", platform.system.name);
  console.result(fmt::format("{} on {}, starting from {} ({})\n\n{}{}{}{}{}{}{}", source,
                             count_of(input.num_npus(), "NPU"), platform.system.name,
                             platform.system.shape().to_string(), constants_text(result),
                             residuals_text(result, false), residuals_text(result, true),
                             undetermined_text(result), result.caveats.empty() ? "" : "\n",
                             fmt::join(result.caveats, "\n"), result.caveats.empty() ? "" : "\n"),
                 std::move(json));
  return true;
}

}  // namespace

Command calibrate_command() {
  return {"etforge calibrate",
          "INPUT -o FILE",
          "Fit a system to a recorded run.",
          "INPUT is a recorded PyTorch run, or Chakra traces with durations. The fit starts from "
          "--system,\n"
          "or else from the bundled system with the run's GPU, and keeps what the run does not "
          "determine.",
          "  etforge calibrate traces -o cluster.yml\n"
          "  etforge calibrate traces --system dgx-a100 --holdout 50% -o cluster.yml",
          with_input_flags(
              {{"output", "FILE", "The system file to write", 'o', FlagUse::kOutput},
               {"holdout", "50%", "Leave the end of the run out of the fit, and predict it"}}),
          run_calibrate};
}

}  // namespace etforge::cli
