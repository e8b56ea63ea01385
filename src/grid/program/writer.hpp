#pragma once

#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>

#include "grid/program/instruction.hpp"

namespace tj::grid {

/// Writes rows in the strict form that the leaderboards accept.
class ProgramWriter {
 public:
  /// `addresses`, by cell, must outlive the writer.
  ProgramWriter(std::ostream& stream, std::span<const std::uint64_t> addresses)
      : stream_(stream), addresses_(addresses) {}

  /// The inputs are the first `count` cells.
  void write_inputs(std::size_t count);
  void write(const Instruction& instruction);
  /// Ends the program.
  void write_outputs(std::span<const Cell> outputs);

 private:
  template <class Integer>
  void put(Integer number);
  void end_field(char separator);
  void flush();

  std::ostream& stream_;
  std::span<const std::uint64_t> addresses_;
  std::string pending_;
};

void write_program(const Program& program, std::ostream& stream);

}  // namespace tj::grid
