#include "etforge/api/text/calibration_text.h"

#include <cmath>

#include <fmt/format.h>

#include "etforge/api/text/table.h"

namespace etforge::api {
namespace {

std::string node_count(double mean) {
  return format_count(static_cast<Total>(std::ceil(mean - 1e-6)));
}

std::string parameters_text(const Calibration& result) {
  Table table("lrrrl");
  table.add({"", "was", "fitted", "nodes"});
  for (const Calibration::Fitted& each : result.fitted)
    table.add({each.key, each.before, each.after, node_count(each.nodes),
               each.was_crowded ? "some beside other work" : ""});
  return "Fit parameters\n" + table.text();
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

}  // namespace

std::string calibration_text(const Calibration& result) {
  std::string text = parameters_text(result) + residuals_text(result, false) +
                     residuals_text(result, true) + undetermined_text(result);
  if (!result.caveats.empty()) text += "\n";
  for (const std::string& caveat : result.caveats) text += caveat + "\n";
  return text;
}

}  // namespace etforge::api
