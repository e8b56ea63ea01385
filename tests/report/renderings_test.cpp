#include <gmock/gmock.h>

#include <random>

#include "report/rows.hpp"
#include "support/refuses.hpp"
#include "support/synthetic_record.hpp"
#include "tensorjoule/report.hpp"

namespace tj {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Json& own_row(Record& record, const char* format) {
  return *std::ranges::find_if(record.rows, [&](const Json& row) {
    return row.at("format") == format && row.at("impl") == "own";
  });
}

TEST(Findings, AreComputedFromTheRecord) {
  Record record = synthetic::record();
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("costs 50.0 mJ net in 1-bit and 10.0 J in FP32"),
                    HasSubstr("Multiplying two 8192×8192 matrices"),
                    HasSubstr("2.13 mJ gross for each image in batches of 1, and 10.0 µJ in"),
                    HasSubstr("800 ms, 96.0 J gross and 16.0 J net at batch 16"),
                    HasSubstr("answered in 10.7 µs. (measured)")));
  EXPECT_THAT(to_html(record),
              AllOf(HasSubstr("<strong>200×</strong>"), HasSubstr("10.0\u00A0J in FP32")));
  own_row(record, "b1")["net_joules"] = 0.025;
  EXPECT_THAT(to_html(record), HasSubstr("<strong>400×</strong>"));
}

TEST(Findings, DoNotTakeTwoSeedsForTwoBatchSizes) {
  Record record;
  for (const int seed : {1, 2}) {
    record.rows.push_back(synthetic::mlp_row(16, "own", 0.04 * seed, 200));
    record.rows.back()["seed"] = seed;
  }
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("One pass of"), Not(HasSubstr("in batches of"))));
}

TEST(Findings, DoNotRestOnDoubtfulRows) {
  Record record = synthetic::record();
  own_row(record, "b1").update({{"trusted", false}, {"warnings", {"the card was shared"}}});
  EXPECT_THAT(to_html(record),
              AllOf(HasSubstr("375\u00A0mJ net in INT4"), Not(HasSubstr("net in 1-bit")),
                    HasSubstr("8192³ 1-bit, own †: the card was shared")));
}

TEST(Tables, SetTheThreeKindsOfEvidenceSideBySide) {
  Record record = synthetic::record();
  const Json product = {{"workload", "gemm"}, {"shape", "8192x8192x8192"}};
  record.rows.emplace_back(product).update({{"evidence", "literature"},
                                            {"basis", "measurement"},
                                            {"format", "b1"},
                                            {"seconds", 1e-3},
                                            {"net_joules", 0.2}});
  record.rows.emplace_back(product).update(
      {{"evidence", "modelled"}, {"schedule", "sa-cache"}, {"joules", 0.1}});
  EXPECT_THAT(
      to_markdown(record),
      AllOf(
          HasSubstr("| Power (Synthetic GPU, measured) | Error (Synthetic GPU, measured) | "
                    "Time (A100 study, literature) | Net (A100 study, literature) | "
                    "sa-cache (Grid, modelled) |"),
          HasSubstr("| 1-bit | own | 100 ± 2 µs | 60.0 ± 1.2 mJ | 50.0 ± 1.0 mJ | 600 W | exact | "
                    "1.00 ms | 200 mJ | 100 mJ |"),
          HasSubstr("| 1-bit | own |  |  |  |  | 0.10× | 0.25× | 0.50× |")));
}

TEST(Tables, ShareAPassAmongItsBatchesAndImages) {
  // 10 ms, 2 J gross and 1 J net, over 938 batches and 60,000 images.
  EXPECT_THAT(to_markdown(synthetic::record()),
              HasSubstr("| 64 | own | 10.7 µs | 33.3 µJ | 16.7 µJ | 11,256 | 717.9 GMAC |"));
}

TEST(Page, HasChartsWithErrorBarsAndNeedsNothingElse) {
  EXPECT_THAT(to_html(synthetic::record()),
              AllOf(HasSubstr(R"(aria-label="Gross energy per image")"),
                    HasSubstr(R"(aria-label="Net energy per image")"),
                    HasSubstr(R"(aria-label="Latency of a batch")"), HasSubstr(R"(class="bar")"),
                    Not(HasSubstr("//")), Not(HasSubstr("src=")), Not(HasSubstr("url("))));
}

TEST(Page, ChartsTheWholeErrorOfPlainProductsAlone) {
  Record record = {.environment = synthetic::record().environment};
  for (const char* format : {"int8", "fp64", "e4m3"}) {
    record.rows.push_back(synthetic::gemm_row(format, "own", 1e-3, 0));
    record.rows.back()["shape"] = "512x512x256";
  }
  record.rows.back()["accumulation"] = "fast";
  report::add_derived_rows(record);
  report::add_derived_rows(record);
  ASSERT_EQ(record.rows.size(), 5);
  EXPECT_EQ(record.rows[3].at("evidence"), "modelled");
  EXPECT_NEAR(record.rows[3].at("relative_error"), 0.01, 0.002);
  EXPECT_GT(record.rows[4].at("relative_error"), 0);
  EXPECT_THAT(to_html(record), HasSubstr(R"(aria-label="Energy against error")"));
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("Whole error (modelled)"), Not(HasSubstr("Other work"))));
}

TEST(Page, SaysWhenImagesWereSyntheticOrKernelsSkipped) {
  Record record = synthetic::record();
  EXPECT_THAT(to_html(record), Not(HasSubstr(R"(class="notice")")));
  record.rows.back()["data"] = "synthetic";
  record.environment["skipped"] = {"e4m3 GEMM, own: needs Hopper"};
  EXPECT_THAT(to_html(record), AllOf(HasSubstr("synthetic images"), HasSubstr("needs Hopper")));
}

TEST(Page, GivesASharedWarningOnce) {
  Record record = synthetic::record();
  for (int row = 0; row < 5; ++row) record.rows[row]["warnings"] = {"it was hot"};
  EXPECT_THAT(to_markdown(record), HasSubstr("FP32 split, own and 2 more rows: it was hot\n"));
}

TEST(Renderings, UsersTextStaysText) {
  const std::string text = "=<b>\"a|*b*\x1b";
  Record record = synthetic::full_record(text);
  for (Json& row : record.rows) {
    for (const char* key : {"precision", "instruction", "direction", "gpu"}) {
      if (row.contains(key)) row[key] = text;
    }
  }
  own_row(record, "fp16").update({{"format", text}, {"impl", text}, {"warnings", {text}}});
  record.rows.push_back({{"evidence", "measured"}, {"workload", "run"}, {"label", text}});
  EXPECT_THAT(to_html(record),
              AllOf(HasSubstr("=&lt;b&gt;&quot;a"), Not(HasSubstr("<b>")), Not(HasSubstr("<B>"))));
  EXPECT_THAT(to_markdown(record), AllOf(HasSubstr(R"(\<b\>"a\|\*b\*)"), Not(HasSubstr("<b>"))));
  EXPECT_THAT(to_csv(record), AllOf(HasSubstr(R"(,"'=<b>""a|)"), Not(HasSubstr(",\"="))));
  EXPECT_THAT(to_summary(record), Not(HasSubstr("\x1b")));
}

TEST(Renderings, UsersTextMakesNoLinkListOrTerminalCommand) {
  Record record;
  for (const char* text : {"https://a.test www.a.test", "- a", "1. a",
                           "a\xC2\x9B"
                           "2J"}) {
    record.rows.push_back({{"evidence", "literature"}, {"source", text}});
  }
  EXPECT_THAT(to_markdown(record),
              HasSubstr("- https\\://a.test www\\.a.test\n- \\- a\n- 1\\. a\n- a 2J\n"));
}

TEST(Renderings, HoldNoControlCodeAndNothingThatXmlForbids) {
  const std::string label =
      "a\x1b"
      "b\xE2\x80\xAE"  // U+202E, which reverses what follows
      "c\xEF\xBF\xBF"  // U+FFFF
      "d\xFF"
      "e\xED\xA0\x80é😀";  // half a surrogate pair
  const Record record = {
      .rows = {synthetic::with_costs(
          {{"evidence", "measured"}, {"workload", "run"}, {"label", label}}, 1, 200)}};
  for (const auto rendering : {to_html, to_markdown, to_summary, to_csv,
                               +[](const Record& whole) { return to_brief(whole); }}) {
    EXPECT_THAT(rendering(record), AllOf(HasSubstr("a b c\uFFFDd\uFFFDe\uFFFDé😀"),
                                         Not(HasSubstr("\x1b")), Not(HasSubstr("\xEF\xBF\xBF"))));
  }
}

TEST(Csv, NoCellIsAFormulaWhicheverSeparatorTheSpreadsheetExpects) {
  const auto cell = [](const char* label) {
    const std::string csv = to_csv({.rows = {Json{{"label", label}}}});
    return csv.substr(csv.rfind(",,") + 2);
  };
  EXPECT_EQ(cell("+1"), "'+1\r\n");
  EXPECT_EQ(cell(" @A1"), " '@A1\r\n");
  EXPECT_EQ(cell("a;=1\n-2"), "\"a;'=1\n'-2\"\r\n");
  EXPECT_EQ(cell("a-b = c"), "a-b = c\r\n");
}

TEST(Csv, FlattensRowsAndLeavesGapsEmpty) {
  const Record record = {{{"gpu", "Card"}},
                         {{{"evidence", "modelled"}, {"steps", "18446744073709551617"}},
                          {{"evidence", "measured"},
                           {"net_joules", -0.5},
                           {"joules_interval", {1, 2}},
                           {"telemetry", {{"reasons", {"a", "b"}}}},
                           {"trials", {{{"calls", 1}}}}}}};
  EXPECT_EQ(to_csv(record),
            "evidence,workload,gpu,shape,layers,batch,format,impl,schedule,seconds,joules,"
            "net_joules,steps,joules_interval_low,joules_interval_high,telemetry.reasons\r\n"
            "modelled,,,,,,,,,,,,18446744073709551617,,,\r\n"
            "measured,,Card,,,,,,,,,-0.5,,1,2,\"a; b\"\r\n");
}

TEST(Renderings, SurviveAnyValueInAnyField) {
  const Json odd = Json::parse(R"([null, true, 0, -1, 1e308, 1e-308, "", "x", [], [0, "x"], {}])");
  const Record clean = synthetic::full_record();
  std::mt19937 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    Record record = clean;
    const auto damage = [&](Json& object) {
      for (Json& value : object) {
        if (random() % 12 == 0) value = odd[random() % odd.size()];
      }
    };
    damage(record.environment);
    std::ranges::for_each(record.rows, damage);
    const std::string page = to_html(record);
    EXPECT_THAT(page, AllOf(HasSubstr("</html>"), Not(HasSubstr("nan ")), Not(HasSubstr("inf ")),
                            Not(HasSubstr("nan×")), Not(HasSubstr("inf×"))));
    EXPECT_FALSE(to_csv(record).empty());
  }
  EXPECT_THAT(to_html({}), HasSubstr("</html>"));
}

TEST(Renderings, RefuseTooManyRows) {
  const Record record = {.rows = std::vector<Json>(5001, Json::object())};
  EXPECT_TRUE(refuses([&] { to_html(record); }, {"5000 rows"}));
}

}  // namespace
}  // namespace tj
