#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tj::grid {

/// The search counts in these fractions of a step.
inline constexpr std::int64_t kStep = 1 << 14;

/// The time just after an instruction.
using Moment = std::uint32_t;

/// A value's cell, from one moment up to another.
struct Booking {
  std::uint32_t ring = 1;
  Moment from = 0;
  Moment to = 0;
  std::uint32_t reads = 0;

  bool operator==(const Booking&) const = default;
};

/// How full each ring is at each moment. A ring may be overfull, for a fine that is set for each
/// ring and moment and that rises while the excess lasts.
class Timeline {
 public:
  /// Makes the moments 0 to `moments` − 1, in that order. The first and last stay so.
  /// Fines start at `fine` divided by the ring, since values live longer further out.
  Timeline(std::size_t moments, std::uint32_t rings, std::int32_t fine);

  /// The quick way to book many cells, for a timeline that is still as it was made.
  void book_all(std::span<const Booking> bookings);

  [[nodiscard]] std::uint32_t rings() const { return rings_; }
  [[nodiscard]] Moment next(Moment moment) const { return next_[moment]; }
  [[nodiscard]] Moment previous(Moment moment) const { return previous_[moment]; }
  [[nodiscard]] bool before(Moment a, Moment b) const { return order_[a] < order_[b]; }
  /// Roughly how many moments lie between.
  [[nodiscard]] std::size_t gap(Moment a, Moment b) const {
    return (before(a, b) ? order_[b] - order_[a] : order_[a] - order_[b]) / kSpacing;
  }

  /// A moment as full as the one that it follows, with the fines of `like`.
  Moment insert_after(Moment moment, Moment like);
  void erase(Moment moment);

  /// Takes a cell from `from` up to `to`. If `to` is the earlier, gives one back between them.
  void book(std::uint32_t ring, Moment from, Moment to);

  /// The fines that a booking would bring in each of the rings from `first`, its own among them.
  void quote(const Booking& booking, std::uint32_t first, std::span<std::uint32_t> fines) const;

  [[nodiscard]] std::int64_t fines() const { return fines_due_; }
  [[nodiscard]] std::int64_t fines_at(Moment moment) const;

  /// Wherever a ring is overfull.
  void raise_fines();

 private:
  static constexpr std::uint64_t kSpacing = std::uint64_t{1} << 40;

  [[nodiscard]] std::size_t slot(Moment moment, std::uint32_t ring) const {
    return std::size_t{moment} * rings_ + ring - 1;
  }
  void respace();

  std::uint32_t rings_;
  Moment last_;
  std::vector<Moment> next_, previous_, unused_;
  std::vector<std::uint64_t> order_;
  std::vector<std::int32_t> room_;  // negative when overfull
  std::vector<std::int32_t> fine_;  // for each cell too many
  std::int64_t fines_due_ = 0;
};

}  // namespace tj::grid
