#include "etforge/converter/pytorch/split_files.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

// Returns the sorted distinct values of of(event), over the events for which counts(event) is true.
template <typename Counts, typename Of>
auto distinct(const RecordedFile& file, Counts counts, Of of) {
  using Value = std::invoke_result_t<Of, const Event&>;
  std::set<Value> values;
  std::optional<Value> latest;
  for (const Batch& batch : file.batches) {
    for (const Event& event : batch.events) {
      if (counts(event) && std::exchange(latest, of(event)) != of(event)) values.insert(*latest);
    }
  }
  return std::vector<Value>(values.begin(), values.end());
}

std::int64_t process_or_device(const Event& event) { return event.lane.first; }

// Derives a rank's groups from the first rank's table, by shifting them as in a mesh.
Json groups_for(const Json& table, std::int64_t rank) {
  Json groups = Json::array();
  for (const Json& entry : table.items()) {
    std::vector<std::int64_t> members = list_in(entry["ranks"]).numbers;
    if (members.empty() || std::ranges::count(members, rank) > 0) {
      groups.push(entry);
      continue;
    }
    if (members.size() < 2 || members[0] < 0 || members[1] <= members[0] || members[1] > INT32_MAX)
      continue;
    const std::int64_t stride = members[1] - members[0];
    const std::int64_t first = rank - rank / stride % std::ssize(members) * stride;
    for (std::int64_t i = 0; i < std::ssize(members); ++i) members[i] = first + i * stride;
    groups.push(Json::object({{"pg_desc", entry["pg_desc"]},
                              {"backend_config", entry["backend_config"]},
                              {"ranks", Json::array(members)}}));
  }
  return groups;
}

template <typename RankOf>
std::vector<RecordedFile> share_out(RecordedFile file, RankOf rank_of) {
  std::map<std::int64_t, RecordedFile> parts;
  for (Batch& batch : file.batches) {
    for (const Event& event : batch.events) {
      RecordedFile& part = parts[rank_of(event)];
      if (part.batches.empty() || part.batches.back().text != batch.text)
        part.batches.push_back({.text = batch.text});
      part.batches.back().add(event);
      part.has_device_events = part.has_device_events || event.is_on_device();
    }
    batch = {};
  }
  const Json& stated = file.header["distributedInfo"];
  std::vector<RecordedFile> files;
  for (auto& [rank, part] : parts) {
    Json info =
        Json::object({{"rank", rank}, {"pg_config", groups_for(stated["pg_config"], rank)}});
    if (!stated["world_size"].is_null()) info.add("world_size", stated["world_size"]);
    part.path = file.path;
    part.header = file.header.is_null() ? Json::object() : file.header;
    part.header.set("distributedInfo", std::move(info));
    part.has_events = part.is_part = true;
    files.push_back(std::move(part));
  }
  files[0].statistics = std::move(file.statistics);
  return files;
}

// SGLang numbers a stage's ranks by TP. Its DP label only renames those ranks, unless it counts
// whole replicas of the model.
std::vector<RecordedFile> split_by_label(RecordedFile file, const std::vector<RankLabel>& labels) {
  std::int64_t width = std::ranges::max(labels, {}, &RankLabel::tensor).tensor + 1;
  const std::int64_t stages = std::ranges::max(labels, {}, &RankLabel::pipeline).pipeline + 1;
  std::set<std::pair<int, int>> places;
  for (const RankLabel& label : labels) places.emplace(label.pipeline, label.tensor);
  const bool has_copies = places.size() < labels.size();
  const std::int64_t world = integer_in(file.header["distributedInfo"]["world_size"]).value_or(0);
  if (!has_copies && world <= INT32_MAX && world % stages == 0)
    width = std::max(width, world / stages);
  const auto rank_of = [&](const RankLabel& label) {
    return ((has_copies ? label.data : 0) * stages + label.pipeline) * width + label.tensor;
  };
  if (has_copies && world > 0 && rank_of(labels.back()) >= world) {
    throw Error(
        code::kBadRecording,
        fmt::format("{} holds {} ranks, of several jobs of {}", file.path, labels.size(), world),
        "convert the files of one job, from which it was merged");
  }
  return share_out(std::move(file), [&](const Event& event) { return rank_of(event.label); });
}

}  // namespace

std::vector<std::int64_t> gpus_of(const RecordedFile& file) {
  if (!file.has_device_events) return {};
  return distinct(
      file, [](const Event& event) { return event.kind == EventKind::kKernel; }, process_or_device);
}

std::vector<RecordedFile> split_ranks(RecordedFile file) {
  std::vector<RecordedFile> files;
  if (!file.has_nodes && std::ranges::any_of(file.batches, &Batch::has_rank_labels)) {
    const auto labels = distinct(
        file, [](const Event&) { return true; }, [](const Event& event) { return event.label; });
    if (labels.size() > 1) return split_by_label(std::move(file), labels);
  }

  // Without labels, several processes that have a GPU each are taken to be in the order of their
  // GPUs.
  const std::vector<std::int64_t> gpus =
      file.has_nodes ? std::vector<std::int64_t>() : gpus_of(file);
  const auto is_operator = [](const Event& event) { return event.kind == EventKind::kOperator; };
  const std::vector<std::int64_t> hosts = gpus.size() < 2
                                              ? std::vector<std::int64_t>()
                                              : distinct(file, is_operator, process_or_device);
  if (gpus.size() < 2 || gpus.size() != hosts.size()) {
    files.push_back(std::move(file));
    return files;
  }
  file.statistics[Count::kGuessedRanks] += hosts.size();
  return share_out(std::move(file), [&](const Event& event) {
    const std::vector<std::int64_t>& sources = event.kind >= EventKind::kSync ? gpus : hosts;
    return (std::ranges::find(sources, event.lane.first) - sources.begin()) % std::ssize(sources);
  });
}

}  // namespace etforge::pytorch
