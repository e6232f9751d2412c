// A user's file of measured kernel times. docs/systems.md gives its columns.
//
// The time is in `time_us`, the same with `ns`, `ms` or `s`, or `time` with a unit in each cell;
// `latency` and `duration` do too. In decoding, `tokens` is the context. A table of latent
// attention has DeepSeek-V3's heads. A `dtype` such as `fp8_block` is preferred by a job with that
// precision, and a later table outranks an earlier one.
//
// A table of transfers, or of whole expert layers, gets a warning and is not used. So does a row
// without a time. Rows that beat the device's peaks get a warning, and are used.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "etforge/base/diagnostic.h"
#include "etforge/base/files.h"
#include "etforge/system/kernel_shape.h"
#include "etforge/system/system.h"

namespace etforge {

struct KernelRow {
  KernelSizes sizes{};
  double time = 0;  // In nanoseconds.
};

// The measured times of one family.
struct KernelSeries {
  // Sorts the rows, and replaces those of equal sizes by their median. There must be at least one.
  explicit KernelSeries(std::vector<KernelRow> measured);

  std::vector<KernelRow> rows;
  KernelSizes least{};
  KernelSizes most{};
};

struct KernelTable {
  // The rows that differ only in their sizes. A label is empty if the table does not give it.
  struct Part {
    std::string device;
    std::string engine;
    std::string precision;  // The dtype as plain_word() gives it, which may name a recipe.
    KernelFamily family;
    std::shared_ptr<const KernelSeries> series;
    // The highest rates that a row implies, counting only bytes that cannot fit a cache.
    double flop_rate = 0;
    double byte_rate = 0;
  };

  std::string name;  // As it was given.
  Path file;         // Or the folder of a recording.
  std::vector<Path> files_read;
  std::vector<Part> parts;  // In the order of their first rows.
  Diagnostics warnings;

  // `name` is a path, which may be followed by a choice of rows, as in
  // "gemm.tsv:device=H100,engine=vllm". Throws Error.
  static std::shared_ptr<const KernelTable> read(const std::string& name, const Limits& limits);
};

// Whether a row is faster than the device's peaks allow.
bool beats_hardware(const KernelTable::Part& part, const Device& device);

// Where tables have the same kernel, the last one counts.
using KernelTables = std::vector<std::shared_ptr<const KernelTable>>;

}  // namespace etforge
