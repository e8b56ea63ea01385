#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace tj::grid {

/// SplitMix64, for the searches. The standard distributions differ between libraries, and a seed
/// must give the same search everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// From 0 to `bound` − 1.
  std::size_t below(std::size_t bound) { return __uint128_t{next()} * bound >> 64; }

  bool one_in(std::size_t chances) { return below(chances) == 0; }

  /// Above 0 and at most 1.
  double fraction() { return static_cast<double>((next() >> 11) + 1) * 0x1p-53; }

  /// How much worse a state may be and still be accepted, by Metropolis's rule.
  double allowance(double temperature) { return -temperature * std::log(fraction()); }

  template <class Items>
  auto pick(const Items& items) {
    return items[below(items.size())];
  }

 private:
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  std::uint64_t state_;
};

}  // namespace tj::grid
