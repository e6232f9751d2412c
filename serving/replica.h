#pragma once

#include <deque>
#include <vector>

#include "etforge/serving/iteration_cost.h"
#include "etforge/serving/kv_cache.h"
#include "etforge/system/stack.h"

namespace etforge::serving {

// How a replica forms its batches. system/stack.h explains each.
struct Policy {
  Stack::Serving stack;
  bool has_prefix_cache = false;
  std::uint32_t recv_interval = 1;
  std::uint32_t batch_wait_steps = 0;
  double batch_wait_ratio = 0;
  Tokens draft_tokens = 0;
  double acceptance = 0;
  std::uint64_t seed = 0;
};

// What became of a request.
struct Outcome {
  Nanoseconds arrival = 0;
  Nanoseconds first_scheduled = -1;
  Nanoseconds first_token = -1;
  Nanoseconds finish = -1;
  std::uint32_t replica = 0;  // That gave its last token.
  Tokens cached_tokens = 0;   // Of its prompt, that the prefix cache had.
  std::uint32_t preemptions = 0;
};

struct TokenCounts {
  std::uint64_t inputs = 0;
  std::uint64_t reused = 0;      // Of those, found in the prefix cache.
  std::uint64_t recomputed = 0;  // In prefills after a preemption.
  std::uint64_t generated = 0;
};

// What the replicas of a server share. They add to the lists, and the server empties them.
struct Requests {
  const Load& load;
  std::vector<Outcome> outcomes;
  TokenCounts tokens;
  std::vector<RequestIndex> finished;
  std::vector<RequestIndex> prefilled;  // By a prefill pool, which holds their caches for now.
  std::vector<RequestIndex> awaited;    // By a decode pool, which has made room for their caches.
};

// What kept a waiting request out of a batch.
enum class Obstacle : std::uint8_t { kNone, kCache, kMaxSeqs, kMaxBatchTokens };
inline constexpr unsigned kObstacles = 4;

// One queue and one KV cache, and the scheduler that makes batches of them.
class Replica {
 public:
  // Tells apart the iterations that are in a pipeline at once.
  using Slot = std::uint32_t;
  struct Turn {
    Slot slot;
    Nanoseconds now;
    Nanoseconds planned_at;  // It cannot know of requests that came later.
    bool may_admit;
  };

  Replica(const Policy& policy, CacheSize cache, std::uint32_t stages, bool only_prefills,
          Requests& requests);

  // With `is_prefilled`, another replica has its cache and has made its first token.
  void add(RequestIndex request, Nanoseconds now, bool is_prefilled = false);
  void plan(const Turn& turn, BatchShape& batch);
  void complete(Slot slot, Nanoseconds now);
  // These two end a transfer of a cache, on the replica that sent it and the one that awaited it.
  void drop_sent(RequestIndex request);
  void take_received(RequestIndex request);

  std::size_t waiting() const { return waiting_.size(); }
  std::size_t running() const { return running_.size(); }
  const KvCache& cache() const { return cache_; }
  std::uint32_t known_blocks(RequestIndex request) const;
  Obstacle obstacle() const { return obstacle_; }  // In the latest plan.

 private:
  static constexpr Slot kReady = ~Slot{0};
  static constexpr Slot kInTransfer = kReady - 1;

  struct Sequence {
    RequestIndex request;
    Tokens tokens;        // The prompt, and what has been generated.
    Tokens last;          // How many it has when it is done here.
    Tokens computed = 0;  // How many are in the cache.
    Tokens planned = 0;   // For the iteration in `slot`.
    Slot slot = kReady;
    KvCache::Holding holding;
    bool is_decoding = false;
  };
  struct Queued {
    Sequence sequence;
    Nanoseconds since;
  };

  KvCache::Prefix prefix_of(RequestIndex request) const;
  Tokens budget_left(const BatchShape& batch) const { return max_batch_tokens_ - batch.tokens; }
  void plan_chunk(Sequence& sequence, Slot slot, BatchShape& batch);
  void plan_prompts(Slot slot, BatchShape& batch);
  // False if it had to preempt.
  bool plan_decodes(Slot slot, BatchShape& batch);
  // Preempts the latest ready sequence from `first` on.
  void preempt(std::size_t first);
  bool waits_for_more(const BatchShape& batch);
  void admit(const Turn& turn, BatchShape& batch);
  Obstacle admit_first(const Turn& turn, BatchShape& batch);
  Bytes output_reserve(const Sequence& newcomer) const;
  Tokens accepted_tokens(const Sequence& sequence) const;
  void complete_chunk(Sequence& sequence, Nanoseconds now);
  void retire(const Sequence& sequence, Nanoseconds now);

  const Policy& policy_;
  Requests& requests_;
  KvCache cache_;
  Tokens max_batch_tokens_;
  std::uint32_t stages_;
  bool only_prefills_;
  std::deque<Queued> waiting_;
  std::vector<Sequence> running_;  // In order of admission.
  std::unordered_map<RequestIndex, KvCache::Holding> unsent_;
  std::size_t prefilling_ = 0;  // Among the running.
  Nanoseconds seen_until_ = 0;  // When it last looked for new requests.
  std::uint32_t steps_without_look_ = 0;
  std::uint32_t steps_waited_ = 0;
  double reserved_share_;
  Obstacle obstacle_ = Obstacle::kNone;
};

}  // namespace etforge::serving
