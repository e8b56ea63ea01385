#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/formats/format.hpp"
#include "tensorjoule/meter/measurement.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"
#include "tensorjoule/train/training.hpp"

namespace tj {

/// The defaults train the Ciresan network on MNIST in FP16.
struct TrainStudyOptions {
  /// A run is made for each precision and seed. They replace those of `training`.
  std::vector<Format> precisions = {Format::fp16};
  std::vector<std::uint64_t> seeds = {1};
  /// If it is sparse, `model` is pruned and fine-tuned. Without a model, a dense run of as many
  /// epochs comes first.
  TrainingOptions training;
  std::int64_t epochs = 15;
  double target_accuracy = 0.98;

  /// A safetensors file to start from. When it is empty, weights are drawn for `layers`.
  std::filesystem::path model;
  std::vector<std::int64_t> layers = ciresan_layers();

  /// A file or folder with labels; see read_dataset. When it is empty, MNIST.
  std::filesystem::path data;
  /// When it is empty, the test split beside `data`, or else a tenth of `data`, held out.
  std::filesystem::path test_data;

  /// Where the weights go, after every `save_every` epochs and after the last. A checkpoint goes
  /// beside them. Where there are several runs, the names gain the precision or the seed.
  std::filesystem::path save;
  std::int64_t save_every = 1;
  /// Carries on from the checkpoint beside `save`, if there is one.
  bool resume = false;

  /// Whether to quantise each trained network and test it in INT8, and where to save that.
  bool int8 = true;
  std::filesystem::path save_int8;

  /// How an epoch is metered. Without one, rows have times but no energy.
  std::optional<Protocol> protocol = Protocol{};

  /// Rows of an interrupted study. What they already cover is neither run nor returned again.
  std::vector<Json> finished_rows;

  /// The labels of `data` and of the test examples, where no rule finds them.
  std::filesystem::path labels;
  std::filesystem::path test_labels;
  /// The names of `model`'s layers, first to last; see LayerOrder.
  std::vector<std::string> layer_order;
};

/// A measured row for each precision and seed; docs/reference/keys.md lists the keys. Bad options
/// and files are refused before the GPU is touched. A run that diverges gives a row with `stopped`,
/// and with `verified` false. Without MNIST or `data`, the error is of the kind cannot_measure.
Record study_train(const TrainStudyOptions& options, const Observer& observer = {});

}  // namespace tj
