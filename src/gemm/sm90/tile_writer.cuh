#pragma once

#include "gemm/gpu/epilogue.cuh"
#include "gemm/sm90/ring.cuh"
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
template <class Sizes>
class TileWriter {
 public:
  using Sums = std::uint32_t[Sizes::kSums];
  static constexpr bool kHolds = Sizes::kHeldChunks > 0;

  __device__ TileWriter(const WgmmaParams& params, Ring<Sizes>& ring)
      : params_(params), slots_(ring.chunks[warp()]) {}

  __device__ static void prefetch_maps(const WgmmaParams& params) {
    if (params.path == plan::ResultPath::boxes) ptx::prefetch_tensor_map(params.c);
  }

  /// Whether the warpgroup has any results in the tile.
  __device__ bool begin(const TileJob& job) const {
    return Sizes::kConsumers == 1 || job.row + warpgroup() * kWarpgroupRows < params_.epilogue.m;
  }

  /// Runs under a tile's last wgmma: clears the way for its results, and brings its part of the
  /// epilogue's vectors into the slots, so that `write` waits for no memory.
  __device__ __forceinline__ void prepare(const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    flush();
    if (params_.plain) return;
    ptx::await_box_reads<0>();
    __syncwarp();
#pragma unroll
    for (int v = 0; v < (Sizes::kTerms ? kColumnVectors : kColumnVectors - 1); ++v) {
      const auto which = static_cast<ColumnVector>(v);
      // All are loaded before any is stored, so that the loads overlap.
      std::uint32_t words[Sizes::kN / 32];
      if (!load_entries(e, which, job.matrix.b, words,
                        [&](int i) { return job.column + i * 32 + lane(); })) {
        continue;
      }
#pragma unroll
      for (int i = 0; i < Sizes::kN / 32; ++i) {
        staged(which)[i * 32 + lane()] = widened_entry(e, which, words[i]);
      }
    }
    if (e.row_scale != nullptr) {
      staged_row_scales()[lane()] = load_row_scale(e, job.matrix, first_row(job) + lane() % 16);
    }
    __syncwarp();
  }

  /// Applies the epilogue, and starts writing.
  __device__ __forceinline__ void write(Sums& sums, const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    matrix_ = job.matrix.c;
    row_ = first_row(job);
    if (row_ >= e.m || job.column >= e.n) return;
    if (!params_.plain) {
      // 64 columns at a time, or the compiler hoists more loads than it has registers for.
#pragma unroll
      for (int first = 0; first < Sizes::kSums; first += 32) {
        scale_and_bias<Sizes::kIntegerSums, Sizes::kTerms>(
            e, Values<32>{*this, sums, first, job.column, job.matrix});
      }
      __syncwarp();
      if (e.addend != nullptr || e.activation != Activation::none) finish_in_turns(sums, job);
    }
    if (params_.path == plan::ResultPath::elements) {
      write_elements(sums, job);
    } else {
      write_chunks(sums, job.column);
    }
  }

  __device__ bool holding() const { return kHolds && held_chunks_ > 0; }

  /// Sends one held chunk on its way.
  __device__ __forceinline__ void trickle() {
    send(held_, params_.result_bits);
    drop_front<kChunkWords>(held_);
    --held_chunks_;
  }

  /// Shared memory must outlive the stores that read it.
  __device__ __forceinline__ void finish() {
    flush();
    ptx::await_box_reads<0>();
  }

 private:
  static constexpr int kPairBytes = 2 * plan::kBlockBytes;  ///< of a row of two chunks

  __device__ static int first_row(const TileJob& job) {
    return job.row + warp() * plan::kChunkRows;
  }

  __device__ std::uint32_t* staged(ColumnVector which) const {
    return reinterpret_cast<std::uint32_t*>(slots_) + static_cast<int>(which) * Sizes::kN;
  }

  __device__ float* staged_row_scales() const {
    static_assert((kColumnVectors * Sizes::kN + 32) * 4 <=
                  plan::kChunkSlotsPerWarp * plan::kChunkBytes);
    return reinterpret_cast<float*>(slots_) + kColumnVectors * Sizes::kN;
  }

  // Some of the thread's sums, as the epilogue wants them.
  template <int kCount>
  struct Values {
    const TileWriter& writer;
    Sums& sums;
    int first;
    int first_column;  ///< that of sums[0], in lane 0
    MatrixIndex matrix;

    __device__ int row(int i) const { return writer.row_ + lane() / 4 + i / 2 % 2 * 8; }

    template <class Step>
    __device__ __forceinline__ void each(Step step) const {
#pragma unroll
      for (int i = first; i < first + kCount; ++i) {
        step(sums[i], row(i), first_column + lane() % 4 * 2 + i / 4 * 8 + i % 2);
      }
    }

    template <class Step>
    __device__ __forceinline__ void each(ColumnVector which, Step step) const {
      const uint2* pairs = reinterpret_cast<const uint2*>(writer.staged(which)) + lane() % 4;
#pragma unroll
      for (int i = first; i < first + kCount; i += 2) {
        const uint2 pair = pairs[i / 4 * 4];
        step(sums[i], pair.x, row(i));
        step(sums[i + 1], pair.y, row(i));
      }
    }

    __device__ float row_scale(int row) const {
      return writer.staged_row_scales()[row - writer.row_];
    }
  };

  // These steps are too long to unroll over a tile, so the sums take turns at the front.
  __device__ __forceinline__ void finish_in_turns(Sums& sums, const TileJob& job) {
    constexpr int kTurn = Sizes::kConsumers == 3 ? 8 : 16;
#pragma unroll 1
    for (int column = job.column; column < job.column + Sizes::kN; column += 2 * kTurn) {
      add_and_activate(params_.epilogue, Values<kTurn>{*this, sums, 0, column, job.matrix});
      std::uint32_t done[kTurn];
#pragma unroll
      for (int i = 0; i < kTurn; ++i) done[i] = sums[i];
      drop_front<kTurn>(sums);
#pragma unroll
      for (int i = 0; i < kTurn; ++i) sums[Sizes::kSums - kTurn + i] = done[i];
    }
  }

  __device__ __forceinline__ void flush() {
#pragma unroll 1
    while (holding()) trickle();
#pragma unroll
    for (std::uint32_t& word : held_) word = 0;  // so the compiler sees that these are free
  }

  __device__ __forceinline__ void write_chunks(Sums& sums, int column) {
    const EpilogueParams& e = params_.epilogue;
    const bool integers = Sizes::kIntegerSums && e.arithmetic == Arithmetic::int32;
    if constexpr (Sizes::kIntegerSums && Sizes::kN % plan::kBlockBytes == 0) {
      if (e.output == Format::int8) return write_int8_chunks(sums, column);
    }
    if (e.relu && integers) {
#pragma unroll
      for (std::uint32_t& sum : sums) sum = relu(static_cast<int>(sum));
    } else if (e.relu) {
#pragma unroll
      for (std::uint32_t& sum : sums) sum = as_bits(relu(as_float(sum)));
    }

    if (e.output == Format::fp16) {
      send_or_hold<16>(column, [&](int i) { return round_two<__half2>(sums + 2 * i); });
    } else if (e.output == Format::bf16) {
      send_or_hold<16>(column, [&](int i) { return round_two<__nv_bfloat162>(sums + 2 * i); });
    } else {
      send_or_hold<32>(column, [&](int i) { return sums[i]; });
    }
  }

  // ReLU comes last here, where one instruction serves four results.
  __device__ __forceinline__ void write_int8_chunks(Sums& sums, int column) {
    const EpilogueParams& e = params_.epilogue;
    if (e.arithmetic == Arithmetic::int32) {
      // FP32 holds every integer that does not saturate.
#pragma unroll
      for (std::uint32_t& sum : sums) sum = as_bits(static_cast<int>(sum));
    }
    const std::uint32_t rectify = e.relu ? ~0U : 0;
    send_or_hold<8>(column, [&](int i) {
      const auto at = [&](int j) { return as_float(sums[4 * i + j]); };
      const std::uint32_t word =
          ptx::round_to_int8(at(0), at(1), ptx::round_to_int8(at(2), at(3), 0));
      return word & ~(ptx::negative_bytes(word) & rectify);
    });
  }

  template <class Pair>
  __device__ static std::uint32_t round_two(const std::uint32_t* values) {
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
    constexpr int kChunks = Sizes::kSums * kBits / 32 / kChunkWords;
    constexpr int kHeld = std::min(kChunks, Sizes::kHeldChunks);
    column_byte_ = column * (kBits / 8);
    if constexpr (kBits == 16 && Sizes::kN * 2 % kPairBytes == 0) {
      if (params_.warps_store) return store_chunk_pairs(word);
    }
#pragma unroll
    for (int chunk = 0; chunk < kChunks - kHeld; ++chunk) {
      std::uint32_t words[kChunkWords];
#pragma unroll
      for (int i = 0; i < kChunkWords; ++i) words[i] = word(chunk * kChunkWords + i);
      send(words, kBits);
    }
#pragma unroll
    for (int i = 0; i < kHeld * kChunkWords; ++i) {
      held_[i] = word((kChunks - kHeld) * kChunkWords + i);
    }
    held_chunks_ = kHeld;
  }

  // HBM takes rows of two chunks faster than TMA's boxes of one. The two fill the slots, and each
  // half of the warp stores a row of both.
  template <class Word>
  __device__ __forceinline__ void store_chunk_pairs(Word word) {
    static_assert(plan::kChunkSlotsPerWarp == 2);
    const EpilogueParams& e = params_.epilogue;
    const std::byte* slot = slots_ + lane() / 8 % 2 * plan::kChunkBytes;
    const int own_row = lane() / 16;
    const int first_byte = column_byte_ + lane() % 16 * 16;
    std::byte* const first = e.c + e.offset_of(matrix_, row_ + own_row) * 2 + first_byte;
#pragma unroll
    for (int pair = 0; pair < Sizes::kN * 2 / kPairBytes; ++pair) {
      __syncwarp();
#pragma unroll
      for (int chunk = 0; chunk < 2; ++chunk) {
        std::uint32_t words[kChunkWords];
#pragma unroll
        for (int i = 0; i < kChunkWords; ++i) words[i] = word((2 * pair + chunk) * kChunkWords + i);
        slot_offset_ = chunk * plan::kChunkBytes;
        stage(words, 16);
      }
      __syncwarp();
      // All are loaded before any is stored, so that the loads overlap.
      uint4 pieces[plan::kChunkRows / 2];
#pragma unroll
      for (int i = 0; i < plan::kChunkRows / 2; ++i) {
        pieces[i] =
            *reinterpret_cast<const uint4*>(slot + ptx::swizzled(own_row + 2 * i, lane() % 8 * 16));
      }
      const bool inside = first_byte + pair * kPairBytes < params_.box_row_bytes;
      const int rows = inside ? e.m - row_ - own_row : 0;
      std::byte* c = first + pair * kPairBytes;
#pragma unroll
      for (int i = 0; i < plan::kChunkRows / 2; ++i, c += 2 * e.c_stride * 2) {
        if (2 * i < rows) __stcs(reinterpret_cast<uint4*>(c), pieces[i]);
      }
    }
  }

  __device__ __forceinline__ void send(const std::uint32_t* words, int result_bits) {
    if (column_byte_ >= params_.box_row_bytes) return;
    slot_offset_ =
        (slot_offset_ + plan::kChunkBytes) % (plan::kChunkSlotsPerWarp * plan::kChunkBytes);
    ptx::await_box_reads<plan::kChunkSlotsPerWarp - 1>();
    __syncwarp();
    stage(words, result_bits);
    if (result_bits == 32 && params_.path == plan::ResultPath::lines) {
      __syncwarp();
      copy_lines();
    } else {
      ptx::fence_shared_for_tma();
      __syncwarp();
      if (ptx::elect_one()) {
        ptx::store_box(params_.c, column_byte_, row_, matrix_, slots_ + slot_offset_,
                       params_.streaming);
      }
    }
    column_byte_ += plan::kBlockBytes;
  }

  // Lays a chunk out in the current slot as swizzled rows. XOR moves along such a row.
  __device__ __forceinline__ void stage(const std::uint32_t* words, int result_bits) {
    constexpr int kLowerHalf = 8 * plan::kBlockBytes;
    if (result_bits == 32) {
      const unsigned first = slot_offset_ + ptx::swizzled(lane() / 4, lane() % 4 * 8);
#pragma unroll
      for (int i = 0; i < kChunkWords / 2; ++i) {
        *reinterpret_cast<uint2*>(slots_ + (first ^ i / 2 * 32) + i % 2 * kLowerHalf) = {
            words[2 * i], words[2 * i + 1]};
      }
    } else if (!Sizes::kIntegerSums || result_bits == 16) {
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

  __device__ std::uint32_t staged_word(unsigned slot_offset, int row, int column) const {
    return *reinterpret_cast<const std::uint32_t*>(slots_ + slot_offset +
                                                   ptx::swizzled(row, column * 4));
  }

  // L2 is slow at parts of sectors. So each row of C gets the whole cache line that ends in this
  // chunk and starts in the one before, which is still in the other slot.
  __device__ __forceinline__ void copy_lines() const {
    static_assert(plan::kChunkSlotsPerWarp == 2);
    const EpilogueParams& e = params_.epilogue;
    const unsigned column = column_byte_ / 4;
    const int begin = column % Sizes::kN == 0 ? 0 : -32;
    const int end = e.n - static_cast<int>(column);
    const bool ends_tile = column % Sizes::kN == Sizes::kN - 32;
    const int rows = e.m - row_;
    auto* c = reinterpret_cast<std::uint32_t*>(e.c) + e.offset_of(matrix_, row_) + column;
#pragma unroll 4
    for (int row = 0; row < plan::kChunkRows; ++row, c += e.c_stride) {
      const int i = lane() - static_cast<int>(reinterpret_cast<std::uintptr_t>(c) / 4 % 32);
      const std::uint32_t word =
          staged_word(slot_offset_ ^ (i < 0 ? plan::kChunkBytes : 0), row, i & 31);
      if (row < rows && i >= begin && i < end) __stcs(c + i, word);
      if (row < rows && ends_tile && i < 0 && i + 32 < end) {
        __stcs(c + i + 32, staged_word(slot_offset_, row, i + 32));
      }
    }
  }

  // Passing through shared memory gives each lane a column, so that the warp's accesses coalesce.
  __device__ __forceinline__ void write_elements(Sums& sums, const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    const int rows = min(plan::kChunkRows, e.m - row_);
    const int end = min(job.column + Sizes::kN, e.n);
#pragma unroll 1
    for (int column = job.column; column < end; column += 32) {
      stage(sums, 32);
      drop_front<kChunkWords>(sums);
      __syncwarp();
      if (column + lane() < end) {
        store_column<Sizes::kIntegerSums, 8>(
            e, job.matrix, row_, column + lane(), rows,
            [&](int row) { return staged_word(slot_offset_, row, lane()); });
      }
      __syncwarp();
    }
  }

  const WgmmaParams& params_;
  std::byte* slots_;
  std::uint32_t held_[std::max(1, Sizes::kHeldChunks) * kChunkWords];
  int held_chunks_ = 0;
  unsigned slot_offset_ = 0;
  // Where the next chunk goes.
  int matrix_ = 0;
  int row_ = 0;
  int column_byte_ = 0;
};

}  // namespace tj::gemm
