#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tj::grid {

/// How many tiles of about `extent` a length is cut into. They differ by at most one.
constexpr std::uint64_t tiles_in(std::uint64_t length, std::uint64_t extent) {
  return std::max<std::uint64_t>((length + extent / 2) / extent, 1);
}

/// The tiles that one axis is cut into, by length.
class Cuts {
 public:
  explicit Cuts(std::uint64_t whole) : pieces_{{whole, 1}} {}

  [[nodiscard]] std::uint64_t tiles() const { return tiles_; }
  [[nodiscard]] std::uint64_t longest() const { return pieces_.back().length; }

  /// Cuts every tile into those of about `extent`.
  void refine(std::uint64_t extent) {
    const std::size_t coarse = pieces_.size();
    pieces_.reserve(3 * coarse);
    tiles_ = 0;
    for (std::size_t i = 0; i < coarse; ++i) {
      const auto [length, count] = pieces_[i];
      const std::uint64_t parts = tiles_in(length, extent);
      const std::uint64_t longer = length % parts;
      add({length / parts, (parts - longer) * count}, coarse);
      if (longer > 0) add({length / parts + 1, longer * count}, coarse);
    }
    pieces_.erase(pieces_.begin(), pieces_.begin() + static_cast<std::ptrdiff_t>(coarse));
  }

  /// Calls visit(offsets, tiles) for each run of offsets within a tile that so many tiles have.
  template <class Visit>
  void for_each_run(Visit visit) const {
    std::uint64_t reaching = tiles_;
    std::uint64_t done = 0;
    for (const Piece& piece : pieces_) {
      visit(piece.length - done, reaching);
      done = piece.length;
      reaching -= piece.count;
    }
  }

 private:
  struct Piece {
    std::uint64_t length;
    std::uint64_t count;
  };

  /// To the sorted pieces from index `first`.
  void add(const Piece& piece, std::size_t first) {
    const auto at =
        std::find_if(pieces_.begin() + static_cast<std::ptrdiff_t>(first), pieces_.end(),
                     [&](const Piece& other) { return other.length >= piece.length; });
    if (at != pieces_.end() && at->length == piece.length) {
      at->count += piece.count;
    } else {
      pieces_.insert(at, piece);
    }
    tiles_ += piece.count;
  }

  std::vector<Piece> pieces_;  // shortest first
  std::uint64_t tiles_ = 1;
};

}  // namespace tj::grid
