#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "meter/board/sampler.hpp"
#include "meter/doctor/diagnosis.hpp"
#include "meter/doubts.hpp"
#include "meter/summary.hpp"
#include "meter/trials/session.hpp"

namespace tj::meter {
namespace {

constexpr double kPollingSeconds = 1.2;  // of each manner
constexpr double kDisturbed = 0.06;      // of idle power
constexpr double kBadlyDisturbed = 0.15;

// What filling memory can cost on any card, with room to spare on both sides.
constexpr double kLeastPicojoules = 15;  // a byte, net
constexpr double kMostPicojoules = 1500;
constexpr double kLeastOfLimit = 0.12;
constexpr double kMostOfLimit = 1.25;

}  // namespace

Finding polling_finding(Sensor& sensor, Clock& clock) {
  // A sampler reads more often until it has found the beat, so its first ticks are left out.
  std::optional<Sampler> sampler(std::in_place, sensor, clock);
  const Tick settled = sampler->await_ticks(clock.now(), 0, 2 * kFewestIdleTicks).back();
  const double seconds = std::max(kPollingSeconds, 6 * sampler->period());
  const Tick last_read = sampler->await_ticks(settled.seconds, seconds, 2).back();
  const double ours = watts_between(settled, last_read);

  // The beat is known by now, so one read between two ticks will do.
  const double due = sampler->next_tick(clock.now() + seconds);
  const double period = sampler->period();
  sampler.reset();
  clock.sleep(due + period / 2 - clock.now());
  const double beats_late = std::floor((clock.now() - due) / period);
  const double unread =
      watts_between(last_read, {due + beats_late * period, read_patiently(sensor, clock)});

  sampler.emplace(sensor, clock);
  const double from = clock.now();
  while (clock.now() < from + seconds) read_patiently(sensor, clock);
  const std::vector<Tick> pressed = sampler->await_ticks(from, 0, 2);
  const double flat_out = watts_between(pressed.front(), pressed.back());

  Finding finding{
      .check = "polling",
      .text = fmt::format("{:.1f} W unread, {:.1f} W as the meter reads, {:.1f} W without pause",
                          unread, ours, flat_out),
      .value = ours / unread};
  const double shift = std::abs(ours / unread - 1);
  if (shift > kDisturbed) {
    return judged(finding, shift > kBadlyDisturbed ? Health::problem : Health::warning,
                  "if the card was idle, the meter's reads disturb it; try another driver, and "
                  "trust only net joules till then");
  }
  return judged(finding, warning_if(std::abs(flat_out / unread - 1) > kBadlyDisturbed),
                "fast polling disturbs this counter; keep other monitors off the card");
}

Finding load_finding(Sensor& sensor, Clock& clock, const KnownLoad& load) {
  Protocol protocol = Protocol::quick();
  protocol.warmup_seconds = 0.5;
  const Measurement cost =
      Session(sensor, clock, {&load.workload, 1}, protocol, {}, kFewestIdleTicks).run().front();
  const double watts = cost.telemetry.power_watts;
  const double picojoules = 1e12 * cost.net_joules.value / load.bytes;
  const std::optional<double> sampled = cost.telemetry.sampled_power_watts;
  Finding finding{
      .check = "known load",
      .text = fmt::format("filling memory: {:.0f} pJ/B net, counter {:.0f} W", picojoules, watts),
      .value = picojoules,
      .unit = "pJ/B"};
  if (sampled) finding.text += fmt::format(", integrated power {:.0f} W", *sampled);

  const std::optional<double> limit = sensor.board().power_limit_watts;
  const bool low = picojoules < kLeastPicojoules || (limit && watts < kLeastOfLimit * *limit);
  const bool high = picojoules > kMostPicojoules ||
                    (limit && !cost.telemetry.whole_module && watts > kMostOfLimit * *limit);
  if (low || high) {
    return judged(finding, Health::problem,
                  low ? "no card does that so cheaply, so the counter is far too low; use another"
                      : "no card does that so dearly, so the counter is far too high; use another");
  }
  return judged_by_agreement(finding, watts, sampled.value_or(watts));
}

}  // namespace tj::meter
