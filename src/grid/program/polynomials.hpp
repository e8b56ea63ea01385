#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "grid/program/instruction.hpp"

namespace tj::grid {

/// The algebra of v0 on polynomials in the inputs, with integer coefficients. It has a fixed budget
/// of work; once that is spent or a coefficient overflows, its values mean nothing.
class Polynomials {
 public:
  struct Term {
    std::uint32_t monomial = 0;
    std::int64_t coefficient = 0;

    bool operator==(const Term&) const = default;
  };
  /// In order of monomial and without zeros, so equal polynomials are equal vectors.
  using Value = std::vector<Term>;

  Value input(std::size_t index);
  Value apply(const Instruction& instruction, const Value& a, const Value& b, const Value& unused);

  [[nodiscard]] bool gave_up() const { return budget_ < 0; }

 private:
  bool spend(std::size_t work);
  std::uint32_t number_of(std::u32string monomial);
  Value sum(const Value& a, const Value& b, std::int64_t sign);
  Value product(const Value& a, const Value& b);
  std::int64_t times(std::int64_t a, std::int64_t b);
  void collect(Value& sorted_terms);

  // A monomial is its inputs' indices, sorted, each as often as its power.
  std::unordered_map<std::u32string, std::uint32_t> numbers_;
  std::vector<const std::u32string*> monomials_;
  std::int64_t budget_ = std::int64_t{1} << 23;
};

}  // namespace tj::grid
