// The solver against progressive filling as a textbook has it.
#include "etforge/simulator/network/link_sharing.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/catch.h"

namespace etforge::test {
namespace {

struct PlainFlow {
  std::vector<std::uint32_t> links;
  double bytes = 0;
  Nanoseconds start = 0;
};

// The link with the smallest fair share fixes its flows' rates, until no flow is left.
std::vector<double> plain_rates(const std::vector<PlainFlow>& flows, std::vector<bool> is_open,
                                std::vector<double> spare) {
  std::vector<double> rates(flows.size());
  while (std::ranges::count(is_open, true) > 0) {
    std::vector<int> users(spare.size());
    for (std::size_t f = 0; f < flows.size(); ++f) {
      for (const std::uint32_t link : flows[f].links) users[link] += is_open[f] ? 1 : 0;
    }
    std::size_t tightest = 0;
    double rate = INFINITY;
    for (std::size_t link = 0; link < spare.size(); ++link) {
      if (users[link] > 0 && spare[link] / users[link] < rate)
        rate = spare[tightest = link] / users[link];
    }
    for (std::size_t f = 0; f < flows.size(); ++f) {
      if (!is_open[f] || std::ranges::count(flows[f].links, tightest) == 0) continue;
      is_open[f] = false;
      rates[f] = rate;
      for (const std::uint32_t link : flows[f].links) spare[link] -= rate;
    }
  }
  return rates;
}

// `flows` are sorted by their starts.
std::vector<double> plain_finishes(std::vector<PlainFlow> flows,
                                   const std::vector<double>& bandwidths) {
  std::vector<double> finishes(flows.size());
  std::vector<bool> is_running(flows.size());
  double now = 0;
  for (std::size_t started = 0;
       started < flows.size() || std::ranges::count(is_running, true) > 0;) {
    const std::vector<double> rates = plain_rates(flows, is_running, bandwidths);
    double step =
        started < flows.size() ? static_cast<double>(flows[started].start) - now : INFINITY;
    for (std::size_t f = 0; f < flows.size(); ++f)
      step = is_running[f] ? std::min(step, flows[f].bytes / rates[f]) : step;
    now += step;
    for (std::size_t f = 0; f < flows.size(); ++f) {
      flows[f].bytes -= rates[f] * step;
      if (!is_running[f] || flows[f].bytes > 1e-3) continue;
      is_running[f] = false;
      finishes[f] = now;
    }
    for (; started < flows.size() && static_cast<double>(flows[started].start) <= now + 1e-6;
         ++started)
      is_running[started] = true;
  }
  return finishes;
}

std::vector<Nanoseconds> solver_finishes(const std::vector<PlainFlow>& flows,
                                         const std::vector<double>& bandwidths) {
  LinkSharing sharing;
  std::vector<Nanoseconds> finishes(flows.size());
  std::vector<std::size_t> flow_of(flows.size());
  std::size_t started = 0;
  for (Nanoseconds now = 0; now != kNoEvent;) {
    while (const auto id = sharing.take_ended(now)) finishes[flow_of[*id]] = now;
    for (; started < flows.size() && flows[started].start == now; ++started) {
      // Any rate will do for the speed 1, if no link allows more.
      constexpr double kRate = 100;
      LinkSharing::Demand demand{flows[started].bytes / kRate};
      for (const std::uint32_t link : flows[started].links)
        demand.links.push_back({link, 1, kRate / bandwidths[link]});
      flow_of[sharing.start(demand, now)] = started;
    }
    now = std::min(sharing.next_end(now), started < flows.size() ? flows[started].start : kNoEvent);
  }
  return finishes;
}

}  // namespace

TEST_CASE("sharing: random flows on random links end as progressive filling says") {
  for (std::uint64_t seed = 1; seed <= 600; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<double> bandwidths(1 + random() % 20);
    for (double& bandwidth : bandwidths) bandwidth = 12.5 * static_cast<double>(1 + random() % 8);
    std::vector<PlainFlow> flows(1 + random() % (seed % 10 == 0 ? 300 : 40));
    for (PlainFlow& flow : flows) {
      for (std::uint64_t hops = 1 + random() % 4; hops > 0; --hops) {
        const auto link = static_cast<std::uint32_t>(random() % bandwidths.size());
        if (std::ranges::count(flow.links, link) == 0) flow.links.push_back(link);
      }
      flow.bytes = 1e7 * static_cast<double>(1 + random() % 10);
      flow.start = static_cast<Nanoseconds>(random() % 4 * 1'000'000);
    }
    std::ranges::stable_sort(flows, {}, &PlainFlow::start);
    const std::vector<double> expected = plain_finishes(flows, bandwidths);
    const std::vector<Nanoseconds> found = solver_finishes(flows, bandwidths);
    INFO("seed " << seed);
    for (std::size_t f = 0; f < flows.size(); ++f)
      REQUIRE(static_cast<double>(found[f]) == Approx(expected[f]).epsilon(1e-4));
  }
}

TEST_CASE("sharing: a flow that its device holds back leaves the rest of a link to others") {
  LinkSharing sharing;
  const LinkSharing::Demand on_the_link{1000, 1, {{0, 1, 1}}};
  const auto slow = sharing.start(on_the_link, 0);
  const auto quick = sharing.start(on_the_link, 0);
  sharing.set_limit(slow, 0.25, 0);
  sharing.next_end(0);
  CHECK(sharing.speed_of(slow) == 0.25);
  CHECK(sharing.speed_of(quick) == 0.75);
}

}  // namespace etforge::test
