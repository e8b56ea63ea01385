#include "tensorjoule/meter.hpp"

#include "core/fail.hpp"
#include "meter/board/nvml.hpp"
#include "meter/trials/session.hpp"

namespace tj {

Meter::Meter(std::string_view uuid) : Meter(meter::open_board(uuid), meter::system_clock()) {}

Meter::Meter(std::shared_ptr<meter::Sensor> sensor, meter::Clock& clock)
    : sensor_(std::move(sensor)), clock_(&clock) {
  // A missing counter should show before the caller prepares any work.
  meter::read_patiently(*sensor_, clock);
}

Estimate Measurement::per(std::string_view name, Estimate Measurement::*cost) const {
  const auto found = counts.find(name);
  if (found == counts.end()) refuse("{:?} was not counted; put it in the workload's `per`", name);
  const double count = found->second;
  const Estimate& call = this->*cost;
  return {
      call.value / count, {call.interval.low / count, call.interval.high / count}, call.sd / count};
}

const Board& Meter::board() const { return sensor_->board(); }

Measurement Meter::measure(const Workload& workload, const Protocol& protocol) {
  return measure(std::span(&workload, 1), protocol).front();
}

std::vector<Measurement> Meter::measure(std::span<const Workload> contenders,
                                        const Protocol& protocol) {
  protocol.validate();
  if (contenders.empty()) return {};
  for (const Workload& workload : contenders) meter::validate(workload);
  return meter::Session(*sensor_, *clock_, contenders, protocol, progress_).run();
}

}  // namespace tj
