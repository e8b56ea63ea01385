#pragma once

// The same result for fewer toggles. A multiplier's energy depends on how many of its wires switch,
// and so on how its operands are written and which is which; see docs/internals/toggles.md.

#include "gemm/plan/gemm_plan.hpp"

namespace tj::plan {

/// A signed INT4 switches four more bits of its byte with each change of sign, so it is widened
/// with 8 added. An operand with a hint has few such changes, and keeps its zeros.
constexpr int int4_offset(ValueHint hint) { return hint == ValueHint::none ? 8 : 0; }

/// For lines a and b of K elements, to which p and q have been added,
///
///   Σ(a − p)(b − q) = Σab + (pqK/2 − qΣa) + (pqK/2 − pΣb).
///
/// Each line's term goes into spare bytes at its end, as digits that meet their weights in the
/// other operand. The product undoes the offsets by itself, in any kernel and under any epilogue.
constexpr int offset_term(int sum, int k, int own_offset, int other_offset) {
  return other_offset * (own_offset / 2 * k - sum);
}

/// The spare bytes start at a multiple of this.
inline constexpr int kOffsetPieceElements = 16;

/// The bytes that hold one term, or 0 where offsets would not pay.
int offset_digits(const GemmPlan& plan);

/// Of a term's `digits`, the last counts ones and the others count this.
inline constexpr int kDigitWeight = -128;

constexpr int digit_weight(int index, int digits) { return index == digits - 1 ? 1 : kDigitWeight; }

constexpr int digit_of(int term, int index, int digits) {
  if (index == digits - 1) return term & 127;
  const int heavy = -(term >> 7);
  const int share = std::clamp((heavy < 0 ? -heavy : heavy) - 127 * index, 0, 127);
  return heavy < 0 ? -share : share;
}

/// What the problem's hints say that a product costs with A and B on each other's side of the
/// instruction, as a part of its usual cost.
double swapping_factor(const GemmProblem& problem);

}  // namespace tj::plan
