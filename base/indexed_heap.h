#pragma once

#include <cstdint>
#include <vector>

namespace etforge {

// A heap of numbered items with the lowest key on top, from which any item can be removed. The
// caller keeps each item's place, so that many heaps can share one table of them.
template <typename Key>
class IndexedHeap {
 public:
  using Places = std::vector<std::uint32_t>;
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};
  struct Entry {
    Key key;
    std::uint32_t item;
  };

  bool empty() const { return entries_.empty(); }
  const Entry& top() const { return entries_.front(); }
  const std::vector<Entry>& entries() const { return entries_; }
  const Key& key_of(std::uint32_t item, const Places& places) const {
    return entries_[places[item]].key;
  }

  // Adds the item, or changes its key.
  void put(std::uint32_t item, Key key, Places& places) {
    if (places[item] == kAbsent) {
      places[item] = static_cast<std::uint32_t>(entries_.size());
      entries_.emplace_back();
    }
    settle({key, item}, places[item], places);
  }

  void remove(std::uint32_t item, Places& places) {
    const std::uint32_t place = places[item];
    if (place == kAbsent) return;
    places[item] = kAbsent;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (place < entries_.size()) settle(last, place, places);
  }

 private:
  // Moves the hole at `place` up or down to where `entry` belongs.
  void settle(const Entry& entry, std::size_t place, Places& places) {
    const auto fill = [&](const Entry& with) {
      entries_[place] = with;
      places[with.item] = static_cast<std::uint32_t>(place);
    };
    for (; place > 0 && entry.key < entries_[(place - 1) / 2].key; place = (place - 1) / 2)
      fill(entries_[(place - 1) / 2]);
    for (std::size_t child = 2 * place + 1; child < entries_.size(); child = 2 * place + 1) {
      child += child + 1 < entries_.size() && entries_[child + 1].key < entries_[child].key ? 1 : 0;
      if (!(entries_[child].key < entry.key)) break;
      fill(entries_[child]);
      place = child;
    }
    fill(entry);
  }

  std::vector<Entry> entries_;
};

}  // namespace etforge
