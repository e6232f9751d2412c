#include "etforge/serving/kv_cache.h"

#include <algorithm>
#include <ranges>

namespace etforge::serving {

std::uint32_t KvCache::known_blocks(Prefix prefix) const {
  return std::ranges::find_if(prefix, [&](PrefixId id) { return !blocks_.contains(id); }) -
         prefix.begin();
}

std::optional<KvCache::Holding> KvCache::admit(Tokens tokens, Prefix prefix, Bytes spare) {
  const Prefix reused = prefix.first(std::min(known_blocks(prefix), (tokens - 1) / prefix_block_));
  const Bytes own = size_.bytes_for(tokens) - reused.size() * block_bytes();
  const std::size_t revived =
      std::ranges::count_if(reused, [&](PrefixId id) { return blocks_.at(id).users == 0; });
  if (used_ + own + revived * block_bytes() + spare > size_.capacity) return std::nullopt;
  for (const PrefixId id : reused) use_block(blocks_.at(id));
  take(own);
  return Holding{size_.whole_blocks(tokens), static_cast<std::uint32_t>(reused.size())};
}

bool KvCache::grow(Holding& holding, Tokens tokens) {
  const Tokens room = size_.whole_blocks(tokens);
  const Bytes more = size_.bytes_for(room) - size_.bytes_for(holding.room);
  if (used_ + more > size_.capacity) return false;
  take(more);
  holding.room = room;
  return true;
}

void KvCache::share(Holding& holding, Prefix prefix, Tokens computed) {
  const std::size_t complete = std::min<std::size_t>(prefix.size(), computed / prefix_block_);
  for (; holding.shared_blocks < complete; ++holding.shared_blocks) {
    const auto [entry, is_new] = blocks_.try_emplace(prefix[holding.shared_blocks], Block{1});
    if (is_new) continue;
    // Another sequence computed the same block meanwhile, so this copy goes.
    used_ -= block_bytes();
    use_block(entry->second);
  }
}

void KvCache::release(Holding holding, Prefix prefix) {
  const auto set_aside = [&](Unused unused) {
    used_ -= unused.bytes;
    unused_bytes_ += unused.bytes;
    return unused_.insert(unused_.end(), unused);
  };
  const Bytes own = size_.bytes_for(holding.room) - holding.shared_blocks * block_bytes();
  if (prefix.empty()) {
    used_ -= own;
    return;
  }
  // A sequence's end is evicted before its start, which is more likely to be reused.
  set_aside({std::nullopt, own});
  for (const PrefixId id : prefix.first(holding.shared_blocks) | std::views::reverse) {
    Block& block = blocks_.at(id);
    if (--block.users == 0) block.place = set_aside({id, block_bytes()});
  }
}

void KvCache::use_block(Block& block) {
  if (block.users++ > 0) return;
  unused_.erase(block.place);
  unused_bytes_ -= block_bytes();
  used_ += block_bytes();
}

void KvCache::take(Bytes bytes) {
  used_ += bytes;
  while (used_ + unused_bytes_ > size_.capacity) {
    if (unused_.front().id) blocks_.erase(*unused_.front().id);
    unused_bytes_ -= unused_.front().bytes;
    unused_.pop_front();
  }
}

}  // namespace etforge::serving
