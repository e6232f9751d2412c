#pragma once

#include <algorithm>
#include <list>
#include <span>
#include <unordered_map>

#include "etforge/serving/load.h"

namespace etforge::serving {

// What a replica's cache has and what a sequence takes of it, on its fullest rank.
struct CacheSize {
  Bytes capacity = 0;
  Bytes per_token = 0;
  Bytes per_sequence = 0;  // Recurrent states, which do not grow.
  Tokens block_tokens = 1;
  // Layers with a window add so much for each of the first tokens.
  Bytes per_window_token = 0;
  Tokens window = 0;

  Tokens whole_blocks(Tokens tokens) const {
    return divide_up(tokens, block_tokens) * block_tokens;
  }
  Bytes bytes_for(Tokens tokens) const {
    const Tokens room = whole_blocks(tokens);
    return per_sequence + room * per_token + std::min(room, window) * per_window_token;
  }
  // How many tokens fit, in sequences of this length.
  std::uint64_t tokens_held(Tokens length) const {
    return static_cast<std::uint64_t>(Total{capacity} * whole_blocks(length) / bytes_for(length));
  }
};

// A paged KV cache. Blocks that no sequence uses count as free, but keep their content until their
// room is needed, and the least recently used goes first.
class KvCache {
 public:
  // What one sequence holds.
  struct Holding {
    Tokens room = 0;
    std::uint32_t shared_blocks = 0;  // The first blocks of its prefix, which others may hold too.
  };
  using Prefix = std::span<const PrefixId>;

  KvCache(CacheSize size, Tokens prefix_block) : size_(size), prefix_block_(prefix_block) {}

  const CacheSize& size() const { return size_; }
  double used_share() const {
    return static_cast<double>(used_) / static_cast<double>(size_.capacity);
  }

  // How many of the prefix's first blocks it has.
  std::uint32_t known_blocks(Prefix prefix) const;
  // Makes room for a new sequence of `tokens`, if `spare` bytes then stay free. It reuses the known
  // blocks, but leaves at least one token to compute.
  std::optional<Holding> admit(Tokens tokens, Prefix prefix, Bytes spare);
  // Makes room for `tokens` in all. False if there is none.
  bool grow(Holding& holding, Tokens tokens);
  // Lets others reuse the blocks of the prefix that lie within the `computed` tokens.
  void share(Holding& holding, Prefix prefix, Tokens computed);
  void release(Holding holding, Prefix prefix);

 private:
  struct Unused {
    std::optional<PrefixId> id;  // Empty for what no other request can reuse.
    Bytes bytes;
  };
  struct Block {
    std::uint32_t users = 0;
    std::list<Unused>::iterator place;  // If it has no users.
  };

  Bytes block_bytes() const { return prefix_block_ * size_.per_token; }
  void use_block(Block& block);
  void take(Bytes bytes);

  CacheSize size_;
  Tokens prefix_block_;
  Bytes used_ = 0;
  Bytes unused_bytes_ = 0;
  std::list<Unused> unused_;  // Least recently used first.
  std::unordered_map<PrefixId, Block> blocks_;
};

}  // namespace etforge::serving
