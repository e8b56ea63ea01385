// Holds the meter to its targets on a real GPU; docs/meter.md lists them.
//
//   meter_bench [quick|report|standard] TARGET[=TRIES]...

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "gemm/cublaslt.hpp"
#include "gemm/fill.hpp"
#include "gpu/stream.hpp"
#include "meter/load.hpp"
#include "meter/nvml.hpp"
#include "meter/sampler.hpp"
#include "meter/statistics.hpp"
#include "tensorjoule/meter_cuda.hpp"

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
      for (owed += products; owed >= 1; owed -= 1) plan_.run(operands_, stream_);
    });
  }

 private:
  gpu::Buffer a_, b_, c_;
  GemmOperands operands_;
  gemm::CublasLtGemm plan_;
  Stream stream_;
};

class Bench {
 public:
  Protocol protocol = Protocol::decisive();

  Bench() {
    fmt::print("{}, driver {}\n", meter_.board().name, meter_.board().driver);
    for (const Square* square : {&tiny_, &large_}) run_for(square->workload(), 0.02);
    gemm_seconds_ = run_for(large_.workload(), 0.1);
  }

  bool range(int /*tries*/) {
    double longest = 0;
    for (const Workload& workload :
         {tiny_.workload(), large_.workload(std::round(1 / gemm_seconds_))}) {
      const double start = now();
      show(meter_.measure(workload, protocol));
      fmt::print("    took {:.1f} s\n", now() - start);
      longest = std::max(longest, now() - start);
    }
    return judge(longest <= 15, fmt::format("the longest took {:.1f} s (at most 15)", longest));
  }

  bool repeat(int tries) {
    std::vector<double> gross;
    std::vector<double> net;
    for (int i = 0; i < std::max(tries, 2); ++i) {
      const Measurement m = meter_.measure(large_.workload(), protocol);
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

  /// Every other try has a third contender with 3% more work, so that both targets share a
  /// baseline.
  bool verdicts(int tries) {
    std::map<Verdict, int> same;
    int planted = 0;
    int found = 0;
    for (int i = 0; i < tries; ++i) {
      std::vector group = {large_.workload(), large_.workload()};
      if (i % 2 == 0) group.push_back(large_.workload(1.03));
      const auto results = meter_.measure(group, protocol);
      ++same[show_ratio("itself", results[1], results[0])];
      if (group.size() < 3) continue;
      ++planted;
      found += show_ratio("+3%", results[2], results[0]) == Verdict::dearer ? 1 : 0;
    }
    const int different = same[Verdict::cheaper] + same[Verdict::dearer];
    const int unsure = same[Verdict::inconclusive];
    return judge(
        20 * different <= tries && 10 * unsure <= tries && 10 * found >= 9 * planted,
        fmt::format("of {}: {} different (5%), {} inconclusive (10%); 3% found in {} of {} (90%)",
                    tries, different, unsure, found, planted));
  }

  bool overhead(int tries) {
    constexpr double kSeconds = 0.4;
    const Workload workload = tiny_.workload();
    const auto metered = [&] {
      const meter::Sampler sampler(*sensor_, meter::system_clock());
      sampler.await_ticks(now(), 0, 4);  // as after a measurement's first idle window
      meter::Load load(workload, meter::system_clock(), 1e-5);
      for (const double end = now() + kSeconds; load.feed_until(end);) continue;
      const meter::Progress progress = load.finish();
      return (progress.end() - progress.start()) / progress.calls_at(progress.end());
    };
    std::vector<double> slowdowns;
    for (int i = 0; i < std::max(tries, 2); ++i) {
      const double with = metered();
      const double without = run_for(workload, kSeconds);
      fmt::print("  {:.3f} µs metered, {:.3f} µs not\n", 1e6 * with, 1e6 * without);
      slowdowns.push_back(100 * (with / without - 1));
    }
    const double doubt = meter::error_of_mean(slowdowns).half_width();
    return judge(
        mean(slowdowns) + doubt < 1,
        fmt::format("slower by {:.2f} ± {:.2f}% (all of it under 1%)", mean(slowdowns), doubt));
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
      const double ours = percent_off(meter_.measure(workload, protocol).joules.value);
      std::vector<double> plain;
      for (int i = 0; i < (seconds < 1 ? tries : (tries + 1) / 2); ++i) {
        meter::system_clock().sleep(
            0.237);  // lets the last try's energy pass, and shifts the phase
        plain.push_back(percent_off(plain_joules(workload)));
      }
      fmt::print("| {:.3g} s | {:+.1f}% | {:+.0f}% to {:+.0f}% in {} tries |\n",
                 workload.expected_seconds, ours, std::ranges::min(plain), std::ranges::max(plain),
                 plain.size());
    }
    return true;
  }

 private:
  /// Seconds a call, in a loop that knows nothing of the meter.
  static double run_for(const Workload& workload, double seconds) {
    const double start = now();
    double calls = 0;
    // Growing batches keep the synchronisations few, and the queue within the time.
    for (double batch = 1; batch >= 1;
         batch = std::min(4 * calls, calls * (seconds / (now() - start) - 1))) {
      for (int i = 0; i < static_cast<int>(batch); ++i, ++calls) workload.call();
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

  static Verdict show_ratio(const char* what, const Measurement& contender,
                            const Measurement& baseline) {
    const Comparison comparison = compare(contender, baseline);
    const Ratio& energy = comparison.joules;
    fmt::print("  {:6} energy {:.4f} [{:.4f}, {:.4f}] {}; time {:.4f} {}; {} trials\n", what,
               energy.value, energy.interval.low, energy.interval.high, to_string(energy.verdict),
               comparison.seconds.value, to_string(comparison.seconds.verdict),
               contender.trials.size());
    return energy.verdict;
  }

  static bool judge(bool met, const std::string& finding) {
    fmt::print("  {}: {}\n", met ? "MET" : "MISSED", finding);
    return met;
  }

  Meter meter_ = open_meter();
  std::shared_ptr<meter::Sensor> sensor_ = meter::open_board(meter_.board().uuid);
  gpu::OwnedStream stream_;
  Square tiny_{128, stream_.get()};
  Square large_{8192, stream_.get()};
  double gemm_seconds_ = 0;
};

struct Target {
  std::string_view name;
  bool (Bench::*run)(int);
  int tries;
};

constexpr std::array<Target, 5> kTargets = {{{"range", &Bench::range, 1},
                                             {"overhead", &Bench::overhead, 8},
                                             {"error", &Bench::error, 8},
                                             {"repeat", &Bench::repeat, 10},
                                             {"verdicts", &Bench::verdicts, 20}}};

int run_targets(std::span<char*> arguments) {
  const std::map<std::string_view, Protocol> protocols = {{"quick", Protocol::quick()},
                                                          {"report", Protocol::report()},
                                                          {"standard", Protocol::decisive()}};
  std::vector<std::pair<Target, Protocol>> chosen;
  Protocol protocol = protocols.at("standard");
  for (const std::string_view argument : arguments) {
    const std::vector<std::string_view> parts = split(argument, "=");
    const auto* target = std::ranges::find(kTargets, parts.front(), &Target::name);
    if (protocols.contains(argument)) {
      protocol = protocols.at(argument);
    } else if (target != kTargets.end()) {
      chosen.emplace_back(*target, protocol);
      if (parts.size() > 1) {
        chosen.back().first.tries = static_cast<int>(parse_size(parts[1], "tries"));
      }
    } else {
      chosen.clear();
      break;
    }
  }
  if (chosen.empty()) {
    refuse(
        "usage: meter_bench [quick|report|standard] "
        "{{range,overhead,error,repeat,verdicts}}[=TRIES]...");
  }
  Bench bench;
  bool met = true;
  for (const auto& [target, its_protocol] : chosen) {
    fmt::print("{} ({} protocol)\n", target.name, its_protocol.name);
    bench.protocol = its_protocol;
    met = (bench.*target.run)(target.tries) && met;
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
