#pragma once

// Every loop that the probe has. The kernels, the cases and the check of the machine code all come
// from this table.

#include <array>
#include <cstddef>

#include "probe/loop.hpp"

namespace tj::probe {

/// What the default set does with a case.
enum class Effort : std::uint8_t {
  none,      ///< leaves it to a filter
  cycles,    ///< counts its cycles
  brief,     ///< and meters it
  sustained  ///< for long enough to give a floor
};

struct Entry {
  Loop loop;
  int warps = 0;
  Effort effort = Effort::cycles;
  bool all_warps = false;  ///< the default set also counts its cycles with every other warp count
  bool zeros = false;      ///< and meters it on zeros
  bool question = false;   ///< an experiment on wgmma, in docs/results.md
};

namespace table {

template <class Add>
constexpr void add_wgmma(Add& add) {
  using enum Format;
  for (const Format format : {tf32, fp16, bf16, e4m3, e5m2, int8, b1}) {
    const bool in_depth = format == fp16 || format == int8;
    for (const bool sparse : {false, true}) {
      if (sparse && format == b1) continue;
      for (const bool a_in_shared : {true, false}) {
        for (const int n : {256, 128, 64, 32, 16, 8}) {
          if (!in_depth && n != 256 && n != 64) continue;
          const bool plain = a_in_shared && !sparse;
          const bool metered =
              n == 256 ? a_in_shared || (in_depth && !sparse) : plain && format == fp16 && n >= 32;
          const bool floor = plain && n == 256;
          add({.loop = {.format = format, .n = n, .sparse = sparse, .a_in_shared = a_in_shared},
               .warps = 8,
               .effort = floor     ? Effort::sustained
                         : metered ? Effort::brief
                                   : Effort::cycles,
               .all_warps = plain && format == fp16,
               .zeros = floor && in_depth});
        }
      }
    }
  }
}

template <class Add>
constexpr void add_warp_level(Add& add) {
  using enum Format;
  for (const Format format : {fp64, tf32, fp16, bf16, e4m3, e5m2, int8, int4, b1}) {
    for (const bool sparse : {false, true}) {
      if (sparse && (format == fp64 || format == b1)) continue;
      const bool in_depth = !sparse && (format == fp16 || format == int8);
      for (const int accumulators : {4, 2, 1}) {
        if (accumulators < 4 && !in_depth) continue;
        const Loop loop{Api::mma_sync, format, 8, accumulators, sparse};
        add({.loop = loop,
             .warps = loop.most_warps(),
             .effort = accumulators == 4 ? Effort::brief : Effort::cycles,
             .all_warps = in_depth && format == fp16,
             .zeros = in_depth && format == fp16 && accumulators == 4});
      }
    }
    if (format == e4m3 || format == e5m2) continue;
    const int side = format == fp64 || bits(format) < 8 ? 8 : 16;
    add({.loop = {Api::wmma, format, side, 2}, .warps = 16, .effort = Effort::brief});
  }
  add({.loop = {Api::fma, fp32, 1, 32}, .warps = 8, .effort = Effort::brief, .zeros = true});
}

template <class Add>
constexpr void add_questions(Add& add) {
  const auto ask = [&](Loop loop, int warps, Effort effort = Effort::cycles) {
    add({.loop = loop, .warps = warps, .effort = effort, .all_warps = true, .question = true});
  };
  const auto wide = [](Loop loop) {
    loop.format = Format::int8;
    loop.n = 128;
    loop.a_in_shared = true;
    return loop;
  };
  using enum Waiting;
  ask({.api = Api::fma, .format = Format::fp32, .n = 1, .accumulators = 16, .unshared = true}, 8);
  for (const Waiting waiting : {batch, each_behind, each}) ask(wide({.waiting = waiting}), 8);
  for (const int accumulators : {1, 2}) {
    ask(wide({.accumulators = accumulators, .waiting = at_end}), 8, Effort::sustained);
    for (const int reads : {1, 2})
      ask(wide({.accumulators = accumulators, .add_reads = reads}), 12);
  }
  for (const int n : {64, 32}) {
    ask({.format = Format::int8, .n = n, .a_in_shared = true, .add_reads = 1}, 12);
  }
  // An order can matter only where the next instruction is due before the last one's result.
  for (const Waiting waiting : {batch_behind, at_end}) {
    for (const bool in_runs : {false, true}) {
      ask({.format = Format::int8, .accumulators = 4, .waiting = waiting, .in_runs = in_runs}, 4);
    }
  }
}

template <class Add>
constexpr void add_all(Add add) {
  add_wgmma(add);
  add_warp_level(add);
  add_questions(add);
}

constexpr std::size_t size() {
  std::size_t count = 0;
  add_all([&](const Entry&) { ++count; });
  return count;
}

}  // namespace table

inline constexpr auto kTable = [] {
  std::array<Entry, table::size()> entries{};
  std::size_t count = 0;
  table::add_all([&](const Entry& entry) { entries[count++] = entry; });
  return entries;
}();

}  // namespace tj::probe
