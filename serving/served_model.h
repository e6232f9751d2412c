#pragma once

#include <map>

#include "etforge/input/input.h"
#include "etforge/serving/kv_cache.h"
#include "etforge/trace/model_facts.h"

namespace etforge::serving {

// One pass of a model on one replica. A decode has `length` tokens of context in each sequence.
struct PassShape {
  bool is_decode;
  std::uint32_t sequences;
  Tokens length;

  auto operator<=>(const PassShape&) const = default;
};

// A model under one layout, as the graphs of its passes on one engine. Everything here throws
// Error.
class ServedModel {
 public:
  // `options` are for the whole pool, and have the compiled workload. No sequence is longer than
  // `longest`. `npus_source` names what gave their number, for messages.
  ServedModel(std::string name, InputOptions options, Tokens longest,
              std::string npus_source = "--num_npus");

  Rank num_npus() const { return num_npus_; }
  Rank engine_npus() const { return tp_ * replicas_per_engine_ * stages_; }
  std::uint32_t replicas_per_engine() const { return replicas_per_engine_; }
  std::uint32_t stages() const { return stages_; }
  Tokens longest() const { return longest_; }
  // Counted from the pool's first NPU and first replica.
  std::vector<Rank> npus_of(std::uint32_t replica) const;
  std::uint64_t parameter_count() const { return parameter_count_; }
  const Platform& platform() const { return platform_; }  // Of one engine.
  const Diagnostics& warnings() const { return warnings_; }

  // A prefill of about so many tokens, in as few sequences as the longest allows.
  PassShape prefill_of(Tokens tokens) const;
  TraceSet evaluate(PassShape shape) const { return load(shape).set; }
  // The same, but it is kept for later calls.
  const TraceSet& graphs(PassShape shape);
  // The same model cut to its first layers, on the NPUs of one stage.
  ServedModel cut_to(std::uint32_t layers) const;

  Bytes weight_bytes() { return bytes_of(MemoryKind::kWeights, {true, 1, longest_}); }
  // Without a capacity.
  CacheSize sequence_size(const Stack::Serving& stack);
  // With what the stack's rule leaves for the cache.
  CacheSize cache_size(const Stack& stack);

 private:
  InputOptions with_shape(PassShape shape) const;
  Input load(PassShape shape) const { return Input::load(name_, with_shape(shape)); }
  Bytes bytes_of(MemoryKind kind, PassShape shape);

  std::string name_;
  InputOptions options_;
  Tokens longest_;
  Rank num_npus_ = 0;
  Rank tp_ = 1;
  std::uint32_t replicas_per_engine_ = 1;
  std::uint32_t stages_ = 1;
  std::uint64_t parameter_count_ = 0;
  Platform platform_;
  Diagnostics warnings_;
  std::map<PassShape, TraceSet> known_;
};

}  // namespace etforge::serving
