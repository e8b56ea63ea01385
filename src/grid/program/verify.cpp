#include "grid/program/verify.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <type_traits>

#include "core/fail.hpp"

namespace tj::grid {
namespace {

constexpr double kMaxErrorProbability = 1e-9;

/// The algebra in which two values are equal when they were computed in the same way.
class ValueGraph {
 public:
  using Value = std::uint32_t;

  explicit ValueGraph(std::size_t inputs) : inputs_(inputs) {}

  static Value input(std::size_t index) { return static_cast<Value>(index); }

  Value apply(const Instruction& instruction, Value a, Value b, Value c) {
    if (instruction.op == Op::copy) return a;
    std::array operands = {a, b, c};
    std::fill(operands.begin() + traits(instruction.op).sources, operands.end(), 0);
    const auto fresh = static_cast<Value>(inputs_ + nodes_.size());
    return nodes_.try_emplace({operands, instruction.op, instruction.literal}, fresh).first->second;
  }

 private:
  std::size_t inputs_;
  std::map<std::tuple<std::array<Value, 3>, Op, std::int64_t>, Value> nodes_;
};

struct Comparison {
  std::optional<std::size_t> first_wrong;
  double error_probability = 0;

  [[nodiscard]] bool conclusive() const {
    return first_wrong || error_probability <= kMaxErrorProbability;
  }
};

template <class Algebra, class Expected>
Comparison compare_outputs(const Machine<Algebra>& machine, std::span<const Cell> outputs,
                           Expected expected) {
  double chance = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto& wanted = expected(i);
    if (!(machine[outputs[i]] == wanted)) return {.first_wrong = i};
    // A wrong program passes only if its first wrong output does, so the chances do not add up.
    if constexpr (std::is_same_v<Algebra, RandomField>) {
      chance = std::max(chance, RandomField::collision_chance(machine[outputs[i]], wanted));
    }
  }
  return {.error_probability = chance};
}

template <class Algebra>
Comparison compare_with_product(Algebra& algebra, const Machine<Algebra>& machine,
                                std::span<const Cell> outputs, const Shape& shape) {
  const std::size_t m = shape.m;
  const std::size_t n = shape.n;
  const std::size_t k = shape.k;
  return compare_outputs(machine, outputs, [&](std::size_t output) {
    const auto term = [&](std::size_t p) {
      return algebra.apply({.op = Op::mul}, algebra.input(output / n * k + p),
                           algebra.input(m * k + p * n + output % n), {});
    };
    auto sum = term(0);
    for (std::size_t p = 1; p < k; ++p) sum = algebra.apply({.op = Op::add}, sum, term(p), {});
    return sum;
  });
}

template <class Algebra>
Comparison compare_programs(Algebra& algebra, const Program& first, const Program& second) {
  if (first.inputs != second.inputs || first.outputs.size() != second.outputs.size()) {
    return {.first_wrong = 0};
  }
  const auto run = [&](const Program& program) {
    Machine machine(algebra, program.inputs);
    for (const Instruction& instruction : program.instructions) machine.execute(instruction);
    return machine;
  };
  const Machine reference = run(first);
  return compare_outputs(
      run(second),
      second.outputs, [&](std::size_t i) -> const auto& { return reference[first.outputs[i]]; });
}

Verdict verdict_of(const Comparison& comparison, Proof proof) {
  if (!comparison.first_wrong) return {true, proof, comparison.error_probability};
  return {.proof = proof, .problem = fmt::format("output {} differs", *comparison.first_wrong + 1)};
}

}  // namespace

std::string_view to_string(Proof proof) {
  if (proof == Proof::polynomials) return "exact polynomials";
  return proof == Proof::value_graphs ? "equal value graphs" : "random evaluation";
}

ProductVerifier::ProductVerifier(const Shape& shape, std::size_t inputs)
    : shape_(shape),
      inputs_(inputs),
      field_(inputs),
      exact_(std::in_place, polynomials_, inputs),
      sampled_(field_, inputs) {}

void ProductVerifier::execute(const Instruction& instruction) {
  if (traits(instruction.op).instruction_set > 0) {
    refuse("{} is not in v0; a product to verify may use only add, sub, mul and copy",
           traits(instruction.op).name);
  }
  if (polynomials_.gave_up()) exact_.reset();
  if (exact_) exact_->execute(instruction);
  sampled_.execute(instruction);
}

Verdict ProductVerifier::verdict(std::span<const Cell> outputs) {
  const std::size_t inputs = (shape_.m + shape_.n) * shape_.k;
  const std::size_t entries = shape_.m * shape_.n;
  if (inputs_ != inputs || outputs.size() != entries) {
    return {.problem = fmt::format("a {} product has {} inputs and {} outputs, not {} and {}",
                                   to_string(shape_), inputs, entries, inputs_, outputs.size())};
  }

  Comparison comparison;
  if (exact_) comparison = compare_with_product(polynomials_, *exact_, outputs, shape_);
  if (polynomials_.gave_up()) comparison = compare_with_product(field_, sampled_, outputs, shape_);
  if (!comparison.conclusive()) {
    refuse(
        "the program's degree or coefficients grow too fast to verify: a wrong one could pass "
        "with a chance above {:g}",
        kMaxErrorProbability);
  }
  Verdict found = verdict_of(
      comparison, polynomials_.gave_up() ? Proof::random_evaluation : Proof::polynomials);
  if (const auto wrong = comparison.first_wrong) {
    found.problem = fmt::format("output {} of {}, C[{},{}], is not the product's", *wrong + 1,
                                entries, *wrong / shape_.n, *wrong % shape_.n);
  }
  return found;
}

std::optional<Verdict> compare_algebraically(const Program& first, const Program& second) {
  Polynomials polynomials;
  const Comparison exact = compare_programs(polynomials, first, second);
  if (!polynomials.gave_up()) return verdict_of(exact, Proof::polynomials);

  RandomField field(first.inputs);
  const Comparison sampled = compare_programs(field, first, second);
  if (!sampled.conclusive()) return std::nullopt;
  return verdict_of(sampled, Proof::random_evaluation);
}

Verdict compare_value_graphs(const Program& first, const Program& second) {
  ValueGraph graph(first.inputs);
  return verdict_of(compare_programs(graph, first, second), Proof::value_graphs);
}

}  // namespace tj::grid
