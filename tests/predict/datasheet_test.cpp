#include "cards/datasheet.hpp"

#include <gtest/gtest.h>

#include <map>

#include "support/refuses.hpp"
#include "tensorjoule/formats/tensor_core.hpp"

namespace tj::predict {
namespace {

cards::CardFormat format_of(const char* gpu, const char* format) {
  return cards::find_datasheet(gpu)->format(format);
}

TEST(Datasheet, KnowsCardsAndFormatsByTheirUsualNames) {
  EXPECT_EQ(cards::find_datasheet("NVIDIA H100 80GB HBM3"), cards::find_datasheet(" H100"));
  EXPECT_EQ(cards::find_datasheet("NVIDIA H100 PCIe"), nullptr);      // it has 114 SMs
  EXPECT_EQ(cards::find_datasheet("h200")->card.l2_bytes, 60 << 20);  // as the card reports
  EXPECT_EQ(format_of("a100", "BFloat16").name, "bf16");
  EXPECT_DOUBLE_EQ(format_of("h100", "fp32-split").peak_ops, 989.4e12 / 3);
  EXPECT_DOUBLE_EQ(format_of("h100", "int4").peak_ops, 1978.9e12);
  EXPECT_EQ(format_of("b200", "FP4").operand_bits, 4);
  EXPECT_TRUE(refuses([] { format_of("v100", "bf16"); }, {"V100", "bf16", ": fp64 fp32 fp16"}));
  EXPECT_TRUE(refuses([] { format_of("a100", "fp8"); }, {"fp8", "tf32", "b1"}));
}

TEST(Datasheet, RatesFollowFromTheSmsAndTheClock) {
  // MACs a cycle in an SM: on the FP32 cores, and in FP16 with FP32 sums.
  const std::map<std::string_view, std::pair<int, int>> widths{
      {"v100", {64, 512}},       {"t4", {64, 512}},     {"a100", {64, 1024}},
      {"a100-80gb", {64, 1024}}, {"l4", {128, 512}},    {"l40s", {128, 512}},
      {"rtx4090", {128, 256}},   {"h100", {128, 2048}}, {"h200", {128, 2048}},
      {"b200", {128, 4096}}};
  for (const cards::Datasheet& sheet : cards::datasheets()) {
    const auto [plain, tensor] = widths.at(sheet.name);
    const double ops_per_width = 2 * sheet.card.sm_count * sheet.boost_hertz;
    EXPECT_NEAR(sheet.format("fp32").peak_ops / (plain * ops_per_width), 1, 0.01) << sheet.name;
    // From Hopper on, the tensor cores are rated at a clock below the boost.
    const double slack = sheet.card.compute_capability >= 90 ? 0.08 : 0.015;
    for (const cards::CardFormat& format : sheet.formats) {
      if (!format.tensor_cores || format.operand_bits < 8 || format.operand_bits > 32) continue;
      if (format.name == "fp32-split") continue;
      const bool doubled = sheet.name == "rtx4090" && format.name == "int8";
      const double width = tensor * 16.0 / format.operand_bits * (doubled ? 2 : 1);
      EXPECT_NEAR(format.peak_ops / (width * ops_per_width), 1, slack) << sheet.name << format.name;
    }
  }
}

TEST(Datasheet, HasEveryCardAndFormatWhoseSumsAreModelled) {
  for (const std::string_view gpu : formats::tensor_core_gpus()) {
    const cards::Datasheet* sheet = cards::find_datasheet(gpu);
    ASSERT_NE(sheet, nullptr) << gpu;
    const formats::TensorCore core = formats::parse_tensor_core(gpu);
    EXPECT_EQ(formats::parse_tensor_core(sheet->driver_names.front()), core);
    for (const formats::Encoding encoding : formats::kEncodings) {
      if (!multiplies(core, {encoding})) continue;
      EXPECT_TRUE(sheet->format(name(encoding)).tensor_cores) << gpu;
    }
  }
}

}  // namespace
}  // namespace tj::predict
