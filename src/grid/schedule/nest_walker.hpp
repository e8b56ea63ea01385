#pragma once

#include <cstdint>
#include <vector>

#include "grid/schedule/emitter.hpp"
#include "grid/schedule/nest.hpp"

namespace tj::grid {

/// Puts a nest's instructions. Each loop goes back the way it came; that changes no count, but it
/// shortens lifetimes, which the optimiser can use.
class NestWalker {
 public:
  /// The nest covers `part` of the product, whose operands' sizes follow from `whole`.
  NestWalker(const Nest& nest, const Extents& part, const Extents& whole, Emitter& emitter);

  void put_product(const Homes& homes);

 private:
  struct Loop {
    Level level;
    std::uint64_t stride = 1;
    std::uint64_t buffer = 0;
    std::uint64_t width = 1;
    Extents origin{};
    bool backwards = false;
    bool at_first = false;
    bool at_last = false;
  };

  void run(std::size_t depth, Extents origin, Extents size);
  bool find_stores(Axis axis, const Extents& at, bool Loop::*edge);
  std::uint64_t fetch(Axis axis, const Extents& at);
  void put_mac(const Extents& at);

  Extents part_;
  Extents whole_;
  Emitter& emitter_;
  std::vector<Loop> loops_;
  std::uint64_t scratch_ = 0;  // the product's cell, and then the buffers
  Extents homes_{};            // by axis
  std::vector<std::uint64_t> stores_;
};

}  // namespace tj::grid
