#include "grid/schedule/layout.hpp"

#include <algorithm>

#include "grid/distance.hpp"

namespace tj::grid {

void add_shared_buffer(std::span<Band> users, std::vector<Band>& bands) {
  std::sort(users.begin(), users.end(),
            [](const Band& a, const Band& b) { return a.cells > b.cells; });
  Count reads = 0;
  for (std::size_t i = 0; i < users.size(); ++i) {
    reads += users[i].reads_per_cell;
    const std::uint64_t shorter = i + 1 < users.size() ? users[i + 1].cells : 0;
    if (users[i].cells > shorter) bands.push_back({users[i].cells - shorter, reads});
  }
}

void overlay(const std::vector<Band>& scratch, std::uint64_t calls, std::vector<Band>& shared) {
  std::vector<Band> both;
  both.reserve(scratch.size() + shared.size());
  auto old = shared.begin();
  for (Band band : scratch) {
    band.reads_per_cell *= calls;
    while (band.cells > 0 && old != shared.end()) {
      const std::uint64_t cells = std::min(band.cells, old->cells);
      both.push_back({cells, band.reads_per_cell + old->reads_per_cell});
      band.cells -= cells;
      old->cells -= cells;
      if (old->cells == 0) ++old;
    }
    if (band.cells > 0) both.push_back(band);
  }
  both.insert(both.end(), old, shared.end());
  shared = std::move(both);
}

Cost pack(std::vector<Band>& bands) {
  std::erase_if(bands, [](const Band& band) { return band.cells == 0; });
  std::sort(bands.begin(), bands.end(),
            [](const Band& a, const Band& b) { return a.reads_per_cell > b.reads_per_cell; });
  Cost cost;
  Count nearer = 0;
  for (const Band& band : bands) {
    cost.cells += band.cells;
    const Count through = total_distance(cost.cells);
    cost.steps += (through - nearer) * band.reads_per_cell;
    cost.reads += band.cells * band.reads_per_cell;
    nearer = through;
  }
  return cost;
}

}  // namespace tj::grid
