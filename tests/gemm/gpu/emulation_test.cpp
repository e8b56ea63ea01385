// The kernels' results against the CPU's emulation of their plans, bit for bit.

#include "gemm/reference/emulation.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <future>
#include <random>

#include "cards/datasheet.hpp"
#include "formats/elements.hpp"
#include "gemm/gpu/launcher.hpp"
#include "gemm_case.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/gemm/emulation.hpp"

namespace tj::test {
namespace {

class GemmBits : public testing::Test {
 protected:
  void SetUp() override {
    TJ_REQUIRE_GPU();
    const int capability = gpu::current_device().compute_capability;
    if (capability != 80 && capability != 90) GTEST_SKIP() << "needs an A100 or a Hopper GPU";
  }

  void TearDown() override {
    for (auto& comparison : comparisons_) EXPECT_EQ(comparison.get(), "");
  }

  /// Every kind of floating-point main loop that this card has, with FP32 results.
  static std::vector<GemmCase> float_loops() {
    std::vector<GemmCase> cases;
    for (const Format format : own_formats_here()) {
      if (is_integer(format)) continue;
      const GemmProblem problem{.format = format, .output = Format::fp32};
      if (on_hopper()) cases.push_back({problem, {.kernel = GemmKernel::wgmma}});
      if (std::ranges::count(kAmpereFormats, format) != 0) {
        cases.push_back({problem, {.kernel = GemmKernel::mma_sync}});
      }
      if (bits(format) == 8) {
        cases.push_back({problem});
        cases.back().problem.accumulation = Accumulation::fast;
      }
    }
    return cases;
  }

  void expect_same_bits(const GemmCase& source) {
    expect_same_bits(HostCase(source), source.options);
  }

  void expect_same_bits(HostCase host, const GemmOptions& options) {
    const Gemm gemm(host.problem, options);
    const DeviceCase device(host, gemm.workspace_bytes());
    gemm.run(device.operands(), nullptr);
    wait_for(nullptr, describe(host.problem, options));
    auto plan = plan::plan_gemm(host.problem, options, gemm::current_card());
    auto results = device.results();
    const auto core = on_hopper() ? formats::TensorCore::hopper : formats::TensorCore::a100;
    comparisons_.push_back(std::async(std::launch::async, differences, std::move(host), plan, core,
                                      std::move(results)));
  }

  /// Operands of either sign, with exponents from `low` to `high`, and some zeros.
  Entry in_binades(int low, int high) {
    return [=, this](auto, auto) {
      const double significand = std::uniform_real_distribution<double>(1, 1.75)(random);
      const int exponent = std::uniform_int_distribution(low, high)(random);
      return (random() % 2 == 0 ? 1 : -1) *
             (random() % 8 == 0 ? 0 : std::ldexp(significand, exponent));
    };
  }

  std::mt19937_64 random{1};

 private:
  static std::string differences(const HostCase& host, const plan::GemmPlan& plan,
                                 formats::TensorCore core, const std::vector<double>& results) {
    const std::vector<float> emulated =
        plan::emulate(plan, core,
                      {host.a.data(), host.b.data(), host.c.data(), host.operand_scales[0],
                       host.operand_scales[1], host.column_scale.data(), host.bias.data()});
    std::string text;
    int count = 0;
    for (std::size_t at = 0; at < results.size(); ++at) {
      const auto ours = formats::encode(Format::fp32, emulated[at]);
      const auto theirs = formats::encode(Format::fp32, results[at]);
      if (ours == theirs || ++count > 16) continue;
      text += fmt::format("; [{}] is {:08x}, emulated {:08x}", at, theirs, ours);
    }
    if (count == 0) return "";
    return fmt::format("{}, {}: {} of {} differ{}", describe(host.problem, {}),
                       plan::describe(plan), count, results.size(), text);
  }

  std::vector<std::future<std::string>> comparisons_;
};

TEST_F(GemmBits, EveryTileWithWavesInBothDirections) {
  for (GemmCase source : float_loops()) {
    if (source.options.kernel == GemmKernel::mma_sync && on_hopper()) continue;
    source.problem.shape = {200, 264, k_blocks(source.problem.format, 2.3)};
    for (const GemmOptions& options : every_kernel(source.problem)) {
      // Hopper builds FP8 mma.sync from FP16 instructions.
      if (options.kernel == GemmKernel::mma_sync && is_fp8(source.problem.format)) continue;
      source.options = options;
      source.options.sm_limit = source.options.split_k = 1;
      expect_same_bits(source);
    }
  }
}

TEST_F(GemmBits, SplitsClustersAndThePlannersOwnChoice) {
  for (GemmCase source : float_loops()) {
    source.problem.shape = {20, 24, 4500};
    expect_same_bits(source);
    source.options.split_k = 1;
    expect_same_bits(source);
    source.problem.shape = {140, 70, k_blocks(source.problem.format, 6.5)};
    source.problem.a = {Order::column_major, 144};
    source.problem.b = {Order::row_major, 80};
    source.options.split_k = 3;
    source.options.sm_limit = 2;
    if (source.options.kernel != GemmKernel::mma_sync) source.options.cluster_m = 2;
    expect_same_bits(source);
  }
}

TEST_F(GemmBits, BothRoutesOfFp32Split) {
  TJ_REQUIRE_HOPPER();
  for (const Shape& shape : {Shape{130, 8, 4100}, {260, 20, 333}}) {
    GemmCase source{{.shape = shape, .format = Format::fp32_split},
                    {.tile_m = 128, .tile_n = 192, .split_k = 1, .sm_limit = 1}};
    expect_same_bits(source);
    source.a = source.b = in_binades(-30, 0);
    expect_same_bits(source);
  }
}

TEST_F(GemmBits, TheCardsNameIsEnoughToPredictThem) {
  const std::string card = gpu::current_device().name;
  if (cards::find_datasheet(card) == nullptr) GTEST_SKIP() << "needs a card with a datasheet";
  for (const Shape& shape : {Shape{96, 80, 3000}, Shape{2100, 2100, 72}}) {
    const GemmCase source{{.shape = shape, .format = Format::bf16, .output = Format::fp32}};
    const HostCase host(source);
    const auto emulated = emulate_gemm(host.problem, {host.a.data(), host.b.data()}, card);
    EXPECT_TRUE(std::ranges::equal(emulated, results_of(source))) << to_string(shape);
  }
}

TEST_F(GemmBits, Epilogues) {
  const std::vector<Epilogue> epilogues{{.alpha = 0.3F, .bias = true, .relu = true},
                                        {.alpha = 0.3F, .beta = 0.7F},
                                        {.beta = -1.3F, .column_scale = true},
                                        {0.3F, 0.7F, true, true, true, true}};
  for (GemmCase source : float_loops()) {
    source.problem.shape = {24, 40, 200};
    for (const Epilogue& epilogue : epilogues) {
      source.problem.epilogue = epilogue;
      for (const Format output : {Format::fp32, Format::fp16, Format::bf16}) {
        source.problem.output = output;
        for (const int splits : {1, 2}) {
          source.options.split_k = splits;
          expect_same_bits(source);
        }
      }
    }
  }
}

TEST_F(GemmBits, SubnormalsUnderflowOverflowAndSpecialValues) {
  for (GemmCase source : float_loops()) {
    const Format format = source.problem.format;
    const formats::FloatLayout layout = formats::float_layout(format);
    const int normal = layout.least_exponent();
    const int least = normal - std::min(layout.fraction_bits, 10);
    const int greatest = 1 - normal;
    const Entry specials = [&, ordinary = in_binades(-3, 3)](auto i, auto j) {
      constexpr std::array kSpecials{INFINITY, -INFINITY, NAN};
      return random() % 200 == 0 ? kSpecials.at(random() % 3) : ordinary(i, j);
    };
    const std::vector<std::pair<Entry, Entry>> operands{
        {in_binades(least, normal), in_binades(-4, greatest / 2)},
        {in_binades(least / 2 - 6, normal / 2), in_binades(least / 2 - 6, normal / 2)},
        {in_binades(least / 2 - 9, least / 2 - 3), in_binades(least / 2 - 9, least / 2 - 3)},
        {in_binades(greatest / 2 - 3, greatest / 2 + 1),
         in_binades(greatest / 2 - 3, greatest / 2)},
        {in_binades(least, greatest), in_binades(least, 0)},
        {specials, specials}};
    source.options.split_k = 1;
    for (const auto& [a, b] : operands) {
      source.a = a;
      source.b = b;
      for (const std::int64_t k : {std::int64_t{3}, k_blocks(format, 1.4)}) {
        source.problem.shape = {48, 48, k};
        expect_same_bits(source);
      }
    }
  }
}

TEST_F(GemmBits, Fp32OperandsOnTheirWayToTf32) {
  std::vector<std::uint32_t> words;
  for (const std::uint32_t high : {0x3f800000, 0x3f802000, 0x00000000, 0x00002000, 0x007fe000,
                                   0x7f7fe000, 0x7f800000, 0x7fffe000}) {
    for (const std::uint32_t low : {0x0000, 0x0fff, 0x1000, 0x1001}) words.push_back(high | low);
  }
  for (GemmCase source : float_loops()) {
    if (bits(source.problem.format) != 32) continue;
    source.problem.shape = {std::ssize(words), 1, 4};
    source.b = [](auto, auto) { return 1; };
    for (const std::uint32_t sign : {0U, 1U << 31}) {
      HostCase host(source);
      std::ranges::fill(host.a, 0);
      for (std::size_t i = 0; i < words.size(); ++i) {
        const std::uint32_t word = sign | words[i];
        std::memcpy(&host.a[16 * i], &word, sizeof word);
      }
      expect_same_bits(host, source.options);
    }
  }
}

}  // namespace
}  // namespace tj::test
