#pragma once

// Pruning by magnitude, in steps that the host and kernels both take.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "core/integers.hpp"
#include "gemm/reference/quantiser.hpp"

namespace tj::sparse {

inline constexpr int kGroupInputs = 4;

/// The steps that one of the host's cores takes at a time.
inline constexpr int kStretch = 1024;

/// The stored bits of a group's values, or their magnitudes.
using Group = std::array<std::uint32_t, kGroupInputs>;

/// Whether fewer than two of the others come before it.
constexpr bool is_kept(const Group& magnitudes, int place) {
  int before = 0;
  for (int other = 0; other < kGroupInputs; ++other) {
    before += static_cast<int>(other < place ? magnitudes[other] >= magnitudes[place]
                                             : magnitudes[other] > magnitudes[place]);
  }
  return before < 2;
}

/// A dense matrix, taken in groups along its rows. Past its edges it is zero.
class DenseRows {
 public:
  DenseRows() = default;
  /// Refuses a matrix that cannot be pruned.
  explicit DenseRows(const UnpackedMatrix& matrix);

  [[nodiscard]] constexpr std::int64_t groups_in_row() const {
    return ceil_div(columns_, kGroupInputs);
  }
  [[nodiscard]] constexpr std::int64_t groups() const { return rows_ * groups_in_row(); }

  [[nodiscard]] constexpr std::uint32_t code(std::int64_t row, std::int64_t column) const {
    if (row >= rows_ || column >= columns_) return 0;
    const std::int64_t index = row * stride_ + column;
    return bits_ == 8 ? bytes_[index] : bits_ == 16 ? halves_[index] : words_[index];
  }

  [[nodiscard]] constexpr float value(std::uint32_t code) const {
    return format_ == Format::fp32 ? std::bit_cast<float>(code)
                                   : gemm::element_value(format_, code);
  }

  /// Of the group that starts at `column`. They order as magnitudes do, with NaN first.
  [[nodiscard]] constexpr Group magnitudes(std::int64_t row, std::int64_t column) const {
    Group found{};
    for (int place = 0; place < kGroupInputs; ++place) {
      const std::uint32_t stored = code(row, column + place);
      found[place] =
          format_ == Format::int8 ? std::min(stored, 256 - stored) : stored & ~(1U << (bits_ - 1));
    }
    return found;
  }

  // These count groups through all the rows.

  [[nodiscard]] constexpr bool is_crowded(std::int64_t group) const {
    int others = 0;
    for (const std::uint32_t magnitude : magnitudes(row_of(group), column_of(group))) {
      others += static_cast<int>(magnitude != 0);
    }
    return others > 2;
  }

  [[noreturn]] void refuse_crowded(std::int64_t group) const;

  /// `pruned` has this matrix's shape.
  constexpr void prune(std::int64_t group, const DenseRows& pruned) const {
    const std::int64_t row = row_of(group);
    const std::int64_t column = column_of(group);
    const Group sizes = magnitudes(row, column);
    for (int place = 0; place < kGroupInputs && column + place < columns_; ++place) {
      pruned.store(row, column + place, is_kept(sizes, place) ? code(row, column + place) : 0);
    }
  }

 private:
  [[nodiscard]] constexpr std::int64_t row_of(std::int64_t group) const {
    return group / groups_in_row();
  }
  [[nodiscard]] constexpr std::int64_t column_of(std::int64_t group) const {
    return group % groups_in_row() * kGroupInputs;
  }

  constexpr void store(std::int64_t row, std::int64_t column, std::uint32_t code) const {
    const std::int64_t index = row * stride_ + column;
    if (bits_ == 8) bytes_[index] = static_cast<std::uint8_t>(code);
    if (bits_ == 16) halves_[index] = static_cast<std::uint16_t>(code);
    if (bits_ == 32) words_[index] = code;
  }

  // The same memory, in three widths.
  std::uint8_t* bytes_ = nullptr;
  std::uint16_t* halves_ = nullptr;
  std::uint32_t* words_ = nullptr;
  Format format_ = Format::fp32;
  int bits_ = 32;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t stride_ = 0;
};

/// Where prune's copy of `values` goes.
DenseRows pruned_rows(UnpackedMatrix values, void* pruned);

/// The first group that is not 2:4, of a matrix in host memory.
std::optional<std::int64_t> first_crowded_on_host(const DenseRows& rows);

}  // namespace tj::sparse
