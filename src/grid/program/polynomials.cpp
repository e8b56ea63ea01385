#include "grid/program/polynomials.hpp"

#include <algorithm>
#include <iterator>

namespace tj::grid {
namespace {

constexpr std::size_t kLookUpWork = 16;  // in copies of one term

bool by_monomial(const Polynomials::Term& a, const Polynomials::Term& b) {
  return a.monomial < b.monomial;
}

}  // namespace

Polynomials::Value Polynomials::input(std::size_t index) {
  if (!spend(kLookUpWork)) return {};
  return {{number_of({static_cast<char32_t>(index)}), 1}};
}

Polynomials::Value Polynomials::apply(const Instruction& instruction, const Value& a,
                                      const Value& b, const Value& /*unused*/) {
  if (!spend(a.size() + b.size())) return {};
  if (instruction.op == Op::copy) return a;
  if (instruction.op == Op::mul) return product(a, b);
  return sum(a, b, instruction.op == Op::add ? 1 : -1);
}

bool Polynomials::spend(std::size_t work) {
  if (!gave_up()) budget_ -= static_cast<std::int64_t>(work);
  return !gave_up();
}

std::uint32_t Polynomials::number_of(std::u32string monomial) {
  const auto [entry, added] =
      numbers_.try_emplace(std::move(monomial), static_cast<std::uint32_t>(monomials_.size()));
  if (added) monomials_.push_back(&entry->first);
  return entry->second;
}

Polynomials::Value Polynomials::sum(const Value& a, const Value& b, std::int64_t sign) {
  Value terms = a;
  for (const Term& term : b) terms.push_back({term.monomial, times(term.coefficient, sign)});
  std::inplace_merge(terms.begin(), terms.begin() + std::ssize(a), terms.end(), by_monomial);
  collect(terms);
  return terms;
}

Polynomials::Value Polynomials::product(const Value& a, const Value& b) {
  Value terms;
  for (const Term& left : a) {
    for (const Term& right : b) {
      const std::u32string& x = *monomials_[left.monomial];
      const std::u32string& y = *monomials_[right.monomial];
      if (!spend(kLookUpWork + x.size() + y.size())) return {};
      std::u32string both;
      std::merge(x.begin(), x.end(), y.begin(), y.end(), std::back_inserter(both));
      terms.push_back({number_of(std::move(both)), times(left.coefficient, right.coefficient)});
    }
  }
  std::sort(terms.begin(), terms.end(), by_monomial);
  collect(terms);
  return terms;
}

std::int64_t Polynomials::times(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) budget_ = -1;
  return result;
}

void Polynomials::collect(Value& sorted_terms) {
  std::size_t kept = 0;
  for (const Term& term : sorted_terms) {
    if (kept == 0 || sorted_terms[kept - 1].monomial != term.monomial) {
      sorted_terms[kept++] = term;
      continue;
    }
    std::int64_t& total = sorted_terms[kept - 1].coefficient;
    if (__builtin_add_overflow(total, term.coefficient, &total)) budget_ = -1;
    if (total == 0) --kept;
  }
  sorted_terms.resize(kept);
}

}  // namespace tj::grid
