// A whole pass at small batch in one launch. Each block keeps a few slices of the weights in shared
// memory, and activations travel from block to block through L2.
//
// What a small batch pays for is latency, so the data is its own flag. Hidden activations are never
// negative, which frees the top bit of every word; a writer sets it on even batches and clears it on
// odd ones, and a reader retries until every word has the bit it expects. That needs no fence and no
// barrier across the grid. One bit is enough because the first layer waits for the previous batch's
// outputs, and these depend on every read of that batch.
//
// A block is two teams of four warps. A team takes every other group of eight rows, so the groups
// of one batch follow each other through the layers; its warps share out K.

#include <cuda/atomic>

#include "gemm/kernels/epilogue.cuh"
#include "gpu/ptx/mma_sync.cuh"
#include "gpu/ptx/signal.cuh"
#include "mlp/gpu/persistent_kernel.hpp"

namespace tj::mlp {
namespace {

using plan::kGroupRows;
using plan::kSliceOutputs;

constexpr int kTeams = 2;
constexpr int kTeamWarps = 4;
constexpr int kTeamThreads = kTeamWarps * 32;
constexpr int kFinishingWarps = kGroupRows * kSliceOutputs / 4 / 32;  // four results a thread
constexpr std::uint32_t kFlag = 1U << 31;

// The spans whose weights a warp fetches into registers while it waits for their activations.
constexpr int kRoundSpans = 10;

using DeviceWord = cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device>;

struct alignas(16) PartialSums {
  std::uint32_t of[kTeamWarps][kGroupRows][kSliceOutputs + 4];  // padded against bank conflicts
};

struct Group {
  std::uint32_t batch_index;
  int index;  ///< within the batch
  int first_row;
  int rows;

  __device__ std::uint32_t flag() const { return batch_index % 2 == 0 ? kFlag : 0; }
};

template <class Type, class Element>
class Team {
 public:
  __device__ Team(const PersistentParams& params, PartialSums& partials)
      : params_(params), partials_(partials) {}

  __device__ __forceinline__ void run(const SliceHeader& slice, const Group& group) {
    // Two steps of each of two 16-output tiles: four chains, to hide mma.sync's latency.
    std::uint32_t sums[4][4] = {};
    for (int first = 0; first < slice.spans; first += kRoundSpans * kTeamWarps) {
      const int span = first + warp();
      fetch_weights(slice, span);
      if (first == 0) await_first_sign(slice, group);
      uint4 activations[kRoundSpans];
      if (slice.source.pieces == 0) {
        fetch_inputs(activations, group, span);
      } else {
        receive(activations, slice.source, group, span);
      }
#pragma unroll
      for (int i = 0; i < kRoundSpans; ++i) {
        if (span + i * kTeamWarps >= slice.spans) break;
        const uint4 x = activations[i];
#pragma unroll
        for (int chain = 0; chain < 4; ++chain) {
          ptx::mma_sync<Type>(sums[chain], weights_[i][chain], chain % 2 ? x.z : x.x, chain % 2 ? x.w : x.y);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      partials_.of[warp()][lane() % 4 * 2 + i % 2][lane() / 4 + i / 2 * 8] =
          gemm::add_sums<kIntegers>(sums[i / 4 * 2][i % 4], sums[i / 4 * 2 + 1][i % 4]);
    }
    sync();
    if (warp() < kFinishingWarps) finish(slice, group);
  }

 private:
  static constexpr bool kIntegers = std::is_integral_v<Element>;

  __device__ static int lane() { return threadIdx.x % 32; }
  __device__ static int warp() { return threadIdx.x / 32 % kTeamWarps; }
  __device__ static void sync() { ptx::sync_team<kTeamThreads>(1 + threadIdx.x / kTeamThreads); }

  __device__ std::byte* pieces(const Mailbox& mailbox, const Group& group) const {
    return params_.exchange + (mailbox.offset + group.index * mailbox.pieces * kPieceBytes);
  }

  __device__ __forceinline__ void fetch_weights(const SliceHeader& slice, int span) {
    const uint4* fragments = reinterpret_cast<const uint4*>(&slice + 1) + span * 4 * 32 + lane();
    if (fragments == fetched_) return;
    fetched_ = fragments;
#pragma unroll
    for (int i = 0; i < kRoundSpans; ++i) {
      if (span + i * kTeamWarps >= slice.spans) break;
#pragma unroll
      for (int chain = 0; chain < 4; ++chain) {
        const uint4 words = fragments[(i * kTeamWarps * 4 + chain) * 32];
        weights_[i][chain][0] = words.x;
        weights_[i][chain][1] = words.y;
        weights_[i][chain][2] = words.z;
        weights_[i][chain][3] = words.w;
      }
    }
  }

  // One thread polls one word while the rest sleep: whole teams spinning on all their data would
  // cost more power than the arithmetic. This barrier also guards the partial sums' reuse.
  __device__ void await_first_sign(const SliceHeader& slice, const Group& group) const {
    if (threadIdx.x % kTeamThreads == kTeamThreads - 1) {
      const Mailbox& gate = params_.mode == 1 ? slice.earlier : slice.source;
      if (gate.pieces == 0) {
        const std::uint32_t stores = (params_.output_width + kSliceOutputs - 1) / kSliceOutputs *
                                     ((params_.batch + kGroupRows - 1) / kGroupRows) * kFinishingWarps;
        // Counts wrap, and fast blocks may have added to this one already.
        const DeviceWord written(*params_.written);
        while (static_cast<int>(written.load(cuda::memory_order_relaxed) - group.batch_index * stores) < 0) {
        }
      } else if (params_.mode != 2 || group.index < kTeams) {
        const DeviceWord word(*reinterpret_cast<std::uint32_t*>(
            pieces(gate, group) + blockIdx.x % gate.pieces * kPieceBytes));
        while ((word.load(cuda::memory_order_relaxed) & kFlag) != group.flag()) {
        }
      }
    }
    sync();
  }

  __device__ __forceinline__ void fetch_inputs(uint4 (&activations)[kRoundSpans], const Group& group, int span) const {
    const int row = lane() / 4;
    const int byte = span * plan::kSpanBytes + lane() % 4 * 16;
    const int bytes_left = row < group.rows ? params_.input_bytes - byte : 0;
    const std::byte* source = params_.inputs + std::int64_t{group.first_row + row} * params_.input_bytes + byte;
#pragma unroll
    for (int i = 0; i < kRoundSpans; ++i) {
      const int offset = i * kTeamWarps * plan::kSpanBytes;
      activations[i] = offset < bytes_left ? ptx::load_relaxed(reinterpret_cast<const uint4*>(source + offset)) : uint4{};
    }
  }

  __device__ __forceinline__ void receive(uint4 (&activations)[kRoundSpans], const Mailbox& mailbox,
                                          const Group& group, int span) const {
    const int row = lane() / 4;
    const int piece = span * 2 + lane() % 4 / 2;
    const int pieces_left = row < group.rows ? mailbox.pieces - piece : 0;
    const auto* source = reinterpret_cast<const uint4*>(pieces(mailbox, group) + piece * kPieceBytes +
                                                        row * kPieceRowBytes + lane() % 2 * 16);
    const std::uint32_t flag = group.flag();
    std::uint32_t stale;
    do {
#pragma unroll
      for (int i = 0; i < kRoundSpans; ++i) {
        const int offset = i * kTeamWarps * 2;
        activations[i] = {flag, flag, flag, flag};
        if (offset < pieces_left) activations[i] = ptx::load_relaxed(source + offset * kPieceBytes / 16);
      }
      stale = 0;
#pragma unroll
      for (uint4& x : activations) {
        x = {x.x ^ flag, x.y ^ flag, x.z ^ flag, x.w ^ flag};
        stale |= x.x | x.y | x.z | x.w;
      }
    } while (__any_sync(~0U, stale & kFlag));
  }

  __device__ static Element rounded(float value) {
    if constexpr (kIntegers) {
      return static_cast<Element>(ptx::pack_int8(__float2int_rn(value), 0, 0));
    } else {
      return Element(value);
    }
  }

  __device__ __forceinline__ void finish(const SliceHeader& slice, const Group& group) {
    const int row = threadIdx.x % kTeamThreads / 8;
    const int first = threadIdx.x % 8 * 4;
    const bool last_layer = slice.destination.pieces == 0;
    float results[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      std::uint32_t sum = partials_.of[0][row][first + i];
#pragma unroll
      for (int w = 1; w < kTeamWarps; ++w) sum = gemm::add_sums<kIntegers>(sum, partials_.of[w][row][first + i]);
      sum = gemm::add_sums<kIntegers>(sum, slice.bias[first + i]);
      results[i] = kIntegers ? static_cast<float>(static_cast<int>(sum)) * slice.scales[first + i] : gemm::as_float(sum);
      if (!last_layer || params_.relu_on_outputs) results[i] = gemm::relu(results[i]);
    }
    if (row < group.rows && !last_layer) send(results, slice.destination, group, row, slice.first_output + first);
    if (!last_layer) return;
    if (row < group.rows) write_outputs(results, group.first_row + row, slice.first_output + first);
    __syncwarp();
    if (lane() == 0) DeviceWord(*params_.written).fetch_add(1, cuda::memory_order_release);
  }

  __device__ void send(const float (&results)[4], const Mailbox& mailbox, const Group& group, int row, int output) const {
    const Element elements[4] = {rounded(results[0]), rounded(results[1]), rounded(results[2]), rounded(results[3])};
    std::uint32_t words[sizeof(Element)];
    memcpy(words, elements, sizeof(words));
    const unsigned byte = output * sizeof(Element);
    auto* destination = reinterpret_cast<std::uint32_t*>(
        pieces(mailbox, group) + byte / kPieceRowBytes * kPieceBytes + row * kPieceRowBytes + byte % kPieceRowBytes);
#pragma unroll
    for (int i = 0; i < sizeof(Element); ++i) {
      // −0 and NaN can come out of ReLU with their sign bit set.
      DeviceWord(destination[i]).store(words[i] & ~kFlag | group.flag(), cuda::memory_order_relaxed);
    }
  }

  __device__ void write_outputs(const float (&results)[4], std::int64_t row, int output) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (output + i >= params_.output_width) break;
      const std::int64_t index = row * params_.output_width + output + i;
      if (params_.fp32_outputs) {
        reinterpret_cast<float*>(params_.outputs)[index] = results[i];
      } else {
        reinterpret_cast<Element*>(params_.outputs)[index] = rounded(results[i]);
      }
    }
  }

  const PersistentParams& params_;
  PartialSums& partials_;
  std::uint32_t weights_[kRoundSpans][4][4];
  const uint4* fetched_ = nullptr;
};

template <class Type, class Element>
__global__ void __launch_bounds__(kTeams * kTeamThreads, 1)
    persistent_forward(const __grid_constant__ PersistentParams params) {
  extern __shared__ PartialSums partials[];
  auto* image = reinterpret_cast<uint4*>(partials + kTeams);
  const auto* stored = reinterpret_cast<const uint4*>(params.images + std::size_t{blockIdx.x} * params.image_bytes);
#pragma unroll 8
  for (int i = threadIdx.x; i < params.image_bytes / 16; i += kTeams * kTeamThreads) image[i] = stored[i];
  __syncthreads();

  const int team_index = threadIdx.x / kTeamThreads;
  Team<Type, Element> team(params, partials[team_index]);
  std::uint32_t batch_index = 0;
  for (int left = params.examples; left > 0; left -= params.batch, ++batch_index) {
    const int rows = min(left, params.batch);
    if (team_index * kGroupRows >= rows) return;
    for (const auto* slice = reinterpret_cast<const SliceHeader*>(image); slice->bytes != 0;
         slice = reinterpret_cast<const SliceHeader*>(reinterpret_cast<const std::byte*>(slice) + slice->bytes)) {
      for (int row = team_index * kGroupRows; row < rows; row += kTeams * kGroupRows) {
        team.run(*slice, {batch_index, row / kGroupRows, params.examples - left + row, min(kGroupRows, rows - row)});
      }
    }
  }
}

}  // namespace

gpu::Kernel persistent_kernel(Format format) {
  return gpu::Kernel::of(format == Format::int8   ? persistent_forward<ptx::Int8, std::int8_t>
                         : format == Format::fp16 ? persistent_forward<ptx::Fp16, __half>
                                                  : persistent_forward<ptx::Bf16, __nv_bfloat16>,
                         kTeams * kTeamThreads, kTeams * sizeof(PartialSums));
}

}  // namespace tj::mlp
