// The last step of fp64-split. A block puts its tile of C together from the planes if every result
// in it is accurate, and otherwise multiplies that tile's lines in FP64. Either way a warp has a
// square of four patches, laid out as ResidueSums says.

#include <cuda_pipeline_primitives.h>

#include "core/integers.hpp"
#include "gemm/gpu/fp64_kernels.hpp"
#include "gemm/gpu/thread.cuh"
#include "gemm/plan/fp64_split.hpp"
#include "gpu/ptx/async_copy.cuh"
#include "gpu/ptx/control.cuh"
#include "gpu/ptx/mma_fp64.cuh"

namespace tj::gemm {
namespace fp64 {
namespace {

constexpr int kRows = plan::kFp64Tile.m;
constexpr int kColumns = plan::kFp64Tile.n;
constexpr int kThreads = 256;
constexpr int kSide = ResidueSums::kSide;
constexpr int kResults = ResidueSums::kLaneBytes;  // a lane's, in a patch
constexpr int kPatches = 4;
constexpr int kWarpSide = 2 * kSide;
constexpr int kWarpsAcross = kColumns / kWarpSide;
static_assert(kRows / kWarpSide * kWarpsAcross * 32 == kThreads);

constexpr int kDepth = plan::kBlockBytes / sizeof(double);
constexpr int kStages = 3;

// Padded, so that the four lines which half a warp reads use different banks.
using StageLine = double[kDepth + 4];

struct Stage {
  StageLine a[kRows];
  StageLine b[kColumns];
};

using Patch = double[kResults];

__device__ int warp_row() { return threadIdx.x / 32 / kWarpsAcross * kWarpSide; }
__device__ int warp_column() { return threadIdx.x / 32 % kWarpsAcross * kWarpSide; }

// Where a patch starts, and where a lane's i-th result in it lies.
struct PatchPlace {
  int top;
  int left;

  __device__ int row(int i) const { return top + lane() / 4 + i / 2 % 2 * 8; }
  __device__ int column(int i) const { return left + i / 4 * 8 + lane() % 4 * 2 + i % 2; }
};

__device__ PatchPlace place_of(const plan::Work& work, int patch) {
  return {work.patch_m * kRows + warp_row() + patch / 2 * kSide,
          work.patch_n * kColumns + warp_column() + patch % 2 * kSide};
}

// Padding has the scale of a line of zeros.
__device__ residues::LineScale scale_of(const RealLines& lines, int line) {
  return line < lines.count ? lines.scales[line] : residues::LineScale{};
}

__device__ uint2 load_bytes(const ResidueSums& sums, int plane, PatchPlace place) {
  return __ldcs(reinterpret_cast<const uint2*>(sums.at(plane, place.top, place.left, lane())));
}

__device__ std::uint32_t byte_of(const uint2& bytes, int i) {
  return __byte_perm(i < 4 ? bytes.x : bytes.y, 0, 0x4440 + i % 4);
}

__device__ __forceinline__ void store(const Fp64Params& params, int matrix, PatchPlace place,
                                      const Patch& sums) {
#pragma unroll
  for (int i = 0; i < kResults; i += 2) {
    const int columns_left = params.b.count - place.column(i);
    if (place.row(i) >= params.a.count || columns_left <= 0) continue;
    double* c = params.c + matrix * params.c_matrix_stride + place.row(i) * params.c_stride +
                place.column(i);
    double2 pair{params.alpha * sums[i], params.alpha * sums[i + 1]};
    if (params.beta != 0) {
      pair.x += params.beta * c[0];
      if (columns_left > 1) pair.y += params.beta * c[1];
    }
    if (params.whole_pairs) {
      *reinterpret_cast<double2*>(c) = pair;
    } else {
      c[0] = pair.x;
      if (columns_left > 1) c[1] = pair.y;
    }
  }
}

__device__ __forceinline__ bool is_accurate(const Fp64Params& params, const plan::Work& work) {
  if (*params.sums.any_uneven == 0) return true;
  bool accurate = true;
#pragma unroll
  for (int patch = 0; patch < kPatches; ++patch) {
    const PatchPlace place = place_of(work, patch);
    const uint2 allowances = load_bytes(params.sums, residues::kMagnitudePlane, place);
#pragma unroll
    for (int i = 0; i < kResults; ++i) {
      accurate &=
          residues::is_accurate(scale_of(params.a, place.row(i)),
                                scale_of(params.b, place.column(i)), byte_of(allowances, i));
    }
  }
  return __syncthreads_and(accurate) != 0;
}

__device__ __forceinline__ void recombine(const Fp64Params& params, PatchPlace place) {
  const residues::System& system = params.sums.system;
  uint2 planes[residues::kMagnitudePlane];
#pragma unroll
  for (int plane = 0; plane < residues::kMagnitudePlane; ++plane) {
    planes[plane] = load_bytes(params.sums, plane, place);
  }
  residues::Recombination wholes[kResults];
#pragma unroll
  for (int plane = 0; plane < residues::kMagnitudePlane; ++plane) {
#pragma unroll
    for (int i = 0; i < kResults; ++i) {
      // An addition is four times as quick as a conversion.
      const double remainder = __hiloint2double(0x43300000, byte_of(planes[plane], i)) - 0x1p52;
      wholes[i].add(system.moduli[plane], remainder);
    }
  }
  Patch sums;
#pragma unroll
  for (int i = 0; i < kResults; ++i) {
    sums[i] = wholes[i].result(system, scale_of(params.a, place.row(i)),
                               scale_of(params.b, place.column(i)));
  }
  store(params, 0, place, sums);
}

// Neighbouring lanes copy elements that are neighbours in memory, in either layout.
template <int kLines>
class Copier {
 public:
  __device__ Copier(const RealLines& lines, int matrix, int first_line)
      : lines_(lines),
        line_(lines.k_step == 1 ? threadIdx.x / kDepth : threadIdx.x % kDepth),
        k_(lines.k_step == 1 ? threadIdx.x % kDepth : threadIdx.x / kDepth),
        lines_left_(lines.count - first_line - line_),
        source_(lines.data + matrix * lines.matrix_step + (first_line + line_) * lines.line_step +
                k_ * lines.k_step) {}

  __device__ __forceinline__ void copy(StageLine* stage, int first_k) const {
    static_assert(kDepth * kDepth == kThreads);
    const double* source = source_ + first_k * lines_.k_step;
#pragma unroll
    for (int line = 0; line < kLines; line += kDepth, source += kDepth * lines_.line_step) {
      ptx::copy_async_if<sizeof(double)>(line < lines_left_, &stage[line_ + line][k_], source,
                                         first_k + k_ < lines_.k ? sizeof(double) : 0);
    }
  }

 private:
  const RealLines& lines_;
  int line_;
  int k_;
  int lines_left_;
  const double* source_;
};

__device__ __forceinline__ void add_stage(Patch (&sums)[kPatches], const Stage& stage) {
  const StageLine* rows = stage.a + warp_row() + lane() / 4;
  const StageLine* columns = stage.b + warp_column() + lane() / 4;
#pragma unroll
  for (int step = 0; step < kDepth; step += 4) {
    const int k = step + lane() % 4;
#pragma unroll
    for (int patch = 0; patch < kPatches; ++patch) {
      const int top = patch / 2 * kSide;
#pragma unroll
      for (int g = 0; g < 2; ++g) {
        ptx::mma_fp64(sums[patch] + 4 * g, rows[top][k], rows[top + 8][k],
                      columns[patch % 2 * kSide + 8 * g][k]);
      }
    }
  }
}

__device__ __forceinline__ void multiply(const Fp64Params& params, const plan::Work& work) {
  extern __shared__ Stage stages[];
  const Copier<kRows> a(params.a, work.matrix, work.patch_m * kRows);
  const Copier<kColumns> b(params.b, work.matrix, work.patch_n * kColumns);
  const int blocks = ceil_div(params.a.k, kDepth);
  Patch sums[kPatches] = {};
#pragma unroll 1
  for (int block = 1 - kStages; block < blocks; ++block) {
    __pipeline_wait_prior(kStages - 2);
    __syncthreads();
    if (const int ahead = block + kStages - 1; ahead < blocks) {
      a.copy(stages[ahead % kStages].a, ahead * kDepth);
      b.copy(stages[ahead % kStages].b, ahead * kDepth);
    }
    __pipeline_commit();
    if (block >= 0) add_stage(sums, stages[block % kStages]);
  }
#pragma unroll
  for (int patch = 0; patch < kPatches; ++patch) {
    store(params, work.matrix, place_of(work, patch), sums[patch]);
  }
}

__global__ void __launch_bounds__(kThreads, 2)
    finish_tiles(const __grid_constant__ Fp64Params params) {
  ptx::await_previous_kernel();
#pragma unroll 1
  for (int item = blockIdx.x; item < params.schedule.items(); item += gridDim.x) {
    const plan::Work work = params.schedule.work(item);
    if (params.sums.data != nullptr && is_accurate(params, work)) {
#pragma unroll 1
      for (int patch = 0; patch < kPatches; ++patch) recombine(params, place_of(work, patch));
    } else {
      multiply(params, work);
    }
  }
}

}  // namespace
}  // namespace fp64

gpu::Kernel fp64_kernel() {
  return gpu::Kernel::of(fp64::finish_tiles, fp64::kThreads, fp64::kStages * sizeof(fp64::Stage));
}

}  // namespace tj::gemm
