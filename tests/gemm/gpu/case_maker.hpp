#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <random>

#include "gemm_case.hpp"

namespace tj::test {

/// Draws cases in one format. The functions that take a case add one thing to it.
class CaseMaker {
 public:
  CaseMaker(Format format, std::uint64_t seed)
      : format_(format), random_(seed * 100 + static_cast<int>(format)) {}

  GemmCase with_planner_choices();
  GemmCase with_few_rows();
  /// Small enough for many matrices.
  GemmCase with_small_shape();
  GemmCase on_wgmma() { return wgmma(with_planner_choices()); }
  GemmCase on_mma_sync() { return mma_sync(with_planner_choices()); }

  GemmCase wgmma(GemmCase made);
  GemmCase mma_sync(GemmCase made);
  GemmCase swapped(GemmCase made);
  /// On the format's wide tile, which it must have.
  GemmCase on_wide_tile();

  /// Row scales, biases in any float, a residual and the smooth activations.
  GemmCase with_model_epilogue(GemmCase made);
  GemmCase with_block_scales(GemmCase made);
  GemmCase batched(GemmCase made);
  GemmCase grouped(GemmCase made);

  /// Up to `most_rows` rows of A, laid out as a layer's input is, against prepared weights.
  GemmCase for_recipe(Recipe recipe, std::int64_t most_rows);

  bool chance(int one_in) { return random_() % one_in == 0; }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }

 private:
  std::int64_t up_to(std::int64_t most) { return 1 + static_cast<std::int64_t>(random_() % most); }
  std::int64_t size(std::int64_t largest);
  std::int64_t stride(Format format, std::int64_t length, bool aligned);
  std::optional<std::int64_t> matrix_stride(Format format, MatrixLayout layout, std::int64_t rows,
                                            std::int64_t columns);
  GemmCase laid_out(Shape shape, bool aligned);
  Epilogue epilogue();
  void share_out(GemmOptions& options, int cluster_size);

  Format format_;
  std::mt19937_64 random_;
};

/// Swapped tiles neither add to integer results nor scale INT32 ones.
GemmCase within_swapped_epilogues(GemmCase made);

inline std::vector<GemmCase> cases_from(int count, const std::function<GemmCase()>& make) {
  std::vector<GemmCase> cases(count);
  std::ranges::generate(cases, make);
  return cases;
}

}  // namespace tj::test
