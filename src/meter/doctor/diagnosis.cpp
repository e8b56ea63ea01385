#include "meter/doctor/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "meter/board/rest.hpp"
#include "meter/doubts.hpp"
#include "meter/summary.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::meter {
namespace {

constexpr double kOpeningSeconds = 0.3;  // for the power to settle after a context opens
constexpr const char* kAtWorkAdvice = "the card is at work; stop that, or use another GPU";
constexpr double kSlowPeriod = 0.25;
constexpr double kUnsteadyIdle = 0.05;  // of its mean

Finding card_finding(const Board& board) {
  std::string text = fmt::format("{}, driver {}", board.name, board.driver);
  if (board.power_limit_watts) text += fmt::format(", limit {:.0f} W", *board.power_limit_watts);
  if (board.partitioned) text += ", split by MIG";
  return judged({.check = "card", .text = text}, board.partitioned ? Health::problem : Health::ok,
                "slices have no energy of their own; use a whole GPU");
}

Finding period_finding(double period, const Log& log) {
  Finding finding{.check = "counter period",
                  .text = fmt::format("changes every {:.1f} ms", 1000 * period),
                  .value = period,
                  .unit = "s"};
  if (log.resets > 0) {
    finding.text += ", and was reset";
    return judged(finding, Health::problem, "look for driver errors in the kernel's log");
  }
  return judged(finding, warning_if(period > kSlowPeriod), "use longer trials (--seconds)");
}

Finding read_finding(double period, const Log& log) {
  std::vector<double> times;
  times.reserve(log.readings.size());
  for (const Reading& reading : log.readings) times.push_back(reading.read_seconds);
  const double usual = median(times);
  return judged({.check = "read time",
                 .text = fmt::format("{:.2f} ms, at most {:.1f} ms", 1000 * usual,
                                     1000 * std::ranges::max(times)),
                 .value = usual,
                 .unit = "s"},
                warning_if(usual > period / 2),
                "stop other programs that poll the GPU, or use longer trials");
}

Finding agreement_finding(double watts, const Telemetry& telemetry) {
  if (!telemetry.sampled_power_watts) {
    return judged({.check = "agreement", .text = "there is no steady instant power to compare"},
                  Health::warning,
                  "let the card go idle, or update the driver, to have the counter cross-checked");
  }
  const double sampled = *telemetry.sampled_power_watts;
  return judged_by_agreement(
      {.check = "agreement",
       .text = fmt::format("counter {:.1f} W, integrated power {:.1f} W", watts, sampled),
       .value = watts / sampled},
      watts, sampled);
}

Finding idle_finding(const Board& board, std::span<const Tick> ticks, bool busy) {
  const IdleWindow whole = idle_window(ticks);
  const double drift = idle_window(ticks.last(ticks.size() / 2 + 1)).watts -
                       idle_window(ticks.first(ticks.size() / 2 + 1)).watts;
  const double sd = whole.standard_error_watts * std::sqrt(whole.steps);
  const Finding finding{
      .check = "idle",
      .text = fmt::format("{:.1f} W, SD {:.1f} W, second half {:+.1f} W", whole.watts, sd, drift),
      .value = whole.watts,
      .unit = "W"};
  if (whole.watts < kLeastIdleOfLimit * board.power_limit_watts.value_or(0)) {
    return judged(finding, Health::problem,
                  "no card idles on so little, so the counter is far too low; use another");
  }
  if (busy) {
    return judged(finding, Health::problem, kAtWorkAdvice);
  }
  return judged(finding,
                warning_if(std::max(std::abs(drift), sd / 2) > kUnsteadyIdle * whole.watts),
                "let the card settle and stop other work on it, or rely on gross joules");
}

Finding process_finding(const Log& log, int own_processes) {
  // Our own context missing from the list shows that a container hides it.
  if (!log.most_processes || *log.most_processes < own_processes) {
    return judged(
        {.check = "other processes", .text = "unknown: the driver does not list them here"},
        Health::warning, "make sure yourself that nobody shares the GPU");
  }
  const int others = *log.most_processes - own_processes;
  return judged({.check = "other processes",
                 .text = others == 0 ? "none" : std::to_string(others),
                 .value = others},
                others > 0 ? Health::problem : Health::ok,
                "their energy would be counted as yours; stop them, or use another GPU");
}

Finding throttle_finding(const Telemetry& telemetry) {
  const auto& reasons = telemetry.throttle_reasons;
  std::string text = reasons.empty() ? "none" : fmt::format("{}", fmt::join(reasons, ", "));
  if (telemetry.temperature_celsius)
    text += fmt::format(", at {:.0f} °C", *telemetry.temperature_celsius);
  return judged({.check = "throttling", .text = text}, warning_if(!reasons.empty()),
                "an idle card should not throttle; check its cooling, supply and power limit");
}

Finding counter_failure(const Error& error) {
  return finding_from("counter", Health::problem, error.what());
}

std::vector<Finding> idle_findings(const Board& board, const Sampler& sampler, double from,
                                   double seconds, int own_processes) {
  const std::vector<Tick> ticks = sampler.await_ticks(from, seconds, 2 * kFewestIdleTicks);
  IdleWindow last = take_first_rest(sampler, from, 0).window;
  const Log log = sampler.log();
  mark_busy_windows({&last, 1}, board, log.whole_module);
  const double period = sampler.period();
  const Telemetry telemetry = telemetry_of(
      log.statuses, [&](double at) { return at > from; }, kFewestIdleTicks);
  std::vector<Finding> findings = {period_finding(period, log),
                                   read_finding(period, log),
                                   agreement_finding(idle_window(ticks).watts, telemetry),
                                   idle_finding(board, ticks, last.busy),
                                   process_finding(log, own_processes),
                                   throttle_finding(telemetry)};
  if (log.whole_module) {
    findings.push_back(
        judged({.check = "scope", .text = "the counter is the whole module's, CPU included"},
               Health::warning, "compare its joules only with other modules'"));
  }
  return findings;
}

void try_counter(std::vector<Finding>& findings, Sensor& sensor, Clock& clock,
                 const LoadMaker& make_load) {
  const auto rules_out = [](const Finding& finding) {
    return finding.health == Health::problem &&
           (finding.check == "card" || finding.check == "counter" ||
            finding.check == "other processes" || finding.advice == kAtWorkAdvice);
  };
  if (std::ranges::any_of(findings, rules_out)) return;
  try {
    findings.push_back(polling_finding(sensor, clock));
  } catch (const Error& error) {
    findings.push_back(counter_failure(error));
    return;
  }
  Finding not_run{.check = "known load", .text = "not run: CUDA cannot share this board here"};
  try {
    if (const std::optional<KnownLoad> load = make_load(sensor.board())) {
      findings.push_back(load_finding(sensor, clock, *load));
      return;
    }
  } catch (const Error& error) {
    not_run.text = "failed: " + counter_failure(error).text;
  }
  findings.push_back(
      judged(not_run, Health::warning,
             "a counter that is far off may go unseen; check it with your own load"));
}

}  // namespace

Finding finding_from(std::string check, Health health, const std::string& message) {
  const std::size_t split = message.rfind("; ");
  return {.check = std::move(check),
          .health = health,
          .text = message.substr(0, split),
          .advice = split == std::string::npos ? "" : message.substr(split + 2)};
}

Finding judged(Finding finding, Health health, const char* advice) {
  finding.health = health;
  if (health != Health::ok) finding.advice = advice;
  return finding;
}

Finding judged_by_agreement(Finding finding, double counted_watts, double sampled_watts) {
  const double factor = std::max(counted_watts / sampled_watts, sampled_watts / counted_watts);
  return judged(std::move(finding),
                factor > kSensorsContradict ? Health::problem : warning_if(factor > kSensorsDiffer),
                "one of the two is wrong; try another driver, and trust only ratios till then");
}

std::vector<std::vector<Finding>> diagnose(std::span<const std::shared_ptr<Sensor>> boards,
                                           Clock& clock, double seconds, int own_processes,
                                           const LoadMaker& make_load) {
  std::vector<std::vector<Finding>> findings;
  std::vector<std::unique_ptr<Sampler>> samplers(boards.size());
  for (std::size_t i = 0; i < boards.size(); ++i) {
    findings.push_back({card_finding(boards[i]->board())});
    try {
      samplers[i] = std::make_unique<Sampler>(*boards[i], clock);
    } catch (const Error& error) {
      findings[i].push_back(counter_failure(error));
    }
  }
  const double from = clock.now() + kOpeningSeconds;
  for (std::size_t i = 0; i < boards.size(); ++i) {
    if (!samplers[i]) continue;
    try {
      std::ranges::move(
          idle_findings(boards[i]->board(), *samplers[i], from, seconds, own_processes),
          std::back_inserter(findings[i]));
    } catch (const Error& error) {
      findings[i].push_back(counter_failure(error));
    }
  }
  samplers.clear();
  for (std::size_t i = 0; make_load && i < boards.size(); ++i) {
    try_counter(findings[i], *boards[i], clock, make_load);
  }
  return findings;
}

}  // namespace tj::meter
