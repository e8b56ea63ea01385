#include <gmock/gmock.h>

#include <array>

#include "simulation.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::meter {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr BoardModel kAtTheCap{.swing = 0.18, .throttle_reasons = throttle::kPowerCap};

void expect_true_cost(const Measurement& m, double seconds, double net_joules) {
  EXPECT_NEAR(m.seconds.value / seconds, 1, 0.003);
  EXPECT_NEAR(m.net_joules.value / net_joules, 1, 0.015);
  EXPECT_NEAR(m.joules.value / (net_joules + 125 * seconds), 1, 0.01);
  EXPECT_TRUE(m.trusted);
  EXPECT_THAT(m.warnings, IsEmpty());
}

TEST(Meter, FindsTheTrueCostFromMicrosecondsToASecondInUnderTenSeconds) {
  for (const double seconds : {3e-6, 1e-4, 2e-3, 0.02, 0.08, 0.2, 0.7, 1.0}) {
    SCOPED_TRACE(seconds);
    Simulation sim;
    const double start = sim.clock.now();
    expect_true_cost(sim.meter.measure(sim.board->workload({seconds})), seconds, 500 * seconds);
    EXPECT_LT(sim.clock.now() - start, seconds < 0.5 ? 9.6 : 11);
  }
}

TEST(Meter, MeasuresThePeriodOfTheCounter) {
  for (const double period : {0.01, 0.02, 0.5}) {
    SCOPED_TRACE(period);
    Simulation sim({.period = period});
    expect_true_cost(sim.meter.measure(sim.board->workload({})), 1e-3, 0.5);
  }
}

TEST(Meter, TimesLaunchBoundWorkByItsLaunches) {
  Simulation sim;
  const Workload one = sim.board->workload({.seconds = 4e-6, .launch_seconds = 1e-5});
  expect_true_cost(sim.meter.measure(one), 1e-5, 500 * 4e-6);
  Workload pass = one;
  pass.call = [&] {
    for (int i = 0; i < 30'000; ++i) one.call();
  };
  expect_true_cost(sim.meter.measure(pass), 0.3, 0.3 * 200);
}

TEST(Meter, NeedsNoMarks) {
  Simulation sim;
  Workload workload = sim.board->workload({});
  workload.mark = nullptr;
  expect_true_cost(sim.meter.measure(workload), 1e-3, 0.5);
  const auto blocking = [&] {
    workload.call();
    workload.synchronize();
  };
  expect_true_cost(sim.meter.measure({.call = blocking}), 1.012e-3, 0.5);
}

TEST(Meter, KeepsTheQueueShortAndNeverEmpty) {
  Simulation sim(kAtTheCap);
  sim.meter.measure(sim.board->workload({.seconds = 1e-4}));
  EXPECT_LT(sim.board->longest_queue_seconds, 0.05);
  EXPECT_LT(sim.board->starved_seconds, 1e-4);
  EXPECT_LT(sim.board->reads, 450) << "it should rest between ticks";
}

TEST(Meter, ProtocolsKeepToTheirBudgets) {
  const std::array<std::pair<Protocol, double>, 3> budgets = {
      {{Protocol::quick(), 1.7}, {Protocol::report(), 5.5}, {Protocol(), 9}}};
  for (const auto& [protocol, budget] : budgets) {
    Simulation sim;
    const double start = sim.clock.now();
    for (const std::size_t size : {1, 2, 3, 3}) {
      sim.meter.measure(std::vector(size, sim.board->workload({})), protocol);
    }
    EXPECT_LT((sim.clock.now() - start) / 9, budget) << protocol.name;
  }
}

TEST(Meter, ThoroughIsFiveTrialsOfFiveSecondsBetweenIdleWindows) {
  Simulation sim;
  const Measurement m = sim.meter.measure(sim.board->workload({}), Protocol::thorough());
  ASSERT_EQ(m.trials.size(), 5);
  ASSERT_EQ(m.idle_windows.size(), 6);
  for (std::size_t i = 0; i < 5; ++i) {
    EXPECT_NEAR(m.trials[i].window_seconds, 5, 0.11);
    EXPECT_EQ(m.trials[i].idle_before_watts, m.idle_windows[i].watts);
    EXPECT_EQ(m.trials[i].idle_after_watts, m.idle_windows[i + 1].watts);
  }
}

TEST(Meter, SlowWorkTakesTwoCalls) {
  Simulation sim;
  Workload workload = sim.board->workload({.seconds = 3});
  workload.expected_seconds = 3;
  expect_true_cost(sim.meter.measure(workload, Protocol::report()), 3, 1500);
  EXPECT_EQ(sim.board->calls, 2);
}

TEST(Meter, ASlowFirstCallDoesNotMislead) {
  for (const double seconds : {1e-3, 0.3}) {
    Simulation sim;
    Workload workload = sim.board->workload({seconds});
    workload.call = [&, call = workload.call] {
      if (sim.board->calls == 0) sim.clock.sleep(20);
      call();
    };
    const Measurement m = sim.meter.measure(workload);
    expect_true_cost(m, seconds, 500 * seconds);
    EXPECT_EQ(m.trials.size(), 6);
  }
}

TEST(Meter, AWrongHintDoesNotFloodTheQueue) {
  Simulation sim;
  Workload workload = sim.board->workload({.seconds = 0.02});
  workload.expected_seconds = 1e-6;
  expect_true_cost(sim.meter.measure(workload), 0.02, 10);
  EXPECT_LT(sim.board->longest_queue_seconds, 1);
}

TEST(Meter, ResolvesTwoPercentThroughThePowerControllersSwing) {
  Simulation sim(kAtTheCap);
  const std::array group = {sim.board->workload({1.02e-3}), sim.board->workload({1e-3})};
  const auto results = sim.meter.measure(group, Protocol::report());
  const Comparison comparison = compare(results[0], results[1]);
  EXPECT_NEAR(comparison.joules.value, 1.02, 0.007);
  EXPECT_GT(comparison.joules.interval.low, 1);
  EXPECT_GT(comparison.seconds.interval.low, 1.01);
  EXPECT_THAT(results[0].warnings, IsEmpty());
  EXPECT_THAT(results[0].telemetry.throttle_reasons, ElementsAre("power cap"));
}

TEST(Meter, InterleavingCancelsDrift) {
  Simulation sim({.idle_drift = 2, .noise = 0});
  const auto results = sim.meter.measure(std::vector(2, sim.board->workload({})));
  EXPECT_NEAR(compare(results[0], results[1]).joules.value, 1, 0.001);
  EXPECT_NEAR(results[0].net_joules.value, 0.5, 0.004);
}

TEST(Meter, AnInconclusiveVerdictDoublesTheTrialsWithoutAnotherRest) {
  for (const auto& [noise, trials] : {std::pair(0.0, 4), std::pair(0.3, 16)}) {
    Simulation sim({.noise = noise});
    const auto results =
        sim.meter.measure(std::vector(2, sim.board->workload({})), Protocol::decisive());
    EXPECT_EQ(results[1].trials.size(), trials);
    EXPECT_EQ(results[1].trials.back().round, trials - 1);
    EXPECT_EQ(results[1].idle_windows.size(), 2);
  }
}

TEST(Meter, SlowCallsGetMoreTrialsToo) {
  Simulation sim({.noise = 0.5});
  const auto results =
      sim.meter.measure(std::vector(2, sim.board->workload({2.5})), Protocol::decisive());
  ASSERT_EQ(results[1].trials.size(), 8);
  EXPECT_EQ(results[1].trials.back().round, 7);
}

Measurement measure_on(const BoardModel& model, const Kernel& kernel = {}) {
  Simulation sim(model);
  return sim.meter.measure(sim.board->workload(kernel));
}

TEST(Doubts, UntrustedMeasurementsSayWhyAndKeepTheirReadings) {
  const std::array<std::pair<BoardModel, const char*>, 4> cases = {
      {{{.reset_after = 4}, "was reset"},
       {{.processes = 2}, "1 other process"},
       {{.partitioned = true}, "whole board"},
       {{.sensor_gain = 1.75}, "power sensor"}}};
  for (const auto& [model, reason] : cases) {
    const Measurement m = measure_on(model);
    EXPECT_FALSE(m.trusted) << reason;
    EXPECT_THAT(m.warnings, ElementsAre(HasSubstr(reason)));
    EXPECT_GT(m.readings.size(), 80);
    EXPECT_NEAR(m.net_joules.value, 0.5, 0.01);
  }
  EXPECT_THAT(measure_on({}, {.net_watts = 2000}).warnings, Contains(HasSubstr("limited to 700")));
}

TEST(Doubts, TelemetryDoesNotTrailOverFromTheContenderBefore) {
  Simulation sim;
  const std::array group = {sim.board->workload({.net_watts = 570}),
                            sim.board->workload({.net_watts = 20})};
  const Measurement light = sim.meter.measure(group, Protocol::report())[1];
  EXPECT_NEAR(light.telemetry.sampled_power_watts.value_or(0), 145, 1);
}

TEST(Doubts, HiddenProcessesAreNoStrangers) {
  EXPECT_TRUE(measure_on({.processes = 0}).trusted);
  EXPECT_TRUE(measure_on({.processes = std::nullopt}).trusted);
}

TEST(Doubts, ThrottledTrialsAreKeptAndAnnotated) {
  const Measurement m = measure_on({.throttle_reasons = throttle::kHardwareThermal});
  EXPECT_EQ(m.trials.size(), 6);
  EXPECT_TRUE(m.trusted);
  EXPECT_THAT(m.warnings, ElementsAre(HasSubstr("thermal")));
}

TEST(Doubts, WorkThatDrawsNothingHasNoNetRatio) {
  const Measurement m = measure_on({.idle_drift = 0.5}, {.net_watts = 0});
  EXPECT_THAT(m.warnings, Contains(HasSubstr("no more than idle")));
  EXPECT_FALSE(compare(m, m).net_joules);
}

TEST(Doubts, ACounterThatIsFarOffIsCaughtEvenByShortTrials) {
  for (const double gain : {1 / 45.0, 0.5, 1.6}) {
    Simulation sim({.counter_gain = gain});
    EXPECT_FALSE(sim.meter.measure(sim.board->workload({}), Protocol::quick()).trusted) << gain;
  }
}

TEST(Doubts, AModulesCounterIsNamedAndHeldToTheModulesSensor) {
  const Measurement m = measure_on({.cpu_watts = 200}, {.net_watts = 100});
  EXPECT_TRUE(m.trusted);
  EXPECT_TRUE(m.telemetry.whole_module);
  EXPECT_THAT(m.warnings, ElementsAre(HasSubstr("module's")));
}

TEST(Doubts, WorkThatNothingWaitsForIsUntrusted) {
  Simulation sim;
  const auto launch_and_leave = [&] {
    sim.board->launch({.seconds = 2e-3, .launch_seconds = 1e-3});
  };
  EXPECT_THAT(sim.meter.measure({.call = launch_and_leave}).warnings,
              ElementsAre(HasSubstr("still busy")));
}

TEST(Meter, CountsTheEndsOfUnevenSlowCalls) {
  for (const auto& [host, device] : {std::pair(1.0, 0.06), {2.5, 0.08}, {0.3, 0.03}, {0.06, 1.0}}) {
    for (unsigned seed = 0; seed < 12; ++seed) {
      Simulation sim({.idle_drift = 0, .seed = seed});
      const Workload step{.call = [&, host = host, device = device] {
        sim.clock.sleep(host);
        sim.board->launch({device});
        sim.board->synchronize();
      }};
      const double truth = 125 * (host + device) + 500 * device;
      // An opening pause shows only between two calls, which a turn of one round lacks.
      const Protocol protocol{.rounds_per_idle = host > device && seed % 2 == 1 ? 1 : 0};
      for (const Measurement& m : sim.meter.measure(std::vector(1 + seed % 3, step), protocol)) {
        EXPECT_NEAR(m.joules.value / truth, 1, 0.02) << host << " " << seed;
        // Over a long call, a watt of doubt about idle power is much of the net energy.
        EXPECT_NEAR(m.net_joules.value, 500 * device, 1.5 * m.seconds.value + 5 * device)
            << host << " " << seed;
      }
    }
  }
}

TEST(Meter, MeasuresSteadySlowCallsOnceWhateverRunsBesideThem) {
  for (const BoardModel& model : {BoardModel(), kAtTheCap}) {
    Simulation sim(model);
    const std::array group = {sim.board->workload({0.15, 575}), sim.board->workload({0.9, 100}),
                              sim.board->workload({1.2, 575})};
    for (const Measurement& m : sim.meter.measure(group, Protocol::report())) {
      EXPECT_THAT(m.warnings, IsEmpty());
      EXPECT_LT(m.trials.front().start_seconds, 8);
    }
  }
}

TEST(Meter, CarriesOnThroughAnOutageAtAnyMoment) {
  for (int step = 0; step < 25; ++step) {
    const double moment = 0.37 * step;
    const Measurement m = measure_on({.lost_after = moment, .lost_for = 0.3});
    EXPECT_TRUE(m.trusted) << moment;
    EXPECT_NEAR(m.net_joules.value, 0.5, 0.008) << moment;
  }
}

TEST(Meter, RepeatsTheTrialsThatStalledReadsHaveCost) {
  Simulation sim({.stall_chance = 0.1});
  const std::vector group(20, sim.board->workload({.net_watts = 300}));
  for (const std::optional<double> precision : {std::optional<double>(), std::optional(0.9)}) {
    const Protocol brief{
        .trials = 2, .trial_seconds = 0.2, .settle_seconds = 0.06, .precision = precision};
    for (int session = 0; session < 3; ++session) {
      for (const Measurement& m : sim.meter.measure(group, brief)) {
        EXPECT_NEAR(m.net_joules.value, 0.3, 0.05);
      }
    }
  }
}

TEST(Meter, HardlyDisturbsACardThatPollingDisturbs) {
  // Reading it without pause would raise its idle power from 63 to 90 W.
  const Measurement m = measure_on(
      {.read_seconds = 1e-4, .stall_chance = 0, .idle_watts = 63, .joules_per_read = 27 * 6e-4},
      {.net_watts = 200});
  EXPECT_NEAR(m.joules.value / m.seconds.value, 263, 1.5);
  EXPECT_NEAR(m.net_joules.value / m.seconds.value, 200, 2);
}

TEST(Meter, GivesTheCostOfEachThingCounted) {
  Simulation sim;
  Workload workload = sim.board->workload({});
  workload.per = {{"tokens", 500}};
  const Measurement m = sim.meter.measure(workload, Protocol::quick());
  EXPECT_NEAR(m.per("tokens").value, 0.625 / 500, 3e-5);
  EXPECT_DOUBLE_EQ(m.per("tokens", &Measurement::seconds).interval.high,
                   m.seconds.interval.high / 500);
  EXPECT_THAT([&] { return m.per("samples"); }, ThrowsMessage<Error>(HasSubstr("not counted")));
  workload.per = {{"tokens", 0}};
  EXPECT_THROW(sim.meter.measure(workload), Error);
}

TEST(Meter, FailsRatherThanReportNothingAsZero) {
  EXPECT_THAT([] { measure_on({.lost_after = 3}); }, ThrowsMessage<Error>(HasSubstr("lost")));
  EXPECT_THAT([] { measure_on({.stuck_after = 0}); }, ThrowsMessage<Error>(HasSubstr("still")));
  EXPECT_THAT([] { measure_on({.stuck_after = 3}); }, ThrowsMessage<Error>(HasSubstr("still")));
}

TEST(Meter, RefusesBadProtocols) {
  Simulation sim;
  const Workload workload = sim.board->workload({});
  EXPECT_THROW(sim.meter.measure(workload, {.trials = 1}), Error);
  EXPECT_THROW(sim.meter.measure(workload, {.trial_seconds = std::nan("")}), Error);
  EXPECT_THROW(sim.meter.measure(Workload()), Error);
  EXPECT_EQ(sim.board->calls, 0);
}

TEST(Meter, ProgressCanStopIt) {
  Simulation sim;
  sim.meter.on_progress([](double fraction) {
    if (fraction > 0.5) throw std::runtime_error("interrupted");
  });
  const double start = sim.clock.now();
  EXPECT_THROW(sim.meter.measure(sim.board->workload({})), std::runtime_error);
  EXPECT_NEAR(sim.clock.now() - start, 5, 0.5);
}

}  // namespace
}  // namespace tj::meter
