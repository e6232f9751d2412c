#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/axis.h"

namespace etforge {

// Chrome's trace event format, which Perfetto opens. A process is a rank. Times are microseconds.
class ChromeTrace {
 public:
  struct Slice {
    Rank rank = 0;
    std::uint32_t track = 0;
    double start = 0;
    double duration = 0;
  };

  void name_rank(Rank rank, std::string_view name);
  // Reserves `number` for the rank's first track of this name.
  void reserve_track(Rank rank, std::string_view name, std::uint32_t number);
  // Slices of one track name must come by rising start. One that overlaps another gets a further
  // track. `arguments` are JSON members, or empty.
  Slice add(Rank rank, std::string_view track, std::string_view name, std::string_view category,
            double start, double end, std::string_view arguments);
  void add_arrow(const Slice& from, const Slice& to);
  std::string finish() &&;

 private:
  struct Track {
    std::uint32_t number;
    double free_at = 0;
    bool is_named = false;
  };

  void begin_event();

  std::string text_ = R"({"displayTimeUnit": "ms", "traceEvents": [)";
  bool is_empty_ = true;
  std::map<std::pair<Rank, std::string>, std::vector<Track>> tracks_;
  std::map<Rank, std::uint32_t> last_track_;
  std::uint64_t arrows_ = 0;
};

}  // namespace etforge
