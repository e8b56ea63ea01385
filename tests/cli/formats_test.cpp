#include <gmock/gmock.h>

#include "program.hpp"
#include "tensorjoule/record.hpp"

namespace tj {
namespace {

class FormatsCommand : public Program {
 protected:
  std::vector<Json> rows(const std::string& arguments) {
    const Outcome outcome = run("formats " + arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse_record(outcome.out, arguments).rows;
  }

  Json column(const std::string& arguments, const char* key) {
    Json values = Json::array();
    for (const Json& row : rows(arguments)) values.push_back(row.at(key));
    return values;
  }
};

TEST_F(FormatsCommand, ListsRoundsAndDecodes) {
  EXPECT_THAT(run("formats").out, testing::ContainsRegex("e4m3 +8 +4 +3 +448 "));
  EXPECT_EQ(column("round E4M3 0.1 -464 465 -inf", "value"), Json({0.1015625, -448, "nan", "nan"}));
  EXPECT_EQ(column("round fp8-e4m3 465 -inf --saturate", "code"), Json::array({"0x7e", "0xfe"}));
  EXPECT_EQ(column("round torch.float16 1e999 -.3 --rounding toward-zero", "value"),
            Json::array({"inf", -0.2998046875}));
  EXPECT_EQ(column("round mxfp4 0.3 7", "value"), Json({0.5, 6}));
  EXPECT_EQ(column("round mxfp4 0.3 7 --scale-rule nvidia", "value"), Json({0, 8}));
  EXPECT_EQ(column("decode int4 0xf 0b111 8", "value"), Json({-1, 7, -8}));
}

TEST_F(FormatsCommand, ProductsAreLabelledAndHaveNoEnergy) {
  const std::string dot = "dot --format bf16 --a '-1, 0x1p-12' --b '[1 0x1p-13]' --c 1 --gpu ";
  EXPECT_EQ(column(dot + "H200", "value"), Json({0x1p-25}));
  EXPECT_EQ(column(dot + "a100", "value"), Json({0.0}));

  const auto products = rows("matmul 16x16x256 --format mxfp8,mxfp6-e3m2,mxfp4 --scale-rule ocp");
  ASSERT_EQ(products.size(), 3U);
  double previous = 0.02;
  for (const Json& row : products) {
    EXPECT_EQ(row.at("emulated"), true);
    EXPECT_FALSE(row.contains("joules"));
    EXPECT_THAT(row.at("relative_error").get<double>(),
                testing::AllOf(testing::Gt(previous), testing::Lt(0.2)));
    previous = row.at("relative_error");
  }
  EXPECT_THAT(run("formats matmul 8").out, testing::StartsWith("Emulated"));
}

TEST_F(FormatsCommand, Nvfp4ShowsBothOfItsScales) {
  EXPECT_THAT(run("formats").out, testing::ContainsRegex("e2m1 .* mxfp4, nvfp4"));
  const Json row = rows("round NVFP4 10 -42").at(0);
  EXPECT_EQ(row.at("value"), 10.5);
  EXPECT_EQ(row.at("scale"), 448);
  EXPECT_EQ(row.at("scale_code"), "0x7e");
  EXPECT_EQ(row.at("tensor_scale"), 1.0 / 64);
  EXPECT_FALSE(row.contains("scale_rule"));
  EXPECT_TRUE(fails("formats decode nvfp4 1", 2, "scales as e4m3"));
}

TEST_F(FormatsCommand, ACardMultipliesItsOwnFormatsByDefault) {
  EXPECT_EQ(column("matmul 4 --gpu v100", "format"), Json::array({"fp16", "nvfp4"}));
  EXPECT_EQ(column("matmul 4 --gpu b200", "format"), Json({"tf32", "bf16", "fp16"}));
  EXPECT_EQ(column("matmul 4 --gpu L40S --format e4m3", "tensor_core"), Json({"ada"}));
  EXPECT_TRUE(fails("formats matmul 4 --gpu b200 --format e4m3", 2, "no recording"));
}

TEST_F(FormatsCommand, ReadsBackTheMatrixThatItWrote) {
  rows("matmul 8x8x4 --format fp16 --out c.npy");
  EXPECT_EQ(column("matmul --a c.npy --b c.npy --c c.npy --format tf32", "shape"), Json({"8x8x8"}));
  const auto found = rows("analyse c.npy --format fp32,int4");
  EXPECT_EQ(found.at(0).at("relative_error"), 0);
  EXPECT_EQ(found.at(1).at("type"), "fp32[8, 8]");
  EXPECT_LT(found.at(1).at("scaled_relative_error"), found.at(1).at("relative_error"));
}

TEST_F(FormatsCommand, AnalysesEachTensorOfASafetensorsFile) {
  std::string header = R"({"big":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]},)"
                       R"("ones":{"dtype":"I8","shape":[],"data_offsets":[4,5]}})";
  header.resize(120, ' ');
  write_file_atomically(folder / "net",
                        std::string("x\0\0\0\0\0\0\0", 8) + header + "\x80\x3f\x80\x44\x01");
  EXPECT_EQ(column("analyse net --format e4m3", "overflow_share"), Json({0.5, 0}));
  EXPECT_EQ(column("analyse net --format e4m3 --tensor ones", "best_scale"), Json({1}));
  EXPECT_TRUE(fails("formats analyse net --tensor small", 2, "big, ones"));
  EXPECT_TRUE(fails("formats matmul --a net --b net", 2, "2 tensors"));
}

TEST_F(FormatsCommand, NamesBadInput) {
  EXPECT_TRUE(fails("formats round fp8 1", 2, "e4m3 or e5m2"));
  EXPECT_TRUE(fails("formats round fp16 1,5", 2, "not a number"));
  EXPECT_TRUE(fails("formats round e2m1 nan", 2, "NaN"));
  EXPECT_TRUE(fails("formats decode e4m3 0x100", 2, "8 bits"));
  EXPECT_TRUE(fails("formats dot --format fp16 --a 1,,2 --b 1,2", 2, "not a number"));
  EXPECT_TRUE(fails("formats dot --format fp16 --a 1 --b 1,2", 2, "b has 2"));
  EXPECT_TRUE(fails("formats dot --format e4m3 --gpu a100 --a 1 --b 1", 2, "e4m3"));
  EXPECT_TRUE(fails("formats matmul 100000", 2, "too large"));
  EXPECT_TRUE(fails("formats matmul 8 --out c.npy", 2, "one format"));
  EXPECT_TRUE(fails("formats analyse missing.npy", 2, "missing.npy"));
}

TEST_F(FormatsCommand, JsonCountsBeforeTheSubcommandToo) {
  EXPECT_TRUE(run("formats --json round fp16 1").out.starts_with("{"));
  EXPECT_FALSE(run("formats round fp16 1").out.starts_with("{"));
}

TEST_F(FormatsCommand, ADashIsStandardInput) {
  ASSERT_EQ(run("formats matmul 3 --format fp16 --out c.npy").status, 0);
  EXPECT_NE(run("formats analyse - < c.npy").out.find("fp32[3, 3]"), std::string::npos);
}

TEST_F(Program, SaysOnceThatTheFormatMxfp6IsNotTheRecipes) {
  const Outcome bare = run("formats matmul 32 --format MXFP6");
  EXPECT_EQ(bare.status, 0);
  EXPECT_THAT(bare.out, testing::HasSubstr("mxfp6-e2m3"));
  EXPECT_EQ(
      bare.err,
      "tensorjoule: warning: here mxfp6 means mxfp6-e2m3; the recipe mxfp6 stores mxfp6-e3m2\n");
  EXPECT_EQ(run("formats round mxfp6-e2m3 1").err, "");
}

}  // namespace
}  // namespace tj
