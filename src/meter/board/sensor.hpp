#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tensorjoule/meter.hpp"

namespace tj::meter {

/// NVML's clock event reasons.
namespace throttle {
inline constexpr std::uint64_t kPowerCap = 0x4;
inline constexpr std::uint64_t kHardwareSlowdown = 0x8;
inline constexpr std::uint64_t kSoftwareThermal = 0x20;
inline constexpr std::uint64_t kHardwareThermal = 0x40;
inline constexpr std::uint64_t kPowerBrake = 0x80;
}  // namespace throttle

/// For a board that does not tell its power limit.
inline constexpr double kAssumedLimitWatts = 1400;
/// No board draws more. An H100 drew 1.35 times its limit before it was held back.
inline constexpr double kPeakOverLimit = 1.5;

struct Status {
  std::optional<double> power_watts;  ///< the instant reading, never a trailing average
  std::optional<double> sm_clock_mhz;
  std::optional<double> utilisation_percent;
  std::optional<double> temperature_celsius;
  std::uint64_t throttle_reasons = 0;
  std::optional<double> module_watts;  ///< of the GPU and the CPU beside it, where they are one
};

/// One board, as the meter sees it.
class Sensor {
 public:
  virtual ~Sensor() = default;

  [[nodiscard]] virtual const Board& board() const = 0;

  /// The energy counter. Throws if the board has none, or is lost.
  virtual double joules() = 0;

  virtual Status status() = 0;

  /// How many processes hold a context, for compute or graphics, if the driver tells. Their IDs
  /// are of no use, since in a container they may be the host's.
  virtual std::optional<int> process_count() = 0;
};

}  // namespace tj::meter
