// A libFuzzer target; docs/internals/testing.md says how to build it. Any text is either refused in
// one line, or scores the same after being written out again, verified, run and optimised.

#include <cctype>
#include <cstdlib>
#include <cstring>

#include "grid/program/reader.hpp"
#include "grid/program/writer.hpp"
#include "programs.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::grid {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Action>
bool accepted(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::bad_input && std::strchr(error.what(), '\n') == nullptr);
    return false;
  }
}

}  // namespace

void try_program(const std::string& text) {
  Cost cost;
  if (!accepted([&] { cost = score_text(text).cost; })) return;
  std::istringstream stream(text);
  const Program program = read_program(stream, "program", SIZE_MAX);
  std::ostringstream clean;
  write_program(program, clean);
  require(score_text(clean.str()).cost == cost);

  // Capitals take the parser's general path.
  std::string capitals = clean.str();
  for (char& c : capitals) c = static_cast<char>(std::toupper(c));
  require(score_text(capitals).cost == cost);

  accepted([&] { score_text(text, {.verify = Shape{1, 1, 2}}); });
  const std::vector<std::string> inputs(program.inputs, "-77");
  for (const CellWidth width : {CellWidth::unbounded, CellWidth::int8}) {
    accepted([&] { score_text(text, {.inputs = inputs, .width = width}); });
  }
  require(optimize_text(text, {.rounds = 3}).after.steps <= cost.steps);
}

}  // namespace tj::grid

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  tj::grid::try_program({data, size});
  return 0;
}
