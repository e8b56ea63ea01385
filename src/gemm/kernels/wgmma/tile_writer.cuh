#pragma once

#include "gemm/kernels/epilogue.cuh"
#include "gemm/kernels/wgmma/config.cuh"
#include "gpu/ptx/control.cuh"
#include "gpu/ptx/tma.cuh"

namespace tj::gemm {

/// Takes one warp's 16 rows of each finished tile to C, in chunks 128 bytes wide. Warps share
/// nothing here, so they never wait for one another.
///
/// All SMs finish their tiles together, and L2 takes microseconds to swallow the burst. So the last
/// chunks are held in spare registers, and the main loop trickles them out under the next tile's
/// arithmetic.
///
/// wgmma leaves lane l with sums[4g + 2h + i] for row l/4 + 8h and column 8g + 2(l%4) + i.
template <class Config>
class TileWriter {
 public:
  using Sums = std::uint32_t[Config::kSums];

  __device__ TileWriter(const WgmmaParams& params, std::byte* slots) : params_(params), slots_(slots) {}

  /// Fetches the epilogue's vectors while the tile is multiplied.
  __device__ void prefetch(int first_column) const {
    const EpilogueParams& e = params_.epilogue;
    const int column = first_column + lane() * (Config::kN / 32);
    if (column >= e.n) return;
    if (e.bias != nullptr) ptx::prefetch_to_l1(e.bias + column);
    if (e.column_scale != nullptr) ptx::prefetch_to_l1(e.column_scale + column);
  }

  /// Applies the epilogue to the sums whose first row and column are given, and starts writing.
  __device__ __forceinline__ void write(Sums& sums, int split, int row, int column) {
    const EpilogueParams& e = params_.epilogue;
    flush();
    if (row >= e.m || column >= e.n) return;
    // 64 columns at a time: given all at once, the compiler hoists more loads than it has registers.
#pragma unroll
    for (int first = 0; first < Config::kSums; first += 32) {
      scale_and_bias<Config::kIntegerSums, Config::kTerms>(e, [&](auto step) {
        const int first_column = ptx::opaque(column + lane() % 4 * 2);
#pragma unroll
        for (int i = first; i < first + 32; ++i) {
          step(sums[i], Index{row + lane() / 4, i % 4 / 2 * 8}, Index{first_column, i / 4 * 8 + i % 2});
        }
      });
    }
    split_ = split;
    row_ = row;
    if (params_.tma_store) {
      write_boxes(sums, column);
    } else {
      write_elements(sums, column);
    }
  }

  __device__ bool holding() const { return Config::kHeldChunks > 0 && held_chunks_ > 0; }

  /// Sends one held chunk on its way.
  __device__ __forceinline__ void trickle() {
    send(held_, params_.result_bits);
    drop_first_chunk(held_);
    --held_chunks_;
  }

  /// Shared memory must outlive the stores that read it.
  __device__ __forceinline__ void finish() {
    flush();
    ptx::await_box_reads<0>();
  }

 private:
  __device__ static int lane() { return static_cast<int>(threadIdx.x % 32); }

  // Registers cannot be indexed at run time, so a rolled loop moves its next chunk to the front.
  template <int kWords>
  __device__ __forceinline__ static void drop_first_chunk(std::uint32_t (&words)[kWords]) {
#pragma unroll
    for (int i = kChunkWords; i < kWords; ++i) words[i - kChunkWords] = words[i];
  }

  __device__ __forceinline__ void flush() {
#pragma unroll 1
    while (holding()) trickle();
    // Shows the compiler that these registers are free for the epilogue.
#pragma unroll
    for (std::uint32_t& word : held_) word = 0;
  }

  __device__ __forceinline__ void write_boxes(Sums& sums, int column) {
    const EpilogueParams& e = params_.epilogue;
    const bool integers = Config::kIntegerSums && e.arithmetic == Arithmetic::int32;
    if (e.relu && integers) {
#pragma unroll
      for (std::uint32_t& sum : sums) sum = relu(static_cast<int>(sum));
    } else if (e.relu) {
#pragma unroll
      for (std::uint32_t& sum : sums) sum = as_bits(relu(as_float(sum)));
    }

    if (e.output == Format::fp16) {
      send_or_hold<16>(column, [&](int i) { return pack_pair<__half2>(sums + 2 * i); });
    } else if (e.output == Format::bf16) {
      send_or_hold<16>(column, [&](int i) { return pack_pair<__nv_bfloat162>(sums + 2 * i); });
    } else if (!Config::kIntegerSums || e.output != Format::int8) {
      send_or_hold<32>(column, [&](int i) { return sums[i]; });
    } else if constexpr (Config::kIntegerSums && Config::kN % plan::kBlockBytes == 0) {
      if (!integers) {
#pragma unroll
        for (std::uint32_t& sum : sums) sum = __float2int_rn(as_float(sum));
      }
      send_or_hold<8>(column, [&](int i) {
        return ptx::pack_int8(sums[4 * i], sums[4 * i + 1],
                              ptx::pack_int8(sums[4 * i + 2], sums[4 * i + 3], 0));
      });
    }
  }

  template <class Pair>
  __device__ static std::uint32_t pack_pair(const std::uint32_t* values) {
    Pair pair;
    if constexpr (std::is_same_v<Pair, __half2>) {
      pair = __floats2half2_rn(as_float(values[0]), as_float(values[1]));
    } else {
      pair = __floats2bfloat162_rn(as_float(values[0]), as_float(values[1]));
    }
    return reinterpret_cast<const std::uint32_t&>(pair);
  }

  // `word(i)` is the thread's i-th word of packed results.
  template <int kBits, class Word>
  __device__ __forceinline__ void send_or_hold(int column, Word word) {
    constexpr int kChunks = Config::kSums * kBits / 32 / kChunkWords;
    constexpr int kHeld = std::min(kChunks, Config::kHeldChunks);
    column_byte_ = column * (kBits / 8);
#pragma unroll
    for (int chunk = 0; chunk < kChunks - kHeld; ++chunk) {
      std::uint32_t words[kChunkWords];
#pragma unroll
      for (int i = 0; i < kChunkWords; ++i) words[i] = word(chunk * kChunkWords + i);
      send(words, kBits);
    }
#pragma unroll
    for (int i = 0; i < kHeld * kChunkWords; ++i) held_[i] = word((kChunks - kHeld) * kChunkWords + i);
    held_chunks_ = kHeld;
  }

  __device__ __forceinline__ void send(const std::uint32_t* words, int result_bits) {
    slot_offset_ = (slot_offset_ + plan::kChunkBytes) % (plan::kChunkSlotsPerWarp * plan::kChunkBytes);
    ptx::await_box_reads<plan::kChunkSlotsPerWarp - 1>();
    __syncwarp();
    stage(words, result_bits);
    ptx::fence_shared_for_tma();
    __syncwarp();
    if (ptx::elect_one()) {
      ptx::store_box(params_.c, column_byte_, row_, split_, slots_ + slot_offset_, ptx::l2_policy(params_.tuning.c_hint));
    }
    column_byte_ += plan::kBlockBytes;
  }

  // Lays a chunk out in the current slot as swizzled rows. Under the swizzle, XOR moves along a row.
  __device__ __forceinline__ void stage(const std::uint32_t* words, int result_bits) {
    constexpr int kLowerHalf = 8 * plan::kBlockBytes;
    if (result_bits == 32) {
      const unsigned first = slot_offset_ + ptx::swizzled(lane() / 4, lane() % 4 * 8);
#pragma unroll
      for (int i = 0; i < kChunkWords / 2; ++i) {
        *reinterpret_cast<uint2*>(slots_ + (first ^ i / 2 * 32) + i % 2 * kLowerHalf) = {
            words[2 * i], words[2 * i + 1]};
      }
    } else if (!Config::kIntegerSums || result_bits == 16) {
      const unsigned first = slot_offset_ + ptx::swizzled(lane() % 16, lane() / 16 * 16);
#pragma unroll
      for (int i = 0; i < kChunkWords / 4; ++i) {
        ptx::store_matrices(slots_ + (first ^ i * 32), words + 4 * i);
      }
    } else {
      const unsigned first = slot_offset_ + ptx::swizzled(lane() / 4, lane() % 4 * 2);
#pragma unroll
      for (int i = 0; i < kChunkWords * 2; ++i) {
        *reinterpret_cast<std::uint16_t*>(slots_ + (first ^ i / 4 * 16) + i / 2 % 2 * 8 +
                                          i % 2 * kLowerHalf) =
            static_cast<std::uint16_t>(words[i / 2] >> i % 2 * 16);
      }
    }
  }

  // For a C that TMA cannot write. Passing through shared memory gives each lane a column, so that
  // the warp's accesses coalesce.
  __device__ __forceinline__ void write_elements(Sums& sums, int first_column) {
    const EpilogueParams& e = params_.epilogue;
    const int rows = min(plan::kChunkRows, e.m - row_);
    const int end = min(first_column + Config::kN, e.n);
#pragma unroll 1
    for (int column = first_column; column < end; column += 32) {
      stage(sums, 32);
      drop_first_chunk(sums);
      __syncwarp();
      if (column + lane() < end) {
#pragma unroll 1
        for (int row = 0; row < rows; ++row) {
          const auto* value =
              reinterpret_cast<const std::uint32_t*>(slots_ + ptx::swizzled(row, lane() * 4));
          store_result<Config::kIntegerSums>(e, *value, std::int64_t{split_} * e.m + row_ + row,
                                             column + lane());
        }
      }
      __syncwarp();
    }
  }

  const WgmmaParams& params_;
  std::byte* slots_;
  std::uint32_t held_[std::max(1, Config::kHeldChunks) * kChunkWords];
  int held_chunks_ = 0;
  unsigned slot_offset_ = 0;
  // Where the next chunk goes.
  int split_ = 0;
  int row_ = 0;
  int column_byte_ = 0;
};

}  // namespace tj::gemm
