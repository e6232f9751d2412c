// etforge as a library: each command is one function from a request to a result. No function here
// prints, exits or throws; a failure is an error among the result's findings. A request's members
// are the command's flags, which its --help explains, and text is written as it is there.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etforge/api/context.h"
#include "etforge/api/result.h"
#include "etforge/api/traces.h"
#include "etforge/base/settings.h"

namespace etforge::api {

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;
using Number = std::optional<std::uint64_t>;
using Share = std::optional<double>;  // 0.02 is 2%.

// An INPUT: the name of a bundled workload, a path, the text of a workload, or loaded traces.
struct InputSource {
  InputSource(std::string name_or_path) : name(std::move(name_or_path)) {}
  InputSource(const char* name_or_path) : name(name_or_path) {}
  InputSource(std::shared_ptr<const Traces> loaded)
      : name(loaded->name), traces(std::move(loaded)) {}

  std::string name;
  Text workload_text;  // If it is set, `name` is only what messages call it.
  std::shared_ptr<const Traces> traces;
};
// Only the files of one recording may be several.
using Inputs = std::vector<InputSource>;

// What describes a job and its system, for every command that takes an INPUT.
struct Job {
  Number num_npus;
  Settings set;
  Text dims;
  Number num_dims;
  Text system;
  bool pass_unknown = false;
  Text stack;
  Texts kernels;
  Text fabric;
  Text placement;
  Text comm_group;
  Number step;
  Texts operators;
  Texts expand;
  Texts algorithms;
  Texts slow_rank;
  Texts slow_link;
  Text jitter;
  Text seed;
  bool no_fold = false;
  // These two are only for the commands that simulate the job or write it as a folder.
  Text host;
  Texts scale;
};

// The engine, and what it models afresh.
struct Timing {
  Text engine;
  bool congestion_aware = false;
  bool recost = false;
  bool recost_network = false;
  bool recost_compute = false;
  Text astra_sim;
  Text timeout;
};

// The part of a graph that is drawn, and the bounds on Graphviz.
struct DrawnPart {
  Texts nodes;
  Text match;
  Number around;
  Number max_drawn;
  Number timeout;
};

struct JobRequest {
  Inputs inputs;
  Job job;
};
struct LoadResult : Result {
  std::shared_ptr<const Traces> traces;  // Null after a failure.
};
// Reads or evaluates an input once, for any number of later calls.
LoadResult load(const JobRequest& request, const Context& context = {});
Result stats(const JobRequest& request, const Context& context = {});

struct FolderRequest {
  Inputs inputs;
  Job job;
  Text output;
  Text target;
  bool ns3 = false;
  bool gzip = false;
  Text ranks;
  Text shard;
};
Result generate(const FolderRequest& request, const Context& context = {});
Result convert(const FolderRequest& request, const Context& context = {});

struct VerifyRequest {
  Inputs inputs;
  Job job;
  Text target;
};
Result verify(const VerifyRequest& request, const Context& context = {});

struct SimulateRequest {
  Inputs inputs;
  Job job;
  Timing timing;
  bool per_rank = false;
  Text timeline;
  Text timeline_ranks;
  Text flows;
  Text links;
  Text record;
  Text output;
};
Result simulate(const SimulateRequest& request, const Context& context = {});

struct ExplainRequest {
  Inputs inputs;
  Job job;
  Timing timing;  // Its engine must be the builtin one.
  Number top;
  Text by;
};
Result explain(const ExplainRequest& request, const Context& context = {});

struct CompareRequest {
  // The flags that end in `_a` or `_b`.
  struct Side {
    Settings set;
    Text system;
    Number num_npus;
    Number step;
    Number steps;
    bool recost = false;
  };

  Inputs inputs;
  Job job;
  std::array<Side, 2> sides;
  Share tolerance;
  Share time_tolerance;
  Number rank;
  bool all = false;
  bool recost = false;
  Text output;
};
Result compare(const CompareRequest& request, const Context& context = {});

struct CalibrateRequest {
  Inputs inputs;
  Job job;
  Text output;
  Share holdout;
};
Result calibrate(const CalibrateRequest& request, const Context& context = {});

// A server and its load. `etforge serve --help` explains each.
struct Serving {
  Text requests;
  Number concurrency;
  Text rate;
  Number num_requests;
  Text input_tokens;
  Text output_tokens;
  Number max_batch_tokens;
  Number max_seqs;
  Text memory_fraction;
  bool prefix_cache = false;
  Number recv_interval;
  Number batch_wait_steps;
  Text batch_wait_ratio;
  Text router;
  Number prefill_npus;
  Settings prefill_set;
  Number draft_tokens;
  Number draft_layers;
  Text acceptance;
};

struct ServeRequest {
  Inputs inputs;
  Job job;  // Only its `set`, `num_npus`, `system`, `stack`, `kernels`, `fabric` and `seed`.
  Serving serving;
  Texts output;
  Text traces;
  Text window;
};
Result serve(const ServeRequest& request, const Context& context = {});

struct SweepRequest {
  Inputs inputs;
  Job job;
  Timing timing;
  Texts vary;
  Texts output;
  Number top;
  bool all = false;
  Number limit;
  Text journal;
  Text shard;
  // With any of these, given or varied, it sweeps a server.
  Serving serving;
  Texts slo;
};
Result sweep(const SweepRequest& request, const Context& context = {});

struct ExportRequest {
  Inputs inputs;
  Job job;
  Text output;
  Number rank;
  DrawnPart drawn;
};
// The command `export`, whose name C++ reserves.
Result export_input(const ExportRequest& request, const Context& context = {});

struct ReportRequest {
  Inputs inputs;
  Job job;
  Timing timing;
  Text output;
  Text timeline_ranks;
  Number max_slices;
};
Result report(const ReportRequest& request, const Context& context = {});

struct ProveRequest {
  Inputs inputs;  // The algorithm's name.
  Texts algorithms;
  Number num_npus;
  Text dims;
};
Result prove(const ProveRequest& request, const Context& context = {});

struct ListRequest {
  Inputs inputs;  // Empty, or what to describe.
  bool source = false;
};
Result list(const ListRequest& request, const Context& context = {});

}  // namespace etforge::api
