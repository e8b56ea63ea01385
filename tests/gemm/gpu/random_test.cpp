#include <algorithm>
#include <random>

#include "core/integers.hpp"
#include "gemm_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

class CaseMaker {
 public:
  CaseMaker(Format format, std::uint64_t seed)
      : format_(format), random_(seed * 100 + static_cast<int>(format)) {}

  GemmCase with_planner_choices() {
    // Half the cases are friendly to TMA, which random sizes and strides would hardly ever be.
    const bool aligned = chance(2);
    GemmProblem problem{.format = format_};
    problem.shape = {size(330), size(400), size(k_blocks(format_, format_ == Format::b1 ? 3 : 7))};
    if (aligned && !chance(3)) problem.shape.n = round_up(problem.shape.n, 16);
    const auto [m, n, k] = problem.shape;

    const Format output = is_integer(format_) && !chance(3)
                              ? one_of({Format::int32, Format::int32, Format::int8})
                              : one_of({Format::fp32, Format::fp16, Format::bf16});
    problem.output = output;
    if (chance(3)) problem.a.order = Order::column_major;
    if (chance(3)) problem.b.order = Order::row_major;
    problem.a.stride = stride(format_, problem.a.order == Order::row_major ? k : m, aligned);
    problem.b.stride = stride(format_, problem.b.order == Order::row_major ? n : k, aligned);
    problem.c_stride = stride(output, n, aligned);
    problem.pointer_alignment = std::max({aligned ? one_of({16, 256}) : one_of({1, 4, 8, 16, 16}),
                                          bits(format_) / 8, bits(output) / 8});
    if (!chance(3)) problem.epilogue = epilogue();
    if (format_ == Format::b1) {
      problem.bit_product =
          one_of({BitProduct::and_popcount, BitProduct::hamming, BitProduct::plus_minus});
    }
    if ((format_ == Format::e4m3 || format_ == Format::e5m2) && chance(2)) {
      problem.accumulation = Accumulation::fast;
    }
    return {.problem = problem, .seed = random_()};
  }

  GemmCase on_wgmma() {
    GemmCase made = with_planner_choices();
    const std::vector<GemmOptions> tiles = wgmma_tiles(made.problem);
    made.options = tiles.at(random_() % tiles.size());
    made.options.cluster_m = one_of({1, 2});
    made.options.cluster_n = one_of({1, 2});
    share_out(made.options, made.options.cluster_m * made.options.cluster_n);
    return made;
  }

  GemmCase on_mma_sync() {
    GemmCase made = with_planner_choices();
    made.options.kernel = GemmKernel::mma_sync;
    share_out(made.options, 1);
    return made;
  }

 private:
  bool chance(int one_in) { return random_() % one_in == 0; }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }

  // Favours the tiny, and the neighbours of tile edges.
  std::int64_t size(std::int64_t largest) {
    if (chance(40)) return 0;
    const auto any = static_cast<std::int64_t>(random_() % largest);
    if (chance(6)) return 1 + any % 17;
    return chance(3) ? round_up(any + 1, 64) + one_of({-1, 0, 0, 1}) : 1 + any;
  }

  std::int64_t stride(Format format, std::int64_t length, bool aligned) {
    const int unit = aligned ? 128 / bits(format) : std::max(1, 8 / bits(format));
    if (!aligned && chance(2)) return 0;
    return round_up(length, unit) + unit * one_of<std::int64_t>({0, 0, 1, 3});
  }

  Epilogue epilogue() {
    return {.alpha = one_of({1.0F, 1.0F, -0.7F, 0.03F}),
            .beta = one_of({0.0F, 0.0F, 0.0F, 1.0F, -0.6F}),
            .operand_scales = chance(4),
            .column_scale = chance(3),
            .bias = chance(2),
            .relu = chance(3)};
  }

  // With few SMs, each block walks many tiles and its pipeline wraps around.
  void share_out(GemmOptions& options, int cluster_size) {
    options.split_k = one_of({1, 1, 1, 2, 3, 5});
    options.sm_limit = cluster_size * one_of({0, 1, 1, 2, 3});
  }

  Format format_;
  std::mt19937_64 random_;
};

void expect_random_cases(Format format, int count, GemmCase (CaseMaker::*make)()) {
  CaseMaker maker(format, count);
  std::vector<GemmCase> cases(count);
  for (GemmCase& made : cases) made = (maker.*make)();
  SCOPED_TRACE(name(format));
  expect_right(cases);
}

TEST(GemmRandom, PlannerChoices) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    expect_random_cases(format, 30, &CaseMaker::with_planner_choices);
  }
}

TEST(GemmRandom, ForcedWgmmaTilings) {
  TJ_REQUIRE_GPU();
  if (!on_hopper()) GTEST_SKIP() << "needs a Hopper GPU";
  for (const Format format : kOwnFormats) expect_random_cases(format, 60, &CaseMaker::on_wgmma);
}

TEST(GemmRandom, ForcedMmaSync) {
  TJ_REQUIRE_GPU();
  for (const Format format : kMmaSyncFormats) {
    expect_random_cases(format, 25, &CaseMaker::on_mma_sync);
  }
}

}  // namespace
}  // namespace tj::test
