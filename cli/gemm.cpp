#include "tensorjoule/workloads/gemm.hpp"

#include <algorithm>
#include <memory>

#include "output.hpp"
#include "protocol_options.hpp"
#include "refuse.hpp"
#include "tables/gemm.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/sparse/weights.hpp"
#include "tensorjoule/workloads/sparse.hpp"
#include "values.hpp"

namespace tj::cli {
namespace {

// Leaves the default where the option was not given.
template <class Count>
void parse_gemm_count(const std::string& text, const char* option, Count& count) {
  if (!text.empty()) count = static_cast<Count>(parse_size(text, option));
}

// "all" is every recipe that takes one of the formats named, and every format that a recipe takes.
void parse_recipes_and_formats(const std::vector<std::string>& recipes,
                               const std::vector<std::string>& formats, bool sparse,
                               GemmStudyOptions& options) {
  std::vector<Format> named;
  for (const std::string& word : formats) {
    if (!means_all(word)) named.push_back(parse_format(word));
  }
  for (const std::string& word : recipes) {
    if (!means_all(word)) {
      options.recipes.push_back(parse_recipe(word));
      continue;
    }
    for (const RecipeTraits& row : kRecipes) {
      const bool suits = named.size() < formats.size() || formats.empty() ||
                         std::ranges::count(named, row.format) > 0;
      if (sparse && !can_be_sparse(row.format, row.recipe)) continue;
      if (suits && std::ranges::count(options.recipes, row.recipe) == 0) {
        options.recipes.push_back(row.recipe);
      }
    }
  }
  if (named.size() < formats.size()) {
    const auto only_dense = [&](Format format) { return sparse && !can_be_sparse(format); };
    options.formats = formats_that_suit(options, [&](Format format, std::string_view why) {
      if (only_dense(format)) return;
      warn_once(
          std::string("--format all leaves out ").append(name(format)).append(": ").append(why));
    });
    std::erase_if(options.formats, only_dense);
  }
  options.formats.insert(options.formats.end(), named.begin(), named.end());
}

struct GemmArguments {
  GemmStudyOptions plain;
  ProtocolOptions protocol;
  std::vector<std::string> shapes, layer_rows, formats, recipes, scales, epilogue, impls;
  std::string fill = "random", accumulation = "accurate", bit_product = "and", kernel = "auto";
  std::string random_shapes, b_format, weight_group, batch, groups;
  std::string tile, cluster, split_k, sm_limit;
  bool sparse = false;

  [[nodiscard]] GemmStudyOptions parsed() const {
    GemmStudyOptions options = plain;
    for (const std::string& shape : shapes) options.shapes.push_back(parse_shape(shape));
    for (const std::string& rows : layer_rows) {
      options.layer_rows.push_back(parse_size(rows, "--layers"));
    }
    parse_gemm_count(random_shapes, "--random", options.random_shapes);
    parse_gemm_count(batch, "--batch", options.batch);
    parse_gemm_count(groups, "--groups", options.groups);

    if (!sparse) options.impls = parse_choices(impls, parse_gemm_impl, options.impls);
    parse_gemm_count(weight_group, "--weight-group", options.weight_group);
    if (!b_format.empty()) options.b_format = parse_format(b_format);
    for (const std::string& kind : scales) options.scales.push_back(parse_gemm_scales(kind));
    for (const std::string& step : epilogue) options.epilogue.push_back(parse_epilogue_step(step));
    options.fill = parse_fill(fill);
    options.accumulation = parse_accumulation(accumulation);
    options.bit_product = parse_bit_product(bit_product);
    options.protocol = protocol.protocol();

    GemmOptions& planner = options.planner;
    planner.kernel = parse_gemm_kernel(kernel);
    parse_forced_sides(tile, "--tile", planner.tile_m, planner.tile_n);
    parse_forced_sides(cluster, "--cluster", planner.cluster_m, planner.cluster_n);
    parse_gemm_count(split_k, "--split-k", planner.split_k);
    parse_gemm_count(sm_limit, "--sm-limit", planner.sm_limit);
    parse_recipes_and_formats(recipes, formats, sparse, options);  // "all" depends on the rest
    return options;
  }

  [[nodiscard]] Record study(const Observer& observer) const {
    if (!sparse) return study_gemm(parsed(), observer);
    SparseStudyOptions options{.products = parsed()};
    options.impls = parse_choices(impls, parse_sparse_impl, options.impls);
    return study_sparse(options, observer);
  }
};

void define_gemm(Command command) {
  auto given = std::make_shared<GemmArguments>();
  const auto choice = [&](const char* option, std::string& value, const char* help) {
    command.option(option, value, help).value_name("NAME").show_default();
  };
  const auto list = [&](const char* option, std::vector<std::string>& values,
                        const std::string& help) {
    command.option(option, values, help).comma_list().value_name("LIST");
  };
  const auto count = [&](const char* option, std::string& value, const char* help) {
    command.option(option, value, help).value_name("N");
  };
  std::string format_names;
  for (const Format format : gemm_formats()) format_names.append(" ").append(name(format));
  std::string recipe_names;
  for (const std::string_view recipe : kRecipeNames) recipe_names.append(" ").append(recipe);

  command.option("SHAPE", given->shapes, "N or MxNxK, for C[M,N] = A[M,K]·B[K,N]");
  command.flag("--suite", given->plain.suite, "Add a suite of shapes, in fp16 and int8 by default");
  list("--layers", given->layer_rows, "Add the layers of 1B to 70B models at these rows, cold");
  count("--random", given->random_shapes, "Add seeded shapes from 64 to 6,000 a side");
  list("--format", given->formats, "all, or of" + format_names + " (default: fp16)");
  list("--recipe", given->recipes, "all, or of" + recipe_names + " (on bf16 by default)");
  count("--weight-group", given->weight_group, "w4a16's weights to a scale: 32, 64 or 128");
  command.option("--b-format", given->b_format, "B's FP8 format, if not A's").value_name("NAME");
  list("--scales", given->scales, "Also scale FP8 operands: row-column, block or both");
  list("--epilogue", given->epilogue,
       "Also fuse bias, residual, and relu, gelu, gelu-tanh or silu");
  command.flag("--cold", given->plain.cold, "Rotate through copies of B, so that none stays in L2");
  command.flag("--sparse", given->sparse, "Prune B to 2:4, and measure against cuSPARSELt");
  count("--batch", given->batch, "Products of each shape in one call");
  count("--groups", given->groups, "Share the rows out unevenly among this many matrices of B");
  list("--impl", given->impls,
       "own and cublaslt or, with --sparse, own, dense and cusparselt (default: all)");
  choice("--fill", given->fill, "Operands: random, positive, sparse, binary, ones or zeros");
  command.option("--seed", given->plain.seed, "Seed of the operands, groups and random shapes")
      .value_name("N")
      .show_default();
  choice("--accumulation", given->accumulation, "FP8 sums: accurate or fast");
  choice("--bit-product", given->bit_product, "1-bit sums: and, hamming or plus-minus");
  choice("--kernel", given->kernel, "Our kernel: auto, wgmma, swapped or mma-sync");
  command.option("--tile", given->tile, "Force our kernel's tile").value_name("MxN");
  command.option("--cluster", given->cluster, "Force its cluster of blocks").value_name("MxN");
  count("--split-k", given->split_k, "Force its pieces of K");
  count("--sm-limit", given->sm_limit, "The most SMs that it may use");
  command.option("--search-effort", given->plain.search_effort, "Scales the baseline's search time")
      .value_name("X")
      .show_default();
  given->protocol.add_to(command);
  command.example("tensorjoule gemm 8192 --format fp16,int8,b1");
  command.example("tensorjoule gemm 4096x1024x512 --impl own --tile 128x128 --fill zeros");
  command.example("tensorjoule gemm 16x28672x4096 --recipe plain,w4a16,mxfp4 --cold");
  command.example("tensorjoule gemm 8192 --sparse --format all");
  command.example("tensorjoule gemm --suite --quick");
  run_study(
      command, [given](const Observer& observer) { return given->study(observer); }, gemm_tables);
}

const Registration kGemm("gemm", "Measure matrix products, ours beside cuBLASLt's", define_gemm);

}  // namespace
}  // namespace tj::cli
