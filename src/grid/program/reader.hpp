#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "grid/program/cell_table.hpp"
#include "grid/program/instruction.hpp"
#include "grid/program/rows.hpp"

namespace tj::grid {

/// Parses a program an instruction at a time. What it yields reads only cells already written.
class ProgramReader {
 public:
  /// Reads the row of inputs. `name` is what errors call the program.
  ProgramReader(std::istream& stream, std::string name);

  /// False on reaching the row of outputs.
  bool next(Instruction& instruction);

  [[nodiscard]] std::size_t inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Cell>& outputs() const { return outputs_; }
  /// Of the cells written so far.
  [[nodiscard]] const std::vector<std::uint64_t>& addresses() const { return cells_.addresses(); }

  /// Refuses the program, naming the line of the latest row.
  [[noreturn]] void reject(std::string_view problem) const { rows_.reject(problem); }

 private:
  bool parse_plain(std::string_view row, Instruction& instruction) const;
  void parse_instruction(std::string_view row, Instruction& instruction);
  [[nodiscard]] Op parse_op(std::string_view name) const;
  [[nodiscard]] Op parse_predicate(std::string_view text) const;
  [[nodiscard]] std::uint64_t parse_address(std::string_view text) const;
  [[nodiscard]] std::int64_t parse_literal(std::string_view text) const;
  [[nodiscard]] Cell source(std::string_view text) const;
  Cell destination(std::string_view text);

  RowReader rows_;
  CellTable cells_;
  std::size_t inputs_ = 0;
  std::vector<Cell> outputs_;
};

/// Refuses a program of more than `max_size` inputs, instructions and outputs.
Program read_program(std::istream& stream, const std::string& name, std::size_t max_size);

}  // namespace tj::grid
