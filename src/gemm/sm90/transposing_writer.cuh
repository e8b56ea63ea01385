#pragma once

#include "core/integers.hpp"
#include "gemm/gpu/epilogue.cuh"
#include "gemm/plan/wide_tiles.hpp"
#include "gemm/sm90/ring.cuh"
#include "gpu/ptx/control.cuh"
#include "gpu/ptx/tma.cuh"

namespace tj::gemm {

/// Takes a warpgroup's part of each wide tile to C, in pieces of some rows by a slab's outputs. A
/// warp has only 16 results of a row, so the four join theirs in shared memory, for TMA.
///
/// Lane l has a piece's sums[4g + 2h + i] for row 8g + 2(l%4) + i and the warp's column 2(l/4) + h.
template <class Sizes>
class TransposingWriter {
 public:
  using Sums = std::uint32_t[Sizes::kSums];

  __device__ TransposingWriter(const WgmmaParams& params, Ring<Sizes>& ring)
      : params_(params),
        slots_(reinterpret_cast<std::byte*>(&ring) + Sizes::kRingBytes +
               warpgroup() * Sizes::kSlots * kSlotBytes) {}

  __device__ static void prefetch_maps(const WgmmaParams& params) {
    if (params.path == plan::ResultPath::boxes) ptx::prefetch_tensor_map(params.c);
  }

  /// Asks for the epilogue's vectors, and says whether the warpgroup has results in the tile.
  __device__ __forceinline__ bool begin(const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    row_ = job.row;
    // So that the compiler sees that the last tile's are free while its results leave.
#pragma unroll
    for (int i = 0; i < 2 * Sizes::kOwnSlabs; ++i) entries_[0][i] = entries_[1][i] = 0;
    column_ = job.column + warpgroup() * Sizes::kOwnSlabs * kSlabOutputs;
    if constexpr (kFetchesEarly) {
      fetch_entries(ColumnVector::bias, entries_[0]);
      fetch_entries(ColumnVector::scale, entries_[1]);
    }
#pragma unroll
    for (int i = 0; i < kRowScales; ++i) {
      row_scales_[i] = kFetchesEarly && e.row_scale != nullptr ? fetch_row_scale(i) : 0;
    }
    return row_ < e.m && column_ < e.n;
  }

  __device__ __forceinline__ void write(Sums& sums, const TileJob& /*job*/) {
    const EpilogueParams& e = params_.epilogue;
    const bool boxes = params_.path == plan::ResultPath::boxes;
    if (!params_.plain) scale_and_bias<Sizes::kIntegerSums, false>(e, OwnRows{*this, sums});
    if (boxes && e.addend == nullptr && e.activation == Activation::none) {
      return send<kPieces>(sums, row_, column_);
    }
    // These steps are too long to unroll over a tile, so the pieces take turns at the front.
#pragma unroll 1
    for (int piece = 0; piece < kPieces; ++piece) {
      const int row = row_ + row_of(piece);
      const int column = column_ + column_of(piece);
      if (row >= e.m || column >= e.n) continue;
      bring_to_front<0, kPieces>(sums, piece);
      const Pieces<1> front{sums, row, column};
      add_and_activate(e, front);
      boxes ? send<1>(sums, row, column) : store(front);
    }
  }

  /// Shared memory must outlive the stores that read it.
  __device__ void finish() { ptx::await_box_reads<0>(); }

 private:
  static constexpr int kSlabOutputs = kWarpgroupRows;
  static constexpr int kSlotBytes = plan::slot_bytes(Sizes::kM);
  /// The tallest tile has no registers for the epilogue's vectors, and fetches each when it is due.
  static constexpr bool kFetchesEarly = Sizes::kSums <= 200;
  static constexpr int kRowScales = ceil_div(Sizes::kM, 32);
  static constexpr int kPieceRows = plan::piece_rows(Sizes::kM);
  static constexpr int kPieceSums = kPieceRows / 2;
  static constexpr int kSlabPieces = Sizes::kM / kPieceRows;
  static constexpr int kPieces = Sizes::kSums / kPieceSums;

  using Entries = std::uint32_t[2 * Sizes::kOwnSlabs];  ///< of a vector, for a thread's columns

  // Where a piece starts, and where a thread's first sum lies in it.
  __device__ static int row_of(int piece) { return piece % kSlabPieces * kPieceRows; }
  __device__ static int column_of(int piece) { return piece / kSlabPieces * kSlabOutputs; }
  __device__ static int own_row() { return lane() % 4 * 2; }
  __device__ static int own_column() { return threadIdx.x % kWarpgroupThreads / 4 * 2; }

  // The first pieces' sums, as the epilogue's later steps want them.
  template <int kCount>
  struct Pieces {
    Sums& sums;
    int row;
    int column;
    MatrixIndex matrix{};

    template <class Step>
    __device__ __forceinline__ void each(Step step) const {
#pragma unroll
      for (int i = 0; i < kCount * kPieceSums; ++i) {
        step(sums[i], row + row_of(i / kPieceSums) + own_row() + i % kPieceSums / 4 * 8 + i % 2,
             column + column_of(i / kPieceSums) + own_column() + i / 2 % 2);
      }
    }
  };

  // All the sums, row by row, as its first steps want them. These need no places in C, so rows and
  // columns count only the thread's own.
  struct OwnRows {
    const TransposingWriter& writer;
    Sums& sums;
    MatrixIndex matrix{};
    mutable int scaled_row = -1;  ///< known at compile time, once the loops are unrolled
    mutable float scale = 0;
    mutable float scales = 0;  ///< lane l has the l-th of 32 rows

    template <class Step>
    __device__ __forceinline__ void each(Step step) const {
#pragma unroll
      for (int row = 0; row < Sizes::kM / 4; ++row) {
#pragma unroll
        for (int column = 0; column < 2 * Sizes::kOwnSlabs; ++column) {
          step(sums[column / 2 * Sizes::kM / 2 + row / 2 * 4 + column % 2 * 2 + row % 2], row,
               column);
        }
      }
    }

    template <class Step>
    __device__ __forceinline__ void each(ColumnVector which, Step step) const {
      Entries entries;
      memcpy(entries, writer.entries_[static_cast<int>(which)], sizeof(entries));
      if constexpr (!kFetchesEarly) writer.fetch_entries(which, entries);
#pragma unroll
      for (std::uint32_t& entry : entries)
        entry = widened_entry(writer.params_.epilogue, which, entry);
      each([&](std::uint32_t& value, int row, int column) { step(value, entries[column], row); });
    }

    __device__ __forceinline__ float row_scale(int row) const {
      if (row != scaled_row) {
        if (row % 8 == 0) {
          scales = kFetchesEarly ? writer.row_scales_[row / 8] : writer.fetch_row_scale(row / 8);
        }
        scale = __shfl_sync(~0U, scales, own_row() + row % 8 / 2 * 8 + row % 2);
        scaled_row = row;
      }
      return scale;
    }
  };

  __device__ __forceinline__ float fetch_row_scale(int i) const {
    if constexpr (!kFetchesEarly) __syncwarp();  // or the compiler would fetch them all at once
    return load_row_scale(params_.epilogue, {}, row_ + i * 32 + lane());
  }

  __device__ __forceinline__ void fetch_entries(ColumnVector which, Entries& entries) const {
    load_entries(params_.epilogue, which, 0, entries,
                 [&](int i) { return column_ + own_column() + i / 2 * kSlabOutputs + i % 2; });
  }

  // Registers cannot be indexed at run time, so this searches the pieces from `kFirst` to `kEnd`.
  // The assembly keeps the compiler from making a selection of every move.
  template <int kFirst, int kEnd>
  __device__ __forceinline__ static void bring_to_front(Sums& sums, int piece) {
    if constexpr (constexpr int kMiddle = (kFirst + kEnd) / 2; kFirst < kMiddle) {
      piece < kMiddle ? bring_to_front<kFirst, kMiddle>(sums, piece)
                      : bring_to_front<kMiddle, kEnd>(sums, piece);
    } else if constexpr (kFirst > 0) {
#pragma unroll
      for (int i = 0; i < kPieceSums; ++i) {
        asm volatile("mov.b32 %0, %1;" : "=r"(sums[i]) : "r"(sums[kFirst * kPieceSums + i]));
      }
    }
  }

  // Rounds the first pieces, and starts writing them.
  template <int kCount>
  __device__ __forceinline__ void send(Sums& sums, int row, int column) {
    const EpilogueParams& e = params_.epilogue;
    const Pieces<kCount> pieces{sums, row, column};
    if (Sizes::kIntegerSums && e.output == Format::int8) {
      // FP32 holds every integer that does not saturate.
      if (e.arithmetic == Arithmetic::int32) {
        pieces.each(
            [](std::uint32_t& value, int, int) { value = as_bits(static_cast<int>(value)); });
      }
      return send_pairs(
          pieces, [rectify = e.relu ? ~0U : 0](std::uint32_t low, std::uint32_t high) {
            const std::uint32_t pair = ptx::round_to_int8(as_float(low), as_float(high), 0);
            return static_cast<std::uint16_t>(pair & ~(ptx::negative_bytes(pair) & rectify));
          });
    }
    if (e.output != Format::fp16 && e.output != Format::bf16) {
      round_results<Sizes::kIntegerSums>(e, pieces);
      return send_pairs(pieces, [](std::uint32_t low, std::uint32_t high) {
        return uint2{low, high};
      });
    }
    if (e.relu) {
      pieces.each([](std::uint32_t& value, int, int) { value = as_bits(relu(as_float(value))); });
    }
    if (e.output == Format::fp16) {
      send_pairs(pieces, [](std::uint32_t low, std::uint32_t high) {
        return __floats2half2_rn(as_float(low), as_float(high));
      });
    } else {
      send_pairs(pieces, [](std::uint32_t low, std::uint32_t high) {
        return __floats2bfloat162_rn(as_float(low), as_float(high));
      });
    }
  }

  // `pack` makes one value of two neighbouring results. The boxes' swizzle keeps a warp's stores on
  // different banks, and repeats every eight rows.
  template <int kCount, class Pack>
  __device__ __forceinline__ void send_pairs(const Pieces<kCount>& pieces, Pack pack) {
    using Pair = decltype(pack(0U, 0U));
    constexpr int kWidth = sizeof(Pair) / 2;
    constexpr int kRows = plan::result_box_rows(Sizes::kM, 8 * kWidth);
    constexpr int kRowBytes = plan::result_box_bytes(8 * kWidth);
    constexpr int kBoxes = kSlabOutputs * kWidth / kRowBytes;
    const auto offset_in = [byte = own_column() * kWidth](int row) {
      const int plain = (byte / kRowBytes * kRows + row) * kRowBytes + byte % kRowBytes;
      return plain ^ (plain / 8 & (kRowBytes - 16));
    };
    const int offsets[] = {offset_in(own_row()), offset_in(own_row() + 1)};
    const int box = warp() % 4;
    const int barrier = 1 + warpgroup();
#pragma unroll
    for (int first = 0; first < kCount * kPieceSums; first += kRows / 2) {
      std::byte* slot = slots_ + slot_offset_;
#pragma unroll
      for (int i = 0; i < kRows / 4; ++i) {
        const std::uint32_t* pair = pieces.sums + first + i / 2 * 4 + i % 2;
        *reinterpret_cast<Pair*>(slot + offsets[i % 2] + i / 2 * 8 * kRowBytes) =
            pack(pair[0], pair[2]);
      }
      // The one barrier says both that this slot is full and that the next is free.
      ptx::fence_shared_for_tma();
      ptx::await_box_reads<Sizes::kSlots - 2>();
      ptx::sync_at<kWarpgroupThreads>(barrier);
      if (box < kBoxes && ptx::elect_one()) {
        const int piece = first / kPieceSums;
        ptx::store_box(params_.c, (pieces.column + column_of(piece)) * kWidth + box * kRowBytes,
                       pieces.row + row_of(piece) + first % kPieceSums * 2, 0,
                       slot + box * kRows * kRowBytes, params_.streaming);
      }
      slot_offset_ =
          slot_offset_ == (Sizes::kSlots - 1) * kSlotBytes ? 0 : slot_offset_ + kSlotBytes;
    }
  }

  // For a C that TMA cannot reach.
  __device__ __forceinline__ void store(const Pieces<1>& piece) const {
    round_results<Sizes::kIntegerSums>(params_.epilogue, piece);
    store_results<Sizes::kIntegerSums>(params_, piece);
    __syncwarp();
  }

  const WgmmaParams& params_;
  std::byte* slots_;
  unsigned slot_offset_ = 0;
  // Where the warpgroup's part of the tile starts.
  int row_ = 0;
  int column_ = 0;
  Entries entries_[2] = {};            ///< biases and scales
  float row_scales_[kRowScales] = {};  ///< lane l has the l-th of each 32
};

}  // namespace tj::gemm
