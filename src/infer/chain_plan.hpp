#pragma once

// The order of work in the chained kernel, which runs all of a network's layers in one launch.
//
// A band of rows goes through the layers a little behind the band before it, so its activations are
// read while they are still in L2, and their memory is soon used again.

#include <cstdint>
#include <vector>

namespace tj::plan {

/// A band's part of one layer is cut into runs of outputs, and a pair of blocks takes each.
struct ChainLayer {
  int runs = 0;
  int blocks = 0;  ///< of K
};

struct ChainProblem {
  std::vector<ChainLayer> layers;
  int bands = 0;
  int pairs = 0;
};

/// All the runs of one layer on one band.
struct ChainLink {
  int layer = 0;
  int band = 0;
  int slot = 0;  ///< of this layer's, for its activations
  /// The band that had the slot before, or −1. The next layer must have finished with that.
  int evicted_band = -1;
};

struct ChainOrder {
  /// Each comes after all that it waits for, so taking them in turn cannot deadlock.
  std::vector<ChainLink> links;
  std::vector<int> slots;  ///< for each layer; the last has none
};

ChainOrder order_chain(const ChainProblem& problem);

}  // namespace tj::plan
