// The parsed form of a host, Kineto or linked trace. It keeps only what the converter needs of each
// record.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/base/units.h"
#include "etforge/converter/pytorch/records/import_statistics.h"
#include "etforge/converter/pytorch/records/roles.h"

namespace etforge::pytorch {

inline constexpr std::int64_t kUnknown = -1;

// Stores strings at stable addresses.
class TextArena {
 public:
  std::string_view keep(std::string_view text);
  std::size_t bytes() const { return bytes_; }

 private:
  std::vector<std::vector<char>> blocks_;
  std::size_t bytes_ = 0;
};

struct Record {
  std::string_view name;
  std::size_t name_hash = 0;  // Compared instead of the name, to avoid a cache miss.
  std::string_view carried;   // Its inputs, outputs and attributes, encoded as in a Chakra node.
  std::string_view json;      // The record itself, if it has_arguments() or all are kept.
  std::int64_t function_id = kUnknown;
  Meaning meaning;
  RowIndex row = kNoRow;  // In the table of operators.
};

struct HostNode : Record {
  std::int64_t id = kUnknown;
  std::int64_t parent = kUnknown;
  std::int64_t thread = 0;  // PyTorch's own small number.
};

// Which rank an event of a merged file is of, as in the label [TP01-DP00-PP02] before its `pid`.
struct RankLabel {
  std::uint16_t data = 0;
  std::uint16_t pipeline = 0;
  std::uint16_t tensor = 0;

  auto operator<=>(const RankLabel&) const = default;
};

// A process and its thread, or a device and its stream.
using Lane = std::pair<std::int64_t, std::int64_t>;

struct Event : Record {
  EventKind kind = EventKind::kOperator;
  RankLabel label;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  Lane lane;
  std::int64_t correlation = kUnknown;
  std::int64_t external_id = kUnknown;
  // In a linked trace: the host node that this is, or that launched it.
  std::int64_t node = kUnknown;

  bool has_time() const { return start != 0 || end != 0; }
  bool is_on_device() const { return kind >= EventKind::kKernel; }
};

// The timed events that are not kept.
struct PassedOver {
  std::uint64_t python_functions = 0;
  std::uint64_t aside = 0;
  std::uint64_t unknown = 0;
  std::string_view unknown_name;  // These two describe the first unknown event.
  std::string_view unknown_category;
};

// The records of one piece of a file.
struct Batch {
  std::vector<HostNode> nodes;
  std::vector<Event> events;
  std::shared_ptr<TextArena> text = std::make_shared<TextArena>();
  PassedOver passed_over;
  // These save later passes a scan of all records, most of which have left the cache by then.
  bool has_calls_or_groups = false;
  bool has_device_events = false;
  bool has_rank_labels = false;

  void add(const HostNode& node) {
    note_role(node.meaning.role);
    nodes.push_back(node);
  }
  void add(const Event& event) {
    note_role(event.meaning.role);
    has_device_events |= event.is_on_device();
    has_rank_labels |= event.label != RankLabel();
    events.push_back(event);
  }
  void note_role(Role role) {
    has_calls_or_groups |=
        role == Role::kCall || role == Role::kCallRecord || role == Role::kGroupTable;
  }
};

struct ParseOptions {
  const OperatorTable* table = nullptr;
  bool keeps_all_json = false;
};

struct RecordedFile {
  std::string path;
  Json header;  // All but the records.
  std::vector<Batch> batches;
  ImportStatistics statistics;
  bool has_nodes = false;
  bool has_events = false;
  bool has_device_events = false;
  bool is_part = false;  // It is one rank's part of a file that holds several.
};

}  // namespace etforge::pytorch
