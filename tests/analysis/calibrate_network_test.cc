#include "etforge/analysis/calibrate/calibration.h"
#include "etforge/analysis/simulated_run.h"
#include "support/catch.h"
#include "support/models.h"
#include "support/sets.h"

namespace etforge::test {

TEST_CASE("calibrate: the outer network comes back, though it decides which algorithm runs") {
  const std::string call =
      GENERATE("all_reduce(size)", "all_gather(size)", "reduce_scatter(size, over = dims[1])");
  const auto [bandwidth, latency] = GENERATE(std::pair(12.0, 20'000.0), std::pair(30.0, 1000.0));
  INFO(call << " " << bandwidth << " " << latency);
  Input input = evaluate("for size in [4 KiB, 256 KiB, 4 MiB, 64 MiB, 1 GiB] { " + call + " }",
                         options_for(128, ""));
  const Platform start = input.platform();
  Platform truth = start;
  truth.system.network[1].link = {bandwidth, latency};
  const Calibration fit =
      calibrate(as_recorded(simulate(std::move(input.set), truth, {})), start, 0, {});
  CHECK(fit.system.network[1].link.bandwidth == Approx(bandwidth).epsilon(0.01));
  CHECK(fit.system.network[1].link.latency == Approx(latency).epsilon(0.01));
}

TEST_CASE("calibrate: ramps come back where the sizes vary") {
  Input input = evaluate(R"(for i in 0..8 {
  let k = 64 * 2 ** i
  compute(flops = 2 * 4096 * 4096 * k, bytes = 1 MB, kind = "matmul", shape = [1, 4096, 4096, k])
  compute(flops = 2 * 256 * 256 * k, bytes = 1 KB, kind = "matmul", shape = [1, 256, 256, k])
  all_reduce(64 KiB * 4 ** i)
})",
                         options_for(8, ""));
  const Platform start = input.platform();
  Platform truth = start;
  truth.system.set("device.matmul_ramp", "1500");
  truth.system.set("network.0.ramp", "200 us");
  const Calibration fit =
      calibrate(as_recorded(simulate(std::move(input.set), truth, {})), start, 0, {});
  CHECK(fit.system.stack.matmul_ramp == Approx(1500).epsilon(0.05));
  CHECK(fit.system.network[0].ramp == Approx(200'000).epsilon(0.05));
}

}  // namespace etforge::test
