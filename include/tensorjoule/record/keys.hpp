#pragma once

#include <array>
#include <string_view>

#include "tensorjoule/record/key.hpp"

// The keys that workloads share; docs/reference/keys.md says what they mean. Where one name on disk
// has two types, each has a key of its own.
namespace tj::key {
// NOLINTBEGIN(readability-identifier-naming): keys are spelt as records spell them

// The environment. A row may have its own card, host and driver.
inline constexpr TextKey version{"version"};
inline constexpr TextKey commit{"commit"};
inline constexpr TextKey date{"date"};
inline constexpr TextKey gpu{"gpu"};
inline constexpr TextKey gpu_uuid{"gpu_uuid"};
inline constexpr TextKey driver{"driver"};
inline constexpr NumberKey power_limit_watts{"power_limit_watts", "W"};
inline constexpr TextKey host{"host"};
inline constexpr ObjectKey frameworks{"frameworks"};
inline constexpr FlagKey incomplete{"incomplete"};
inline constexpr TextKey binary{"binary"};
inline constexpr TextKey protocol_name{"protocol"};
inline constexpr ObjectKey job{"job"};
inline constexpr TextKey launcher{"launcher"};
inline constexpr TextKey id{"id"};
inline constexpr IntegerKey rank{"rank"};
inline constexpr IntegerKey ranks{"ranks"};
inline constexpr ListKey runs{"runs"};
inline constexpr TextsKey skipped{"skipped"};
inline constexpr ListKey failed{"failed"};
inline constexpr TextKey step_name{"step"};
inline constexpr TextKey reason{"reason"};
inline constexpr IntegerKey failed_status{"status"};
inline constexpr TextKey not_measured{"not_measured"};
inline constexpr TextKey not_predicted{"not_predicted"};
inline constexpr ObjectKey sources{"sources"};

// Every row.
inline constexpr TextKey evidence{"evidence"};
inline constexpr TextKey workload{"workload"};
inline constexpr FlagKey verified{"verified"};
inline constexpr FlagKey trusted{"trusted"};
inline constexpr TextsKey warnings{"warnings"};
inline constexpr FlagKey recorded{"recorded"};
inline constexpr IntegerKey run{"run"};

// What the work was.
inline constexpr TextKey label{"label"};
inline constexpr TextKey name{"name"};
inline constexpr TextKey command{"command"};
inline constexpr ObjectKey parameters{"parameters"};
inline constexpr ObjectKey per{"per"};
inline constexpr TextKey energy_scope{"energy_scope"};
inline constexpr IntegerKey device{"device"};
inline constexpr IntegerKey boards{"boards"};
inline constexpr TextKey idle_state{"idle_state"};
inline constexpr IntegerKey exit_status{"exit_status"};
inline constexpr NumberKey start_unix_seconds{"start_unix_seconds", "s"};
inline constexpr TextKey shape{"shape"};
inline constexpr TextKey format{"format"};
inline constexpr TextKey output_format{"output_format"};
inline constexpr TextKey accumulation{"accumulation"};
inline constexpr TextKey bit_product{"bit_product"};
inline constexpr TextKey recipe{"recipe"};
inline constexpr FlagKey sparse{"sparse"};
inline constexpr FlagKey cold{"cold"};
inline constexpr IntegerKey batch{"batch"};
inline constexpr IntegerKey groups{"groups"};
inline constexpr TextKey fill{"fill"};
inline constexpr IntegerKey seed{"seed"};
inline constexpr TextKey impl{"impl"};
inline constexpr TextKey kernel{"kernel"};
inline constexpr TextKey layers{"layers"};
inline constexpr IntegerKey examples{"examples"};
inline constexpr TextKey data{"data"};
inline constexpr TextKey model{"model"};
inline constexpr TextKey precision{"precision"};
inline constexpr TextKey operation{"operation"};

// The costs of one call.
inline constexpr NumberKey seconds{"seconds", "s"};
inline constexpr RangeKey seconds_interval{"seconds_interval", "s"};
inline constexpr NumberKey seconds_sd{"seconds_sd", "s"};
inline constexpr NumberKey joules{"joules", "J"};
inline constexpr RangeKey joules_interval{"joules_interval", "J"};
inline constexpr NumberKey joules_sd{"joules_sd", "J"};
inline constexpr NumberKey net_joules{"net_joules", "J"};
inline constexpr RangeKey net_joules_interval{"net_joules_interval", "J"};
inline constexpr NumberKey net_joules_sd{"net_joules_sd", "J"};
inline constexpr RangeKey net_joules_baseline_range{"net_joules_baseline_range", "J"};
inline constexpr NumberKey paused_seconds{"paused_seconds", "s"};

// In `versus`, and in the rows of a check.
inline constexpr ObjectKey versus{"versus"};
inline constexpr NumberKey margin{"margin"};
inline constexpr NumberKey seconds_ratio{"seconds_ratio"};
inline constexpr RangeKey seconds_ratio_interval{"seconds_ratio_interval"};
inline constexpr TextKey seconds_verdict{"seconds_verdict"};
inline constexpr NumberKey joules_ratio{"joules_ratio"};
inline constexpr RangeKey joules_ratio_interval{"joules_ratio_interval"};
inline constexpr TextKey joules_verdict{"joules_verdict"};
inline constexpr NumberKey net_joules_ratio{"net_joules_ratio"};
inline constexpr RangeKey net_joules_ratio_interval{"net_joules_ratio_interval"};
inline constexpr TextKey net_joules_verdict{"net_joules_verdict"};

// In `telemetry`.
inline constexpr ObjectKey telemetry{"telemetry"};
inline constexpr NumberKey power_watts{"power_watts", "W"};
inline constexpr NumberKey idle_watts{"idle_watts", "W"};
inline constexpr NumberKey sampled_power_watts{"sampled_power_watts", "W"};
inline constexpr NumberKey sm_clock_mhz{"sm_clock_mhz", "MHz"};
inline constexpr NumberKey utilisation_percent{"utilisation_percent", "%"};
inline constexpr NumberKey temperature_celsius{"temperature_celsius", "°C"};
inline constexpr TextsKey throttle_reasons{"throttle_reasons"};

// In a row's `protocol`, beside its `name`.
inline constexpr ObjectKey protocol{"protocol"};
inline constexpr IntegerKey trial_count{"trials"};
inline constexpr NumberKey trial_seconds{"trial_seconds", "s"};
inline constexpr NumberKey warmup_seconds{"warmup_seconds", "s"};
inline constexpr NumberKey settle_seconds{"settle_seconds", "s"};
inline constexpr NumberKey cooldown_seconds{"cooldown_seconds", "s"};
inline constexpr NumberKey idle_seconds{"idle_seconds", "s"};
inline constexpr IntegerKey rounds_per_idle{"rounds_per_idle"};
inline constexpr NumberKey decide_within{"decide_within"};
inline constexpr NumberKey wanted_precision{"relative_precision"};

// The meter's raw material, and the entries of `trials` and `idle_windows`.
inline constexpr ListKey trials{"trials"};
inline constexpr ListKey idle_windows{"idle_windows"};
inline constexpr ListKey readings{"readings"};
inline constexpr ListKey trace{"trace"};
inline constexpr NumberKey counter_at_start{"counter_at_start", "J"};
inline constexpr IntegerKey round{"round"};
inline constexpr NumberKey start_seconds{"start_seconds", "s"};
inline constexpr NumberKey window_seconds{"window_seconds", "s"};
inline constexpr NumberKey window_joules{"window_joules", "J"};
inline constexpr NumberKey calls{"calls"};
inline constexpr NumberKey idle_before_watts{"idle_before_watts", "W"};
inline constexpr NumberKey idle_after_watts{"idle_after_watts", "W"};
inline constexpr NumberKey watts{"watts", "W"};
inline constexpr NumberKey standard_error_watts{"standard_error_watts", "W"};
inline constexpr IntegerKey counter_steps{"steps"};
inline constexpr FlagKey busy{"busy"};

// Literature.
inline constexpr TextKey source{"source"};
inline constexpr TextKey basis{"basis"};
inline constexpr TextKey method{"method"};
inline constexpr RangeKey joules_range{"joules_range", "J"};
// NOLINTEND(readability-identifier-naming)

/// The keys that go with one of the three costs.
struct Cost {
  std::string_view noun;
  NumberKey value;
  RangeKey interval;
  NumberKey sd;
  NumberKey ratio;
  RangeKey ratio_interval;
  TextKey verdict;
};

inline constexpr Cost kTime{"time",         seconds,       seconds_interval,
                            seconds_sd,     seconds_ratio, seconds_ratio_interval,
                            seconds_verdict};
inline constexpr Cost kEnergy{"energy",      joules,       joules_interval,
                              joules_sd,     joules_ratio, joules_ratio_interval,
                              joules_verdict};
inline constexpr Cost kNetEnergy{"net energy",      net_joules,       net_joules_interval,
                                 net_joules_sd,     net_joules_ratio, net_joules_ratio_interval,
                                 net_joules_verdict};
inline constexpr std::array kCosts = {kTime, kEnergy, kNetEnergy};

}  // namespace tj::key

// The values of `evidence`.
namespace tj::evidence {

inline constexpr std::string_view kMeasured = "measured";
inline constexpr std::string_view kModelled = "modelled";
inline constexpr std::string_view kLiterature = "literature";

}  // namespace tj::evidence
