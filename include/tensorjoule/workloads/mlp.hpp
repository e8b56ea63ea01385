#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/formats/format.hpp"
#include "tensorjoule/infer.hpp"
#include "tensorjoule/meter/measurement.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj {

enum class MlpImpl : std::uint8_t {
  own,    ///< tj::Mlp
  eager,  ///< the energy study's way: a cuBLASLt GEMM and an epilogue kernel per layer
  graph,  ///< the same kernels in a CUDA graph
  dense   ///< tj::Mlp, multiplying the zeros of 2:4 weights too
};

std::string_view name(MlpImpl impl);
MlpImpl parse_mlp_impl(std::string_view text);

std::string_view name(MlpKernel kernel);
MlpKernel parse_mlp_kernel(std::string_view text);

/// A batch size, and the implementations to measure side by side at it.
struct MlpBatch {
  /// 0, or more than there are examples, means all of them at once.
  std::int64_t size = 0;
  std::vector<MlpImpl> impls = {MlpImpl::own, MlpImpl::eager, MlpImpl::graph};
};

/// The defaults are the energy study's: its INT8 network on MNIST, all at once and 16 at a time.
struct MlpStudyOptions {
  /// A safetensors file. When it is empty, the network is drawn from `layers` and `seed`.
  std::filesystem::path model;
  std::vector<std::int64_t> layers = ciresan_layers();
  /// INT8, FP16 or BF16. By default INT8, or what load_network chooses for `model`. A model
  /// saved in floats is quantised for INT8.
  std::optional<Format> format;
  /// Draws an INT8 network with per-channel scales, rather than the study's saturating one.
  bool scaled = false;
  std::uint64_t seed = 1;

  /// A file or folder; see read_dataset. When it is empty, MNIST if the network takes 784 inputs
  /// and MNIST can be had, and otherwise synthetic images.
  std::filesystem::path data;
  /// How many examples a pass takes, from the first; 0 means all, or 60,000 synthetic ones.
  std::int64_t examples = 0;
  /// A floating-point network's inputs become (x − mean) / deviation.
  double mean = 0;
  double deviation = 1;

  std::vector<MlpBatch> batches = {{.size = 0}, {.size = 16}};
  MlpKernel kernel = MlpKernel::automatic;
  Protocol protocol;

  /// Rows of an interrupted run. What they already cover is neither measured nor returned again.
  std::vector<Json> finished_rows;

  /// The labels of `data`, where no rule finds them, or "none".
  std::filesystem::path labels;
  /// The names of `model`'s layers, first to last; see LayerOrder.
  std::vector<std::string> layer_order;
};

/// A measured row for each batch size and implementation; docs/reference/keys.md lists the keys.
/// Bad options and files are refused before the GPU is touched, and wrong outputs are never
/// measured.
Record study_mlp(const MlpStudyOptions& options, const Observer& observer = {});

}  // namespace tj
