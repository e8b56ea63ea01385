// Each near cell is a unit of flow along the time line. It either idles to the next node or jumps
// over a claim and earns its gain. A cap on idling leaves no more for the far cells than fits.

#include "grid/optimize/interval_flow.hpp"

#include <lemon/network_simplex.h>
#include <lemon/smart_graph.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

namespace tj::grid {

std::vector<bool> choose_near(std::span<const Claim> claims, std::int32_t near_cells,
                              std::int32_t far_cells) {
  using Graph = lemon::SmartDigraph;
  std::vector<std::tuple<std::uint32_t, bool, std::uint32_t>> events;  // time, begins, claim
  for (std::uint32_t i = 0; i < claims.size(); ++i) {
    events.emplace_back(claims[i].begin, true, i);
    events.emplace_back(claims[i].end, false, i);
  }
  std::sort(events.begin(), events.end());

  Graph graph;
  Graph::ArcMap<std::int32_t> capacity(graph);
  Graph::ArcMap<std::int64_t> cost(graph);
  const auto add_arc = [&](Graph::Node from, Graph::Node to, std::int32_t units,
                           std::int64_t each) {
    const Graph::Arc arc = graph.addArc(from, to);
    capacity[arc] = units;
    cost[arc] = each;
    return arc;
  };

  // Only peaks of the number of live values constrain anything, so a node lies between peaks.
  const Graph::Node first = graph.addNode();
  Graph::Node now = first;
  std::vector<Graph::Node> begins_at(claims.size());
  std::vector<Graph::Arc> jumps(claims.size());
  std::int32_t live = 0;
  bool rising = false;
  for (const auto& [time, begins, i] : events) {
    if (begins) {
      begins_at[i] = now;
    } else {
      if (rising) {
        const Graph::Node next = graph.addNode();
        add_arc(now, next, near_cells - std::max(live - far_cells, 0), 0);
        now = next;
      }
      jumps[i] = add_arc(begins_at[i], now, 1, -claims[i].gain);
    }
    live += begins ? 1 : -1;
    rising = begins;
  }

  std::vector<bool> near(claims.size());
  if (claims.empty()) return near;
  using Solver = lemon::NetworkSimplex<Graph, std::int32_t, std::int64_t>;
  Solver solver(graph);
  if (solver.upperMap(capacity).costMap(cost).stSupply(first, now, near_cells).run() !=
      Solver::OPTIMAL) {
    throw std::logic_error("more values are live than there are cells");
  }
  for (std::size_t i = 0; i < jumps.size(); ++i) near[i] = solver.flow(jumps[i]) != 0;
  return near;
}

}  // namespace tj::grid
