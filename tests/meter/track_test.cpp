#include "tensorjoule/meter/track.hpp"

#include <gmock/gmock.h>
#include <malloc.h>

#include <cmath>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>

#include "meter/track/share.hpp"
#include "meter/track/timeline.hpp"
#include "simulation.hpp"
#include "support/refuses.hpp"

namespace tj::meter {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

/// The simulated board's queue, on a clock with an origin and a pace of its own.
class SimulatedTimeline final : public Timeline {
 public:
  explicit SimulatedTimeline(Simulation& simulation) : simulation_(simulation) {}

  StreamState state_of(Stream /*stream*/) override {
    if (capturing) return StreamState::captured;
    const bool busy = simulation_.board->queue_end() > simulation_.clock.now();
    return busy ? StreamState::busy : StreamState::idle;
  }

  Mark mark(Stream /*stream*/) override {
    ++marks_made;
    auto reached = std::make_unique<double>(simulation_.board->queue_end());
    return marks_.emplace(reached.get(), std::move(reached)).first->first;
  }

  std::optional<double> reached(Mark mark) override {
    const double seconds = *marks_.at(mark);
    if (simulation_.clock.now() < seconds) return std::nullopt;
    marks_.erase(mark);
    return pace * seconds - 777;
  }

  bool capturing = false;
  double pace = 1.00005;
  int marks_made = 0;

 private:
  Simulation& simulation_;
  std::map<Mark, std::unique_ptr<double>> marks_;
};

constexpr Kernel kHot{.seconds = 1e-3, .net_watts = 500};
constexpr Kernel kCool{.seconds = 1e-3, .net_watts = 100};

/// A tracked run that knows what each name really drew.
struct TrackedRun {
  explicit TrackedRun(const BoardModel& model = {}, const TrackOptions& options = {})
      : simulation(model), tracker(simulation.meter, options, timeline) {}

  void launch(const Kernel& kernel, int calls, const std::string& name = "") {
    SimulatedBoard& board = *simulation.board;
    for (int call = 0; call < calls; ++call) {
      board.launch(kernel);
      truth[name] += kernel.seconds * (kernel.net_watts + board.idle_watts_at(board.queue_end()));
    }
    // The host runs ahead, as far as a real queue lets it.
    simulation.clock.sleep(board.queue_end() - simulation.clock.now() - 0.5);
  }

  void span(const std::string& name, const Kernel& kernel, int calls = 1) {
    const Span open = tracker.span(name, {{"samples", 32}});
    launch(kernel, calls, name);
  }

  void rest(double seconds) {
    simulation.board->synchronize();
    simulation.clock.sleep(seconds);
  }

  /// Holds the total to the truth, and gives its energy.
  SpanEnergy checked(const std::string& name, double tolerance) {
    tracker.stop();
    const SpanEnergy energy = tracker.total(name).energy.value();
    EXPECT_NEAR(energy.joules / truth.at(name), 1, tolerance) << name;
    EXPECT_LE(energy.joules_interval.low, truth.at(name)) << name;
    EXPECT_GE(energy.joules_interval.high, truth.at(name)) << name;
    return energy;
  }

  Simulation simulation;
  std::shared_ptr<SimulatedTimeline> timeline = std::make_shared<SimulatedTimeline>(simulation);
  Tracker tracker;
  std::map<std::string, double> truth;
};

TEST(Track, StepsAddUpToTheTruthAndNothingWaits) {
  TrackedRun run;
  const double start = run.simulation.clock.now();
  for (int step = 0; step < 400; ++step) run.span("step", kHot);
  run.tracker.stop();
  EXPECT_LT(run.simulation.clock.now() - start, 0.001) << "the launches alone take 0.8 ms";

  const SpanTotal steps = run.tracker.total("step");
  EXPECT_EQ(steps.count, 400);
  EXPECT_NEAR(steps.seconds, 0.4, 0.002);
  EXPECT_EQ(steps.counts.at("samples"), 400 * 32);
  EXPECT_NEAR(steps.per("samples") * 32, 0.625, 0.03);
  EXPECT_TRUE(steps.trusted);
  EXPECT_TRUE(refuses([&] { return steps.per("tokens"); }, {"counted no tokens"}));
}

TEST(Track, ALongRunIsWithinOnePerCentAndFindsIdleAfterwards) {
  TrackedRun run;
  for (int step = 0; step < 5000; ++step) run.span("step", kHot);
  const SpanEnergy energy = run.checked("step", 0.01);
  EXPECT_FALSE(energy.modelled);
  EXPECT_LT(energy.joules_interval.high - energy.joules_interval.low, 0.03 * energy.joules);
  EXPECT_NEAR(energy.net_joules.value() / (5 * 500), 1, 0.01);
  EXPECT_THAT(run.tracker.total("step").warnings, IsEmpty());
  EXPECT_NEAR(run.tracker.total().energy.value().joules / energy.joules, 1, 0.005);
}

TEST(Track, SpansArePlacedWhereTheGpuRanThemAndNest) {
  TrackedRun run;
  {
    const Span epoch = run.tracker.span("epoch");
    for (int round = 0; round < 8; ++round) {
      run.span("hot", {.seconds = 0.23, .net_watts = 500});
      run.span("cool", {.seconds = 0.31, .net_watts = 50});
    }
  }
  run.truth["epoch"] = run.truth["hot"] + run.truth["cool"];
  for (const char* name : {"hot", "cool", "epoch"}) {
    EXPECT_FALSE(run.checked(name, 0.02).modelled) << name;
    EXPECT_THAT(run.tracker.total(name).warnings, IsEmpty());
  }
}

TEST(Track, StepsThatAreWaitedForSeldomMarkTheStream) {
  TrackedRun run;
  for (int step = 0; step < 3000; ++step) {
    const Span open = run.tracker.span("step");
    run.launch(kHot, 1, "step");
    run.rest(0);
  }
  run.checked("step", 0.015);
  EXPECT_LT(run.timeline->marks_made, 200);
}

// Such a span starts by the host's clock and ends by the device's.
TEST(Track, SpansFromAnIdleStreamKeepTheirLengthsWhileTheClocksDrift) {
  for (const double pace : {0.99995, 1.00005}) {
    TrackedRun run;
    run.timeline->pace = pace;
    for (int step = 0; step < 2000; ++step) {
      run.span("step", kHot);
      run.rest(0.009);
    }
    run.tracker.stop();
    EXPECT_NEAR(run.tracker.total("step").seconds / 2000, kHot.seconds, 5e-6) << pace;
  }
}

TEST(Track, ShortSpansInAFixedMixAreOnlyModelled) {
  TrackedRun run;
  for (int step = 0; step < 2000; ++step) {
    const Span both = run.tracker.span("step");
    run.span("hot", kHot);
    run.span("cool", kCool);
  }
  run.truth["step"] = run.truth["hot"] + run.truth["cool"];
  EXPECT_FALSE(run.checked("step", 0.01).modelled);
  const SpanEnergy hot = run.checked("hot", 0.4);
  const SpanEnergy cool = run.checked("cool", 1);
  EXPECT_TRUE(hot.modelled && cool.modelled);
  EXPECT_NEAR(hot.joules / cool.joules, 1, 0.02);
  EXPECT_THAT(run.tracker.total("hot").warnings, Contains(HasSubstr("share by time")));
  EXPECT_EQ(run.tracker.record().rows.at(2).at("evidence"), "modelled");
}

TEST(Track, ShortSpansInAChangingMixAreToldApart) {
  TrackedRun run;
  std::mt19937 random(1);
  for (int burst = 0; burst < 100; ++burst) {
    std::bernoulli_distribution hot(std::uniform_real_distribution<>()(random));
    for (int step = 0; step < 100; ++step) {
      hot(random) ? run.span("hot", kHot) : run.span("cool", kCool);
    }
  }
  EXPECT_FALSE(run.checked("hot", 0.02).modelled);
  EXPECT_FALSE(run.checked("cool", 0.03).modelled);
}

TEST(Track, ALooseFitThatBarelyMeetsTheBoundsIsNotBelieved) {
  const Window window{.start = 0, .end = 0.1, .joules = 10};
  const PowerRange range{0, 1000};
  Sums sums;
  sums.add(Sums::of(window, 0.1, 0.1, range), 25);
  sums.add(Sums::of(window, 0.05, 0.05, range), 2);
  const SpanEnergy energy = energy_of(sums, Contrast{.watts = -600, .margin = 420}, {}, 0.1);
  EXPECT_NEAR(energy.joules, 260, 0.01);
  EXPECT_GT(energy.joules_interval.high, 260);
}

TEST(Track, IntervalsCoverThoughTheCounterLags) {
  for (const int milliseconds : {23, 37, 61, 80, 170, 430}) {
    SCOPED_TRACE(milliseconds);
    TrackedRun run;
    double lagging_watts = 0;
    for (int turn = 0; turn < 2 * (2000 / milliseconds); ++turn) {
      const std::string name = turn % 2 == 0 ? "hot" : "cool";
      const double watts = turn % 2 == 0 ? 480 : 5;
      const Span span = run.tracker.span(name);
      for (int call = 0; call < milliseconds; ++call) {
        lagging_watts += (watts - lagging_watts) / 12;
        run.launch({.net_watts = lagging_watts}, 1, name);
        run.truth[name] += 1e-3 * (watts - lagging_watts);
      }
    }
    for (const char* name : {"hot", "cool"}) {
      const bool modelled = run.checked(name, HUGE_VAL).modelled;
      if (!modelled) run.checked(name, 0.1);
      EXPECT_FALSE(modelled && milliseconds > 400);
    }
  }
}

TEST(Track, UnnamedWorkThatGoesWithAShortSpanIsNotMeasuredAsItsOwn) {
  TrackedRun run;
  std::mt19937 random(1);
  for (int step = 0; step < 3000; ++step) {
    run.span("forward", kCool);
    run.launch(kCool, 2);
    if (random() % 50 == 0) run.rest(0.05);
  }
  EXPECT_TRUE(run.checked("forward", 1).modelled);
}

TEST(Track, IntervalsCoverWhateverTheLengthsAndTheGaps) {
  int measured = 0;
  int covered = 0;
  for (unsigned seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    TrackedRun run({.seed = seed});
    std::mt19937 random(seed);
    const auto between = [&](double low, double high) {
      return low * std::pow(high / low, std::uniform_real_distribution<>()(random));
    };
    const Kernel own{.seconds = between(0.005, 0.4), .net_watts = between(50, 550)};
    const Kernel unnamed{.seconds = between(0.005, 0.2), .net_watts = between(1, 550)};
    for (int round = 0; round * (own.seconds + unnamed.seconds) < 8; ++round) {
      run.span("own", own);
      run.launch(unnamed, 1);
      if (seed % 2 == 0 && random() % 8 == 0) run.rest(between(0.02, 0.3));
    }
    run.tracker.stop();
    const SpanEnergy energy = run.tracker.total("own").energy.value();
    const double truth = run.truth.at("own");
    const bool covers = energy.joules_interval.low <= truth && truth <= energy.joules_interval.high;
    if (energy.modelled) {
      EXPECT_TRUE(covers) << "its interval is all that the readings allow";
    } else {
      EXPECT_NEAR(energy.joules / truth, 1, 0.1);
      ++measured;
      covered += covers ? 1 : 0;
    }
  }
  EXPECT_GE(measured, 40);
  EXPECT_GE(covered, 0.95 * measured);
}

TEST(Track, SpansOfOneNameThatOverlapCountOnceAndOtherNamesAreFlagged) {
  TrackedRun run;
  int other_stream = 0;
  for (int round = 0; round < 4; ++round) {
    Span first = run.tracker.span("request");
    run.launch(kHot, 200, "request");
    const Span second = run.tracker.span("request");
    const Span copy = run.tracker.span("copy", {}, reinterpret_cast<Stream>(&other_stream));
    run.launch(kHot, 200, "request");
    first.end();
    run.launch(kHot, 200, "request");
  }
  run.checked("request", 0.02);
  EXPECT_EQ(run.tracker.total("request").count, 8);
  EXPECT_THAT(run.tracker.total("request").warnings, Contains(HasSubstr("for 67% of their time")));
}

TEST(Track, LatestHoldsWholeSpansOfTheLastSeconds) {
  TrackedRun run;
  EXPECT_FALSE(run.tracker.latest("step").energy);
  for (int step = 0; step < 30; ++step) run.span("step", {.seconds = 0.7, .net_watts = 100});
  for (int step = 0; step < 12; ++step) run.span("step", {.seconds = 0.7, .net_watts = 500});
  const SpanTotal latest = run.tracker.latest("step");
  EXPECT_EQ(latest.count, 8);
  EXPECT_NEAR(latest.unix_seconds.high - latest.unix_seconds.low, 8 * 0.7, 0.01);
  const SpanTotal all = run.tracker.total("step");
  EXPECT_NEAR(all.unix_seconds.high - all.unix_seconds.low, all.seconds, 0.01);
  EXPECT_NEAR(latest.per("samples") * 32 / (0.7 * 626), 1, 0.01);
  EXPECT_EQ(run.tracker.latest("step", 0.1).count, 1);
  EXPECT_NEAR(run.tracker.latest().seconds, 5.3, 0.31);
  EXPECT_TRUE(refuses([&] { return run.tracker.latest("step", 60); }, {"at most 15"}));
}

TEST(Track, WhatIsLeftOutIsSaid) {
  TrackedRun run;
  run.timeline->capturing = true;
  run.span("step", kHot, 0);
  run.timeline->capturing = false;
  run.span("step", kHot, 1000);
  try {
    const Span failing = run.tracker.span("step", {{"samples", 32}});
    throw std::runtime_error("out of memory");
  } catch (const std::runtime_error&) {
    const Span unfinished = run.tracker.span("step");
    run.tracker.stop();
  }
  const SpanTotal steps = run.tracker.total("step");
  EXPECT_EQ(steps.count, 2);
  EXPECT_EQ(steps.counts.at("samples"), 32);
  EXPECT_THAT(steps.warnings, Contains(HasSubstr("1 opened while a CUDA graph")));
  EXPECT_THAT(steps.warnings, Contains(HasSubstr("1 had not ended")));
  EXPECT_TRUE(refuses([&] { return run.tracker.total("stpe"); }, {"no span named"}));
  EXPECT_TRUE(refuses([&] { return run.tracker.span("step"); }, {"has stopped"}));
}

TEST(Track, WorkThatGoesOnAfterTheRunIsNotTakenForIdle) {
  for (const std::optional<double> given : {std::optional<double>(), std::optional(125.0)}) {
    TrackedRun run({}, {.idle_watts = given});
    run.span("step", kHot, 2000);
    run.tracker.stop();
    run.launch(kHot, 3000);
    const SpanEnergy energy = run.checked("step", 0.02);
    EXPECT_NEAR(energy.net_joules.value_or(0), given ? 1000 : 0, 20);
    EXPECT_EQ(run.tracker.total("step").warnings.size(), given ? 0U : 1U);
  }
}

TEST(Track, TheBoardsTroublesReachTheTotalsAndNeverTheWork) {
  const std::map<std::string, BoardModel> troubles = {{"GPU is lost", {.lost_after = 2}},
                                                      {"was reset", {.reset_after = 2}},
                                                      {"stands still", {.stuck_after = 2}},
                                                      {"other process", {.processes = 2}}};
  for (const auto& [doubt, model] : troubles) {
    TrackedRun run(model);
    for (int step = 0; step < 40; ++step) run.span("step", {.seconds = 0.2});
    run.tracker.stop();
    const SpanTotal steps = run.tracker.total("step");
    EXPECT_FALSE(steps.trusted) << doubt;
    EXPECT_THAT(steps.warnings, Contains(HasSubstr(doubt)));
    EXPECT_NEAR(steps.per("samples") * 32 / (0.2 * 625), 1, 0.03) << doubt;
  }
}

TEST(Track, MemoryStopsGrowing) {
  TrackedRun run({.period = 0.5});
  const auto heap_after = [&](int steps) {
    for (int step = 0; step < steps; ++step) run.span("step", {.seconds = 0.25});
    return static_cast<double>(mallinfo2().uordblks);
  };
  const double settled = heap_after(2400);
  EXPECT_LT(heap_after(2400) - settled, 10'000) << "a number for each span would take twice that";
  EXPECT_LE(run.tracker.record().rows.at(0).at("trace").size(), 1000U);

  for (int name = 0; name < 1100; ++name) run.span("step " + std::to_string(name), kHot);
  run.tracker.stop();
  EXPECT_EQ(run.tracker.total("other spans").count, 101);
}

Record tracked_rank(int rank, const char* board, double late_seconds = 0) {
  TrackedRun run;
  run.rest(late_seconds);
  for (int step = 0; step < 30; ++step) run.span("step", {.seconds = 0.1});
  run.tracker.stop();
  Record record = parse_record(to_json_text(run.tracker.record()), "a rank");
  record.environment.update({{"gpu_uuid", board}, {"job", {{"rank", rank}, {"ranks", 3}}}});
  return record;
}

TEST(Track, AJobCountsEachBoardOnceAndEveryRanksSamples) {
  std::vector<Record> ranks = {tracked_rank(0, "A"), tracked_rank(1, "A"), tracked_rank(2, "B")};
  const Record job = merge_tracked(ranks);
  const Json& steps = job.rows.at(1);
  EXPECT_NEAR(job.rows.at(0).at("joules").get<double>() / (2 * 3 * 625), 1, 0.02);
  EXPECT_NEAR(steps.at("joules").get<double>() / (2 * 62.5), 1, 0.02);
  EXPECT_EQ(steps.at("per").at("samples"), 3 * 32);
  EXPECT_EQ(steps.at("boards"), 2);
  EXPECT_EQ(steps.at("trusted"), true);

  ranks[1] = tracked_rank(1, "A", 3);
  const Json apart = merge_tracked(ranks).rows.at(1);
  EXPECT_EQ(apart.at("evidence"), "modelled");
  EXPECT_GE(apart.at("joules_interval").at(1), 3 * 62.5);

  ranks.pop_back();
  EXPECT_EQ(merge_tracked(ranks).rows.at(1).at("trusted"), false);

  ranks.push_back(ranks.front());
  EXPECT_TRUE(refuses([&] { return merge_tracked(ranks); }, {"given twice"}));
}

}  // namespace
}  // namespace tj::meter
