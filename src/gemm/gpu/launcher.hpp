#pragma once

#include "gemm/gpu/kernels.hpp"
#include "gemm/plan/gemm_plan.hpp"
#include "tensorjoule/gemm.hpp"

namespace tj::gemm {

/// The current CUDA device, as the planners see it.
plan::Card current_card();

/// Enough blocks for `threads` threads of a helper kernel, whose blocks loop over what is left.
gpu::Grid helper_grid(std::int64_t threads, const plan::Card& card);

/// Launches a helper kernel that starts only when the one before it has ended.
template <class Params>
void launch_in_order(void (*kernel)(Params), std::int64_t threads, const Params& params,
                     Stream stream) {
  if (threads == 0) return;
  gpu::launch(gpu::Kernel::of(kernel, kHelperThreads),
              {.blocks = helper_grid(threads, current_card()).blocks}, &params, stream);
}

/// A product on constant weights does not wait for the kernel just before it, so whatever writes
/// weights ends with this empty one.
void seal_weights(Stream stream);

gpu::Grid main_grid(const plan::Tiling& tiling, const plan::Card& card);

/// Turns a plan into kernel launches.
class Launcher {
 public:
  /// Loads the plan's kernels on the current device.
  Launcher(const plan::GemmPlan& plan, const plan::Card& card);

  /// Trusts the operands; Gemm::run checks them.
  void enqueue(const GemmOperands& operands, Stream stream) const;

  /// Only what comes before the main loop reads A, for a layer that has a main loop of its own.
  Lines prepare_a(const GemmOperands& operands, Stream stream) const {
    return prepare_operand(Side::a, operands, stream);
  }

  [[nodiscard]] const plan::GemmPlan& plan() const { return plan_; }

 private:
  enum class Side : std::uint8_t { a, b };

  Lines prepare_operand(Side side, const GemmOperands& operands, Stream stream) const;
  void multiply(const Lines& a, const Lines& b, const GemmOperands& operands,
                const EpilogueParams& epilogue, Stream stream) const;

  plan::GemmPlan plan_;
  plan::Card card_;
  gpu::Kernel main_kernel_;
};

}  // namespace tj::gemm
