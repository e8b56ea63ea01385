#include "grid/optimize/timeline.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "grid/optimize/dataflow.hpp"

namespace tj::grid {
namespace {

constexpr std::int32_t kMaxFine = 32 * kStep;
// Quotes take so many rings at once, which vectorises. The tables end in as much padding.
constexpr std::size_t kLanes = 8;

}  // namespace

Timeline::Timeline(std::size_t moments, std::uint32_t rings, std::int32_t fine)
    : rings_(rings),
      last_(moments - 1),
      next_(moments),
      previous_(moments),
      order_(moments),
      room_(moments * rings + kLanes),
      fine_(moments * rings + kLanes) {
  std::iota(next_.begin(), next_.end(), 1);
  std::iota(previous_.begin() + 1, previous_.end(), 0);
  respace();
  for (Moment moment = 0; moment < moments; ++moment) {
    for (std::uint32_t ring = 1; ring <= rings; ++ring) {
      room_[slot(moment, ring)] = ring_cells(ring);
      fine_[slot(moment, ring)] = fine / static_cast<std::int32_t>(ring) + 1;
    }
  }
}

void Timeline::book_all(std::span<const Booking> bookings) {
  std::vector<std::int32_t> change(room_.size());
  for (const Booking& booking : bookings) {
    ++change[slot(booking.from, booking.ring)];
    --change[slot(booking.to, booking.ring)];
  }
  for (std::size_t at = 0; at < slot(last_, 1); ++at) {
    if (at >= rings_) change[at] += change[at - rings_];
    room_[at] -= change[at];
  }
  for (Moment moment = 0; moment < last_; ++moment) fines_due_ += fines_at(moment);
}

void Timeline::respace() {
  std::uint64_t order = 0;
  for (Moment moment = 0; moment != last_; moment = next_[moment], order += kSpacing)
    order_[moment] = order;
  order_[last_] = order;
}

Moment Timeline::insert_after(Moment moment, Moment like) {
  if (unused_.empty()) {
    const std::size_t moments = order_.size() + 1;
    unused_.push_back(moments - 1);
    next_.resize(moments);
    previous_.resize(moments);
    order_.resize(moments);
    room_.resize(moments * rings_ + kLanes);
    fine_.resize(moments * rings_ + kLanes);
  }
  const Moment added = unused_.back();
  unused_.pop_back();
  const Moment following = next_[moment];
  if (order_[following] - order_[moment] < 2) respace();
  order_[added] = std::midpoint(order_[moment], order_[following]);
  next_[moment] = previous_[following] = added;
  previous_[added] = moment;
  next_[added] = following;
  std::copy_n(&room_[slot(moment, 1)], rings_, &room_[slot(added, 1)]);
  std::copy_n(&fine_[slot(like, 1)], rings_, &fine_[slot(added, 1)]);
  fines_due_ += fines_at(added);
  return added;
}

void Timeline::erase(Moment moment) {
  fines_due_ -= fines_at(moment);
  next_[previous_[moment]] = next_[moment];
  previous_[next_[moment]] = previous_[moment];
  unused_.push_back(moment);
}

void Timeline::book(std::uint32_t ring, Moment from, Moment to) {
  // Local copies, or the compiler would reload them after every store to `room`.
  std::int32_t* const room = &room_[slot(0, ring)];
  const std::int32_t* const fine = &fine_[slot(0, ring)];
  const std::size_t stride = rings_;
  std::int64_t change = 0;
  if (before(from, to)) {
    for (Moment at = from; at != to; at = next_[at]) {
      change += fine[at * stride] * static_cast<std::int32_t>(--room[at * stride] < 0);
    }
  } else {
    for (Moment at = to; at != from; at = next_[at]) {
      change -= fine[at * stride] * static_cast<std::int32_t>(room[at * stride]++ < 0);
    }
  }
  fines_due_ += change;
}

void Timeline::quote(const Booking& booking, std::uint32_t first,
                     std::span<std::uint32_t> fines) const {
  for (std::size_t done = 0; done < fines.size(); done += kLanes) {
    // Another ring charges once it is full; the booking's own, only if it is overfull.
    std::array<std::int32_t, kLanes> needed{};
    for (std::size_t i = 0; i < kLanes; ++i) needed[i] = first + done + i == booking.ring ? 0 : 1;
    std::array<std::uint32_t, kLanes> sums{};
    for (Moment at = booking.from; at != booking.to; at = next_[at]) {
      const std::int32_t* const room = &room_[slot(at, first) + done];
      const std::int32_t* const fine = &fine_[slot(at, first) + done];
      for (std::size_t i = 0; i < kLanes; ++i)
        sums[i] += fine[i] & -static_cast<std::int32_t>(room[i] < needed[i]);
    }
    std::copy_n(sums.begin(), std::min(kLanes, fines.size() - done), &fines[done]);
  }
}

std::int64_t Timeline::fines_at(Moment moment) const {
  const std::int32_t* const room = &room_[slot(moment, 1)];
  const std::int32_t* const fine = &fine_[slot(moment, 1)];
  std::int64_t due = 0;
  for (std::size_t i = 0; i < rings_; ++i) {
    if (room[i] < 0) due -= std::int64_t{room[i]} * fine[i];
  }
  return due;
}

void Timeline::raise_fines() {
  fines_due_ = 0;
  for (Moment moment = 0; moment != last_; moment = next_[moment]) {
    for (std::size_t at = slot(moment, 1); at <= slot(moment, rings_); ++at) {
      if (room_[at] < 0) fine_[at] = std::min(fine_[at] + fine_[at] / 8 + 1, kMaxFine);
    }
    fines_due_ += fines_at(moment);
  }
  respace();
}

}  // namespace tj::grid
