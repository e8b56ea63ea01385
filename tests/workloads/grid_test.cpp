#include "tensorjoule/workloads/grid.hpp"

#include <gtest/gtest.h>

#include "tensorjoule/core/error.hpp"

namespace tj {
namespace {

// The expected figures are the A100 study's, to the digits that it prints.

TEST(GridStudy, GivesTheStudysProduct) {
  const Json row = study_grid_gemm({.shapes = {{8192, 8192, 8192}}}).rows.at(0);
  EXPECT_EQ(row["evidence"], "modelled");
  EXPECT_EQ(row["steps"], "118953083721334");
  EXPECT_NEAR(row["joules"], 0.118953, 5e-7);
  EXPECT_NEAR(row["dally_mac_joules"], 0.087961, 5e-7);
  EXPECT_NEAR(row["versus_dally"], 1.35, 5e-3);
}

TEST(GridStudy, GivesTheStudysThirdTable) {
  const struct {
    int batch;
    double intensity, joules, versus_full, small_ram;
  } table[] = {{60000, 46.21, 0.133503, 1.000, 1.289060},
               {64, 25.11, 0.073034, 0.547, 1.236646},
               {16, 45.63, 0.134310, 1.006, 1.311717},
               {4, 141.40, 0.435668, 3.263, 1.668119},
               {1, 461.52, 1.673598, 12.536, 3.124118}};
  const std::vector<Json> rows = study_grid_mlp({}).rows;
  ASSERT_EQ(rows.size(), std::size(table));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(rows[i]["batch"], table[i].batch);
    EXPECT_NEAR(rows[i]["steps_per_read"], table[i].intensity, 5e-3);
    EXPECT_NEAR(rows[i]["joules"], table[i].joules, 5e-7);
    EXPECT_NEAR(rows[i]["versus_full_batch"], table[i].versus_full, 5e-4);
    EXPECT_NEAR(rows[i]["small_ram_joules"], table[i].small_ram, 5e-7);
    EXPECT_NEAR(rows[i]["mac_only_joules"], 0.155335, 5e-7);
    EXPECT_NEAR(rows[i]["dally_mac_joules"], 0.114864, 5e-7);
  }
  EXPECT_NEAR(std::stod(rows[0]["footprint_cells"].get<std::string>()), 509.6e6, 5e4);
  EXPECT_NEAR(std::stod(rows[1]["footprint_cells"].get<std::string>()), 60.1e6, 5e4);
}

TEST(GridStudy, LeavesOutDefaultBatchesLargerThanTheData) {
  EXPECT_EQ(study_grid_mlp({.layers = {4, 3}, .examples = 16}).rows.size(), 3U);
}

TEST(GridStudy, ComparesWithTheFullBatchWhereverItIsListed) {
  const std::vector<Json> rows = study_grid_mlp({.batches = {64, 60000}}).rows;
  EXPECT_NEAR(rows.at(0).at("versus_full_batch"), 0.547, 5e-4);
  EXPECT_EQ(rows.at(1).at("versus_full_batch"), 1.0);
  EXPECT_FALSE(study_grid_mlp({.batches = {64}}).rows.at(0).contains("versus_full_batch"));
}

TEST(GridStudy, RefusesAnUnknownSchedule) {
  EXPECT_THROW(study_grid_gemm({.shapes = {{4, 4, 4}}, .schedules = {"best"}}), Error);
}

TEST(GridStudy, ALongSearchReportsProgressAndCanBeStopped) {
  struct Stop {};
  for (const char* schedule : {"sa-cache", "nested"}) {
    int reports = 0;
    const auto stop_soon = [&](std::string_view step) {
      if (step.ends_with("candidates priced") && ++reports == 2) throw Stop{};
    };
    EXPECT_THROW(
        study_grid_mlp({.layers = std::vector<std::int64_t>(64, 5040), .schedules = {schedule}},
                       {.on_progress = stop_soon}),
        Stop);
  }
}

}  // namespace
}  // namespace tj
