// What an INPUT of the command line is, told by its content.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "etforge/generator/syntax/source.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {

// Inputs that are one text file in a language other than etforge's.
enum class ForeignKind : std::uint8_t { kTextWorkload, kFlexFlow, kJsonTraces };

// Detects the kind from the file's start. Empty for other files, and for a pipe (readable once).
std::optional<ForeignKind> detect_foreign(const Path& path);

struct InputIdentity {
  enum class Kind : std::uint8_t {
    kUnknown,
    kRecordings,
    kForeign,
    kWorkload,  // What find_workload() takes.
    kModelFolder,
    kTraces,
  };

  Kind kind = Kind::kUnknown;
  // Each is set for its own kind.
  std::vector<Path> recordings;
  ForeignKind foreign{};
  std::string model_config;
  RankFiles traces;
};

// `prefers_recordings` decides for a folder with both recordings and Chakra traces. Throws Error on
// a file that cannot be read, and on traces that do not form a single set.
InputIdentity identify_input(const std::string& name, bool prefers_recordings = false);

// A warning if the name could also mean something other than what identify_input() takes. With
// `is_output`, it names the folder that is being written, so earlier output there does not count.
Diagnostics find_second_meaning(const std::string& name, bool prefers_recordings, bool is_output);

// The files that make up the INPUT, apart from what a workload imports or reads.
std::vector<Path> files_of_input(const std::string& name, bool prefers_recordings,
                                 const Limits& limits);

// Finds a bundled workload by its name, with or without `.workload`.
std::optional<Source> find_bundled_workload(const std::string& name);

// The workload that `name` means, a file before a bundled one; empty if it means none. A model's
// config.json becomes a workload.
std::optional<Source> find_workload(const std::string& name, const Limits& limits,
                                    Diagnostics& warnings);

// The same for a name that may be any kind of INPUT.
std::optional<Source> workload_source(const std::string& name, const Limits& limits,
                                      Diagnostics& warnings);

// The bundled workloads that are meant to be run, which are those outside folders.
std::vector<std::string> runnable_workloads();

}  // namespace etforge
