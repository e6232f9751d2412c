#include "etforge/serving/request_router.h"

#include <array>

namespace etforge::serving {

std::string_view name_of(Router router) {
  static constexpr std::array<std::string_view, kRouters> kNames = {"least-load", "round-robin",
                                                                    "prefix"};
  return kNames.at(static_cast<std::size_t>(router));
}

RequestRouter::RequestRouter(Router rule, std::span<const Replica> replicas, const Load& load)
    : rule_(rule), replicas_(replicas), load_(load), held_(replicas.size()) {
  for (std::uint32_t i = 0; i < replicas.size(); ++i) by_load_.emplace_hint(by_load_.end(), 0, i);
}

std::uint32_t RequestRouter::choose(RequestIndex request) {
  const auto turn = static_cast<std::uint32_t>(routed_++ % replicas_.size());
  if (rule_ == Router::kRoundRobin) return turn;
  if (rule_ == Router::kPrefix && load_.requests[request].ids > 0) {
    if (const std::optional<std::uint32_t> replica = with_longest_prefix(request, turn))
      return *replica;
  }
  return least_loaded(turn);
}

void RequestRouter::reorder(std::uint32_t replica, std::size_t held) {
  auto entry = by_load_.extract({held_[replica], replica});
  entry.value().first = held_[replica] = held;
  by_load_.insert(std::move(entry));
}

std::uint32_t RequestRouter::least_loaded(std::uint32_t turn) const {
  const auto [least, first] = *by_load_.begin();
  const auto next = by_load_.lower_bound({least, turn});
  return next != by_load_.end() && next->first == least ? next->second : first;
}

std::optional<std::uint32_t> RequestRouter::with_longest_prefix(RequestIndex request,
                                                                std::uint32_t turn) const {
  std::optional<std::uint32_t> best;
  std::uint64_t longest = 0;
  for (std::size_t k = 0; k < replicas_.size(); ++k) {
    const auto i = static_cast<std::uint32_t>((turn + k) % replicas_.size());
    if (replicas_[i].waiting() > 0) continue;
    const std::uint64_t known = replicas_[i].known_blocks(request);
    if (2 * known * load_.prefix_block < load_.requests[request].input_tokens) continue;
    if (best && (known < longest || (known == longest && held_[i] >= held_[*best]))) continue;
    best = i;
    longest = known;
  }
  return best;
}

}  // namespace etforge::serving
