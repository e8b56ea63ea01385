#include "grid/program/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace tj::grid {
namespace {

bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

constexpr std::uint64_t packed(std::uint64_t word, char next) {
  return word << 8 | static_cast<unsigned char>(next);
}

/// By operation, up to the comparisons. No row gives `set`'s, as its constant is not an address.
constexpr auto kPlainOpWords = [] {
  std::array<std::uint64_t, static_cast<std::size_t>(Op::eq)> words{};
  for (std::size_t op = 0; op < words.size(); ++op) {
    for (const char c : kOps[op].name) words[op] = packed(words[op], c);
  }
  words[static_cast<std::size_t>(Op::set)] = 0;
  return words;
}();

bool spells(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char a, char b) { return (a | 0x20) == b; });
}

/// Short, and with every byte outside printable ASCII escaped, so that odd characters show.
std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::string shown;
  for (const char c : text.substr(0, kLongest)) {
    shown += c >= ' ' && c <= '~' ? std::string(1, c)
                                  : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return fmt::format("\"{}{}\"", shown, text.size() > kLongest ? "..." : "");
}

/// Calls `visit` with each piece between commas, less its outer blanks.
template <class Visit>
void for_each_operand(std::string_view text, Visit visit) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();; ++at) {
    while (at != end && is_blank(*at)) ++at;
    const char* const first = at;
    while (at != end && *at != ',') ++at;
    const char* last = at;
    while (last != first && is_blank(last[-1])) --last;
    visit(std::string_view(first, last - first));
    if (at == end) return;
  }
}

template <class Integer>
bool parse_whole(std::string_view text, Integer& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

std::string_view operand_form(Op op) {
  if (op == Op::set) return "2 operands (dest,K)";
  if (op == Op::select) return "4 operands (dest,condition,then,else)";
  if (!traits(op).predicate.empty()) return "4 operands (dest,a,b,predicate)";
  return traits(op).sources == 1 ? "2 operands (dest,source)" : "2 or 3 operands (dest,a,b)";
}

}  // namespace

ProgramReader::ProgramReader(std::istream& stream, std::string name)
    : rows_(stream, std::move(name)) {
  const std::string_view row = rows_.next();
  if (row.empty()) reject("the program is empty; it needs a row of inputs and a row of outputs");
  if (is_letter(row[0])) {
    reject(
        fmt::format("the first row must list the input addresses, but is {}", quoted_excerpt(row)));
  }
  for_each_operand(row, [&](std::string_view text) {
    if (destination(text) != inputs_++) {
      reject(fmt::format("input address {} is listed twice", parse_address(text)));
    }
  });
}

bool ProgramReader::next(Instruction& instruction) {
  const std::string_view row = rows_.next();
  if (row.empty()) reject("the program ends without a row of output addresses");
  if (is_letter(row[0])) {
    if (!parse_plain(row, instruction)) parse_instruction(row, instruction);
    return true;
  }
  for_each_operand(row, [&](std::string_view text) {
    if (outputs_.size() == kMaxProgramCells) {
      reject(fmt::format("there are more outputs than the limit of {}", kMaxProgramCells));
    }
    outputs_.push_back(source(text));
  });
  if (!rows_.next().empty()) reject("this row follows the row of outputs, which must be the last");
  return false;
}

/// In one pass, the rows that long programs are made of: lower case, no stray blanks, addresses
/// only, and cells that exist. False for any other, which may still be right.
bool ProgramReader::parse_plain(std::string_view row, Instruction& instruction) const {
  constexpr std::size_t kSafeDigits = 19;
  std::size_t at = 0;
  std::uint64_t word = 0;
  while (at < row.size() && at < sizeof word && row[at] != ' ') word = packed(word, row[at++]);
  const std::size_t op = std::ranges::find(kPlainOpWords, word) - kPlainOpWords.begin();
  if (op == kPlainOpWords.size() || at == row.size() || row[at] != ' ') return false;

  std::array<Cell, 4> cells{};
  std::size_t count = 0;
  do {
    const std::size_t first = ++at;
    std::uint64_t address = 0;
    for (; at < row.size() && row[at] >= '0' && row[at] <= '9'; ++at)
      address = 10 * address + (row[at] - '0');
    cells[count] = cells_.find(address);
    if (cells[count++] == CellTable::kAbsent || at - first > kSafeDigits) return false;
  } while (at < row.size() && row[at] == ',' && count < cells.size());

  const bool in_place = kOps[op].sources == 2 && count == 2;
  if (at < row.size() || (!in_place && count != 1 + kOps[op].sources)) return false;
  instruction = {static_cast<Op>(op), cells[0], {cells[1], cells[2], cells[3]}};
  if (in_place) instruction.sources = {cells[0], cells[1]};
  return true;
}

void ProgramReader::parse_instruction(std::string_view row, Instruction& instruction) {
  const std::size_t name_size = std::ranges::find_if(row, is_blank) - row.begin();
  Op op = parse_op(row.substr(0, name_size));

  std::array<std::string_view, 4> operands;
  std::size_t count = 0;
  if (name_size < row.size()) {
    for_each_operand(row.substr(name_size), [&](std::string_view text) {
      if (count < operands.size()) operands[count] = text;
      ++count;
    });
  }

  const std::size_t sources = traits(op).sources;
  const bool compares = !traits(op).predicate.empty();
  const bool in_place = sources == 2 && !compares && count == 2;
  if (!in_place && count != 1 + sources + (compares || op == Op::set ? 1 : 0)) {
    reject(fmt::format("{} takes {}, not {}", traits(op).name, operand_form(op), count));
  }
  if (compares) op = parse_predicate(operands[3]);

  instruction = {.op = op, .literal = op == Op::set ? parse_literal(operands[1]) : 0};
  for (std::size_t i = 0; i < sources; ++i) {
    instruction.sources[i] = source(operands[in_place ? i : i + 1]);
  }
  instruction.dest = in_place ? instruction.sources[0] : destination(operands[0]);
}

Op ProgramReader::parse_op(std::string_view name) const {
  for (std::size_t op = 0; op < kOps.size(); ++op) {
    if (spells(name, kOps[op].name)) return static_cast<Op>(op);
  }
  reject(fmt::format(
      "unknown operation {}; use add, sub, mul, copy, and, or, xor, not, set, div, cmp, select or "
      "abs, then a space",
      quoted_excerpt(name)));
}

Op ProgramReader::parse_predicate(std::string_view text) const {
  for (auto op = static_cast<std::size_t>(Op::eq); op < kOps.size(); ++op) {
    if (spells(text, kOps[op].predicate)) return static_cast<Op>(op);
  }
  reject(fmt::format("unknown predicate {}; use eq, ne, lt, le, gt or ge", quoted_excerpt(text)));
}

std::uint64_t ProgramReader::parse_address(std::string_view text) const {
  std::uint64_t address = 0;
  if (!parse_whole(text, address) || address == 0) {
    reject(fmt::format("{} is not an address; use whole numbers from 1 to 2^64 - 1, between commas",
                       quoted_excerpt(text)));
  }
  return address;
}

std::int64_t ProgramReader::parse_literal(std::string_view text) const {
  std::int64_t literal = 0;
  if (!parse_whole(text, literal)) {
    reject(fmt::format("{} is not a constant; use a whole number from -2^63 to 2^63 - 1",
                       quoted_excerpt(text)));
  }
  return literal;
}

Cell ProgramReader::source(std::string_view text) const {
  const std::uint64_t address = parse_address(text);
  const Cell cell = cells_.find(address);
  if (cell == CellTable::kAbsent) {
    reject(fmt::format("cell {} is read but was never written", address));
  }
  return cell;
}

Cell ProgramReader::destination(std::string_view text) {
  const std::uint64_t address = parse_address(text);
  if (const Cell cell = cells_.find(address); cell != CellTable::kAbsent) return cell;
  if (addresses().size() == kMaxProgramCells) {
    reject(fmt::format("the program uses more cells than the limit of {}", kMaxProgramCells));
  }
  return cells_.add(address);
}

Program read_program(std::istream& stream, const std::string& name, std::size_t max_size) {
  ProgramReader reader(stream, name);
  Program program{.inputs = reader.inputs()};
  const auto check_size = [&] {
    if (program.inputs + program.instructions.size() + reader.outputs().size() <= max_size) return;
    reader.reject(fmt::format("the program passes the limit of {} inputs, instructions and outputs",
                              max_size));
  };
  for (Instruction instruction; reader.next(instruction); check_size()) {
    program.instructions.push_back(instruction);
  }
  check_size();
  program.outputs = reader.outputs();
  program.addresses = reader.addresses();
  return program;
}

}  // namespace tj::grid
