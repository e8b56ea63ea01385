#pragma once

#include <optional>
#include <span>

#include "grid/program/machine.hpp"
#include "grid/program/polynomials.hpp"
#include "grid/program/random_field.hpp"
#include "tensorjoule/grid/program.hpp"

namespace tj::grid {

/// Checks that a v0 program computes a matrix product. The program goes by only once, so both
/// proofs run side by side, and the exact one counts if it lasts to the end.
class ProductVerifier {
 public:
  ProductVerifier(const Shape& shape, std::size_t inputs);

  /// Its errors do not name a line.
  void execute(const Instruction& instruction);

  Verdict verdict(std::span<const Cell> outputs);

 private:
  Shape shape_;
  std::size_t inputs_;
  Polynomials polynomials_;
  RandomField field_;
  std::optional<Machine<Polynomials>> exact_;
  Machine<RandomField> sampled_;
};

/// Whether two v0 programs' outputs are equal polynomials; nothing if they grow too fast to tell.
std::optional<Verdict> compare_algebraically(const Program& first, const Program& second);

/// Whether each output comes from the same operations on the same operands, copies aside.
Verdict compare_value_graphs(const Program& first, const Program& second);

}  // namespace tj::grid
