#include "gemm/plan/toggles.hpp"

#include "core/integers.hpp"

namespace tj::plan {
namespace {

bool is_read_in_pieces(const OperandPlan& operand) {
  constexpr int kPieceBytes = kOffsetPieceElements / 2;
  return operand.along_k && operand.stride % kPieceBytes == 0 &&
         (operand.matrices == 1 || operand.matrix_stride % kPieceBytes == 0);
}

}  // namespace

int offset_digits(const GemmPlan& plan) {
  constexpr std::int64_t kFewestLines = 128;  // below which moving the operands costs the most
  constexpr std::int64_t kShortestK = 512;
  constexpr std::int64_t kLongestK = 1 << 16;  // as a warp widens a whole line
  constexpr std::int64_t kBlocksForOneMore = 16;
  const auto [m, n, k] = plan.problem.shape;
  if (plan.problem.format != Format::int4 || std::min(m, n) < kFewestLines || k < kShortestK ||
      k > kLongestK || plan.problem.pointer_alignment < kOffsetPieceElements / 2 ||
      !is_read_in_pieces(plan.a) || !is_read_in_pieces(plan.b)) {
    return 0;
  }
  if (int4_offset(plan.problem.a_hint) + int4_offset(plan.problem.b_hint) == 0) return 0;
  const std::int64_t largest_term = -offset_term(15, 1, 8, 8) * k;
  const std::int64_t digits = round_up(ceil_div(largest_term, 127 * -kDigitWeight) + 1, 8);
  const std::int64_t blocks = ceil_div(k, kBlockBytes);
  const std::int64_t more =
      ceil_div(round_up(k, kOffsetPieceElements) + 2 * digits, kBlockBytes) - blocks;
  return more * kBlocksForOneMore <= blocks ? static_cast<int>(digits) : 0;
}

// Zeros and clear sign bits save the most in the operand that is wgmma's second.
double swapping_factor(const GemmProblem& problem) {
  constexpr double kSaving = 0.05;
  if (problem.format != Format::int8) return 1;
  return 1 + kSaving *
                 (int{problem.b_hint != ValueHint::none} - int{problem.a_hint != ValueHint::none});
}

}  // namespace tj::plan
