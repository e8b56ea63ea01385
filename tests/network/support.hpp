#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/random.hpp"
#include "network/elements.hpp"
#include "tensorjoule/network.hpp"

namespace tj::mlp {

/// Uniform over INT8's range, or over [−1, 1).
inline std::vector<std::byte> random_inputs(const Network& network, std::int64_t examples,
                                            std::uint64_t seed) {
  Random random(seed);
  return encode_each(network.format, examples * network.layers.front().inputs, [&](std::int64_t) {
    return network.format == Format::int8 ? static_cast<float>(random.between(-128, 127))
                                          : random.symmetric();
  });
}

/// One to five layers, of widths from 1 to `widest`.
inline std::vector<std::int64_t> random_widths(Random& random, int widest) {
  std::vector<std::int64_t> widths(random.between(2, 6));
  for (std::int64_t& width : widths) width = random.between(1, widest);
  return widths;
}

}  // namespace tj::mlp
