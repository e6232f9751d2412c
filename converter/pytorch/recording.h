// PyTorch's host and Kineto traces as a trace set.
//
// A folder without JSON files is searched one level down. Each rank goes through the passes that
// passes/run.h lists. Calls are matched across ranks, since only that tells transfer from waiting,
// and then one scan through each rank's time makes its graph.
//
// The nodes:
// - An operator or label, with `is_cpu_op`: its own time, without that of the operators inside it.
//   It has Chakra's attributes (`rf_id`, `op_schema` and so on), its inputs and outputs but not
//   their strides, and a control edge from its caller.
// - `<operator> (continued)`: its time after a launch or wait inside it.
// - `(between operators)`: a thread's time outside all operators.
// - `cudaStreamSynchronize` and the like: what is left of that call once the GPU is done. Other
//   runtime calls count for their operator.
// - A kernel, copy or memset: its recorded time, with a control edge from the operator that
//   launched it.
// - A collective, send or receive: the transfer. It has `is_cpu_op` if it ran on the host or
//   launched nothing.
// - `(launch delay)`: the time by which a kernel or transfer started late for no known cause, if
//   over 10 µs.
// - `(start offset)`: how much later than the first rank this one began.
//
// Ids rise along every edge. The edges, and what they come from:
// - Thread order, launch, stream order: the events. A launch is any runtime or driver call with the
//   kernel's correlation id.
// - Stream to stream: `cuda_sync` events. Also: NCCL's stream waits for the caller's, and the
//   caller's for a collective at its `wait`. Without those events, the first launch after a
//   `cudaStreamWaitEvent` waits for what the other streams had been given.
// - GPU to host: synchronising calls, `cudaFree`, blocking copies, and launches that a full queue
//   held back.
// - Thread to thread: a helper starts where the main thread is then. The main thread waits for the
//   autograd thread.
// - Gloo to host: a blocking call, a message's `wait()`, `wait_tensor`, or an idle caller when the
//   transfer ends; else the optimizer's start.
//
// A rank's measured time runs from its first profiler step, or else its first event, to its last
// event.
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
