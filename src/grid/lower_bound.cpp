// docs/internals/grid-bound.md has the proof; the names here follow it.

#include <algorithm>

#include "grid/schedule/workload.hpp"

namespace tj::grid {
namespace {

struct Sizes {
  Count macs = 0;
  Count inputs = 0;
  Count hidden = 0;
  Count outputs = 0;
};

Count excess(Count a, Count b) { return a > b ? a - b : 0; }

/// The fewest reads that a classical program can make beyond distance r.
Count reads_beyond(Count r, const Sizes& sizes) {
  const Count additions = sizes.macs - sizes.hidden - sizes.outputs;
  if (r == 0) return 2 * (sizes.macs + additions) + sizes.outputs;
  const Count near = r * r;
  const Count compulsory = excess(sizes.inputs, near) + excess(sizes.outputs, near);
  const Count reuse = excess(2 * sizes.macs * r / (near + 1), 3 * near + 4 + 2 * sizes.hidden);
  return std::max({compulsory, reuse, r == 1 ? sizes.macs + additions : 0});
}

}  // namespace

Count lower_bound(const Workload& workload) {
  validate(workload);
  const auto rows = static_cast<Count>(workload.examples);
  Sizes sizes = {.macs = macs(workload),
                 .inputs = rows * workload.layers.front() + macs(workload) / rows,
                 .outputs = rows * workload.layers.back()};
  for (std::size_t i = 1; i + 1 < workload.layers.size(); ++i) {
    sizes.hidden += rows * workload.layers[i];
  }
  // Reads beyond r can only fall as r grows, so far out a run of terms counts as its last.
  Count steps = 0;
  for (Count r = 0;;) {
    const Count run = 1 + (r >> 16);
    const Count reads = reads_beyond(r + run - 1, sizes);
    if (reads == 0) return steps;
    steps += run * reads;
    r += run;
  }
}

}  // namespace tj::grid
