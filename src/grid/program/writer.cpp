#include "grid/program/writer.hpp"

#include <charconv>
#include <ostream>

namespace tj::grid {

template <class Integer>
void ProgramWriter::put(Integer number) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  pending_.append(digits.data(), end - digits.data());
}

void ProgramWriter::end_field(char separator) {
  constexpr std::size_t kFlushBytes = std::size_t{1} << 16;
  pending_ += separator;
  if (pending_.size() >= kFlushBytes) flush();
}

void ProgramWriter::flush() {
  stream_.write(pending_.data(), static_cast<std::streamsize>(pending_.size()));
  pending_.clear();
}

void ProgramWriter::write_inputs(std::size_t count) {
  for (std::size_t cell = 0; cell < count; ++cell) {
    put(addresses_[cell]);
    end_field(cell + 1 < count ? ',' : '\n');
  }
}

void ProgramWriter::write(const Instruction& instruction) {
  const OpTraits& op = traits(instruction.op);
  pending_.append(op.name).push_back(' ');
  put(addresses_[instruction.dest]);
  for (std::size_t i = 0; i < op.sources; ++i) {
    pending_ += ',';
    put(addresses_[instruction.sources[i]]);
  }
  if (instruction.op == Op::set) {
    pending_ += ',';
    put(instruction.literal);
  }
  if (!op.predicate.empty()) pending_.append(",").append(op.predicate);
  end_field('\n');
}

void ProgramWriter::write_outputs(std::span<const Cell> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    put(addresses_[outputs[i]]);
    end_field(i + 1 < outputs.size() ? ',' : '\n');
  }
  flush();
}

void write_program(const Program& program, std::ostream& stream) {
  ProgramWriter writer(stream, program.addresses);
  writer.write_inputs(program.inputs);
  for (const Instruction& instruction : program.instructions) writer.write(instruction);
  writer.write_outputs(program.outputs);
}

}  // namespace tj::grid
