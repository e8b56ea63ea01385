#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "meter/board/ticks.hpp"
#include "simulation.hpp"

namespace tj::meter {
namespace {

/// Plays a recorded counter back, its stalled reads included.
class RecordedBoard final : public Sensor {
 public:
  RecordedBoard(Clock& clock, std::span<const Reading> readings, double from)
      : clock_(clock), readings_(readings), offset_(from - clock.now()) {}

  [[nodiscard]] const Board& board() const override { return board_; }
  Status status() override { return {}; }
  std::optional<int> process_count() override { return 0; }

  double joules() override {
    const double now = clock_.now() + offset_;
    const Reading& latest = *std::prev(std::ranges::upper_bound(readings_, now, {}, began));
    clock_.sleep(std::max(0.0034, latest.seconds - now));
    return latest.joules;
  }

 private:
  Clock& clock_;
  std::span<const Reading> readings_;
  double offset_;
  Board board_{.name = "Recorded H100", .power_limit_watts = 700};
};

class RecordedH100 : public testing::Test {
 protected:
  void SetUp() override {
    std::ifstream file(std::filesystem::path(TENSORJOULE_SOURCE_DIR) /
                       "../shared/data/h100-energy-counter.csv");
    if (!file) GTEST_SKIP() << "needs ../shared/data/h100-energy-counter.csv";
    std::string header;
    std::getline(file, header);
    Reading reading;
    char comma = 0;
    while (file >> reading.seconds >> comma >> reading.joules >> comma >> reading.read_seconds) {
      reading.joules /= 1000;
      readings.push_back(reading);
    }
  }

  Measurement measure_from(double seconds, const Protocol& protocol, double call_seconds = 1e-3) {
    SimulatedClock clock;
    Meter meter(std::make_shared<RecordedBoard>(clock, readings, seconds), clock);
    return meter.measure({.call = [&] { clock.sleep(call_seconds); }}, protocol);
  }

  std::vector<Reading> readings;
};

TEST_F(RecordedH100, TicksEveryTenthOfASecond) {
  EXPECT_NEAR(tick_period(readings).value_or(0), 0.1, 1e-4);
}

TEST_F(RecordedH100, StalledReadsImplyNoImpossiblePower) {
  const std::vector<Tick> ticks = fit_ticks(readings);
  EXPECT_GT(ticks.size(), readings.size() * 98 / 100);
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    EXPECT_LT(watts_between(ticks[i - 1], ticks[i]), 900) << "at " << ticks[i].seconds << " s";
  }
}

TEST_F(RecordedH100, FindsASteadyLoadBetweenItsIdleWindows) {
  // The recording has 3 s at 407 W from 59.8 s on, with a stalled read inside.
  const Measurement m =
      measure_from(58.9, {.trials = 4, .trial_seconds = 0.5, .warmup_seconds = 0.7});
  EXPECT_NEAR(m.telemetry.power_watts, 407, 1.5);
  EXPECT_NEAR(m.telemetry.idle_watts, 125, 3);
  EXPECT_LT(m.joules.sd / m.joules.value, 0.005);
  EXPECT_THAT(m.warnings, testing::IsEmpty());
}

TEST_F(RecordedH100, SlowCallsOfASteadyLoadDoNotPassForUneven) {
  const Measurement m =
      measure_from(58.8, {.trials = 4, .trial_seconds = 0.5, .warmup_seconds = 0.7}, 0.12);
  EXPECT_NEAR(m.telemetry.power_watts, 407, 1.5);
  EXPECT_LT(m.trials.front().start_seconds, 3);
  EXPECT_THAT(m.warnings, testing::IsEmpty());
}

TEST_F(RecordedH100, NoPartOfItLosesATrialOrIsUntrustedButForItsLoads) {
  for (int second = 1; second < 245; ++second) {
    for (const Protocol& protocol : {Protocol::quick(), Protocol::report()}) {
      const Measurement m = measure_from(second * 1.003, protocol);
      // The recording's loads pay no heed to our idle windows.
      EXPECT_NE(m.trusted, std::ranges::any_of(m.idle_windows, &IdleWindow::busy)) << second;
      EXPECT_EQ(m.trials.size(), m.slices.empty() ? protocol.trials : 2) << second;
    }
  }
}

}  // namespace
}  // namespace tj::meter
