#pragma once

#include <optional>
#include <set>
#include <span>

#include "etforge/serving/replica.h"

namespace etforge::serving {

enum class Router : std::uint8_t { kLeastLoad, kRoundRobin, kPrefix };
inline constexpr unsigned kRouters = 3;
std::string_view name_of(Router router);

// Chooses among the replicas of one pool. Ties go round, so that a light load uses them all.
//
// The rule `prefix` prefers a replica that has half of the prompt and no queue, and otherwise takes
// the least load: a prefix that all requests share must not draw them all to one replica.
class RequestRouter {
 public:
  // The replicas must be empty. They and `load` must outlive this.
  RequestRouter(Router rule, std::span<const Replica> replicas, const Load& load);

  // Returns an index into the replicas.
  std::uint32_t choose(RequestIndex request);
  // Call it whenever that replica may have gained or lost a request.
  void update(std::uint32_t replica) {
    const std::size_t held = replicas_[replica].waiting() + replicas_[replica].running();
    if (held != held_[replica]) reorder(replica, held);
  }

 private:
  void reorder(std::uint32_t replica, std::size_t held);
  // In both, the first from `turn` on wins a tie.
  std::uint32_t least_loaded(std::uint32_t turn) const;
  std::optional<std::uint32_t> with_longest_prefix(RequestIndex request, std::uint32_t turn) const;

  Router rule_;
  std::span<const Replica> replicas_;
  const Load& load_;
  std::uint64_t routed_ = 0;
  std::vector<std::size_t> held_;  // By replica: the requests that wait or run.
  std::set<std::pair<std::size_t, std::uint32_t>> by_load_;  // Those, each with its replica.
};

}  // namespace etforge::serving
