#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tj::grid {

/// `cmp` is an operation for each of its predicates.
enum class Op : std::uint8_t {
  add,
  sub,
  mul,
  copy,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  set,
  div,
  select,
  abs,
  eq,
  ne,
  lt,
  le,
  gt,
  ge
};

struct OpTraits {
  std::string_view name;
  std::size_t sources;
  int instruction_set;
  std::string_view predicate;
};

inline constexpr std::array<OpTraits, 18> kOps = {{
    {"add", 2, 0},
    {"sub", 2, 0},
    {"mul", 2, 0},
    {"copy", 1, 0},
    {"and", 2, 1},
    {"or", 2, 1},
    {"xor", 2, 1},
    {"not", 1, 1},
    {"set", 0, 2},
    {"div", 2, 3},
    {"select", 3, 3},
    {"abs", 1, 3},
    {"cmp", 2, 3, "eq"},
    {"cmp", 2, 3, "ne"},
    {"cmp", 2, 3, "lt"},
    {"cmp", 2, 3, "le"},
    {"cmp", 2, 3, "gt"},
    {"cmp", 2, 3, "ge"},
}};

constexpr const OpTraits& traits(Op op) { return kOps[static_cast<std::size_t>(op)]; }

/// Cells are numbered from 0 without gaps, the inputs first, whatever their addresses are.
using Cell = std::uint32_t;

inline constexpr std::size_t kMaxProgramCells = std::size_t{1} << 26;

struct Instruction {
  Op op = Op::copy;
  Cell dest = 0;
  std::array<Cell, 3> sources{};  ///< 0 past the operation's number of sources
  std::int64_t literal = 0;       ///< of `set`
};

/// A whole program in memory.
struct Program {
  std::size_t inputs = 0;
  std::vector<Instruction> instructions;
  std::vector<Cell> outputs;
  std::vector<std::uint64_t> addresses;  ///< by cell
};

}  // namespace tj::grid
