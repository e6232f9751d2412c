#include "etforge/serving/replica.h"

#include <algorithm>
#include <cmath>

#include "etforge/base/hash.h"

namespace etforge::serving {

Replica::Replica(const Policy& policy, CacheSize cache, std::uint32_t stages, bool only_prefills,
                 Requests& requests)
    : policy_(policy),
      requests_(requests),
      cache_(cache, requests.load.prefix_block),
      max_batch_tokens_(static_cast<Tokens>(policy.stack.max_batch_tokens)),
      stages_(stages),
      only_prefills_(only_prefills),
      reserved_share_(policy.stack.output_reserve) {}

KvCache::Prefix Replica::prefix_of(RequestIndex request) const {
  if (!policy_.has_prefix_cache) return {};
  return requests_.load.prefix_of(requests_.load.requests[request]);
}

std::uint32_t Replica::known_blocks(RequestIndex request) const {
  return cache_.known_blocks(prefix_of(request));
}

void Replica::add(RequestIndex request, Nanoseconds now, bool is_prefilled) {
  const Request& lengths = requests_.load.requests[request];
  const Tokens prompt = lengths.input_tokens;
  waiting_.push_back({{.request = request,
                       .tokens = is_prefilled ? prompt + 1 : prompt,
                       .last = prompt + (only_prefills_ ? 1 : lengths.output_tokens),
                       .is_decoding = is_prefilled},
                      now});
}

void Replica::plan(const Turn& turn, BatchShape& batch) {
  batch.prompts.clear();
  batch.decodes = batch.contexts = batch.tokens = 0;
  obstacle_ = Obstacle::kNone;
  if (running_.empty() || ++steps_without_look_ >= policy_.recv_interval) {
    seen_until_ = turn.planned_at;
    steps_without_look_ = 0;
  }
  const bool mixes = policy_.stack.mixed_steps != 0;
  const bool has_room = !mixes || plan_decodes(turn.slot, batch);
  plan_prompts(turn.slot, batch);
  if (!has_room) obstacle_ = Obstacle::kCache;
  if (has_room && turn.may_admit && !waiting_.empty() && !waits_for_more(batch)) admit(turn, batch);
  if (!mixes && batch.is_empty() && !plan_decodes(turn.slot, batch)) obstacle_ = Obstacle::kCache;
  // It looks again after each prefill.
  if (!batch.prompts.empty() || batch.is_empty()) steps_without_look_ = policy_.recv_interval;
}

void Replica::plan_chunk(Sequence& sequence, Slot slot, BatchShape& batch) {
  sequence.planned = std::min(sequence.tokens - sequence.computed, budget_left(batch));
  sequence.slot = slot;
  batch.prompts.push_back({sequence.computed, sequence.planned});
  batch.tokens += sequence.planned;
  if (requests_.outcomes[sequence.request].preemptions > 0)
    requests_.tokens.recomputed += sequence.planned;
}

void Replica::plan_prompts(Slot slot, BatchShape& batch) {
  if (prefilling_ == 0) return;
  for (Sequence& sequence : running_) {
    if (!sequence.is_decoding && sequence.slot == kReady && budget_left(batch) > 0)
      plan_chunk(sequence, slot, batch);
  }
}

bool Replica::plan_decodes(Slot slot, BatchShape& batch) {
  const Tokens width = 1 + policy_.draft_tokens;
  // Each stage of a pipeline should have a batch of its own.
  const std::size_t most =
      std::min<std::size_t>(divide_up(running_.size(), stages_), budget_left(batch) / width);
  bool has_room = true;
  std::uint32_t decodes = 0;
  std::uint64_t contexts = 0;
  for (std::size_t i = 0; i < running_.size() && decodes < most; ++i) {
    Sequence& sequence = running_[i];
    if (!sequence.is_decoding || sequence.slot != kReady) continue;
    const Tokens needed = std::min(sequence.computed + width, sequence.last - 1);
    if (needed > sequence.holding.room && !cache_.grow(sequence.holding, needed)) {
      has_room = false;
      preempt(i);
      --i;  // It is tried again, or else the one that has taken its place.
      continue;
    }
    sequence.slot = slot;
    ++decodes;
    contexts += sequence.tokens;
  }
  batch.decodes = decodes;
  batch.contexts = contexts;
  batch.tokens += decodes * width;
  if (decodes > 0) {
    const Stack::Serving& stack = policy_.stack;
    const double fall = (stack.output_reserve - stack.least_output_reserve) / stack.reserve_steps;
    reserved_share_ = has_room ? std::max(reserved_share_ - fall, stack.least_output_reserve)
                               : stack.output_reserve;
  }
  return has_room;
}

void Replica::preempt(std::size_t first) {
  std::size_t place = running_.size() - 1;
  while (place > first && running_[place].slot != kReady) --place;
  const Sequence victim = running_[place];
  running_.erase(running_.begin() + static_cast<std::ptrdiff_t>(place));
  cache_.release(victim.holding, prefix_of(victim.request));
  if (!victim.is_decoding) --prefilling_;
  ++requests_.outcomes[victim.request].preemptions;
  waiting_.push_front({{victim.request, victim.tokens, victim.last}, 0});
}

bool Replica::waits_for_more(const BatchShape& batch) {
  if (batch.decodes == 0 || steps_waited_ >= policy_.batch_wait_steps) return false;
  const double enough = policy_.batch_wait_ratio * max_batch_tokens_;
  double tokens = batch.tokens;
  for (const auto& [sequence, since] : waiting_) {
    if (since > seen_until_ || tokens >= enough || sequence.is_decoding) break;
    tokens += sequence.tokens;
  }
  if (tokens >= enough || tokens == batch.tokens) return false;
  ++steps_waited_;
  return true;
}

void Replica::admit(const Turn& turn, BatchShape& batch) {
  while (obstacle_ == Obstacle::kNone && !waiting_.empty() && waiting_[0].since <= seen_until_)
    obstacle_ = admit_first(turn, batch);
}

Obstacle Replica::admit_first(const Turn& turn, BatchShape& batch) {
  Sequence sequence = waiting_[0].sequence;
  Outcome& outcome = requests_.outcomes[sequence.request];
  if (static_cast<double>(running_.size()) >= policy_.stack.max_seqs) return Obstacle::kMaxSeqs;
  if (!sequence.is_decoding) {
    const bool may_split = policy_.stack.chunked_prefill != 0 || outcome.preemptions > 0;
    const Tokens known = known_blocks(sequence.request) * requests_.load.prefix_block;
    if (budget_left(batch) < (may_split ? 1 : std::max<Tokens>(sequence.tokens - known, 1)))
      return Obstacle::kMaxBatchTokens;
  }
  const std::optional<KvCache::Holding> holding =
      cache_.admit(sequence.tokens, prefix_of(sequence.request), output_reserve(sequence));
  if (!holding) return Obstacle::kCache;

  waiting_.pop_front();
  steps_waited_ = 0;
  sequence.holding = *holding;
  if (sequence.is_decoding) {
    sequence.computed = sequence.tokens - 1;
    sequence.slot = kInTransfer;
    requests_.awaited.push_back(sequence.request);
  } else {
    sequence.computed = holding->shared_blocks * requests_.load.prefix_block;
    if (outcome.first_scheduled < 0) {
      outcome.first_scheduled = turn.now;
      outcome.cached_tokens = sequence.computed;
      requests_.tokens.reused += sequence.computed;
      requests_.tokens.inputs += sequence.tokens;
    }
    ++prefilling_;
    plan_chunk(sequence, turn.slot, batch);
  }
  running_.push_back(sequence);
  return Obstacle::kNone;
}

Bytes Replica::output_reserve(const Sequence& newcomer) const {
  if (reserved_share_ == 0) return 0;
  const CacheSize& size = cache_.size();
  const auto farthest = static_cast<Tokens>(policy_.stack.most_reserved_tokens);
  const auto still_to_come = [&](const Sequence& sequence, Tokens room) {
    const Tokens end = std::min(sequence.last - 1, sequence.tokens + farthest);
    return size.bytes_for(std::max(end, room)) - size.bytes_for(room);
  };
  Bytes bytes = still_to_come(newcomer, newcomer.tokens);
  for (const Sequence& sequence : running_) bytes += still_to_come(sequence, sequence.holding.room);
  return static_cast<Bytes>(reserved_share_ * static_cast<double>(bytes));
}

// The model's own token, and the drafted ones before the first that it rejects.
Tokens Replica::accepted_tokens(const Sequence& sequence) const {
  const double draw =
      uniform_draw(policy_.seed, Draw::kAcceptance, mix(mix(0, sequence.request), sequence.tokens));
  Tokens accepted = 1;
  double chance = policy_.acceptance;
  for (; accepted <= policy_.draft_tokens && draw < chance; ++accepted)
    chance *= policy_.acceptance;
  return std::min(accepted, sequence.last - sequence.tokens);
}

void Replica::complete_chunk(Sequence& sequence, Nanoseconds now) {
  sequence.computed += sequence.planned;
  cache_.share(sequence.holding, prefix_of(sequence.request), sequence.computed);
  if (sequence.computed < sequence.tokens) return;
  Outcome& outcome = requests_.outcomes[sequence.request];
  if (outcome.first_token < 0) outcome.first_token = now;
  ++sequence.tokens;
  ++requests_.tokens.generated;
  sequence.is_decoding = true;
  --prefilling_;
}

void Replica::complete(Slot slot, Nanoseconds now) {
  const bool drafts = policy_.draft_tokens > 0;
  std::uint64_t generated = 0;
  bool has_done = false;
  for (Sequence& sequence : running_) {
    if (sequence.slot != slot) continue;
    sequence.slot = kReady;
    if (sequence.is_decoding) {
      const Tokens added = drafts ? accepted_tokens(sequence) : 1;
      sequence.computed += added;
      sequence.tokens += added;
      generated += added;
    } else {
      complete_chunk(sequence, now);
    }
    has_done = has_done || sequence.tokens == sequence.last;
  }
  requests_.tokens.generated += generated;
  if (!has_done) return;
  const auto is_done = [](const Sequence& sequence) { return sequence.tokens == sequence.last; };
  for (const Sequence& sequence : running_) {
    if (is_done(sequence)) retire(sequence, now);
  }
  std::erase_if(running_, is_done);
}

void Replica::retire(const Sequence& sequence, Nanoseconds now) {
  if (only_prefills_ && requests_.load.requests[sequence.request].output_tokens > 1) {
    unsent_[sequence.request] = sequence.holding;
    requests_.prefilled.push_back(sequence.request);
    return;
  }
  cache_.release(sequence.holding, prefix_of(sequence.request));
  requests_.outcomes[sequence.request].finish = now;
  requests_.finished.push_back(sequence.request);
}

void Replica::drop_sent(RequestIndex request) {
  cache_.release(unsent_.extract(request).mapped(), prefix_of(request));
}

void Replica::take_received(RequestIndex request) {
  std::ranges::find(running_, request, &Sequence::request)->slot = kReady;
}

}  // namespace etforge::serving
