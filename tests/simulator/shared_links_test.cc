// Links that ranks share in a system without a fabric, against closed forms and unfolded runs.
#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "etforge/driver/simulate.h"
#include "support/catch.h"
#include "support/models.h"
#include "support/random_program.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

Simulation run_on_dimensions(const std::string& program, Rank num_npus, const std::string& dims,
                             const std::string& settings, bool fold = true) {
  InputOptions options = options_for(num_npus, settings);
  options.shape.dims = Shape::parse(dims);
  Input input = evaluate(program, options);
  const Platform platform = input.platform();
  Simulation simulation = simulate(std::move(input.set), platform, {.folding = {.fold = fold}});
  INFO(rendered(simulation.findings));
  REQUIRE(!has_errors(simulation.findings));
  return simulation;
}

// Every link carries 50 bytes a nanosecond, so 1 GB takes 20 ms.
double ideal_milliseconds(const std::string& program, const std::string& dims,
                          std::string settings = {}) {
  const Shape shape = Shape::parse(dims);
  for (std::size_t d = 0; d < shape.count(); ++d)
    settings += fmt::format(
        " system.network.{0}.efficiency=1 system.network.{0}.ramp=0us "
        "system.network.{0}.latency=0us system.network.{0}.bandwidth=50GB/s",
        d);
  return static_cast<double>(std::ranges::max(
             run_on_dimensions(program, shape.num_npus(), dims, settings).ends_by_rank())) /
         1e6;
}

std::string all_send_ahead(int ranks) {
  return fmt::format(
      "async {{ send(1 GB, to = world.shift({0})) }}\nrecv(1 GB, from = world.shift(-{0}))", ranks);
}

}  // namespace

TEST_CASE("dimensions: further tiers of switches share the NIC") {
  // 248 of a rank's 256 parts leave its machine.
  const double bound = 20.0 * 248 / 256;
  for (const char* dims : {"8x32", "8x8x4", "8x4x4x2"})
    CHECK(ideal_milliseconds("all_to_all(1 GB)", dims) == Approx(bound).epsilon(0.01));
  CHECK(ideal_milliseconds("all_to_all(1 GB)", "8x8x4", "system.network.2.shares_nic=false") ==
        Approx(20.0 * 192 / 256).epsilon(0.01));
  // One message stays in the pod, and the other leaves it.
  CHECK(
      ideal_milliseconds(
          "async { send(1 GB, to = world.shift(32)) }\nasync { send(1 GB, to = world.shift(64)) }\n"
          "recv(1 GB, from = world.shift(-32))\nrecv(1 GB, from = world.shift(-64))",
          "8x8x4") == Approx(40).epsilon(0.01));
}

TEST_CASE("dimensions: a block's NPUs share its way out") {
  const std::string thin = "system.network.2.oversubscription=4:1";
  CHECK(ideal_milliseconds(all_send_ahead(64), "8x8x4", thin) == Approx(80).epsilon(0.01));
  // Only 16 of a pod's 64 NPUs send to the next.
  CHECK(ideal_milliseconds(all_send_ahead(16), "8x8x4", thin) == Approx(20).epsilon(0.01));
  // Each site sends 10 GB over 12.5 GB/s at least once, and a ring does so twice.
  const double sites = ideal_milliseconds("all_reduce(10 GB)", "8x256x2",
                                          "system.network.2.total_bandwidth=100Gb/s");
  CHECK(sites >= 800);
  CHECK(sites <= 1800);
}

TEST_CASE("dimensions: a message loads each link that it passes on a ring") {
  for (const int hops : {1, 3, 7})
    CHECK(ideal_milliseconds(all_send_ahead(hops), "16", "system.network.0.topology=ring") ==
          Approx(20 * hops).epsilon(0.01));
}

TEST_CASE("dimensions: folding changes no time on shared links") {
  const std::vector<std::string> networks = {
      "system.network.1.oversubscription=3 system.network.2.total_bandwidth=20GB/s",
      "system.network.0.topology=ring system.network.1.topology=ring "
      "system.network.2.topology=ring",
      "system.network.1.topology=ring system.network.1.wraps_around=false "
      "system.network.2.oversubscription=2"};
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    const std::string program =
        std::regex_replace(random_program(seed).text, std::regex(R"(dims\[-?\d\])"), "b");
    InputOptions options = options_for(1, "");
    options.num_npus.reset();
    options.shape.takes_any_count = true;
    const Rank ranks = evaluate(program, options).num_npus();
    const Rank inner = ranks % 2 == 0 ? 2 : 1;
    const Rank outer = ranks / inner % 2 == 0 ? 2 : 1;
    const std::string dims = fmt::format("{}x{}x{}", inner, ranks / inner / outer, outer);
    const std::string& network = networks[seed % networks.size()];
    INFO("seed " << seed << " on " << dims << " with " << network << "\n" << program);
    REQUIRE(run_on_dimensions(program, ranks, dims, network).ends_by_rank() ==
            run_on_dimensions(program, ranks, dims, network, false).ends_by_rank());
  }
}

}  // namespace etforge::test
