// PyTorch's host and Kineto traces as a trace set. docs/converting.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/base/limits.h"
#include "etforge/base/progress.h"
#include "etforge/converter/pytorch/records/import_statistics.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

struct RecordingOptions {
  std::optional<std::uint64_t> step;  // The N of ProfilerStep#N.
  Rank num_npus = 0;                  // A minimum, since the files may not give the job's size.
  Limits limits;
  Progress progress;
  std::vector<std::string> operator_files;  // The user's rows for the table of operators.
  bool splits_gpus = true;                  // Whether each GPU of a lone process becomes an NPU.
};

struct RecordedRank {
  Rank rank = 0;
  std::string host_file;  // Either may be empty.
  std::string device_file;
  // When its first profiler step (or else its first event) starts, and when its last event ends,
  // relative to the job's earliest rank. Both are 0 if it has no times.
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::uint64_t operators = 0;
  std::uint64_t gpu_events = 0;
  std::uint64_t calls = 0;
};

// A device as its driver describes it. Unknown values are empty or 0.
struct RecordedDevice {
  std::string name;
  Bytes memory = 0;
  std::uint64_t units = 0;  // Streaming multiprocessors, or their like.
};

struct ConversionReport {
  ImportStatistics statistics;
  std::vector<RecordedRank> ranks;
  RecordedDevice device;
};

struct Conversion {
  TraceSet set;
  ConversionReport report;
};

// How analysis/chrome_trace.h begins a timeline. No profiler lays its text out like this.
inline constexpr std::string_view kTimelineStart =
    "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n{\"ph\":\"M\"";

// Returns the recordings at `input`, sorted by name: the file itself, those in the folder, or if it
// has no JSON those in its subfolders. Empty or unreadable JSON files count too. Never throws.
std::vector<Path> find_recordings(const Path& input);

// Throws Error.
Conversion convert_recordings(const std::vector<Path>& files, const RecordingOptions& options);

struct Linked {
  std::string json;
  ImportStatistics statistics;
};

// One rank's two traces in the layout of Chakra's linker. Throws Error.
Linked link_recordings(const Path& host, const Path& device, std::optional<Rank> rank,
                       const RecordingOptions& options);

}  // namespace etforge
