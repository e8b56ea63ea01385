#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/data.hpp"
#include "tensorjoule/formats/format.hpp"
#include "tensorjoule/network.hpp"
#include "tensorjoule/network/parameters.hpp"

// What a training run is, in host memory and in files. trainer.hpp runs one.
namespace tj {

enum class Optimiser : std::uint8_t {
  sgd,  ///< with momentum, as torch.optim.SGD
  adam  ///< as torch.optim.Adam, with β₂ = 0.999 and ε = 10⁻⁸
};

std::string_view name(Optimiser optimiser);
Optimiser parse_optimiser(std::string_view text);

/// FP32, TF32, BF16 or FP16, under any name that parse_format knows, or "fp8", which gives E4M3.
Format parse_precision(std::string_view text);
std::string_view precision_name(Format precision);

/// With the data and the first weights, these fix a run's every bit on a given card.
struct TrainingOptions {
  /// Of the GEMMs' operands: FP32 (run as fp32-split), TF32, BF16 or FP16. E4M3 stands for FP8,
  /// whose gradients are E5M2.
  Format precision = Format::fp16;
  std::int64_t batch = 256;
  std::uint64_t seed = 1;  ///< for the order of the examples

  Optimiser optimiser = Optimiser::sgd;
  std::optional<double> rate;  ///< by default 0.05 for SGD and 0.001 for Adam
  double rate_decay = 0.9;     ///< multiplies the rate after each epoch
  double momentum = 0.9;       ///< for Adam, β₁

  /// FP16 only: GradScaler's rule. A step with a non-finite gradient is skipped and halves the
  /// scale, and `growth_interval` clean steps in a row double it.
  bool loss_scaling = true;
  double initial_scale = 65536;
  std::int64_t growth_interval = 2000;
  /// If false, every update is rounded to FP16 in that precision, and to BF16 in BF16 and FP8.
  bool master_weights = true;

  /// Inputs become (x − mean) / deviation, where a byte's x is its value over 255.
  double mean = 0;
  double deviation = 1;

  /// initial_state prunes the weights to 2:4 by magnitude, and those that it takes stay zero. It
  /// marks them as −0, so the mask is saved and resumed with the weights.
  bool sparse = false;
};

void validate(const TrainingOptions& options);

/// The network in INT8, with a scale per channel, calibrated on 1,024 of `images`, evenly spaced.
/// The options' mean and deviation are folded into its first layer.
Network quantise(const Parameters& parameters, const Tensor& images,
                 const TrainingOptions& options);

/// Why a run can go no further.
enum class TrainingStop : std::uint8_t {
  none,
  loss_not_finite,
  loss_exploded,        ///< to 1,000 times what it began at
  gradient_not_finite,  ///< with no loss scale to lower
  scale_collapsed       ///< the gradients overflow even at a scale of 1
};

struct TrainingProgress {
  std::int64_t steps = 0;  ///< skipped ones included
  std::int64_t skipped_steps = 0;
  std::int64_t clean_steps = 0;  ///< since the scale last changed
  float loss_scale = 1;
  float first_loss = 0;
  TrainingStop stop = TrainingStop::none;

  bool operator==(const TrainingProgress&) const = default;
};

/// All that changes during a run.
struct TrainingState {
  Parameters parameters;
  /// In the parameters' order: SGD's velocity, or Adam's two averages.
  std::vector<float> first_moments;
  std::vector<float> second_moments;
  TrainingProgress progress;

  bool operator==(const TrainingState&) const = default;
};

/// The state before the first step.
TrainingState initial_state(Parameters parameters, const TrainingOptions& options);

/// Refuses a state that `options` cannot carry on from.
void validate(const TrainingState& state, const TrainingOptions& options);

/// Refuses examples that lack labels or do not fit the network or the precision.
void validate(const Dataset& dataset, const std::vector<std::int64_t>& widths,
              const TrainingOptions& options);

struct Checkpoint {
  TrainingState state;
  std::string notes;  ///< the caller's, kept as they are
};

/// Replaces the file atomically. docs/reference/networks.md describes it.
void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path);
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace tj
