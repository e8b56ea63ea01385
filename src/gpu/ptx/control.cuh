#pragma once

// Launch overlap and register budgets.

namespace tj::ptx {

/// Waits until the previous kernel in the stream has finished and its writes are visible, and lets
/// the next one start its own prologue. Before Hopper kernels never overlap, and this is empty.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <int kRegisters>
__device__ inline void shrink_warpgroup_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
__device__ inline void grow_warpgroup_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

/// True in one lane of a converged warp, the same one each time. Unlike a test of the lane's
/// index, it tells the compiler that what follows can use the uniform registers.
__device__ inline bool elect_one() {
  unsigned elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected != 0;
}

/// `value`, hidden from the optimiser, which would otherwise keep everything derived from it in
/// registers between uses.
__device__ inline int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace tj::ptx
