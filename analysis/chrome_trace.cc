#include "etforge/analysis/chrome_trace.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/json.h"

namespace etforge {

void ChromeTrace::begin_event() { text_ += std::exchange(is_empty_, false) ? "\n" : ",\n"; }

void ChromeTrace::name_rank(Rank rank, std::string_view name) {
  begin_event();
  text_ += fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", rank,
                       json_quote(name));
}

void ChromeTrace::reserve_track(Rank rank, std::string_view name, std::uint32_t number) {
  tracks_[{rank, std::string(name)}] = {{number}};
  last_track_[rank] = std::max(last_track_[rank], number);
}

ChromeTrace::Slice ChromeTrace::add(Rank rank, std::string_view track, std::string_view name,
                                    std::string_view category, double start, double end,
                                    std::string_view arguments) {
  std::vector<Track>& lanes = tracks_[{rank, std::string(track)}];
  auto lane = std::ranges::find_if(lanes, [&](const Track& each) { return each.free_at <= start; });
  if (lane == lanes.end()) lane = lanes.insert(lane, {++last_track_[rank]});
  lane->free_at = end;
  if (!std::exchange(lane->is_named, true)) {
    const std::string label = lane == lanes.begin()
                                  ? std::string(track)
                                  : fmt::format("{} ({})", track, lane - lanes.begin() + 1);
    begin_event();
    text_ +=
        fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                    rank, lane->number, json_quote(label));
  }
  begin_event();
  fmt::format_to(
      std::back_inserter(text_),
      R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
      json_quote(name), category, rank, lane->number, start, end - start, arguments);
  return {rank, lane->number, start, end - start};
}

// Each end must lie within its slice.
void ChromeTrace::add_arrow(const Slice& from, const Slice& to) {
  ++arrows_;
  begin_event();
  text_ += fmt::format(
      R"({{"ph":"s","name":"message","cat":"message","id":{},"pid":{},"tid":{},"ts":{:.3f}}})",
      arrows_, from.rank, from.track, from.start);
  begin_event();
  text_ += fmt::format(
      R"({{"ph":"f","bp":"e","name":"message","cat":"message","id":{},"pid":{},"tid":{},"ts":{:.3f}}})",
      arrows_, to.rank, to.track, std::max(to.start, to.start + to.duration - 0.001));
}

std::string ChromeTrace::finish() && { return std::move(text_) + "\n]}\n"; }

}  // namespace etforge
