#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tensorjoule/formats/format.hpp"

// Every way in which the library multiplies, described once. The planner, the verifier, the floors,
// the report and the Python package all read kRecipes.
namespace tj {

/// What becomes of a product's operands. All but `plain` take B as prepared weights.
enum class Recipe : std::uint8_t { plain, w4a16, w8a16, mxfp4, mxfp6, w8a8, fp8, fp8_block };

inline constexpr auto kRecipeNames = std::to_array<std::string_view>(
    {"plain", "w4a16", "w8a16", "mxfp4", "mxfp6", "w8a8", "fp8", "fp8-block"});

std::string_view name(Recipe recipe);

/// Ignores letter case.
Recipe parse_recipe(std::string_view text);

/// Which of an operand's elements share a scale. A line is a row of A or a column of B.
enum class Scaling : std::uint8_t {
  none,
  line,     ///< FP32
  group,    ///< a 16-bit scale and a zero for each 32, 64 or 128 of a line
  mx,       ///< a power of two for each 32 of a line
  segment,  ///< FP32, for each 128 of a line
  block     ///< FP32, for each 128 of 128 lines
};

/// What is done to an operand before the main loop reads it.
enum class Preparation : std::uint8_t {
  none,
  widened,    ///< to the instruction's type, inside the call
  split,      ///< into a leading part and corrections, inside the call
  quantised,  ///< A inside the call, and B once
  shuffled,   ///< quantised once, into the order in which registers take it, and widened in those
  residues    ///< scaled to integers and reduced by several moduli, inside the call
};

struct OperandRecipe {
  Format element;
  Scaling scaling = Scaling::none;
  Preparation preparation = Preparation::none;
};

/// Multiply-accumulates in one instruction format, for each one of the product.
struct Products {
  Format instruction = Format::fp32;
  int count = 0;
};

/// What a dot product may lose; docs/internals/baselines.md derives the bound from these.
struct ErrorTerms {
  double per_addition = 0;   ///< of a partial sum
  double per_product = 0;    ///< of a partial sum, once, since these errors have random signs
  double per_magnitude = 0;  ///< of Σ|a||b|
  bool narrow_sums = false;  ///< the tensor core keeps only 13 fraction bits
};

struct RecipeTraits {
  Recipe recipe;
  Format format;  ///< of A, as the caller has it
  Format output;  ///< unless another is asked for
  OperandRecipe a;
  OperandRecipe b;
  /// The leading products, then any corrections. Strict FP32's are not a tensor core's.
  std::array<Products, 2> products;
  ErrorTerms error;
  /// The plain cuBLASLt product that does the same job, if there is one.
  std::optional<Format> baseline;
  bool own_kernel = true;

  [[nodiscard]] constexpr Format instruction() const { return products.front().instruction; }
};

// clang-format off
inline constexpr auto kRecipes = [] {
  using enum Format;
  using enum Preparation;
  using enum Recipe;
  constexpr Scaling kUnscaled = Scaling::none;
  // Tensor cores cut, and so lose up to an ulp. FP64's reference errs as much as it does.
  constexpr ErrorTerms kExact{}, kFp64{0x1p-51}, kFp32{0x1p-23}, kTf32{0x1p-23, 0x1p-9},
                       kSplit{0x1p-23, 0, 0x1p-20}, kFp8{0x1p-23, 0, 0, true},
                       kScaled{0x1p-23, 0, 0x1p-21}, kScaledFp8{0x1p-23, 0, 0x1p-21, true};
  constexpr OperandRecipe kParts{fp32, kUnscaled, split}, kNibbles{int4, kUnscaled, widened},
      kMods{fp64, kUnscaled, residues},
      kW4{int4, Scaling::group, shuffled},     kW8{int8, Scaling::line, shuffled},
      kMx4{e2m1, Scaling::mx, shuffled},       kMx6{e3m2, Scaling::mx, shuffled},
      kInt8{int8, Scaling::line, quantised},   kE4m3{e4m3, Scaling::line, quantised},
      kRuns{e4m3, Scaling::segment, quantised}, kBlocks{e4m3, Scaling::block, quantised};
  return std::to_array<RecipeTraits>({
    // recipe   format      output A         B         products                  error       baseline
    {plain,     fp64,       fp64,  {fp64},   {fp64},   {{{fp64, 1}}},            kFp64,      fp64, false},
    {plain,     fp64_split, fp64,  kMods,    kMods,    {{{int8, 15}}},           kFp64,      fp64},
    {plain,     fp32,       fp32,  {fp32},   {fp32},   {{{fp32, 1}}},            kFp32,      fp32, false},
    {plain,     fp32_split, fp32,  kParts,   kParts,   {{{tf32, 1}, {bf16, 2}}}, kSplit,     fp32},
    {plain,     tf32,       fp32,  {tf32},   {tf32},   {{{tf32, 1}}},            kTf32,      tf32},
    {plain,     fp16,       fp16,  {fp16},   {fp16},   {{{fp16, 1}}},            kFp32,      fp16},
    {plain,     bf16,       bf16,  {bf16},   {bf16},   {{{bf16, 1}}},            kFp32,      bf16},
    {plain,     e4m3,       bf16,  {e4m3},   {e4m3},   {{{e4m3, 1}}},            kFp8,       e4m3},
    {plain,     e5m2,       bf16,  {e5m2},   {e5m2},   {{{e5m2, 1}}},            kFp8,       {}},
    {plain,     int8,       int32, {int8},   {int8},   {{{int8, 1}}},            kExact,     int8},
    {plain,     int4,       int32, kNibbles, kNibbles, {{{int8, 1}}},            kExact,     {}},
    {plain,     b1,         int32, {b1},     {b1},     {{{b1, 1}}},              kExact,     {}},
    {plain,     e5m2,       bf16,  {e5m2},   {e4m3},   {{{e5m2, 1}}},            kFp8,       e5m2},
    {plain,     e4m3,       bf16,  {e4m3},   {e5m2},   {{{e4m3, 1}}},            kFp8,       e4m3},
    {w4a16,     bf16,       bf16,  {bf16},   kW4,      {{{bf16, 1}}},            kFp32,      bf16},
    {w4a16,     fp16,       fp16,  {fp16},   kW4,      {{{fp16, 1}}},            kFp32,      fp16},
    {w8a16,     bf16,       bf16,  {bf16},   kW8,      {{{bf16, 1}}},            kScaled,    bf16},
    {w8a16,     fp16,       fp16,  {fp16},   kW8,      {{{fp16, 1}}},            kScaled,    fp16},
    {mxfp4,     bf16,       bf16,  {bf16},   kMx4,     {{{bf16, 1}}},            kFp32,      bf16},
    {mxfp6,     bf16,       bf16,  {bf16},   kMx6,     {{{bf16, 1}}},            kFp32,      bf16},
    {w8a8,      bf16,       bf16,  kInt8,    kInt8,    {{{int8, 1}}},            kScaled,    bf16},
    {w8a8,      fp16,       fp16,  kInt8,    kInt8,    {{{int8, 1}}},            kScaled,    fp16},
    {fp8,       bf16,       bf16,  kE4m3,    kE4m3,    {{{e4m3, 1}}},            kScaledFp8, bf16},
    {fp8,       fp16,       fp16,  kE4m3,    kE4m3,    {{{e4m3, 1}}},            kScaledFp8, fp16},
    {fp8_block, bf16,       bf16,  kRuns,    kBlocks,  {{{e4m3, 1}}},            kScaledFp8, bf16},
    {fp8_block, fp16,       fp16,  kRuns,    kBlocks,  {{{e4m3, 1}}},            kScaledFp8, fp16},
  });
}();
// clang-format on

/// The first row for `recipe` on an A in `format` and, if it is given, on a B of `b_element`. Null
/// if there is none.
const RecipeTraits* find_recipe(Format format, Recipe recipe = Recipe::plain,
                                std::optional<Format> b_element = {});

/// The same, but refuses with what would do.
const RecipeTraits& recipe_for(Format format, Recipe recipe = Recipe::plain,
                               std::optional<Format> b_element = {});

/// The formats of A that `recipe` takes, the usual one first.
std::vector<Format> formats_of(Recipe recipe);

/// A recipe's products over a K of `k`. Below kBf16CorrectionsFromK corrections are held as the
/// leading products are, since strict FP32's own error is then less than BF16 would bring.
inline constexpr std::int64_t kBf16CorrectionsFromK = 4096;
std::vector<Products> products_of(const RecipeTraits& recipe, std::int64_t k);

}  // namespace tj
