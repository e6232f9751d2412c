#include "etforge/converter/pytorch/linked_text.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/records/json_repair.h"

namespace etforge::pytorch {
namespace {

// A JSON object whose members keep their original text, so that numbers are not reformatted.
class ObjectText {
 public:
  explicit ObjectText(std::string_view object) {
    std::size_t depth = 0;
    std::size_t start = 0;
    for (std::size_t at = 0; at < object.size() && (at == 0 || depth > 0); ++at) {
      const char c = object[at];
      if (c == '"') at = std::min(closing_quote(object, at + 1), object.size());
      if (c == '{' || c == '[') ++depth;
      if (depth == 1 && (c == ',' || c == '}')) add(object.substr(start, at - start));
      if (depth == 1 && (c == ',' || c == '{')) start = at + 1;
      if (c == '}' || c == ']') --depth;
    }
  }

  bool has(std::string_view key) const { return place_of(key) < members_.size(); }

  void set(std::string_view key, const std::string& value) {
    const std::size_t place = place_of(key);
    members_.resize(std::max(members_.size(), place + 1));
    members_[place] = fmt::format("\"{}\": {}", key, value);
  }
  void set(std::string_view key, std::int64_t value) { set(key, std::to_string(value)); }

  std::string line() const { return fmt::format("    {{{}}}", fmt::join(members_, ", ")); }

 private:
  void add(std::string_view member) {
    member.remove_prefix(skip_space(member, 0));
    members_.emplace_back(member.substr(0, member.find_last_not_of(" \t\r\n") + 1));
  }

  std::size_t place_of(std::string_view key) const {
    const std::string quoted = json_quote(key);
    return std::ranges::find_if(
               members_, [&](const std::string& member) { return member.starts_with(quoted); }) -
           members_.begin();
  }

  std::vector<std::string> members_;
};

class LinkedWriter {
 public:
  explicit LinkedWriter(const Run& run)
      : run_(run), own_times_(run.operators.size()), new_ids_(run.activities.size()) {
    for (const Batch& batch : run.host->batches) {
      for (const HostNode& node : batch.nodes) entries_.push_back({&node});
    }
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.node->id; });
    std::unordered_map<const HostNode*, Index> places;
    for (Index i = 0; i < entries_.size(); ++i) places[entries_[i].node] = i;
    // By operator: its entry, or that of its nearest ancestor with a host node.
    std::vector<Index> nearest(run.operators.size());
    for (Index i = 0; i < run.operators.size(); ++i) {
      const Operator& op = run.operators[i];
      nearest[i] = op.parent == kNone ? 0 : nearest[op.parent];
      if (op.node) nearest[i] = places[op.node];
      if (op.node) entries_[nearest[i]].op = i;
      own_times_[i] = op.length();
      if (op.parent != kNone) own_times_[op.parent] -= op.length();
    }
    for (Index i = 0; i < run.activities.size(); ++i) {
      const Activity& activity = run.activities[i];
      if (activity.stream != kNone)
        entries_[activity.op == kNone ? 0 : nearest[activity.op]].launched.push_back(i);
    }
    for (const HostWait& wait : run.waits) note_wait(wait, nearest);
    std::int64_t next = 0;
    for (Entry& entry : entries_) {
      entry.id = next++;
      ids_.emplace(entry.node->id, entry.id);
      for (const Index activity : entry.launched) new_ids_[activity] = next++;
    }
    unused_id_ = next;
  }

  std::string nodes() const {
    std::vector<std::string> texts(entries_.size());
    parallel_for(texts.size(), [&](std::size_t i) { texts[i] = text_of(entries_[i]); });
    return fmt::format("{}", fmt::join(texts, ",\n"));
  }

 private:
  struct Entry {
    const HostNode* node;
    Index op = kNone;
    std::int64_t id = 0;
    std::vector<Index> launched;
    std::vector<Index> synchronised;
    Index after_thread = kNone;  // An index into `entries_`.
  };

  // Chakra's layout attaches a wait to the next operator to start.
  void note_wait(const HostWait& wait, const std::vector<Index>& nearest) {
    const auto next_on = [&](Index thread) {
      const auto first = run_.operators.begin();
      return static_cast<Index>(
          std::ranges::lower_bound(first + run_.threads[thread].first_operator,
                                   first + run_.threads[thread].end_operator, wait.end, {},
                                   &Operator::start) -
          first);
    };
    const Index next = next_on(wait.thread);
    if (next == run_.threads[wait.thread].end_operator || !run_.operators[next].node) return;
    Entry& entry = entries_[nearest[next]];
    for (const Index activity : wait.activities) {
      if (run_.activities[activity].stream != kNone) entry.synchronised.push_back(activity);
    }
    if (wait.other_thread == kNone) return;
    if (const Index after = next_on(wait.other_thread);
        after > run_.threads[wait.other_thread].first_operator)
      entry.after_thread = nearest[after - 1];
  }

  static void set_times(ObjectText& node, const Span& span, Nanoseconds own) {
    const auto microseconds = [](Nanoseconds time) {
      return fmt::format("{}{}.{:03}", time < 0 ? "-" : "", std::abs(time) / kMicrosecond,
                         std::abs(time) % kMicrosecond);
    };
    node.set("inclusive_dur", microseconds(span.length()));
    node.set("exclusive_dur", microseconds(std::max<Nanoseconds>(own, 0)));
    node.set("ts", microseconds(span.start));
    node.set("inter_thread_dep", "null");
  }

  std::string text_of(const Entry& entry) const {
    ObjectText node(entry.node->json);
    const std::string_view parent_key = node.has("parent") ? "parent" : "ctrl_deps";
    const auto parent = ids_.find(entry.node->parent);
    node.set("id", entry.id);
    node.set(parent_key, parent == ids_.end() ? unused_id_ : parent->second);
    std::string launched;
    for (const Index index : entry.launched)
      launched += ",\n" + device_line(node, index, parent_key, entry.id);
    if (entry.op != kNone && run_.operators[entry.op].event)
      set_times(node, run_.operators[entry.op], own_times_[entry.op]);
    if (entry.after_thread != kNone) node.set("inter_thread_dep", entries_[entry.after_thread].id);
    std::vector<std::int64_t> awaited;
    awaited.reserve(entry.synchronised.size());
    for (const Index activity : entry.synchronised) awaited.push_back(new_ids_[activity]);
    if (!awaited.empty()) node.set("sync_dep", fmt::format("[{}]", fmt::join(awaited, ", ")));
    return node.line() + launched;
  }

  // A device node starts as a copy of its parent.
  std::string device_line(ObjectText node, Index index, std::string_view parent_key,
                          std::int64_t parent) const {
    const Activity& activity = run_.activities[index];
    std::string_view category = "kernel";
    if (activity.event->kind != EventKind::kKernel)
      category = activity.event->kind == EventKind::kCopy ? "gpu_memcpy" : "gpu_memset";
    node.set("id", new_ids_[index]);
    node.set("name", json_quote(activity.event->name));
    node.set(parent_key, parent);
    set_times(node, activity, activity.length());
    node.set("cat", json_quote(category));
    node.set("ph", json_quote("X"));
    node.set("stream", run_.streams[activity.stream].second);
    if (!activity.calls.empty() && !run_.calls[activity.calls[0]].group_name.empty())
      node.set("pg_name", json_quote(run_.calls[activity.calls[0]].group_name));
    return node.line();
  }

  const Run& run_;
  std::vector<Entry> entries_;
  std::vector<Nanoseconds> own_times_;  // By operator.
  std::vector<std::int64_t> new_ids_;   // By activity.
  std::unordered_map<std::int64_t, std::int64_t> ids_;
  std::int64_t unused_id_ = 0;
};

std::string member_text(std::string_view key, const Json& value) {
  std::string text = value.dump();
  text.pop_back();
  return fmt::format("  {}: {},\n", json_quote(key), text);
}

}  // namespace

std::string linked_text(const Run& run, bool sets_rank) {
  std::string text = "{\n";
  const Json& header = run.host->header;
  for (std::size_t i = 0; i < header.keys().size(); ++i) {
    if (header.keys()[i] != "nodes") text += member_text(header.keys()[i], header.items()[i]);
  }
  Json info = run.device->header["distributedInfo"];
  if (sets_rank && info.is_null()) info = Json::object();
  if (sets_rank) info.set("rank", run.rank);
  if (!info.is_null()) text += member_text("distributedInfo", info);
  for (const std::string_view key : {"baseTimeNanoseconds", "deviceProperties"}) {
    if (const Json& value = run.device->header[key]; !value.is_null())
      text += member_text(key, value);
  }
  text += "  \"nodes\": [\n" + LinkedWriter(run).nodes() + "\n  ],\n  \"traceEvents\": [";
  std::string_view separator = "\n    ";
  for (const Batch& batch : run.device->batches) {
    for (const Event& event : batch.events)
      text.append(std::exchange(separator, ",\n    "))
          .append(event.json.substr(0, event.json.rfind('}') + 1));
  }
  return text + "\n  ]\n}\n";
}

}  // namespace etforge::pytorch
