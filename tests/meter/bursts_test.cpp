#include "tensorjoule/meter/bursts.hpp"

#include <gtest/gtest.h>

#include <random>

#include "meter/board/claim.hpp"
#include "simulation.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/meter/region.hpp"

namespace tj::meter {
namespace {

TEST(Bursts, TellEachWorkloadFromTheOneBeforeInAFewTicks) {
  Simulation sim;
  Bursts bursts(sim.meter);
  const double idle = bursts.idle_watts(0, 0.3);
  EXPECT_NEAR(idle, 125, 4);

  constexpr int kWorkloads = 100;
  std::mt19937 random(1);
  const double start = sim.clock.now();
  for (int i = 0; i < kWorkloads; ++i) {
    const Kernel kernel{std::uniform_real_distribution(1e-4, 5e-3)(random), i % 2 ? 100.0 : 500.0};
    Workload work = sim.board->workload(kernel);
    work.expected_seconds = kernel.seconds;
    const Burst burst = bursts.measure(work, 0.03, 0.2);
    EXPECT_NEAR(burst.seconds / kernel.seconds, 1, 0.01);
    EXPECT_NEAR(burst.watts / (idle + kernel.net_watts), 1, 0.06);
  }
  EXPECT_LT(sim.clock.now() - start, 0.33 * kWorkloads);
}

TEST(Bursts, AreSeenByMeasurementsAroundAndBesideThem) {
  Simulation sim;
  Bursts bursts(sim.meter);
  Region around(sim.meter, "around");
  sim.clock.sleep(1);
  bursts.idle_watts(0.2, 0.3);
  EXPECT_NEAR(around.finish().seconds, 1, 1e-6);

  const Claim other_thread(sim.meter.board().uuid);
  bursts.measure(sim.board->workload({}), 0.03, 0.2);
  EXPECT_TRUE(other_thread.contested());
}

TEST(Bursts, RefuseWhatWouldNeverEnd) {
  Simulation sim;
  Bursts bursts(sim.meter);
  EXPECT_THROW(bursts.idle_watts(0, kNever), Error);
  EXPECT_THROW(bursts.measure(sim.board->workload({}), kNever, 0.2), Error);
  EXPECT_THROW(bursts.measure({}, 0.03, 0.2), Error);
}

TEST(Bursts, FailOnACounterThatStandsStill) {
  Simulation sim({.stuck_after = 2});
  Bursts bursts(sim.meter);
  sim.clock.sleep(2);
  EXPECT_THROW(bursts.measure(sim.board->workload({}), 0.03, 0.2), Error);
}

}  // namespace
}  // namespace tj::meter
