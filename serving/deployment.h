#pragma once

#include <memory>

#include "etforge/serving/model_cost.h"
#include "etforge/serving/server.h"

namespace etforge::serving {

inline constexpr std::string_view kUsualServingStack = "vllm";

inline constexpr std::array<std::string_view, 3> kPoolLimits = {"max_batch_tokens", "max_seqs",
                                                                "memory_fraction"};

// Where a model runs.
struct DeploymentOptions {
  InputOptions input;
  // If not 0, so many of the NPUs, the first ones, only prefill.
  Rank prefill_npus = 0;
  Settings prefill_settings;  // Further ones for those, which may also be those of kPoolLimits.
  Tokens draft_tokens = 0;
  std::uint32_t draft_layers = 1;
};

// How it is run. What is empty is left to the stack.
struct ServerOptions {
  std::optional<Tokens> max_batch_tokens;
  std::optional<std::uint32_t> max_seqs;
  std::optional<double> memory_fraction;
  Policy policy;  // Without its stack and its drafted tokens.
  Router router = Router::kLeastLoad;
};

// A message between two NPUs, which carries a part of a sequence's cache.
struct CacheMessage {
  Rank from;
  Rank to;
  Bytes bytes;
};

// A model on its NPUs, ready for any load whose sequences are no longer than those of `load`.
// Everything here throws Error.
class Deployment {
 public:
  struct PlacedPool {
    Rank first_npu;
    ServedModel model;
    std::optional<ServedModel> draft;
    Stack stack;
    std::unique_ptr<ModelCost> cost;

    std::uint32_t engines() const { return model.num_npus() / model.engine_npus(); }
  };

  Deployment(const std::string& name, DeploymentOptions options, const Load& load);
  // The costs point into it.
  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;

  const std::string& name() const { return name_; }
  Rank num_npus() const { return num_npus_; }
  const System& system() const { return pools_.back().model.platform().system; }  // Of one engine.
  // For all NPUs, with idle ones to fill the last machine.
  const InputOptions& cluster_options() const { return options_.input; }
  Rank cluster_npus() const { return *options_.input.num_npus; }
  const Diagnostics& warnings() const { return warnings_; }
  std::span<PlacedPool> pools() { return pools_; }
  std::span<const PlacedPool> pools() const { return pools_; }

  // Changes the constants of a pool's stack, but not its defaults for the model.
  void use_stack(PlacedPool& pool, const Stack& stack) const;
  // It must not outlive this deployment, or a later use_stack().
  Server server(const ServerOptions& options);
  // The replicas are numbered as in a Server.
  std::vector<CacheMessage> cache_messages(std::uint32_t from, std::uint32_t to, Tokens tokens);

 private:
  void add_pool(InputOptions options, const std::string& npus_source, const Load& load);
  Nanoseconds transfer_time(std::uint32_t from, std::uint32_t to, Tokens tokens);

  std::string name_;
  DeploymentOptions options_;
  Rank num_npus_ = 0;
  std::optional<Platform> cluster_;  // Settled for the first transfer.
  Diagnostics warnings_;
  std::vector<PlacedPool> pools_;
  std::optional<CacheSize> sent_size_;
  // By the two replicas and the tokens.
  std::map<std::array<std::uint32_t, 3>, Nanoseconds> transfer_times_;
};

}  // namespace etforge::serving
