#include "grid/optimize/dataflow.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "grid/distance.hpp"

namespace tj::grid {
namespace {

/// Each value's `ring` is, for now, its cell.
Dataflow trace_values(const Program& program) {
  Dataflow flow{.inputs = program.inputs};
  std::vector<ValueId> held(program.addresses.size());
  std::vector<std::optional<std::int64_t>> constant(program.addresses.size());
  const auto define = [&](const Value& value) {
    held[value.ring] = static_cast<ValueId>(flow.values.size());
    flow.values.push_back(value);
  };
  std::size_t reader_start = 0;  // a constant set since then serves the same reader again
  const auto read = [&](Cell cell) {
    if (constant[cell] && held[cell] < reader_start)
      define({.ring = cell, .literal = *constant[cell]});
    return held[cell];
  };

  for (Cell cell = 0; cell < program.inputs; ++cell) define({.ring = cell});
  for (const auto& [op, dest, sources, literal] : program.instructions) {
    if (op == Op::set || (op == Op::copy && constant[sources[0]])) {
      constant[dest] = op == Op::set ? literal : constant[sources[0]];
      continue;
    }
    reader_start = flow.values.size();
    Value result{.op = op, .ring = dest};
    for (std::size_t i = 0; i < traits(op).sources; ++i) result.operands[i] = read(sources[i]);
    constant[dest].reset();
    define(result);
  }
  reader_start = flow.values.size();
  for (const Cell output : program.outputs) flow.outputs.push_back(read(output));
  return flow;
}

void drop_unneeded(Dataflow& flow) {
  std::vector<bool> needed(flow.values.size());
  std::fill_n(needed.begin(), flow.inputs, true);
  for (const ValueId output : flow.outputs) needed[output] = true;
  for (std::size_t id = flow.values.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const ValueId operand : flow.values[id].operands) needed[operand] = true;
  }

  std::vector<ValueId> renamed(flow.values.size());
  ValueId kept = 0;
  for (std::size_t id = 0; id < flow.values.size(); ++id) {
    if (!needed[id]) continue;
    renamed[id] = kept;
    Value& value = flow.values[kept++] = flow.values[id];
    for (ValueId& operand : value.operands) operand = renamed[operand];
  }
  flow.values.resize(kept);
  for (ValueId& output : flow.outputs) output = renamed[output];
}

void rank_cells(Dataflow& flow, std::size_t cells) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(flow);
  std::vector<std::uint64_t> reads(cells);
  for (std::size_t id = 0; id < lifetimes.size(); ++id)
    reads[flow.values[id].ring] += lifetimes[id].reads;
  std::vector<Cell> ranked(cells);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](Cell a, Cell b) { return reads[a] > reads[b]; });
  std::vector<std::uint32_t> rings(cells);
  for (std::size_t rank = 0; rank < cells; ++rank) rings[ranked[rank]] = distance(rank + 1);
  for (Value& value : flow.values) value.ring = rings[value.ring];
}

}  // namespace

std::vector<Lifetime> lifetimes_of(const Dataflow& flow) {
  std::vector<Lifetime> lifetimes(flow.values.size(), {.begin = 0, .end = 1});
  std::uint32_t now = 1;
  const auto read = [&](ValueId id) {
    lifetimes[id].end = now;
    ++lifetimes[id].reads;
  };
  for (std::size_t id = flow.inputs; id < flow.values.size(); ++id, ++now) {
    const Value& value = flow.values[id];
    for (std::size_t i = 0; i < traits(value.op).sources; ++i) read(value.operands[i]);
    lifetimes[id] = {now, now + 1};
  }
  for (const ValueId output : flow.outputs) read(output);
  return lifetimes;
}

std::uint32_t outermost_ring(const Dataflow& flow) {
  return std::ranges::max(flow.values, {}, &Value::ring).ring;
}

std::int64_t steps_of(const Dataflow& flow) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(flow);
  std::int64_t steps = 0;
  for (std::size_t id = 0; id < lifetimes.size(); ++id) {
    steps += std::int64_t{lifetimes[id].reads} * flow.values[id].ring;
  }
  return steps;
}

Dataflow to_dataflow(const Program& program) {
  Dataflow flow = trace_values(program);
  drop_unneeded(flow);
  rank_cells(flow, program.addresses.size());
  return flow;
}

Program to_program(const Dataflow& flow) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(flow);
  std::vector<ValueId> by_end(flow.values.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  std::stable_sort(by_end.begin(), by_end.end(),
                   [&](ValueId a, ValueId b) { return lifetimes[a].end < lifetimes[b].end; });

  struct RingCells {
    std::vector<Cell> free;
    std::uint64_t opened = 0;
  };
  std::vector<RingCells> rings(outermost_ring(flow) + 1);
  std::vector<Cell> cell_of(flow.values.size());
  Program program{.inputs = flow.inputs};
  auto ending = by_end.begin();
  for (std::size_t id = 0; id < flow.values.size(); ++id) {
    for (; lifetimes[*ending].end <= lifetimes[id].begin; ++ending) {
      rings[flow.values[*ending].ring].free.push_back(cell_of[*ending]);
    }
    const auto& [op, ring, operands, literal] = flow.values[id];
    RingCells& cells = rings[ring];
    if (cells.free.empty()) {
      cells.free.push_back(static_cast<Cell>(program.addresses.size()));
      program.addresses.push_back(std::uint64_t{ring - 1} * (ring - 1) + ++cells.opened);
    }
    cell_of[id] = cells.free.back();
    cells.free.pop_back();
    if (id < flow.inputs) continue;
    program.instructions.push_back(
        {op,
         cell_of[id],
         {cell_of[operands[0]], cell_of[operands[1]], cell_of[operands[2]]},
         literal});
  }
  for (const ValueId output : flow.outputs) program.outputs.push_back(cell_of[output]);
  return program;
}

}  // namespace tj::grid
