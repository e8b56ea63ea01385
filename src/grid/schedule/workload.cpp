#include "grid/schedule/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"

namespace tj::grid {
namespace {

constexpr std::size_t kMaxLayers = 64;
// With these, addresses stay below 2^64 and steps below 2^128. Every single product passes.
constexpr int kMaxMacBits = 93;
constexpr Count kMaxCells = Count{7} << 61;

void require_size(std::int64_t size, const char* what) {
  if (size < 1 || size > kMaxDimension) {
    refuse("{} is {}; use a whole number from 1 to {}", what, size, kMaxDimension);
  }
}

Count weight_count(const Workload& workload) {
  Count weights = 0;
  for (std::size_t i = 1; i < workload.layers.size(); ++i) {
    weights += static_cast<Count>(workload.layers[i - 1]) * workload.layers[i];
  }
  return weights;
}

}  // namespace

std::string to_string(Count count) { return fmt::format("{}", count); }

Workload product_workload(const Shape& shape) { return {{shape.k, shape.n}, shape.m, shape.m}; }

Count macs(const Workload& workload) { return weight_count(workload) * workload.examples; }

void validate(const Workload& workload) {
  if (workload.layers.size() < 2 || workload.layers.size() > kMaxLayers + 1) {
    refuse("the network has {} widths; the grid model takes 2 to {}", workload.layers.size(),
           kMaxLayers + 1);
  }
  require_size(workload.examples, "the number of rows");
  require_size(workload.batch, "the batch");
  Count cells = weight_count(workload);
  for (const std::int64_t width : workload.layers) {
    require_size(width, "a width");
    cells += static_cast<Count>(width) * workload.examples;
  }
  if (cells > kMaxCells || macs(workload) >> kMaxMacBits != 0) {
    refuse("the network is too large for the grid model's 64-bit addresses; use smaller sizes");
  }
}

std::vector<Stage> stages_of(const Workload& workload) {
  std::vector<Stage> stages;
  const auto add_batches = [&](std::uint64_t rows, std::uint64_t calls) {
    for (std::size_t layer = 0; rows > 0 && layer + 1 < workload.layers.size(); ++layer) {
      stages.push_back({.layer = layer,
                        .m = rows,
                        .n = static_cast<std::uint64_t>(workload.layers[layer + 1]),
                        .k = static_cast<std::uint64_t>(workload.layers[layer]),
                        .calls = calls});
    }
  };
  const std::int64_t batch = std::min(workload.batch, workload.examples);
  add_batches(batch, workload.examples / batch);
  add_batches(workload.examples % batch, 1);
  return stages;
}

std::string describe_stages(std::span<const Stage> stages, std::span<const std::string> texts) {
  std::string joined = texts[0];
  for (std::size_t i = 1; i < stages.size(); ++i) {
    joined += stages[i].layer == 0 ? fmt::format("; last {} rows: ", stages[i].m) : ", ";
    joined += texts[i];
  }
  return joined;
}

}  // namespace tj::grid
