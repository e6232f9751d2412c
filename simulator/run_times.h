#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "etforge/verifier/matching.h"

namespace etforge {

struct NodeTimes {
  static constexpr Nanoseconds kNever = -1;
  Nanoseconds start = kNever;  // When its parents had ended and it held its execution resource.
  Nanoseconds end = kNever;

  bool operator==(const NodeTimes&) const = default;
};
// Indexed by rank class and then by node.
using Timetable = std::vector<std::vector<NodeTimes>>;

// Throws Error if a node of a finished run has started but not ended.
void check_no_stall(const Matching& matching, const Timetable& timetable);

// When each node of each rank class ran. A class's table may be made only when it is first asked
// for, so prefer the other functions in a loop over all classes. Any thread may call them.
class RunTimes {
 public:
  struct Row {
    std::vector<NodeTimes> times;
    std::vector<Nanoseconds> host_waits;  // Empty if no node waited.
  };
  // Times in a compact form.
  class Log {
   public:
    virtual ~Log() = default;
    virtual Row row(ClassIndex rank_class) const = 0;
    // Empty if only row() can tell. A node that it knows has not waited for the host.
    virtual std::optional<NodeTimes> find(Matching::Endpoint node) const = 0;
    virtual Nanoseconds end_of(ClassIndex rank_class) const = 0;
  };

  RunTimes() = default;
  explicit RunTimes(Timetable timetable);
  RunTimes(std::unique_ptr<const Log> log, ClassIndex classes);

  std::size_t size() const { return rows_.size(); }
  const std::vector<NodeTimes>& operator[](ClassIndex rank_class) const {
    return row(rank_class).times;
  }
  NodeTimes of(Matching::Endpoint node) const;
  Nanoseconds end_of(ClassIndex rank_class) const;
  // Returns how long before its start a node could have run, had the host launched it.
  Nanoseconds host_wait(Matching::Endpoint node) const;

 private:
  const Row& row(ClassIndex rank_class) const;

  std::unique_ptr<const Log> log_;
  mutable std::vector<Row> rows_;
  mutable std::vector<std::once_flag> is_made_;
};

}  // namespace etforge
