#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tensorjoule/formats/fill.hpp"
#include "tensorjoule/gemm/problem.hpp"
#include "tensorjoule/gemm/weights.hpp"
#include "tensorjoule/meter/measurement.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj {

enum class GemmImpl : std::uint8_t { own, cublaslt };

/// FP32 scales on plain FP8 operands.
enum class GemmScales : std::uint8_t {
  row_column,  ///< one for each row of A and each column of B
  block        ///< as in BlockScales
};

/// What an Epilogue can do to a sum, in the order in which it does so.
enum class EpilogueStep : std::uint8_t { bias, residual, relu, gelu, gelu_tanh, silu };

struct GemmStudyOptions {
  std::vector<Shape> shapes;
  /// Adds gemm_suite() to the shapes, and gemm_decode_suite() cold.
  bool suite = false;
  /// Of A. Empty for the usual ones, which docs/reference/benchmarks.md lists.
  std::vector<Format> formats;
  /// Each runs the formats that it offers. cuBLASLt's counterparts of the splits are strict.
  std::vector<GemmImpl> impls = {GemmImpl::own, GemmImpl::cublaslt};
  Fill fill = Fill::random;
  std::uint64_t seed = 1;
  Accumulation accumulation = Accumulation::accurate;  ///< applies to FP8
  BitProduct bit_product = BitProduct::and_popcount;   ///< applies to 1-bit
  GemmOptions planner;
  Protocol protocol;
  /// Scales the time spent searching cuBLASLt's algorithms; 0 takes its heuristic's first choice.
  double search_effort = 1;
  /// Rows of an interrupted run. Contenders that are measured together are skipped when all of them
  /// are here, verified; their rows are not repeated in the result.
  std::vector<Json> finished_rows;

  /// Each runs those of the formats that it takes. Empty for plain.
  std::vector<Recipe> recipes;
  int weight_group = WeightsFormat{}.group;  ///< applies to w4a16
  std::optional<Format> b_format;            ///< applies to plain FP8
  /// Each is measured beside the unscaled product.
  std::vector<GemmScales> scales;
  /// Each of our products is measured with all these steps, beside the one with none.
  std::vector<EpilogueStep> epilogue;
  /// Calls pass through copies of B that fill L2 several times. Narrow weights always do.
  bool cold = false;
  std::int64_t batch = 1;
  /// If above 0, gemm_group_ends() shares each shape's rows out among this many matrices of B.
  std::int64_t groups = 0;
  /// Adds gemm_layers() at each of these numbers of rows, cold.
  std::vector<std::int64_t> layer_rows;
  /// Adds this many gemm_random_shapes() of `seed`.
  int random_shapes = 0;
};

/// A measured row for each shape, format and implementation; docs/reference/keys.md lists the keys.
/// A wrong result is not timed: its row has `verified` false and says what was wrong.
Record study_gemm(const GemmStudyOptions& options, const Observer& observer = {});

/// Squares, transformer layers, and skinny, short, long and odd shapes.
std::vector<Shape> gemm_suite();

/// A few rows through the layers of an 8B model.
std::vector<Shape> gemm_decode_suite();

/// The four products of a transformer block, in models of 1B, 8B and 70B parameters.
std::vector<Shape> gemm_layers(std::int64_t rows);

/// Sides are multiples of 8 from 64 to 6,000, spread evenly in their logarithms.
std::vector<Shape> gemm_random_shapes(int count, std::uint64_t seed);

/// The row after each group's last, cut at random. Some groups may be empty.
std::vector<std::int32_t> gemm_group_ends(std::int64_t rows, std::int64_t groups,
                                          std::uint64_t seed);

/// The formats that any of `impls` offers: by default all, from FP64 down to 1-bit.
std::vector<Format> gemm_formats(const std::vector<GemmImpl>& impls = {GemmImpl::own,
                                                                       GemmImpl::cublaslt});

/// What `--format all` stands for: those of gemm_formats() that one of the recipes takes, less any
/// that the scales, epilogue, groups or planner's options rule out. `on_left_out` is told of those.
std::vector<Format> formats_that_suit(
    const GemmStudyOptions& options,
    const std::function<void(Format format, std::string_view why)>& on_left_out = {});

/// A ratio of own to baseline costs, over several shapes.
struct RatioSummary {
  int shapes = 0;
  double geometric_mean = 0;
  double worst = 0;
  Shape worst_shape;
};

/// Summarises versus[`ratio`], such as "seconds_ratio", over the gemm rows in `format` that have
/// it.
RatioSummary summarise_gemm_ratio(const Record& record, Format format, std::string_view ratio);

/// The names that commands and records use. Parsing ignores letter case.
std::string_view name(GemmImpl impl);
std::string_view name(Accumulation accumulation);
std::string_view name(BitProduct product);
std::string_view name(ValueHint hint);
std::string_view name(GemmScales scales);
std::string_view name(EpilogueStep step);
GemmImpl parse_gemm_impl(std::string_view text);
Accumulation parse_accumulation(std::string_view text);
BitProduct parse_bit_product(std::string_view text);
ValueHint parse_value_hint(std::string_view text);
GemmScales parse_gemm_scales(std::string_view text);
EpilogueStep parse_epilogue_step(std::string_view text);
GemmKernel parse_gemm_kernel(std::string_view text);

}  // namespace tj
