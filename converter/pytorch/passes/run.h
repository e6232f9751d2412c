// One rank's recording while it is converted to a graph. Each pass below fills in a part.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "etforge/converter/pytorch/passes/matrix_work.h"
#include "etforge/converter/pytorch/records/records.h"
#include "etforge/trace/axis.h"
#include "etforge/trace/node.h"

namespace etforge::pytorch {

using Index = std::uint32_t;
inline constexpr Index kNone = ~Index{0};

// Launches and wake-ups take a few microseconds, and GPU and host clocks differ by about as much.
inline constexpr Nanoseconds kTolerance = 10 * kMicrosecond;

struct Span {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  Nanoseconds length() const { return end - start; }
};

// An operator or a label on a host thread. It has an event, a host node, or both.
struct Operator : Span {
  const Event* event = nullptr;
  const HostNode* node = nullptr;
  Index thread = 0;
  Index parent = kNone;
  Index work = kNone;  // An index into Run::work, for a matrix operator and those inside it.
  Meaning meaning;
  Pass pass = Pass::kNone;

  const Record& record() const { return node ? static_cast<const Record&>(*node) : *event; }
  Role role() const { return meaning.role; }
};

struct Thread : Span {
  enum class Kind : std::uint8_t { kOther, kMain, kAutograd, kGlooWorker };

  Lane lane;
  Kind kind = Kind::kOther;
  Index first_operator = 0;
  Index end_operator = 0;
};

struct RuntimeCall : Span {
  const Event* event = nullptr;
  Index thread = 0;
  Index op = kNone;
  RuntimeKind kind = RuntimeKind::kOther;
};

// Work that is asynchronous to the host's threads: a GPU event, or a transfer without one.
struct Activity : Span {
  const Event* event = nullptr;  // Null if it was not recorded.
  Index stream = kNone;
  Nanoseconds launch = 0;  // When the host launched it.
  Index thread = 0;
  Index op = kNone;
  Index runtime = kNone;
  bool blocks_host = false;
  bool is_in_graph = false;
  bool is_joined = false;  // Whether it was merged into another activity's transfer.
  bool is_work_unknown = false;
  Flops flops = 0;  // Its share of its operator's work.
  Bytes bytes = 0;
  std::vector<Index> calls;
  std::vector<Index> after;  // The activities of other streams that it waits for.
};

// A span in which a thread is blocked until some activities end, or until another thread reaches
// the span's end.
struct HostWait : Span {
  Index thread = 0;
  std::string_view name;  // Of the runtime call, if it is one.
  std::vector<Index> activities;
  Index other_thread = kNone;
};

// One member's part in a collective, or one end of a message.
struct Call {
  // These fields are as recorded. An empty one was not recorded.
  std::optional<NodeType> type;
  CollectiveKind kind = CollectiveKind::kAllReduce;
  std::optional<Bytes> input_bytes;
  std::optional<Bytes> output_bytes;
  std::vector<std::int64_t> input_splits;
  std::vector<std::int64_t> output_splits;
  std::optional<std::int64_t> partner;  // The peer or the root, counted within the group.
  std::optional<std::int64_t> global_peer;
  std::int64_t tag = 0;
  std::optional<std::int64_t> sequence;
  std::optional<bool> is_async;
  std::optional<std::int64_t> storage;  // The storage id of its tensor.
  bool is_gloo = false;
  bool is_on_device = false;  // As NCCL's are. Such back ends ignore tags.
  bool has_record = false;    // It has a record_param_comms, which Gloo's never do.
  bool is_library = false;    // It does not go through c10d, and has a communicator of its own.
  bool is_uneven = false;     // The members' shares of its whole buffer may differ.
  bool is_sparse = false;
  SizeLoss size_loss = SizeLoss::kNoShapes;  // The cause, should its size be unknown.
  bool has_cut_splits = false;
  std::string group_name;
  std::string group_description;
  std::int64_t group_handle = 0;
  std::optional<std::int64_t> group_size;
  std::optional<std::int64_t> likely_group_size;  // From the name of its kernel.
  std::optional<std::int64_t> own_index;
  std::vector<std::int64_t> members;  // Possibly only the first few.

  Index op = kNone;
  Index activity = kNone;
  Index wait_op = kNone;  // Where the caller asks for the result.
  Span span;
  bool ends_late = false;  // The span lasts until a wait() that came after the transfer ended.

  // These fields are filled in when calls are matched across ranks.
  Index group = kNone;
  std::optional<Rank> peer;
  bool is_matched = false;
  bool is_size_unknown = false;
  Bytes bytes = 0;
  Nanoseconds transfer = 0;  // Without the wait for other members. 0 if nobody measured it.
  Nanoseconds done = 0;      // When the transfer ended.
  std::vector<Bytes> send_sizes;
  std::vector<Bytes> recv_sizes;

  bool is_collective() const { return type == NodeType::kCollective; }
};

struct Run : Span {
  Rank rank = 0;
  // Either may be null, and a linked trace is both.
  const RecordedFile* host = nullptr;
  const RecordedFile* device = nullptr;
  const OperatorTable* table = nullptr;
  // If the process drove several GPUs, each is a run of its own with all of the host's events. The
  // first also has what ran on none of them.
  std::vector<std::int64_t> gpus;
  Index own_gpu = 0;  // An index into `gpus`.
  // The offset from this run's times to the job's common clock.
  Nanoseconds clock = 0;

  std::vector<const HostNode*> group_tables;
  std::vector<Operator> operators;          // By thread, callers first.
  Count linked_by = Count::kOperatorsById;  // How host nodes were correlated with events.
  std::vector<Thread> threads;
  Index main_thread = 0;
  std::optional<Span> window;                      // The chosen step.
  std::vector<std::pair<Index, MatrixWork>> work;  // {operator, its work}
  std::vector<RuntimeCall> runtime;
  std::vector<Span> captures;             // The spans in which a CUDA graph was being captured.
  std::vector<Index> launched_elsewhere;  // Operators with events on another run's GPU.
  std::vector<const Event*> syncs;
  std::vector<Lane> streams;
  std::vector<Activity> activities;  // In order of launch.
  std::vector<Call> calls;           // In order of their activities.
  std::vector<HostWait> waits;
  ImportStatistics statistics;

  // Whether times were recorded. If not, they only give the order.
  bool is_timed() const { return device != nullptr; }
  const std::string& path() const { return (device ? device : host)->path; }
  const OperatorRow& row_of(const Record& record) const { return (*table)[record.row]; }
};

// A span in which no operator of a thread starts or ends, and the innermost operator open in it.
struct Segment : Span {
  Index op = kNone;
};
Segment segment_at(const Run& run, Index thread, Nanoseconds time);

// The passes, in order.

// Lists the operators, and correlates each host node with its event.
void correlate_operators(Run& run);
// Keeps the chosen profiler step, and finds each operator's caller. Throws Error on an unknown
// step.
void nest_operators(Run& run, std::optional<std::uint64_t> step);
// Counts in the import statistics which traces each kept operator came from.
void count_operators(Run& run);
// Lists the GPU's events, each under the operator that launched it.
void correlate_launches(Run& run);
// Removes the work of operators that were captured into a CUDA graph or ran on another GPU.
void strip_idle_operators(Run& run);
void find_calls(Run& run);
void assign_work(Run& run);
void find_stream_waits(Run& run);
void find_thread_waits(Run& run);

}  // namespace etforge::pytorch
