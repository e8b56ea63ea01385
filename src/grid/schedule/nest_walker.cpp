#include "grid/schedule/nest_walker.hpp"

namespace tj::grid {

NestWalker::NestWalker(const Nest& nest, const Extents& part, const Extents& whole,
                       Emitter& emitter)
    : part_(part), whole_(whole), emitter_(emitter), loops_(nest.size()) {
  std::array cuts = {Cuts(part[kAxisI]), Cuts(part[kAxisJ]), Cuts(part[kAxisK])};
  std::uint64_t cells = 1;
  for (std::size_t i = nest.size(); i-- > 0;) {
    const auto [down, across] = kOperandAxes[nest[i].axis];
    loops_[i] = {.level = nest[i],
                 .stride = inner_extent(nest, i),
                 .buffer = cells,
                 .width = cuts[across].longest()};
    if (nest[i].buffered) cells += cuts[down].longest() * cuts[across].longest();
    cuts[nest[i].axis].refine(loops_[i].stride);
  }
  scratch_ = emitter.reserve_scratch(cells);
}

void NestWalker::put_product(const Homes& homes) {
  homes_ = {homes.b, homes.a, homes.c};
  for (Loop& loop : loops_) loop.backwards = false;
  run(loops_.size(), {}, part_);
}

/// Runs the innermost `depth` loops over a tile.
void NestWalker::run(std::size_t depth, Extents origin, Extents size) {
  if (depth == 0) {
    put_mac(origin);
    return;
  }
  Loop& loop = loops_[depth - 1];
  const Axis axis = loop.level.axis;
  const std::uint64_t tiles = tiles_in(size[axis], loop.stride);
  const std::uint64_t length = size[axis] / tiles;
  const std::uint64_t short_tiles = tiles - size[axis] % tiles;  // they come first
  loop.origin = origin;
  for (std::uint64_t turn = 0; turn < tiles; ++turn) {
    const std::uint64_t tile = loop.backwards ? tiles - 1 - turn : turn;
    loop.at_first = turn == 0;
    loop.at_last = turn + 1 == tiles;
    origin[axis] =
        loop.origin[axis] + tile * length + (tile > short_tiles ? tile - short_tiles : 0);
    size[axis] = tile < short_tiles ? length : length + 1;
    run(depth - 1, origin, size);
  }
  loop.backwards = !loop.backwards;
}

/// Fills `stores_` with an entry's cells, from the innermost buffer outwards, up to the first one
/// where it stays beyond this edge of the loops. False if the edge is the whole product's.
bool NestWalker::find_stores(Axis axis, const Extents& at, bool Loop::*edge) {
  const auto [down, across] = kOperandAxes[axis];
  stores_.clear();
  bool inside = false;
  for (const Loop& loop : loops_) {
    if (loop.level.axis != axis) continue;
    inside = inside || !(loop.*edge);
    if (!loop.level.buffered) continue;
    stores_.push_back(scratch_ + loop.buffer + (at[down] - loop.origin[down]) * loop.width +
                      (at[across] - loop.origin[across]));
    if (inside) return true;
  }
  stores_.push_back(homes_[axis] + at[down] * whole_[across] + at[across]);
  return inside;
}

/// Brings an input to its innermost buffer, and fills the outer ones from that cheap cell.
std::uint64_t NestWalker::fetch(Axis axis, const Extents& at) {
  find_stores(axis, at, &Loop::at_first);
  for (std::size_t i = 0; i + 1 < stores_.size(); ++i) {
    emitter_.put(Op::copy, stores_[i], i == 0 ? stores_.back() : stores_[0]);
  }
  return stores_[0];
}

void NestWalker::put_mac(const Extents& at) {
  const std::uint64_t a = fetch(kAxisJ, at);
  const std::uint64_t b = fetch(kAxisI, at);
  // Writes are free, so the sum goes straight to where it will wait.
  find_stores(kAxisK, at, &Loop::at_last);
  const std::uint64_t sum = stores_.back();
  if (find_stores(kAxisK, at, &Loop::at_first)) {
    emitter_.put(Op::mul, scratch_, a, b);
    emitter_.put(Op::add, sum, stores_.back(), scratch_);
  } else {
    emitter_.put(Op::mul, sum, a, b);
  }
}

}  // namespace tj::grid
