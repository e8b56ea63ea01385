#include "tensorjoule/meter/bursts.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "meter/board/claim.hpp"
#include "meter/board/rest.hpp"
#include "meter/pauses.hpp"
#include "meter/summary.hpp"
#include "meter/trials/load.hpp"

namespace tj {
namespace {

constexpr int kBurstTries = 4;

void validate_burst_times(double before, double seconds) {
  if (std::isfinite(before + seconds)) return;
  refuse("a window cannot last {} s after {} s; give finite times", seconds, before);
}

}  // namespace

struct Bursts::State {
  State(std::shared_ptr<meter::Sensor> board, meter::Clock& time)
      : sensor(std::move(board)), clock(time), sampler(*sensor, clock) {}

  std::shared_ptr<meter::Sensor> sensor;
  meter::Clock& clock;
  meter::Sampler sampler;
};

Bursts::Bursts(const Meter& meter) : state_(std::make_unique<State>(meter.sensor_, *meter.clock_)) {
  state_->sampler.await_ticks(state_->clock.now(), 0, 1);  // by then the period is known
}

Bursts::Bursts(Bursts&&) noexcept = default;
Bursts::~Bursts() = default;

double Bursts::idle_watts(double cooldown_seconds, double seconds) {
  validate_burst_times(cooldown_seconds, seconds);
  meter::Pausing pausing(state_->clock);
  const double from = state_->clock.now() + cooldown_seconds;
  const double watts = meter::take_rest(state_->sampler, from, seconds).window.watts;
  pausing.found_idle(state_->sensor->board().uuid, watts);
  return watts;
}

Burst Bursts::measure(const Workload& workload, double lead_seconds, double seconds) {
  meter::validate(workload);
  validate_burst_times(lead_seconds, seconds);
  const meter::Claim claim(state_->sensor->board().uuid);  // for other threads' measurements to see
  meter::Sampler& sampler = state_->sampler;
  const double period = sampler.period();
  double steps = std::max(1.0, std::round(seconds / period));
  if (workload.synchronize) workload.synchronize();
  // A stalled read loses its tick, and a short window has none to spare.
  for (int attempt = 0; attempt < kBurstTries; ++attempt, ++steps) {
    meter::Load load(workload, state_->clock, workload.expected_seconds);
    const double start = state_->clock.now();
    const double opening = sampler.next_tick(start + lead_seconds);
    while (load.feed_until(opening + steps * period + meter::kOverrunSeconds)) {
    }
    const meter::Progress progress = load.finish();

    const std::vector<meter::Tick> ticks = sampler.ticks_since(start);
    const auto inside = meter::ticks_between(
        ticks, std::max(opening - period / 2, start + lead_seconds / 2), progress.end());
    if (inside.size() < 2) continue;
    const double from = inside.front().seconds;
    const double to = inside.back().seconds;
    const auto within = [&](double moment) { return moment > from && moment < progress.end(); };
    return {.seconds = (to - from) / (progress.calls_at(to) - progress.calls_at(from)),
            .watts = meter::watts_between(inside.front(), inside.back()),
            .sm_clock_mhz = meter::telemetry_of(sampler.statuses_since(from), within).sm_clock_mhz};
  }
  fail(ErrorKind::cannot_measure, meter::kReadsStall);
}

}  // namespace tj
