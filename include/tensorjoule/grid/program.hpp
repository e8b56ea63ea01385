#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/grid.hpp"

/// Programs for the grid model, in instruction sets v0 to v3. See docs/reference/grid.md.
namespace tj::grid {

enum class CellWidth : std::uint8_t { unbounded, int8 };

CellWidth parse_cell_width(std::string_view name);

/// The values to run a program on, from text with commas, blanks or line breaks between them.
std::vector<std::string> read_values(std::istream& stream, const std::string& name);

struct ScoreOptions {
  std::string name = "program";  ///< what errors call it
  std::optional<Shape> verify;   ///< check that it computes this product, for all inputs
  std::optional<std::vector<std::string>> inputs;  ///< run it on these decimal integers
  CellWidth width = CellWidth::unbounded;
};

/// The cells at one distance from the processor.
struct Ring {
  std::uint64_t distance = 0;
  std::uint64_t cells = 0;
  std::uint64_t reads = 0;

  bool operator==(const Ring&) const = default;
};

enum class Proof : std::uint8_t { polynomials, random_evaluation, value_graphs };

std::string_view to_string(Proof proof);

struct Verdict {
  bool correct = false;
  Proof proof = Proof::polynomials;
  /// The most that the chance of a wrong program passing can be; 0 for the exact proofs.
  double error_probability = 0;
  std::string problem;  ///< names the first wrong output
};

struct Score {
  Cost cost;
  std::uint64_t instructions = 0;
  int instruction_set = 0;           ///< the lowest version that has all its operations
  std::vector<Ring> rings;           ///< those in use, nearest first
  std::optional<Verdict> verdict;    ///< with ScoreOptions::verify
  std::vector<std::string> outputs;  ///< with ScoreOptions::inputs
};

/// Reads the program once, in memory that follows the number of cells that it writes.
Score score(std::istream& program, const ScoreOptions& options = {});

struct OptimizeOptions {
  std::string name = "program";  ///< what errors call it
  double seconds = 10;           ///< for the search; reading and checking come on top
  std::uint64_t rounds = UINT64_MAX;
  std::uint64_t seed = 1;
  /// Asked often. True ends the search as the time limit would.
  std::function<bool()> stop;
  std::function<void(std::uint64_t round, Count least_steps)> on_round;
};

struct Optimized {
  std::string program;
  Cost before;
  Cost after;
  Verdict verdict;  ///< that it computes what the original does
  /// The round that found it. Unless the time ran out in that round, the same seed and this many
  /// rounds find it again.
  std::uint64_t rounds = 0;
};

/// An equivalent program that costs no more. The search ends at the first of its limits.
Optimized optimize(std::istream& program, const OptimizeOptions& options = {});

}  // namespace tj::grid
