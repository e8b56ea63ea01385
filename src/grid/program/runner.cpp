#include "grid/program/runner.hpp"

#include <boost/multiprecision/cpp_int.hpp>

#include <charconv>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "grid/program/machine.hpp"
#include "grid/program/rows.hpp"
#include "tensorjoule/core/text.hpp"

namespace tj::grid {
namespace {

using BigInteger = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                 boost::multiprecision::et_off>;

constexpr unsigned kMaxValueBits = 16384;
constexpr std::size_t kMaxInputDigits = 4900;  // these fit kMaxValueBits
constexpr std::size_t kMaxOutputBytes = std::size_t{1} << 28;

bool fits_byte(const BigInteger& value) { return value >= -128 && value <= 255; }

/// The digits of a whole number, which may be written as NumPy and spreadsheets do: 6.0 or 1.5e+03.
/// Not 1.000, which is a thousand in some countries.
std::optional<std::string> whole_digits(std::string_view text) {
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  int power = 0;
  if (mark < text.size()) {
    std::string_view exponent = text.substr(mark + 1);
    if (exponent.starts_with('+')) exponent.remove_prefix(1);
    const auto [end, error] = std::from_chars(exponent.begin(), exponent.end(), power);
    if (error != std::errc() || end != exponent.end()) return std::nullopt;
  }
  std::string digits(text.substr(0, mark));
  const std::size_t point = std::min(digits.find('.'), mark);
  digits.erase(point, 1);
  const std::int64_t length = static_cast<std::int64_t>(point) + power;
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos ||
      text.substr(point) == ".000" || length < 0 || std::cmp_greater(length, kMaxInputDigits) ||
      digits.find_first_not_of('0', length) != std::string::npos) {
    return std::nullopt;
  }
  digits.resize(length, '0');
  return digits;
}

BigInteger parse_input(std::string_view given, std::size_t index) {
  std::string_view text = trimmed(given);
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
    text = text.substr(1, text.size() - 2);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<std::string> digits = whole_digits(text);
  if (!digits) {
    refuse("input {} is {:?}; write a whole number in at most {} plain digits", index + 1,
           given.substr(0, 40), kMaxInputDigits);
  }
  BigInteger value;  // digit by digit, since Boost would take a leading zero for octal
  for (const char digit : *digits) value = value * 10 + (digit - '0');
  return negative ? -value : value;
}

BigInteger floor_divide(const BigInteger& a, const BigInteger& b) {
  if (b == 0) refuse("division by zero");
  const BigInteger quotient = a / b;
  return (a < 0) != (b < 0) && quotient * b != a ? quotient - 1 : quotient;
}

/// Bitwise operations act on two's complement, as if the sign went on for ever.
BigInteger compute(const Instruction& instruction, const BigInteger& a, const BigInteger& b,
                   const BigInteger& c) {
  // clang-format off
  switch (instruction.op) {
    case Op::add:     return a + b;
    case Op::sub:     return a - b;
    case Op::mul:     return a * b;
    case Op::copy:    return a;
    case Op::bit_and: return a & b;
    case Op::bit_or:  return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_not: return -a - 1;
    case Op::set:     return instruction.literal;
    case Op::div:     return floor_divide(a, b);
    case Op::select:  return a != 0 ? b : c;
    case Op::abs:     return abs(a);
    case Op::eq:      return a == b ? 1 : 0;
    case Op::ne:      return a != b ? 1 : 0;
    case Op::lt:      return a < b ? 1 : 0;
    case Op::le:      return a <= b ? 1 : 0;
    case Op::gt:      return a > b ? 1 : 0;
    case Op::ge:      return a >= b ? 1 : 0;
  }
  // clang-format on
  __builtin_unreachable();
}

class Integers {
 public:
  using Value = BigInteger;

  Integers(const std::vector<std::string>& inputs, CellWidth width)
      : inputs_(inputs), width_(width) {}

  [[nodiscard]] Value input(std::size_t index) const {
    Value value = parse_input(inputs_[index], index);
    if (width_ == CellWidth::int8 && !fits_byte(value)) {
      refuse("input {} does not fit an 8-bit cell; use -128 to 255", index + 1);
    }
    return stored(std::move(value));
  }

  [[nodiscard]] Value apply(const Instruction& instruction, const Value& a, const Value& b,
                            const Value& c) const {
    return stored(compute(instruction, a, b, c));
  }

 private:
  [[nodiscard]] Value stored(Value value) const {
    if (width_ == CellWidth::int8) return static_cast<std::int8_t>(static_cast<int>(value));
    if (value != 0 && msb(abs(value)) >= kMaxValueBits) {
      refuse("a value grows past the limit of {} bits; use smaller inputs or 8-bit cells",
             kMaxValueBits);
    }
    return value;
  }

  const std::vector<std::string>& inputs_;
  CellWidth width_;
};

}  // namespace

CellWidth parse_cell_width(std::string_view name) {
  const std::string plain = ascii_lower(trimmed(name));
  if (plain == "unbounded") return CellWidth::unbounded;
  if (plain != "int8" && plain != "8") refuse("unknown cells \"{}\"; use unbounded or int8", name);
  return CellWidth::int8;
}

std::vector<std::string> read_values(std::istream& stream, const std::string& name) {
  RowReader rows(stream, name);
  std::vector<std::string> values;
  for (std::string_view row = rows.next(); !row.empty(); row = rows.next()) {
    for (const std::string_view value : split(row, ", \t")) {
      if (!value.empty()) values.emplace_back(value);
    }
    if (values.size() > kMaxProgramCells)
      rows.reject("there are more values than a program can have inputs");
  }
  return values;
}

struct Runner::State {
  State(const std::vector<std::string>& inputs, CellWidth width)
      : integers(inputs, width), machine(integers, inputs.size()) {}

  Integers integers;
  Machine<Integers> machine;
};

Runner::Runner(const std::vector<std::string>& inputs, CellWidth width)
    : state_(std::make_unique<State>(inputs, width)) {}

Runner::~Runner() = default;

void Runner::execute(const Instruction& instruction) { state_->machine.execute(instruction); }

std::vector<std::string> Runner::values(std::span<const Cell> cells) const {
  std::vector<std::string> texts;
  std::size_t bytes = 0;
  for (const Cell cell : cells) {
    bytes += texts.emplace_back(state_->machine[cell].str()).size();
    if (bytes > kMaxOutputBytes) refuse("the outputs pass the limit of 256 MiB of digits");
  }
  return texts;
}

void require_byte(std::int64_t constant) {
  if (!fits_byte(constant))
    refuse("{} does not fit an 8-bit cell; set takes -128 to 255", constant);
}

}  // namespace tj::grid
