#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensorjoule/network.hpp"

namespace tj::mlp {

/// What a correct pass gives, at any batch size. INT8 outputs must be equal to the reference's;
/// docs/internals/baselines.md derives the tolerance of FP16 and BF16 ones.
class ExpectedOutputs {
 public:
  /// Refuses a network that overflows its format on these inputs.
  ExpectedOutputs(const Network& network, std::span<const std::byte> inputs);

  /// How many of `outputs` are wrong, and the first few; nothing when all are right.
  [[nodiscard]] std::optional<std::string> mismatch(std::span<const float> outputs) const;

 private:
  std::int64_t width_ = 0;
  std::vector<float> values_;
  std::vector<float> tolerances_;  ///< empty for INT8
};

}  // namespace tj::mlp
