#include "etforge/cli/conversion_counts.h"

#include <optional>
#include <utility>

#include "etforge/cli/table.h"

namespace etforge::cli {

std::string counts_text(const ConversionReport& report) {
  const ImportStatistics& statistics = report.statistics;
  Table table("lrl", "");
  std::optional<Treatment> previous;
  for (unsigned i = 0; i < kCounts; ++i) {
    const CountInfo& info = info_of(static_cast<Count>(i));
    if (statistics.counts[i] == 0) continue;
    const bool is_first = std::exchange(previous, info.treatment) != info.treatment;
    table.add({std::string(is_first ? name_of(info.treatment) : ""),
               format_count(statistics.counts[i]), statistics.text_of(static_cast<Count>(i))});
  }
  if (previous != Treatment::kDropped) table.add({"dropped", "", "nothing"});
  return table.text();
}

void add_counts(const ConversionReport& report, Json& json) {
  for (unsigned first = 0, i = 0; first < kCounts; first = i) {
    const Treatment treatment = info_of(static_cast<Count>(first)).treatment;
    Json counts = Json::object();
    for (; i < kCounts && info_of(static_cast<Count>(i)).treatment == treatment; ++i)
      counts.add(std::string(info_of(static_cast<Count>(i)).key), report.statistics.counts[i]);
    json.add(std::string(name_of(treatment)), std::move(counts));
  }
  if (report.statistics.unknown_work_share > 0)
    json.add("unknown_work_share", report.statistics.unknown_work_share);
}

}  // namespace etforge::cli
