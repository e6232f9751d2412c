#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/base/progress.h"
#include "etforge/converter/pytorch/recording.h"
#include "etforge/driver/output_folder.h"
#include "etforge/driver/what_if.h"
#include "etforge/generator/syntax/source.h"
#include "etforge/input/identify.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {

namespace language {
struct ProbeReport;
}
class AlgorithmLibrary;
class Input;
class Workload;
struct SimulationOptions;

// Whether the value of this --set may be the name of a file.
bool may_name_file(std::string_view setting);

struct InputOptions {
  Settings settings;  // All of --set.
  std::optional<Rank> num_npus;
  ShapeRequest shape;
  std::string system;
  bool passes_unknown = false;  // Whether ASTRA-sim is a changed one.
  std::optional<Path> group_file;
  std::optional<std::uint64_t> step;    // Of a recorded run.
  std::vector<std::string> expansions;  // All of --expand, and of --algorithms.
  std::vector<std::string> algorithm_files;
  std::vector<std::string> operator_files;
  KernelTables kernel_tables;
  WhatIf what_if;                   // A load leaves it to the simulation, or to the writer.
  bool splits_gpus = true;          // Whether each GPU of a lone recorded process becomes an NPU.
  bool prefers_recordings = false;  // In a folder that has Chakra traces too.
  Path output_folder;  // Earlier output there gives the INPUT's name no second meaning.
  // For a workload, in place of the defaults.
  std::optional<Rank> usual_num_npus;
  std::optional<System> usual_system;
  // The compiled workload, if it is loaded many times.
  std::shared_ptr<const Workload> compiled;
  std::shared_ptr<const Input> loaded;     // If set, a load only applies these options to it.
  language::ProbeReport* probe = nullptr;  // If set, a workload runs as a probe of a search.
  bool allows_outline = false;  // See Outline. Only prepare() and the writer take such a set.
  bool fold = true;
  Limits limits;
  Progress progress;

  // Sets `compiled`, if `name` is a workload or a model. Returns the warnings about its reading.
  Diagnostics compile(const std::string& name);
  // Whether there is a compiled workload, and it has that parameter.
  bool has_parameter(std::string_view name) const;
  // Returns the files that the flags name, including the configuration in a --system folder.
  std::vector<Path> side_files() const;
  // The group file in a --system folder of the user's own, for traces that have none.
  std::optional<Path> group_file_of_system() const;
  FoldOptions folding() const { return {.fold = fold, .limits = limits}; }
};

// Any INPUT of the command line, loaded. Everything here throws Error.
class Input {
 public:
  // Tells by its content what `name` is.
  static Input load(const std::string& name, const InputOptions& options);
  // Several files or folders, which must be recordings of one run.
  static Input load_all(const std::vector<std::string>& names, const InputOptions& options);
  static Input from_workload(Source source, std::string name, const InputOptions& options);

  // A set that was made in memory. Of the options, only those that concern the system apply.
  static Input from_set(TraceSet set, std::string name, const InputOptions& options);

  // Whether load() would take `name` for a workload, of any language.
  static bool has_parameters(const std::string& name);

  // The set as it was evaluated or stored, so it may be lowered.
  TraceSet set;
  Origin origin;
  std::optional<ConversionReport> conversion;  // Of a recorded run.
  std::vector<std::string> printed;
  Diagnostics warnings;  // About how it was read.
  // Reads a rank's messages as stored, unsorted and unresolved. Set only for Chakra traces.
  std::function<TraceMessages(Rank)> stored_messages;

  bool is_workload() const { return is_workload_; }
  bool is_expanded() const { return is_expanded_; }
  // Does not count the idle rank that the lowering adds to a job of one.
  Rank num_npus() const { return num_npus_; }
  // Settled only when asked for, so that a count of NPUs that fits no default shape can still be
  // verified and measured.
  Platform platform() const { return choice_.settle(num_npus_, involved_flags_); }
  // Returns the platform's device and stack, without settling the shape.
  System without_network() const { return choice_.without_network(); }
  System own_system() const { return choice_.system(); }
  System for_any_size(System settled) const { return choice_.for_any_size(std::move(settled)); }
  // Whether it came with ASTRA-sim's files, and nothing has asked for others.
  bool has_stored_astra_config() const { return stored_config_.has_value(); }
  // The files that ASTRA-sim would be run with on the set as it is stored.
  AstraConfig stored_astra_config() const {
    return stored_config_ ? *stored_config_ : platform().astra;
  }
  // Whether the input's traces could be recovered from a folder that is written for this platform.
  bool keeps_stored_traces(const Platform& platform) const {
    return !is_expanded_ && !platform.system.imperfections.slows_compute();
  }
  // Fills in what a simulation takes from this input and from how it was loaded.
  void complete(SimulationOptions& simulation, const InputOptions& loading) const;

 private:
  explicit Input(PlatformChoice choice) : choice_(std::move(choice)) {}

  static Input from_name(const std::string& name, const InputOptions& options);
  static Input from_loaded(Input input, const std::string& name, const InputOptions& options);
  static Input from_compiled(const Workload& workload, std::string name,
                             const InputOptions& options);
  // A text workload or a FlexFlow graph.
  static Input from_foreign(ForeignKind kind, const std::string& name, const InputOptions& options);
  // Settles the platform now if any flag concerns it, so that every command reports its errors.
  void check_platform(const PlatformRequest& request);
  // Returns the number of NPUs that the platform fixes, if any. Refuses a --num_npus that differs.
  std::optional<Rank> fixed_num_npus(const InputOptions& options) const;
  // What --num_npus or else the platform asks for; 0 if neither does.
  Rank asked_num_npus(const InputOptions& options) const;
  // Gives collectives the algorithms that they or the options name.
  void expand(const InputOptions& options, AlgorithmLibrary library, bool has_algorithms);
  Input expanded(const InputOptions& options) &&;
  void refuse_other_num_npus(const std::string& name, const InputOptions& options) const;

  // In recorded.cc.
  static Input from_recordings(const std::vector<Path>& files, const std::string& name,
                               const InputOptions& options);
  void warn_of_stand_ins();

  // In stored.cc.
  static Input from_files(const RankFiles& files, const std::string& name,
                          const InputOptions& options);
  static Input from_json(const std::string& name, const InputOptions& options);
  // The shape that gives involved_dim its meaning. The first call's `flags` hold from then on.
  Shape shape_for(Rank num_npus, std::size_t flags);
  void adopt_traces(TraceSet traces, const std::string& name, const InputOptions& options);

  PlatformChoice choice_;
  Rank num_npus_ = 0;
  bool is_workload_ = false;
  bool has_measured_times_ = false;  // Of a workload.
  bool is_expanded_ = false;
  std::optional<std::size_t> involved_flags_;
  std::optional<AstraConfig> stored_config_;
};

}  // namespace etforge
