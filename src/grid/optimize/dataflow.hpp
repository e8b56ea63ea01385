#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "grid/program/instruction.hpp"

namespace tj::grid {

using ValueId = std::uint32_t;

/// The cells at one distance cost the same, so only a value's ring matters, not its address.
constexpr std::int32_t ring_cells(std::uint32_t ring) {
  return static_cast<std::int32_t>(2 * ring - 1);
}

/// An input, or the result of one instruction.
struct Value {
  Op op = Op::set;  ///< for an input too, which reads nothing either
  std::uint32_t ring = 1;
  std::array<ValueId, 3> operands{};
  std::int64_t literal = 0;
};

/// A program without addresses. It fits if no ring ever has more live values than cells.
struct Dataflow {
  std::size_t inputs = 0;
  std::vector<Value> values;  ///< the inputs, then the results in order
  std::vector<ValueId> outputs;
};

/// A value holds its cell from `begin` up to `end`, when its last reader may write there. Inputs
/// begin at 0 and instructions count from 1.
struct Lifetime {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint32_t reads = 0;
};

std::vector<Lifetime> lifetimes_of(const Dataflow& flow);

std::uint32_t outermost_ring(const Dataflow& flow);

std::int64_t steps_of(const Dataflow& flow);

/// Fits, and costs no more than the program: results that no output needs are gone, constants are
/// set just before each use, and the most read cells are nearest.
Dataflow to_dataflow(const Program& program);

/// `flow` must fit.
Program to_program(const Dataflow& flow);

}  // namespace tj::grid
