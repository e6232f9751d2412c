#include "etforge/trace/set_writer.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/gzip.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/et_writer.h"
#include "etforge/trace/rank_files.h"

namespace etforge {
namespace {

constexpr NodeIndex kNodesInPart = 1024;
constexpr int kGzipLevel = 1;
constexpr std::uint64_t kDiskBlock = 4096;

// Far more than its file takes, and far quicker to tell.
Total most_bytes(const Graph& graph) {
  constexpr std::size_t kMostFraming = 300;
  Total bytes = kDiskBlock + graph.header.size() + graph.dependencies.size() * std::size_t{10};
  for (NodeIndex index = 0; index < graph.size(); ++index)
    bytes += kMostFraming + graph.name(graph.nodes[index]).size() +
             graph.extras(graph.nodes[index]).size() + graph.carried.of(index).size();
  return bytes;
}

// `classes` has the ranks to be written of each graph.
void check_space(const TraceSet& set, const GroupNames& names,
                 const std::vector<std::vector<Rank>>& classes, bool gzip, std::uintmax_t space) {
  const auto sum_of = [&](const std::function<Total(Rank)>& bytes_of) {
    std::vector<Total> sizes(classes.size());
    parallel_for(classes.size(), [&](std::size_t i) {
      sizes[i] = classes[i].empty() ? 0 : classes[i].size() * bytes_of(classes[i][0]);
    });
    return std::accumulate(sizes.begin(), sizes.end(), Total{0});
  };
  if (sum_of([&](Rank rank) { return most_bytes(set.graph(rank)); }) <= space) return;
  const Total needed = sum_of([&](Rank rank) {
    RankEncoder encoder(set.graph(rank), set.lowered_from);
    std::vector<std::string> group_names;
    names.names_for(rank, group_names);
    const std::string_view content = encoder.encode(rank, group_names);
    return divide_up(gzip ? gzipped(content, kGzipLevel).size() : content.size(), kDiskBlock) *
           kDiskBlock;
  });
  if (needed <= space) return;
  throw Error(code::kNoSpace,
              fmt::format("the traces would take {}, but the disk has {} free",
                          format_bytes(needed), format_bytes(space)),
              gzip ? "write only some with --ranks"
                   : "pack them with --gzip, or write only some with --ranks");
}

// Parts are encoded on all threads while earlier ones are written, and the file is never held
// whole.
std::uint64_t write_in_parts(const TraceSet& set, Rank rank,
                             std::span<const std::string> group_names, OutputFile file) {
  struct Part {
    RankEncoder encoder;
    NodeIndex first = 0;
    NodeIndex end = 0;
    MicrosecondRounder rounder;
    std::string_view bytes;
  };
  const Graph& graph = set.graph(rank);
  std::vector<Part> parts(2 * thread_count(), {RankEncoder(graph, set.lowered_from)});
  NodeIndex next = 0;
  MicrosecondRounder rounder;
  std::uint64_t bytes = 0;
  const auto begin_part = [&](std::size_t slot) {
    Part& part = parts[slot];
    part.first = next;
    part.end = std::min(next + kNodesInPart, graph.size());
    part.rounder = rounder;
    for (; next < part.end; ++next) rounder.next(graph.nodes[next].duration);
    return part.first < part.end;
  };
  const auto encode = [&](std::size_t slot) {
    Part& part = parts[slot];
    part.bytes = part.encoder.encode_part(rank, group_names, part.first, part.end, part.rounder);
  };
  run_pipeline(parts.size(), begin_part, encode, [&](std::size_t slot) {
    file.write(parts[slot].bytes);
    bytes += parts[slot].bytes.size();
  });
  file.close();
  return bytes;
}

}  // namespace

Total write_rank_files(const TraceSet& set, const GroupNames& names, std::string_view prefix,
                       const StagedFolder& folder, const Progress& progress,
                       const RankFileChoice& choice) {
  // A batch encodes its graph once and patches it from then on.
  constexpr std::size_t kRanksInBatch = 128;
  std::vector<std::vector<Rank>> classes = set.ranks_by_graph();
  std::uint64_t total = 0;
  for (std::vector<Rank>& ranks : classes) {
    if (choice.wants) std::erase_if(ranks, std::not_fn(choice.wants));
    total += ranks.size();
  }
  check_space(set, names, classes, choice.gzip, folder.space());
  std::vector<std::span<const Rank>> batches;
  for (const std::span<const Rank> ranks : classes) {
    for (std::size_t at = 0; at < ranks.size(); at += kRanksInBatch) {
      batches.push_back(ranks.subspan(at, std::min(kRanksInBatch, ranks.size() - at)));
    }
  }

  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> done = 0;
  parallel_for(batches.size(), [&](std::size_t i) {
    RankEncoder encoder(set.graph(batches[i][0]), set.lowered_from);
    std::vector<std::string> group_names;
    for (const Rank rank : batches[i]) {
      names.names_for(rank, group_names);
      if (choice.gzip) {
        const std::string content = gzipped(encoder.encode(rank, group_names), kGzipLevel);
        folder.write(rank_file_name(prefix, rank) + ".gz", content);
        bytes += content.size();
      } else if (batches[i].size() == 1 && set.graph(rank).size() > kNodesInPart) {
        bytes += write_in_parts(set, rank, group_names, folder.open(rank_file_name(prefix, rank)));
      } else {
        const std::string_view content = encoder.encode(rank, group_names);
        folder.write(rank_file_name(prefix, rank), content);
        bytes += content.size();
      }
      if (progress) progress(++done, total);
    }
  });
  return bytes;
}

}  // namespace etforge
