#include "etforge/converter/pytorch/pair_files.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "etforge/base/ascii.h"
#include "etforge/base/files.h"
#include "etforge/converter/pytorch/rank_evidence.h"
#include "etforge/converter/pytorch/records/arguments.h"

namespace etforge::pytorch {
namespace {

struct Ranked {
  const RecordedFile* file;
  std::optional<std::uint64_t> rank;
  RankEvidence evidence;  // Only if the file states no rank.
};
using Side = std::vector<Ranked>;

struct NameNumber {
  std::uint64_t value = 0;
  bool is_called_rank = false;
  bool stands_alone = false;
};

std::vector<NameNumber> numbers_in_name(const std::string& name) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<NameNumber> numbers;
  for (std::size_t at = name.find_first_of(kDigits); at != std::string::npos;
       at = name.find_first_of(kDigits, at)) {
    const std::size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    std::string word = ascii::lower_case(name.substr(0, at));
    const bool is_apart = word.empty() || !ascii::is_letter(word.back());
    if (is_apart && !word.empty()) word.pop_back();
    numbers.push_back({parse_unsigned(name.substr(at, end - at)).value_or(UINT64_MAX),
                       word.ends_with("rank") || word.ends_with("worker"),
                       is_apart && !word.ends_with("step") &&
                           (end == name.size() || !ascii::is_letter(name[end]))});
    at = end;
  }
  return numbers;
}

// Returns the lowest free rank that the evidence allows, or else the lowest free rank.
std::uint64_t first_free_rank(const RankEvidence& evidence, const std::set<std::uint64_t>& taken) {
  for (const std::uint64_t rank : evidence.possible.value_or(std::set<std::uint64_t>())) {
    if (!taken.contains(rank)) return rank;
  }
  std::uint64_t rank = 0;
  while (taken.contains(rank)) ++rank;
  return rank;
}

// Takes ranks from file names, as far as the content allows. It prefers a number after "rank" or
// "worker", then the first number that tells the names apart, or a lone name's free-standing
// number. Numbers too large for ranks, such as process ids, only give the order.
void rank_by_names(Side& side, std::optional<std::uint64_t> world, ImportStatistics& statistics) {
  constexpr std::uint64_t kMostWithoutWorld = 1024;
  std::vector<std::vector<NameNumber>> numbers;
  for (Ranked& ranked : side) {
    if (ranked.rank) continue;
    if (!world) world = ranked.evidence.world;
    const Path path = ranked.file->path;
    std::vector<NameNumber> own = numbers_in_name(path.filename().string());
    const auto called = std::ranges::find(own, true, &NameNumber::is_called_rank);
    if (called != own.end() && ranked.evidence.allows(called->value)) {
      ranked.rank = called->value;
      continue;
    }
    // The folder's name comes last, since one folder may hold several ranks.
    for (const NameNumber& number : numbers_in_name(path.parent_path().filename().string()))
      own.push_back({.value = number.value, .stands_alone = number.is_called_rank});
    numbers.push_back(own);
  }
  if (numbers.empty()) return;
  std::vector<std::uint64_t> values;
  for (std::size_t place = 0;
       place < std::ranges::min(numbers, {}, &std::vector<NameNumber>::size).size() &&
       values.empty();
       ++place) {
    for (const std::vector<NameNumber>& own : numbers) values.push_back(own[place].value);
    if (std::set(values.begin(), values.end()).size() < values.size() ||
        (values.size() == 1 && !numbers[0][place].stands_alone))
      values.clear();
  }
  bool are_ranks =
      !values.empty() && std::ranges::max(values) < world.value_or(side.size() + kMostWithoutWorld);
  if (values.empty()) values.resize(numbers.size());
  std::set<std::uint64_t> taken;
  std::vector<std::pair<std::uint64_t, Ranked*>> order;
  for (Ranked& ranked : side) {
    if (ranked.rank)
      taken.insert(*ranked.rank);
    else
      order.emplace_back(values[order.size()], &ranked);
  }
  std::ranges::sort(order);
  for (const auto& [value, ranked] : order) are_ranks = are_ranks && ranked->evidence.allows(value);
  for (const auto& [value, ranked] : order) {
    ranked->rank = are_ranks ? value : first_free_rank(ranked->evidence, taken);
    taken.insert(*ranked->rank);
  }
  if (are_ranks || (side.size() == 1 && side[0].evidence.world <= 1)) return;
  statistics[Count::kGuessedRanks] += order.size();
  const Ranked& last = *order.back().second;
  statistics.warn(
      {code::kBadRecording,
       fmt::format(
           "nothing says which rank {} is of, so files were numbered in order, and it is rank {}",
           last.file->path, *last.rank),
       "put each rank's number in its files' names, and remove any copies"});
}

std::int64_t process_of(const RecordedFile& file) {
  if (file.has_nodes) return integer_in(file.header["pid"]).value_or(kUnknown);
  for (const Batch& batch : file.batches) {
    for (const Event& event : batch.events) {
      if (event.kind <= EventKind::kLabel) return event.lane.first;
    }
  }
  return kUnknown;
}

// Pairs host and device traces by process id, where no other file has the same id.
void rank_by_process(Side& hosts, const Side& devices) {
  std::map<std::int64_t, std::vector<std::uint64_t>> ranks;
  for (const Ranked& device : devices) ranks[process_of(*device.file)].push_back(*device.rank);
  ranks.erase(kUnknown);
  std::map<std::int64_t, std::size_t> users;
  for (const Ranked& host : hosts) ++users[process_of(*host.file)];
  for (Ranked& host : hosts) {
    const std::vector<std::uint64_t>& found = ranks[process_of(*host.file)];
    if (found.size() == 1 && users[process_of(*host.file)] == 1) host.rank = found[0];
  }
  if (hosts.size() == 1 && devices.size() == 1) hosts[0].rank = devices[0].rank;
}

// A profiler with a schedule writes a file for each cycle.
void keep_files_with_step(Side& side, std::uint64_t step) {
  const std::string label = fmt::format("ProfilerStep#{}", step);
  const auto lacks_step = [&](const Ranked& ranked) {
    return std::ranges::none_of(ranked.file->batches, [&](const Batch& batch) {
      return std::ranges::count(batch.events, label, &Record::name) +
                 std::ranges::count(batch.nodes, label, &Record::name) >
             0;
    });
  };
  if (side.size() > 1 && !std::ranges::all_of(side, lacks_step)) std::erase_if(side, lacks_step);
}

void put_in(const RecordedFile*& place, const Ranked& ranked, std::string_view kind) {
  if (place) {
    throw Error(code::kBadRecording,
                fmt::format("{} and {} are both {} traces of rank {}", place->path,
                            ranked.file->path, kind, *ranked.rank),
                "list the files of one recording, or choose a profiler step with --step");
  }
  place = ranked.file;
}

Ranked ranked_by_content(const RecordedFile& file) {
  Ranked ranked{&file, file.header["distributedInfo"]["rank"].as_unsigned()};
  if (ranked.rank) return ranked;
  ranked.evidence = find_rank_evidence(file);
  if (ranked.evidence.possible && ranked.evidence.possible->size() == 1)
    ranked.rank = *ranked.evidence.possible->begin();
  return ranked;
}

// Drops the front-end trace and the merged copy that servers put beside their workers' traces.
void leave_out_extras(Side& devices, std::optional<std::uint64_t> world,
                      ImportStatistics& statistics) {
  std::set<std::uint64_t> present;
  std::set<std::uint64_t> with_own_file;
  bool has_gpus = false;
  for (const Ranked& device : devices) {
    if (!device.rank) continue;
    present.insert(*device.rank);
    if (!device.file->is_part) with_own_file.insert(*device.rank);
    has_gpus = has_gpus || device.file->has_device_events;
  }
  std::set<std::string> told;
  std::erase_if(devices, [&](const Ranked& device) {
    const bool is_copy = device.file->is_part && with_own_file.contains(*device.rank);
    const bool is_no_rank =
        !device.rank && !device.file->has_device_events &&
        (present.size() == world || (has_gpus && !device.evidence.communicates));
    if ((is_copy || is_no_rank) && told.insert(device.file->path).second)
      statistics.warn(
          {code::kIgnoredFile,
           device.file->path +
               (is_copy ? " repeats ranks that have files of their own, and was not used for those"
                        : " has no rank and no GPU events, unlike the files beside it, and was "
                          "left out")});
    return is_copy || is_no_rank;
  });
}

// The job's size, if any file gives it.
std::optional<std::uint64_t> stated_world(const std::vector<RecordedFile>& files) {
  std::optional<std::uint64_t> world;
  const RecordedFile* source = nullptr;
  for (const RecordedFile& file : files) {
    const std::optional<std::uint64_t> own =
        file.header["distributedInfo"]["world_size"].as_unsigned();
    if (!own) continue;
    if (source && own != world) {
      throw Error(code::kBadRecording,
                  fmt::format("{} is of a job of {}, but {} of one of {}", source->path,
                              count_of(*world, "rank"), file.path, *own),
                  "list the files of one recording");
    }
    world = own;
    source = &file;
  }
  return world;
}

// Warns if the process ids differ. Traces from two runs of one program otherwise correlate fully.
void compare_processes(const Run& run, ImportStatistics& statistics) {
  if (!run.host || !run.device) return;
  const std::int64_t host = process_of(*run.host);
  const std::int64_t device = process_of(*run.device);
  if (host == device || host == kUnknown || device == kUnknown) return;
  statistics.warn(
      {code::kBadRecording,
       fmt::format("{} and {} were taken for one rank's, but are of processes {} and {}",
                   run.host->path, run.device->path, host, device),
       "check that both are of the same run and rank"});
}

}  // namespace

std::vector<Run> pair_files(const std::vector<RecordedFile>& files,
                            std::optional<std::uint64_t> step, ImportStatistics& statistics) {
  Side hosts;
  Side devices;
  Side linked;
  const std::optional<std::uint64_t> world = stated_world(files);
  for (const RecordedFile& file : files) {
    if (file.has_nodes || file.has_events) {
      Side& timed = file.has_nodes ? linked : devices;
      (file.has_events ? timed : hosts).push_back(ranked_by_content(file));
    } else {
      statistics.warn(
          {code::kIgnoredFile, file.path + " has no operators or GPU events, and was left out"});
    }
  }
  leave_out_extras(devices, world, statistics);
  for (Side* side : {&devices, &linked, &hosts}) {
    if (step) keep_files_with_step(*side, *step);
    if (side == &hosts) rank_by_process(hosts, devices);
    rank_by_names(*side, world, statistics);
  }
  std::map<std::uint64_t, Run> by_rank;
  for (const Ranked& host : hosts) put_in(by_rank[*host.rank].host, host, "host");
  for (const Ranked& device : devices) put_in(by_rank[*device.rank].device, device, "device");
  for (const Ranked& both : linked) {
    Run& run = by_rank[*both.rank];
    if (run.device && run.device != run.host) {
      statistics.warn({code::kIgnoredFile,
                       fmt::format("{} was left out, since {} is of the same rank and says more",
                                   both.file->path, run.device->path)});
      continue;
    }
    put_in(run.device, both, "linked");
    run.host = both.file;
  }
  if (by_rank.empty() && statistics[Count::kUnknownEvents] > 0) {
    throw Error(
        code::kBadRecording,
        files[0].path + " has timed events, but none of a kind that PyTorch's profiler writes",
        "etforge reads the traces of torch.profiler, and not those of JAX, TensorFlow or Nsight");
  }
  if (by_rank.empty())
    throw Error(code::kBadRecording, "nothing was recorded in " + files[0].path +
                                         (files.size() > 1 ? " or the files beside it" : ""));
  std::vector<Run> runs;
  for (auto& [rank, run] : by_rank) {
    if (rank > INT32_MAX)
      throw Error(code::kBadRecording,
                  fmt::format("{} is of rank {}, which cannot be", run.path(), rank));
    if (rank >= world.value_or(UINT64_MAX)) {
      throw Error(code::kBadRecording,
                  fmt::format("{} would be of rank {}, but the job had {}", run.path(), rank,
                              count_of(*world, "rank")),
                  "list the files of one recording, without any copies");
    }
    compare_processes(run, statistics);
    run.rank = static_cast<Rank>(rank);
    if (run.device)
      run.clock = std::clamp<Nanoseconds>(
          integer_in(run.device->header["baseTimeNanoseconds"]).value_or(0), 0, INT64_MAX / 4);
    runs.push_back(std::move(run));
  }
  return runs;
}

}  // namespace etforge::pytorch
