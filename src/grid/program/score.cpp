#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "grid/distance.hpp"
#include "grid/program/reader.hpp"
#include "grid/program/runner.hpp"
#include "grid/program/verify.hpp"
#include "grid/schedule/workload.hpp"

namespace tj::grid {
namespace {

void add_up(std::span<const std::uint64_t> addresses, std::span<const std::uint64_t> reads,
            Score& result) {
  std::map<std::uint64_t, Ring> rings;
  for (std::size_t cell = 0; cell < addresses.size(); ++cell) {
    Ring& ring = rings[distance(addresses[cell])];
    ++ring.cells;
    ring.reads += reads[cell];
  }
  for (const auto& [steps, ring] : rings) {
    result.rings.push_back({steps, ring.cells, ring.reads});
    result.cost.steps += Count{steps} * ring.reads;
    result.cost.reads += ring.reads;
    result.cost.cells += ring.cells;
  }
}

}  // namespace

Score score(std::istream& program, const ScoreOptions& options) {
  if (options.verify) validate(product_workload(*options.verify));
  ProgramReader reader(program, options.name);
  std::optional<ProductVerifier> verifier;
  if (options.verify) verifier.emplace(*options.verify, reader.inputs());
  std::optional<Runner> runner;
  if (options.inputs) {
    if (options.inputs->size() != reader.inputs()) {
      refuse("{} has {} inputs, but {} values were given", options.name, reader.inputs(),
             options.inputs->size());
    }
    runner.emplace(*options.inputs, options.width);
  }

  Score result;
  std::vector<std::uint64_t> reads(reader.inputs());
  for (Instruction instruction; reader.next(instruction); ++result.instructions) {
    const OpTraits& op = traits(instruction.op);
    result.instruction_set = std::max(result.instruction_set, op.instruction_set);
    for (std::size_t i = 0; i < op.sources; ++i) ++reads[instruction.sources[i]];
    if (instruction.dest == reads.size()) reads.push_back(0);
    try {
      if (instruction.op == Op::set && options.width == CellWidth::int8) {
        require_byte(instruction.literal);
      }
      if (verifier) verifier->execute(instruction);
      if (runner) runner->execute(instruction);
    } catch (const Error& error) {
      reader.reject(error.what());
    }
  }
  for (const Cell output : reader.outputs()) ++reads[output];

  add_up(reader.addresses(), reads, result);
  if (verifier) result.verdict = verifier->verdict(reader.outputs());
  if (runner) result.outputs = runner->values(reader.outputs());
  return result;
}

}  // namespace tj::grid
