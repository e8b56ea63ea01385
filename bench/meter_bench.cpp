// Holds the meter to its targets on a real GPU; docs/results.md lists them.
//
//   meter_bench TARGET[=TRIES]... [--save FILE]

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <set>
#include <utility>

#include "baseline/gpu/cublaslt.hpp"
#include "core/fail.hpp"
#include "gemm/gpu/fill.hpp"
#include "gpu/stream.hpp"
#include "meter/board/nvml.hpp"
#include "meter/board/sampler.hpp"
#include "meter/comparison.hpp"
#include "meter/statistics.hpp"
#include "meter/trials/load.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/meter/cuda.hpp"
#include "tensorjoule/meter/record.hpp"

namespace tj {
namespace {

using meter::mean;

double now() { return meter::system_clock().now(); }

/// A square FP16 GEMM by cuBLASLt, on N(0,1) operands.
class Square {
 public:
  Square(std::int64_t size, Stream stream)
      : a_(gemm::filled_buffer(Format::fp16, size * size, Fill::random, 1)),
        b_(gemm::filled_buffer(Format::fp16, size * size, Fill::random, 2)),
        c_(a_.bytes()),
        operands_{.a = a_.data(), .b = b_.data(), .c = c_.data()},
        plan_(resolved({.shape = {size, size, size}}), operands_, 0),
        stream_(stream) {}

  /// A call is `products` GEMMs on average, so a fraction plants a little extra work.
  [[nodiscard]] Workload workload(double products = 1) const {
    return stream_workload(stream_, [this, products, owed = 0.0]() mutable {
      owed += products;
      const auto due = static_cast<int>(owed);
      owed -= due;
      for (int i = 0; i < due; ++i) plan_.run(operands_, stream_);
    });
  }

 private:
  gpu::Buffer a_, b_, c_;
  GemmOperands operands_;
  gemm::CublasLtGemm plan_;
  Stream stream_;
};

/// Tells when a sampler has used the driver.
class WatchedSensor : public meter::Sensor {
 public:
  explicit WatchedSensor(meter::Sensor& sensor) : sensor_(sensor) {}

  [[nodiscard]] const Board& board() const override { return sensor_.board(); }
  double joules() override { return watch(&meter::Sensor::joules); }
  meter::Status status() override { return watch(&meter::Sensor::status); }
  std::optional<int> process_count() override { return watch(&meter::Sensor::process_count); }

  [[nodiscard]] bool busy_since(double seconds) const { return busy_until_ > seconds; }

 private:
  template <class Result>
  Result watch(Result (meter::Sensor::*read)()) {
    busy_until_ = INFINITY;
    Result result = (sensor_.*read)();
    busy_until_ = now();
    return result;
  }

  meter::Sensor& sensor_;
  std::atomic<double> busy_until_ = 0;
};

class Bench {
 public:
  Bench() {
    fmt::print("{}, driver {}\n", meter_.board().name, meter_.board().driver);
    for (const Square* square : {&tiny_, &large_}) run_for(square->workload(), 0.02);
    gemm_seconds_ = run_for(large_.workload(), 0.1);
  }

  [[nodiscard]] const Board& board() const { return meter_.board(); }

  /// The figures of the targets that have run since the last call.
  std::vector<Json> take_findings() { return std::exchange(findings_, {}); }

  bool range(int /*tries*/) {
    double longest = 0;
    for (const Workload& workload :
         {tiny_.workload(), large_.workload(std::round(1 / gemm_seconds_))}) {
      const double start = now();
      show(meter_.measure(workload));
      fmt::print("    took {:.1f} s\n", now() - start);
      longest = std::max(longest, now() - start);
    }
    return judge(longest <= 15, fmt::format("the longest took {:.1f} s (at most 15)", longest));
  }

  bool repeat(int tries) {
    std::vector<double> gross;
    std::vector<double> net;
    for (int i = 0; i < std::max(tries, 2); ++i) {
      const Measurement m = meter_.measure(large_.workload());
      show(m);
      gross.push_back(m.joules.value);
      net.push_back(m.net_joules.value);
    }
    const auto sd = [](const auto& values) {
      return 100 * meter::standard_deviation(values) / mean(values);
    };
    return judge(std::max(sd(gross), sd(net)) < 1,
                 fmt::format("SD {:.2f}% gross, {:.2f}% net (under 1%)", sd(gross), sd(net)));
  }

  /// The reference is a long measurement in the midst of the tries, where the card is as warm.
  bool quick(int tries) {
    std::vector<Measurement> results;
    Measurement reference;
    double longest = 0;
    for (int i = 0; i < tries; ++i) {
      if (i == tries / 2) {
        fmt::print("  the reference:");
        reference = meter_.measure(large_.workload(),
                                   {.trials = 4, .trial_seconds = 2, .warmup_seconds = 2});
        show(reference);
      }
      const double start = now();
      show(results.emplace_back(meter_.measure(large_.workload(), Protocol::quick())));
      longest = std::max(longest, now() - start);
    }
    const auto covering = [&](Estimate Measurement::*cost) {
      return std::ranges::count_if(results, [&](const Measurement& m) {
        const auto [low, high] = (m.*cost).interval;
        return low <= (reference.*cost).value && (reference.*cost).value <= high;
      });
    };
    const auto gross = covering(&Measurement::joules);
    const auto time = covering(&Measurement::seconds);
    const double widest = meter::imprecision(std::ranges::max(results, {}, meter::imprecision));
    return judge(
        widest <= 0.02 && longest <= 4 && 10 * std::min(gross, time) >= 9 * std::ssize(results),
        fmt::format("at most ±{:.2f}% (2%) and {:.2f} s (4 s); of {}, {} cover the "
                    "energy and {} the time (90%)",
                    100 * widest, longest, tries, gross, time));
  }

  /// Every other try has a third contender with 3% more work, so that both targets share a
  /// baseline.
  bool verdicts(int tries) {
    int different = 0;
    int unsure = 0;
    int planted = 0;
    int found = 0;
    for (int i = 0; i < tries; ++i) {
      std::vector group = {large_.workload(), large_.workload()};
      if (i % 2 == 0) group.push_back(large_.workload(1.03));
      const auto results = meter_.measure(group, Protocol::decisive());
      const auto itself = show_verdicts("itself", results[1], results[0]);
      different += itself.contains(Verdict::cheaper) || itself.contains(Verdict::dearer) ? 1 : 0;
      unsure += itself.contains(Verdict::inconclusive) ? 1 : 0;
      if (group.size() < 3) continue;
      ++planted;
      found += show_verdicts("+3%", results[2], results[0]) == std::set{Verdict::dearer} ? 1 : 0;
    }
    return judge(
        20 * different <= tries && 10 * unsure <= tries && 10 * found >= 9 * planted,
        fmt::format("of {}: {} different (5%), {} inconclusive (10%); 3% found in {} of {} (90%)",
                    tries, different, unsure, found, planted));
  }

  /// A launch-bound loop wanders by several percent from one second to the next, so each try is
  /// short: one metered period of the counter, between two plain loops that run while the sampler
  /// sleeps. A try counts only if the sampler was silent during both.
  bool overhead(int tries) {
    const Workload workload = tiny_.workload();
    WatchedSensor sensor(*sensor_);
    const meter::Sampler sampler(sensor, meter::system_clock());
    sampler.await_ticks(now(), 0, 4);
    const auto plain_until = [&](double end) {
      const double start = now();
      const double seconds = run_for(workload, end - start);
      return sensor.busy_since(start) ? NAN : seconds;
    };
    std::vector<double> slowdowns;
    for (int i = 0; std::ssize(slowdowns) < std::max(tries, 2) && i < 2 * tries + 10; ++i) {
      const double period = sampler.period();
      const double tick = sampler.next_tick(now() - 0.1 * period);
      run_for(workload, tick + 0.25 * period - now());
      const double before = plain_until(tick + 0.5 * period);
      meter::Load load(workload, meter::system_clock(), 1e-5);
      while (load.feed_until(tick + 1.5 * period)) continue;
      const meter::Progress progress = load.finish();
      const double after = plain_until(tick + 1.78 * period);
      const double metered =
          (progress.end() - progress.start()) / progress.calls_at(progress.end());
      const double slowdown = 100 * (2 * metered / (before + after) - 1);
      if (std::isfinite(slowdown)) slowdowns.push_back(slowdown);
      if (i % 10 == 0) {
        fmt::print("  {:.3f} µs plain, {:.3f} metered, {:.3f} plain\n", 1e6 * before, 1e6 * metered,
                   1e6 * after);
      }
    }
    if (slowdowns.size() < 2) return judge(false, "the sampler never slept for long enough");
    const double doubt = meter::error_of_mean(slowdowns).half_width();
    return judge(mean(slowdowns) + doubt < 1,
                 fmt::format("slower by {:.2f} ± {:.2f}% in {} tries (all of it under 1%)",
                             mean(slowdowns), doubt, slowdowns.size()));
  }

  /// The reference is a plain reading too, but of so long a load that a tick hardly matters.
  bool error(int tries) {
    run_for(large_.workload(), 2);
    const double long_run = std::round(15 / gemm_seconds_);
    const double per_gemm = plain_joules(large_.workload(long_run)) / long_run;
    fmt::print(
        "  reference: {:.4f} J a GEMM, over 15 s\n\n| Work | The meter | Before and after "
        "|\n|--:|--:|--:|\n",
        per_gemm);
    for (const double seconds : {0.002, 0.02, 0.2, 2.0}) {
      const double products = std::max(1.0, std::round(seconds / gemm_seconds_));
      const auto percent_off = [&](double joules) {
        return 100 * (joules / products / per_gemm - 1);
      };
      Workload workload = large_.workload(products);
      workload.expected_seconds = products * gemm_seconds_;
      const double ours = percent_off(meter_.measure(workload).joules.value);
      std::vector<double> plain;
      for (int i = 0; i < (seconds < 1 ? tries : (tries + 1) / 2); ++i) {
        meter::system_clock().sleep(
            0.237);  // lets the last try's energy pass, and shifts the phase
        plain.push_back(percent_off(plain_joules(workload)));
      }
      fmt::print("| {:.3g} s | {:+.1f}% | {:+.0f}% to {:+.0f}% in {} tries |\n",
                 workload.expected_seconds, ours, std::ranges::min(plain), std::ranges::max(plain),
                 plain.size());
      findings_.push_back({{"seconds", workload.expected_seconds},
                           {"percent_off", ours},
                           {"plain_percent_off", plain}});
    }
    return true;
  }

 private:
  /// Seconds a call, in a loop that knows nothing of the meter.
  static double run_for(const Workload& workload, double seconds) {
    const double start = now();
    double calls = 0;
    // Growing batches keep the synchronisations few, and the queue within the time.
    for (int batch = 1; batch >= 1;
         batch = static_cast<int>(calls * std::min(4.0, seconds / (now() - start) - 1))) {
      for (int i = 0; i < batch; ++i) workload.call();
      calls += batch;
      workload.synchronize();
    }
    return (now() - start) / calls;
  }

  double plain_joules(const Workload& workload) {
    const double before = sensor_->joules();
    workload.call();
    workload.synchronize();
    return sensor_->joules() - before;
  }

  static void show(const Measurement& m) {
    const auto spread = [](const Estimate& e) { return 100 * (e.interval.high / e.value - 1); };
    fmt::print(
        "  {:.5g} s ±{:.2f}%, {:.5g} J ±{:.2f}%, net {:.5g} J ±{:.2f}%, {:.0f} W, idle {:.1f} W, "
        "{:.0f} °C\n",
        m.seconds.value, spread(m.seconds), m.joules.value, spread(m.joules), m.net_joules.value,
        spread(m.net_joules), m.telemetry.power_watts, m.telemetry.idle_watts,
        m.telemetry.temperature_celsius.value_or(NAN));
    for (const std::string& warning : m.warnings) fmt::print("    warning: {}\n", warning);
  }

  /// The verdicts on time and on energy.
  static std::set<Verdict> show_verdicts(const char* what, const Measurement& contender,
                                         const Measurement& baseline) {
    const auto text = [](const Ratio& ratio) {
      return fmt::format("{:.4f} [{:.4f}, {:.4f}] {}", ratio.value, ratio.interval.low,
                         ratio.interval.high, to_string(ratio.verdict));
    };
    const Comparison comparison = compare(contender, baseline);
    fmt::print("  {:6} energy {}; time {}; {} trials\n", what, text(comparison.joules),
               text(comparison.seconds), contender.trials.size());
    return {comparison.seconds.verdict, comparison.joules.verdict};
  }

  bool judge(bool met, const std::string& finding) {
    findings_.push_back({{"met", met}, {"finding", finding}});
    fmt::print("  {}: {}\n", met ? "MET" : "MISSED", finding);
    return met;
  }

  Meter meter_ = open_meter();
  std::shared_ptr<meter::Sensor> sensor_ = meter::open_board(meter_.board().uuid);
  gpu::OwnedStream stream_;
  Square tiny_{128, stream_.get()};
  Square large_{8192, stream_.get()};
  double gemm_seconds_ = 0;
  std::vector<Json> findings_;
};

struct Target {
  std::string_view name;
  bool (Bench::*run)(int);
  int tries;
};

constexpr std::array<Target, 6> kTargets = {{{"range", &Bench::range, 1},
                                             {"overhead", &Bench::overhead, 120},
                                             {"error", &Bench::error, 8},
                                             {"repeat", &Bench::repeat, 10},
                                             {"quick", &Bench::quick, 20},
                                             {"verdicts", &Bench::verdicts, 20}}};

int run_targets(std::span<char*> arguments) {
  constexpr const char* kUsage =
      "usage: meter_bench {range,overhead,error,repeat,quick,verdicts}[=TRIES]... [--save FILE]";
  const bool saves = arguments.size() > 1 && std::string_view(arguments.rbegin()[1]) == "--save";
  const char* file = saves ? arguments.back() : nullptr;
  if (saves) arguments = arguments.first(arguments.size() - 2);
  if (arguments.empty()) refuse("{}", kUsage);
  std::vector<Target> chosen;
  for (const std::string_view argument : arguments) {
    const std::vector<std::string_view> parts = split(argument, "=");
    const auto* target = std::ranges::find(kTargets, parts.front(), &Target::name);
    if (target == kTargets.end()) refuse("{}", kUsage);
    chosen.push_back(*target);
    if (parts.size() > 1) chosen.back().tries = static_cast<int>(parse_size(parts[1], "tries"));
  }
  Bench bench;
  Record record = new_record();
  add_to_environment(record.environment, bench.board());
  bool met = true;
  for (const Target& target : chosen) {
    fmt::print("{}\n", target.name);
    met = (bench.*target.run)(target.tries) && met;
    for (Json& row : bench.take_findings()) {
      row.update({{"evidence", "measured"}, {"workload", "bench"}, {"label", target.name}});
      record.rows.push_back(std::move(row));
    }
    if (saves) write_record(record, file);
  }
  return met ? 0 : static_cast<int>(ErrorKind::check_failed);
}

}  // namespace
}  // namespace tj

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    return tj::run_targets({argv + 1, argv + argc});
  } catch (const tj::Error& error) {
    fmt::print(stderr, "meter_bench: {}\n", error.what());
    return static_cast<int>(error.kind());
  }
}
