#pragma once

#include <cstdint>
#include <vector>

#include "grid/program/instruction.hpp"

namespace tj::grid {

bool is_prime(std::uint64_t n);

/// The algebra of v0 at a random point, modulo a random prime from 2^61 to 2^62. Both come from
/// the system's entropy, never from a seed, so that no program can be fitted to them.
class RandomField {
 public:
  struct Value {
    std::uint64_t residue = 0;
    // Upper bounds for the polynomial that it stands for:
    double degree = 1;
    double coefficient_bits = 0;  ///< log2 of the sum of the coefficients' magnitudes

    bool operator==(const Value& other) const { return residue == other.residue; }
  };

  explicit RandomField(std::size_t inputs);

  [[nodiscard]] Value input(std::size_t index) const { return {.residue = point_[index]}; }
  [[nodiscard]] Value apply(const Instruction& instruction, const Value& a, const Value& b,
                            const Value& unused) const;

  /// An upper bound on the chance that two different polynomials, bounded like these, agree.
  static double collision_chance(const Value& a, const Value& b);

 private:
  std::uint64_t prime_ = 0;
  std::vector<std::uint64_t> point_;
};

}  // namespace tj::grid
