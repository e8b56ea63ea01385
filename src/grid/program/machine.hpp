#pragma once

#include <utility>
#include <vector>

#include "grid/program/instruction.hpp"

namespace tj::grid {

/// Executes instructions on the values of an algebra: numbers, polynomials or graph nodes. It has
///
///   Value input(std::size_t index);
///   Value apply(const Instruction&, const Value& a, const Value& b, const Value& c);
template <class Algebra>
class Machine {
 public:
  using Value = typename Algebra::Value;

  Machine(Algebra& algebra, std::size_t inputs) : algebra_(algebra) {
    cells_.reserve(inputs);
    for (std::size_t i = 0; i < inputs; ++i) cells_.push_back(algebra.input(i));
  }

  void execute(const Instruction& instruction) {
    const auto [a, b, c] = instruction.sources;
    Value result = algebra_.apply(instruction, cells_[a], cells_[b], cells_[c]);
    if (instruction.dest >= cells_.size()) cells_.resize(instruction.dest + 1);
    cells_[instruction.dest] = std::move(result);
  }

  const Value& operator[](Cell cell) const { return cells_[cell]; }

 private:
  Algebra& algebra_;
  std::vector<Value> cells_;
};

}  // namespace tj::grid
