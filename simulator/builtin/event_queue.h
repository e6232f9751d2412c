#pragma once

#include <array>
#include <bit>
#include <vector>

#include "etforge/simulator/network/link_sharing.h"
#include "etforge/trace/duration.h"

namespace etforge {

// The builtin engine numbers the rank classes of all jobs in one sequence.
using RankNumber = std::uint32_t;

struct Event {
  static constexpr std::uint32_t kOfDevice = 1U << 31U;

  Nanoseconds time;
  RankNumber rank;
  std::uint32_t what;  // The node that ends, or kOfDevice and the version of the device's plan.
};

// A radix heap: since time only moves on, an event waits in the bucket of the highest digit in
// which its time differs from the present. That is several times as quick as a heap that compares.
class EventQueue {
 public:
  EventQueue() { earliest_.fill(kNoEvent); }

  Nanoseconds now() const { return now_; }
  // An event for the present belongs to the next moment.
  void push(const Event& event) {
    check_simulated_time(event.time);
    if (event.time == now_) {
      due_.push_back(event);
    } else {
      put_in_bucket(event);
    }
  }

  Nanoseconds next_time() const { return has_later() ? earliest_[first_bucket()] : kNoEvent; }

  // `time` must not be after next_time().
  void advance_to(Nanoseconds time) {
    now_ = time;
    if (time != next_time()) return;
    const unsigned bucket = first_bucket();
    base_ = time;
    earliest_[bucket] = kNoEvent;
    used_[bucket / kDigits] &= ~(std::uint64_t{1} << bucket % kDigits);
    if (used_[bucket / kDigits] == 0) used_places_ &= ~(1U << bucket / kDigits);
    for (const Event& event : buckets_[bucket]) {
      if (event.time == time) {
        due_.push_back(event);
      } else {
        put_in_bucket(event);
      }
    }
    buckets_[bucket].clear();
  }

  // Replaces `events` by those of the next moment. Returns whether there are any.
  bool take_due(std::vector<Event>& events) {
    events.clear();
    events.swap(due_);
    return !events.empty();
  }

 private:
  static constexpr unsigned kDigitBits = 6;
  static constexpr unsigned kDigits = 1U << kDigitBits;
  static constexpr unsigned kPlaces = 11;

  bool has_later() const { return used_places_ != 0; }
  unsigned first_bucket() const {
    const unsigned place = std::countr_zero(used_places_);
    return place * kDigits + std::countr_zero(used_[place]);
  }
  void put_in_bucket(const Event& event) {
    const auto time = static_cast<std::uint64_t>(event.time);
    const unsigned place =
        (std::bit_width(time ^ static_cast<std::uint64_t>(base_)) - 1) / kDigitBits;
    const unsigned digit = (time >> (place * kDigitBits)) % kDigits;
    used_places_ |= 1U << place;
    used_[place] |= std::uint64_t{1} << digit;
    const unsigned bucket = place * kDigits + digit;
    earliest_[bucket] = std::min(earliest_[bucket], event.time);
    buckets_[bucket].push_back(event);
  }

  Nanoseconds now_ = 0;
  Nanoseconds base_ = 0;  // The time of the latest event that has been taken from a bucket.
  std::vector<Event> due_;
  std::uint32_t used_places_ = 0;
  std::array<std::uint64_t, kPlaces> used_{};
  std::array<Nanoseconds, std::size_t{kPlaces} * kDigits> earliest_{};
  std::array<std::vector<Event>, std::size_t{kPlaces} * kDigits> buckets_;
};

}  // namespace etforge
