#include <gmock/gmock.h>

#include "support/require_gpu.hpp"
#include "tensorjoule/workloads/sparse.hpp"

namespace tj {
namespace {

TEST(SparseStudyOnGpu, VerifiesAndComparesAtAShapeThatCusparseLtMustPad) {
  TJ_REQUIRE_HOPPER();
  GemmStudyOptions products{.shapes = {{70, 523, 1001}},
                            .formats = {Format::bf16},
                            .protocol = Protocol::quick(),
                            .search_effort = 0.2,
                            .recipes = {Recipe::plain, Recipe::w8a8},
                            .cold = true};
  products.protocol.trials = 2;
  products.protocol.trial_seconds = 0.2;
  products.protocol.whole_swings = false;
  const std::vector<Json> rows = study_sparse({products}).rows;
  ASSERT_GE(rows.size(), 4U);
  for (const Json& row : rows) {
    EXPECT_EQ(row.at("verified"), true) << row.dump();
    EXPECT_EQ(row.contains("versus_dense"), row.at("impl") == "own") << row.dump();
  }
  if (rows.size() == 4) {
    EXPECT_THAT(rows[0].at("warnings").dump(), testing::HasSubstr("nvidia-cusparselt"));
  } else {
    EXPECT_EQ(rows[0].at("versus").at("impl"), "cusparselt");
    EXPECT_THAT(rows[4].at("kernel").dump(), testing::HasSubstr("padded"));
  }
}

TEST(SparseStudyOnGpu, ReplaysASearchedProductInAGraph) {
  TJ_REQUIRE_HOPPER();
  GemmStudyOptions products{
      .shapes = {{2048, 4096, 4096}}, .formats = {Format::fp16}, .protocol = Protocol::quick()};
  products.protocol.trials = 2;
  products.protocol.trial_seconds = 0.55;
  products.protocol.whole_swings = false;
  const std::vector<Json> rows = study_sparse({products}).rows;
  ASSERT_GE(rows.size(), 2U);
  for (const Json& row : rows) EXPECT_EQ(row.at("verified"), true) << row.dump();
}

}  // namespace
}  // namespace tj
