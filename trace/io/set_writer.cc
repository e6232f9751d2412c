#include "etforge/trace/io/set_writer.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include <fmt/format.h>

#include "etforge/base/checksum.h"
#include "etforge/base/gzip.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/io/et_writer.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {
namespace {

constexpr NodeIndex kNodesInPart = 1024;
constexpr int kGzipLevel = 1;
constexpr std::uint64_t kDiskBlock = 4096;

// Returns a loose upper bound on the file's size, without encoding the graph.
Total most_bytes(const Graph& graph) {
  constexpr std::size_t kMostFraming = 300;
  Total bytes = kDiskBlock + graph.header.size() + graph.dependencies.size() * std::size_t{10};
  for (NodeIndex index = 0; index < graph.size(); ++index)
    bytes += kMostFraming + graph.name(graph.nodes[index]).size() +
             graph.extras(graph.nodes[index]).size() + graph.carried.of(index).size();
  return bytes;
}

// Throws Error if the files would exceed `space`. `classes` lists each graph's ranks to write.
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

struct FileSummary {
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

// Encodes parts in parallel while earlier ones are written, so the whole file is never in memory.
FileSummary write_in_parts(const TraceSet& set, Rank rank, std::span<const std::string> group_names,
                           OutputFile file) {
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
  RunningChecksum checksum;
  const auto begin_part = [&](std::size_t index) {
    Part& part = parts[index];
    part.first = next;
    part.end = std::min(next + kNodesInPart, graph.size());
    part.rounder = rounder;
    for (; next < part.end; ++next) rounder.next(graph.nodes[next].duration);
    return part.first < part.end;
  };
  const auto encode = [&](std::size_t index) {
    Part& part = parts[index];
    part.bytes = part.encoder.encode_part(rank, group_names, part.first, part.end, part.rounder);
  };
  run_pipeline(parts.size(), begin_part, encode, [&](std::size_t index) {
    file.write(parts[index].bytes);
    checksum.add(parts[index].bytes);
    bytes += parts[index].bytes.size();
  });
  file.close();
  return {bytes, checksum.value()};
}

// Returns, for each graph, the ranks that `wants` selects.
std::vector<std::vector<Rank>> chosen_ranks(const TraceSet& set,
                                            const std::function<bool(Rank)>& wants) {
  std::vector<std::vector<Rank>> classes = set.ranks_by_graph();
  for (std::vector<Rank>& ranks : classes) {
    if (wants) std::erase_if(ranks, std::not_fn(wants));
  }
  return classes;
}

struct RankInBatch {
  Rank rank;
  bool is_alone;
  RankEncoder& encoder;
  std::span<const std::string> group_names;
};

// Visits ranks in parallel batches. Each batch encodes its graph once and then patches it.
WrittenRanks for_each_rank(const TraceSet& set, const GroupNames& names,
                           const std::vector<std::vector<Rank>>& classes,
                           const std::function<FileSummary(const RankInBatch&)>& visit) {
  constexpr std::size_t kRanksInBatch = 128;
  const std::size_t in_batch = set.outline ? kRanksInBatch / 16 : kRanksInBatch;
  std::vector<std::span<const Rank>> batches;
  for (const std::span<const Rank> ranks : classes) {
    for (std::size_t at = 0; at < ranks.size(); at += in_batch)
      batches.push_back(ranks.subspan(at, std::min(in_batch, ranks.size() - at)));
  }
  std::vector<std::vector<FileSummary>> files(batches.size());
  parallel_for(batches.size(), [&](std::size_t i) {
    Graph own;
    RankEncoder encoder(set.outline ? own = set.graph(batches[i][0]) : set.graph(batches[i][0]),
                        set.lowered_from);
    std::vector<std::string> group_names;
    for (const Rank rank : batches[i]) {
      if (set.outline) {
        own = set.graph(rank);
        set.outline->fill_in(rank, own);
        encoder.forget();
      }
      names.names_for(rank, group_names);
      files[i].push_back(
          visit({rank, batches[i].size() == 1 && !set.outline, encoder, group_names}));
    }
  });
  WrittenRanks written;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (std::size_t k = 0; k < batches[i].size(); ++k) {
      written.bytes += files[i][k].bytes;
      written.checksums.emplace_hint(written.checksums.end(), batches[i][k],
                                     static_cast<std::uint32_t>(files[i][k].checksum));
    }
  }
  return written;
}

}  // namespace

WrittenRanks write_rank_files(const TraceSet& set, const GroupNames& names, std::string_view prefix,
                              const StagedFolder& folder, const Progress& progress,
                              const RankFileChoice& choice) {
  const std::vector<std::vector<Rank>> classes = chosen_ranks(set, choice.wants);
  std::uint64_t total = 0;
  for (const std::vector<Rank>& ranks : classes) total += ranks.size();
  check_space(set, names, classes, choice.gzip, folder.space());

  const auto write = [&](const RankInBatch& each) -> FileSummary {
    const std::string name = rank_file_name(prefix, each.rank);
    if (!choice.gzip && each.is_alone && set.graph(each.rank).size() > kNodesInPart)
      return write_in_parts(set, each.rank, each.group_names, folder.open(name));
    const std::string_view content = each.encoder.encode(each.rank, each.group_names);
    const std::uint64_t checksum = checksum_of(content);
    if (!choice.gzip) {
      folder.write(name, content);
      return {content.size(), checksum};
    }
    const std::string packed = gzipped(content, kGzipLevel);
    folder.write(name + ".gz", packed);
    return {packed.size(), checksum};
  };
  std::atomic<std::uint64_t> done = 0;
  return for_each_rank(set, names, classes, [&](const RankInBatch& each) {
    const FileSummary file = write(each);
    if (progress) progress(++done, total);
    return file;
  });
}

RankChecksums rank_checksums(const TraceSet& set, const GroupNames& names,
                             const std::function<bool(Rank)>& wants) {
  const auto encode = [](const RankInBatch& each) {
    return FileSummary{.checksum = checksum_of(each.encoder.encode(each.rank, each.group_names))};
  };
  return for_each_rank(set, names, chosen_ranks(set, wants), encode).checksums;
}

}  // namespace etforge
