#include "etforge/converter/pytorch/recording.h"

#include <algorithm>
#include <atomic>
#include <span>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/job/build_graph.h"
#include "etforge/converter/pytorch/job/call_nodes.h"
#include "etforge/converter/pytorch/linked_text.h"
#include "etforge/converter/pytorch/pair_files.h"
#include "etforge/converter/pytorch/rank_evidence.h"
#include "etforge/converter/pytorch/records/arguments.h"
#include "etforge/converter/pytorch/records/record_reader.h"
#include "etforge/converter/pytorch/split_files.h"
#include "etforge/trace/model_facts.h"
#include "etforge/trace/unknown_work.h"

namespace etforge {
namespace {

using pytorch::Job;
using pytorch::RecordedFile;
using pytorch::Run;

std::vector<RecordedFile> read_all(const std::vector<Path>& paths,
                                   const pytorch::ParseOptions& parse,
                                   const RecordingOptions& options) {
  // The graphs, their lowered forms and the encoded files take about this much again.
  constexpr std::uint64_t kGrowth = 2;
  std::uint64_t total = 0;
  for (const Path& path : paths) {
    std::error_code unknown;
    const std::uint64_t size = std::filesystem::file_size(path, unknown);
    total += unknown ? 0 : size;
  }
  std::atomic<std::uint64_t> all_read = 0;
  std::atomic<std::uint64_t> all_kept = 0;
  const auto on_piece = [&](std::uint64_t read, std::uint64_t kept) {
    const std::uint64_t held = all_kept += kept;
    if (kGrowth * held > options.limits.max_memory)
      exceed_limit("converting these files needs too many bytes of memory", "max_memory",
                   options.limits.max_memory);
    if (options.progress) options.progress(std::min(all_read += read, total), total);
  };
  std::vector<RecordedFile> files(paths.size());
  parallel_for(paths.size(), [&](std::size_t i) {
    files[i] = pytorch::read_records(paths[i].string(), {parse, options.limits, on_piece});
  });
  return files;
}

std::vector<RecordedFile> split_merged(std::vector<RecordedFile> files) {
  std::vector<std::vector<RecordedFile>> parts(files.size());
  parallel_for(files.size(),
               [&](std::size_t i) { parts[i] = pytorch::split_ranks(std::move(files[i])); });
  files.clear();
  for (std::vector<RecordedFile>& each : parts) std::ranges::move(each, std::back_inserter(files));
  return files;
}

// Gives each GPU of a single-process job its own run. A process in a larger job stays one rank.
void split_gpus(std::vector<Run>& runs, const RecordingOptions& options,
                ImportStatistics& statistics) {
  std::vector<std::vector<std::int64_t>> gpus(runs.size());
  parallel_for(runs.size(), [&](std::size_t i) {
    if (runs[i].device) gpus[i] = pytorch::gpus_of(*runs[i].device);
  });
  const auto is_alone = [](const RecordedFile& file) {
    const std::optional<std::uint64_t> world =
        file.header["distributedInfo"]["world_size"].as_unsigned();
    if (world) return world == 1;
    return file.header["distributedInfo"]["rank"].as_unsigned().value_or(0) == 0 &&
           !pytorch::find_rank_evidence(file).communicates;
  };
  if (runs.size() > 1 || gpus[0].size() < 2 || !options.splits_gpus || !is_alone(*runs[0].device)) {
    for (const std::vector<std::int64_t>& own : gpus)
      statistics[Count::kMergedGpus] += std::max<std::size_t>(own.size(), 1) - 1;
    return;
  }
  if (gpus[0].size() > options.limits.max_npus)
    exceed_limit(runs[0].path() + " has too many GPUs", "max_npus", options.limits.max_npus);
  statistics[Count::kSplitGpus] += gpus[0].size();
  runs[0].gpus = gpus[0];
  runs.resize(gpus[0].size(), Run(runs[0]));
  for (pytorch::Index i = 0; i < runs.size(); ++i) runs[i].rank = runs[i].own_gpu = i;
}

void analyse(Run& run, const pytorch::OperatorTable& table, const RecordingOptions& options) {
  run.table = &table;
  pytorch::correlate_operators(run);
  pytorch::nest_operators(run, options.step);
  pytorch::count_operators(run);
  // The run of the process's first GPU has already counted these operators.
  if (run.own_gpu > 0) run.statistics = {};
  pytorch::correlate_launches(run);
  if (run.operators.size() + run.activities.size() > options.limits.max_nodes)
    exceed_limit(run.path() + " has too many operators and GPU events", "max_nodes",
                 options.limits.max_nodes);
  pytorch::strip_idle_operators(run);
  pytorch::find_calls(run);
  pytorch::assign_work(run);
  pytorch::find_stream_waits(run);
  pytorch::find_thread_waits(run);
}

void number_ranks(Job& job, const RecordingOptions& options) {
  // A lone trace without calls or groups is a job of its own, whatever number is in its name.
  Run& first = job.runs[0];
  if (job.runs.size() == 1 && first.calls.empty() && options.num_npus == 0 &&
      pytorch::listed_groups(first).empty() &&
      (!first.device || first.device->header["distributedInfo"]["rank"].is_null()))
    first.rank = 0;
  const bool states_size = std::ranges::any_of(job.runs, [](const Run& run) {
    return run.device && !run.device->header["distributedInfo"]["world_size"].is_null();
  });
  const std::uint64_t count =
      std::max<std::uint64_t>(pytorch::count_ranks(job.runs), states_size ? 0 : options.num_npus);
  if (count > options.limits.max_npus)
    exceed_limit("the recordings speak of " + count_of(count, "rank"), "max_npus",
                 options.limits.max_npus);
  const auto lacks_size = [](const pytorch::Call& call) { return call.type && !call.group_size; };
  if (count == 1 && options.num_npus == 0 && std::ranges::any_of(first.calls, lacks_size) &&
      pytorch::listed_groups(first).empty() && !states_size) {
    first.statistics.warn(
        {code::kBadRecording,
         first.path() +
             " does not say how many ranks it communicates with, so it was taken to be alone",
         "give the job's size with --num_npus"});
  }
  job.run_of.assign(count, pytorch::kNone);
  for (pytorch::Index i = 0; i < job.runs.size(); ++i) job.run_of[job.runs[i].rank] = i;
}

RecordedRank describe(const Run& run, Nanoseconds offset) {
  RecordedRank rank{run.rank, run.host ? run.host->path : "", run.device ? run.device->path : ""};
  rank.operators = run.operators.size();
  rank.gpu_events = std::ranges::count_if(run.activities, [](const pytorch::Activity& activity) {
    return activity.stream != pytorch::kNone;
  });
  rank.gpu_events += run.statistics[Count::kJoinedEvents];
  rank.calls = std::ranges::count(run.calls, true, &pytorch::Call::is_matched);
  if (!run.is_timed()) return rank;
  const auto step =
      std::ranges::find(run.operators, pytorch::Role::kStep, &pytorch::Operator::role);
  rank.start = offset + (step == run.operators.end() ? 0 : step->start - run.start);
  rank.end = offset + run.length();
  return rank;
}

// Adds one warning that covers all the runs for which `lacks` is true.
void warn_of_runs(std::span<const Run> runs, bool (*lacks)(const Run&), std::string_view start,
                  Diagnostic warning, ImportStatistics& statistics) {
  const auto count = std::ranges::count_if(runs, lacks);
  if (count == 0) return;
  warning.message = fmt::format("{}{}{} {}", start, std::ranges::find_if(runs, lacks)->path(),
                                count == 1 ? " has" : fmt::format(" and {} more have", count - 1),
                                warning.message);
  statistics.warn(std::move(warning));
}

bool lacks_runtime_calls(const Run& run) { return !run.streams.empty() && run.runtime.empty(); }

// The warning is added to the statistics of the first run that it applies to.
void warn_of_unknown_waits(std::span<Run> runs) {
  std::vector<Rank> ranks;
  for (const Run& run : runs) {
    if (lacks_runtime_calls(run)) ranks.push_back(run.rank);
  }
  if (ranks.empty()) return;
  warn_of_runs(
      runs, lacks_runtime_calls,
      fmt::format("SYNCHRONISATION IS UNKNOWN on {} {}: ", ranks.size() == 1 ? "rank" : "ranks",
                  format_ranks(ranks)),
      {code::kUnknownWaits,
       "GPU events but no runtime calls, so time that the host spent waiting may count as its work",
       "convert the Kineto trace itself, if you have it"},
      std::ranges::find_if(runs, lacks_runtime_calls)->statistics);
}

bool lacks_gpu_events(const Run& run) {
  if (!run.is_timed() || !run.streams.empty()) return false;
  // The host trace names each tensor's device, so sample a few matrix operators for "cuda:".
  constexpr std::size_t kSample = 64;
  const auto is_on_gpu = [&](const auto& work) {
    return run.operators[work.first].record().json.find("\"cuda:") != std::string_view::npos;
  };
  return run.statistics[Count::kMissingKernels] > 0 ||
         std::ranges::any_of(run.calls, &pytorch::Call::is_on_device) ||
         std::ranges::any_of(std::span(run.work).first(std::min(run.work.size(), kSample)),
                             is_on_gpu);
}

void warn_of_missing_times(const Job& job, ImportStatistics& statistics) {
  warn_of_runs(
      job.runs, [](const Run& run) { return !run.is_timed(); }, "",
      {code::kNoTimes,
       "no device trace, so nothing there has a recorded time; only matrix operators and "
       "communication are modelled",
       "put each rank's Kineto trace beside its host trace"},
      statistics);
  warn_of_runs(
      job.runs, lacks_gpu_events, "THE GPU'S WORK IS MISSING: ",
      {code::kNoTimes,
       "no GPU events although a GPU was used, so the graph holds only the host's time",
       "record with ProfilerActivity.CUDA, and look for errors from CUPTI in the job's log"},
      statistics);
}

// A trace lists every device of its host, so pick the one that ran the first kernel.
RecordedDevice device_of(const Run& run) {
  const std::vector<Json>& devices = run.device->header["deviceProperties"].items();
  const auto is_kernel = [](const pytorch::Activity& activity) {
    return activity.stream != pytorch::kNone && activity.event->kind == pytorch::EventKind::kKernel;
  };
  const auto kernel = std::ranges::find_if(run.activities, is_kernel);
  const auto used = std::ranges::find_if(devices, [&](const Json& device) {
    return kernel != run.activities.end() &&
           pytorch::integer_in(device["id"]) == run.streams[kernel->stream].first;
  });
  const Json& device = used == devices.end() ? devices[0] : *used;
  // Intel's GPUs report compute units instead of streaming multiprocessors.
  const Json& units = device[device["numSms"].is_null() ? "maxComputeUnits" : "numSms"];
  return {device["name"].text(), device["totalGlobalMem"].as_unsigned().value_or(0),
          units.as_unsigned().value_or(0)};
}

// Returns the device of the first rank that used one, or else of the first that lists any.
RecordedDevice device_of(const Job& job) {
  const Run* best = nullptr;
  for (const Run& run : job.runs) {
    if (!run.device || run.device->header["deviceProperties"].items().empty()) continue;
    if (!best || (best->streams.empty() && !run.streams.empty())) best = &run;
  }
  return best ? device_of(*best) : RecordedDevice();
}

// etforge.capture notes how long a step took before the profiler began.
void warn_of_overhead(const Job& job, ImportStatistics& statistics) {
  // Steps vary a little anyway, and Kineto alone adds 10 to 20%.
  constexpr double kLargestSlowdown = 1.5;
  for (const Run& run : job.runs) {
    const std::uint64_t usual =
        run.device ? run.device->header["unprofiledStepNanoseconds"].as_unsigned().value_or(0) : 0;
    Nanoseconds shortest = INT64_MAX;
    for (pytorch::Index i = 0; usual > 0 && i + 1 < run.operators.size(); ++i) {
      if (run.operators[i].role() == pytorch::Role::kStep && run.operators[i + 1].parent == i)
        shortest = std::min(shortest, run.operators[i].length());
    }
    if (shortest == INT64_MAX) continue;
    const double slowdown = static_cast<double>(shortest) / static_cast<double>(usual);
    if (slowdown <= kLargestSlowdown) continue;
    statistics.warn(
        {code::kProfilerOverhead,
         fmt::format("recording made the steps {:.1f} times as long: on rank {} they take {}, but "
                     "took {} before the profiler began",
                     slowdown, run.rank, format_time(shortest),
                     format_time(static_cast<Nanoseconds>(usual))),
         "the excess is in the host's times; record without the host trace and without stacks"});
    return;
  }
}

}  // namespace

Conversion convert_recordings(const std::vector<Path>& files, const RecordingOptions& options) {
  Conversion result;
  ImportStatistics& statistics = result.report.statistics;
  const pytorch::OperatorTable table(options.operator_files, options.limits);
  std::vector<RecordedFile> recorded = split_merged(read_all(files, {&table}, options));
  for (RecordedFile& file : recorded) statistics.merge(std::move(file.statistics));
  Job job{.runs = pytorch::pair_files(recorded, options.step, statistics)};
  split_gpus(job.runs, options, statistics);
  parallel_for(job.runs.size(), [&](std::size_t i) { analyse(job.runs[i], table, options); });
  warn_of_unknown_waits(job.runs);
  number_ranks(job, options);
  pytorch::assign_groups(job);
  pytorch::match_calls(job);

  Nanoseconds first_start = INT64_MAX;
  for (const Run& run : job.runs)
    first_start = run.is_timed() ? std::min(first_start, run.start + run.clock) : first_start;
  TraceSet& set = result.set;
  set = {.graphs = std::vector<Graph>(job.runs.size()), .graph_of = job.run_of};
  result.report.ranks.resize(job.runs.size());
  parallel_for(job.runs.size(), [&](std::size_t i) {
    Run& run = job.runs[i];
    const Nanoseconds offset = run.is_timed() ? run.start + run.clock - first_start : 0;
    set.graphs[i] = pytorch::build_graph(job, run, offset);
    result.report.ranks[i] = describe(run, offset);
  });
  pytorch::add_stand_ins(job, set);
  set.provenance = {.files = std::vector<RankFile>(job.num_npus()),
                    .groups = std::move(job.groups)};
  warn_of_missing_times(job, statistics);
  warn_of_overhead(job, statistics);
  const UnknownWork unknown = find_unknown_work(set);
  statistics[Count::kUnknownKernels] = static_cast<std::uint64_t>(unknown.nodes);
  statistics.unknown_work_share = unknown.share();
  result.report.device = device_of(job);
  for (Run& run : job.runs) {
    set.provenance->files[run.rank].path = run.path();
    statistics.merge(std::move(run.statistics));
  }
  statistics.close();
  return result;
}

Linked link_recordings(const Path& host, const Path& device, std::optional<Rank> rank,
                       const RecordingOptions& options) {
  const pytorch::OperatorTable table(options.operator_files, options.limits);
  std::vector<RecordedFile> files = read_all({host, device}, {&table, true}, options);
  if (!files[0].has_nodes) {
    throw Error(
        code::kBadRecording,
        host.string() + " is no host trace" + (files[0].has_events ? ", but a Kineto trace" : ""),
        "the host trace is the one that ExecutionTraceObserver writes");
  }
  if (!files[1].has_events || files[1].has_nodes)
    throw Error(code::kBadRecording, device.string() + " is no Kineto trace",
                "that is the one that export_chrome_trace() writes");
  Linked result;
  Run run;
  run.rank = rank.value_or(files[1].header["distributedInfo"]["rank"].as_unsigned().value_or(0));
  run.host = files.data();
  run.device = &files[1];
  analyse(run, table, options);
  warn_of_unknown_waits({&run, 1});
  result.json = pytorch::linked_text(run, rank.has_value());
  for (ImportStatistics* part : {&files[0].statistics, &files[1].statistics, &run.statistics})
    result.statistics.merge(std::move(*part));
  result.statistics.close();
  return result;
}

}  // namespace etforge
