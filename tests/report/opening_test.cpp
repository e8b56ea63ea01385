#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "report/rivals.hpp"
#include "report/rows.hpp"
#include "report/sections.hpp"
#include "support/synthetic_record.hpp"
#include "tensorjoule/report.hpp"

namespace tj::report {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Ours costs `ratio` times as much as the library's, in time and in energy.
void add_rivals(Record& record, const Json& work, const char* library, double ratio) {
  Json ours = synthetic::gemm_row("fp16", "own", ratio * 1e-3, 2e-4);
  Json theirs = synthetic::gemm_row("fp16", library, 1e-3, 2e-4);
  ours.update(work);
  theirs.update(work);
  theirs.erase("recipe");
  record.rows.push_back(synthetic::against(ours, theirs));
  record.rows.push_back(theirs);
}

/// It loses in TF32 by 1.10×, and in a convolution by 1.25×.
Record with_every_workload() {
  Record record = synthetic::full_record();
  add_rivals(record, {{"shape", "16x28672x4096"}, {"recipe", "w4a16"}, {"cold", true}}, "cublaslt",
             0.4);
  add_rivals(record, {{"workload", "conv"}, {"shape", "a stem"}}, "cudnn", 1.25);
  add_rivals(record, {{"sparse", true}}, "cusparselt", 0.8);
  record.rows.end()[-2]["versus_dense"] = {{"net_joules_ratio", 0.7}};
  return record;
}

Section opening_of(const Record& record) { return study_sections(sort_results(record)).front(); }

std::string sentence_on_rivals(const Record& record) {
  return rivals_finding(sort_results(record)).value_or(Finding()).sentence;
}

std::vector<std::string> figures_of(const Section& section) {
  std::vector<std::string> figures;
  figures.reserve(section.findings.size());
  for (const Finding& finding : section.findings) figures.push_back(finding.figure);
  return figures;
}

TEST(Opening, HasSixFindingsAndAChartThatNoSectionRepeats) {
  const std::vector<Section> sections = study_sections(sort_results(with_every_workload()));
  const Section& opening = sections.at(0);
  EXPECT_THAT(figures_of(opening),
              ElementsAre("200×", "10 won, 2 lost", "0.40×", "0.70×", "213×", "0.20×"));
  EXPECT_EQ(opening.findings.at(3).section_id, "sparsity");
  EXPECT_THAT(opening.charts, ElementsAre(testing::Field(&Chart::title, HasSubstr("by format"))));

  const Section& precision = sections.at(1);
  EXPECT_THAT(figures_of(precision), ElementsAre("0.25×")) << "FP32 split, which came seventh";
  EXPECT_THAT(precision.charts, IsEmpty());
}

TEST(Opening, OfAnyOneWorkloadHasAFindingAndAChart) {
  const Record whole = with_every_workload();
  for (const char* name : {"gemm", "sparse", "conv", "mlp", "probe", "train"}) {
    const Section opening = opening_of(merge_records({whole}, Selection({name})));
    EXPECT_THAT(opening.findings, Not(IsEmpty())) << name;
    EXPECT_EQ(opening.charts.size(), 1) << name;
  }
}

TEST(Opening, TellsApartAConvolutionsFormatsInItsChart) {
  Record record;
  for (const char* format : {"fp16", "e4m3"}) {
    add_rivals(
        record,
        {{"workload", "conv"}, {"shape", "256x14x14x256, 256 filters 3x3"}, {"format", format}},
        "cudnn", 0.9);
  }
  EXPECT_THAT(to_html(record),
              AllOf(HasSubstr(">Layer 1, E4M3</text>"), HasSubstr("Layer 1 is 256x14x14x256")));
}

TEST(Opening, IsLeftOutWhereThereIsNothingToFind) {
  const Record record = {{{"incomplete", true}}, {synthetic::gemm_row("fp16", "own", 1e-3, 0)}};
  EXPECT_THAT(to_html(record), AllOf(Not(HasSubstr(R"(id="findings")")), HasSubstr("by format")));
  EXPECT_THAT(to_brief(record), AllOf(HasSubstr("interrupted"), HasSubstr("500 ± 10 mJ")));
}

TEST(Opening, NamesTheWorstLossesFirstAndCountsTheRest) {
  Record record = with_every_workload();
  EXPECT_THAT(sentence_on_rivals(record),
              HasSubstr("less energy in 10 of 14 cases, and more in 2; in the rest it is too close "
                        "to call. They lose in energy on the FP16 convolution “a stem” (1.25× "
                        "cuDNN's) and the 8192³ product in TF32 (1.10× cuBLASLt's)."));
  add_rivals(record, {{"shape", "64x64x64"}}, "cublaslt", 2);
  EXPECT_THAT(sentence_on_rivals(record),
              HasSubstr("on the 64³ product in FP16 (2.00× cuBLASLt's), the FP16 convolution “a "
                        "stem” (1.25× cuDNN's) and 1 more case."));
}

TEST(Opening, TellsALossInTimeAloneOrOnAnotherCard) {
  Record cheap;
  add_rivals(cheap, Json::object(), "cublaslt", 0.5);
  EXPECT_THAT(sentence_on_rivals(cheap),
              AllOf(HasSubstr("1 of 1 case, and more in none."), Not(HasSubstr("lose in"))));
  Record slow = {{{"gpu", "Other"}}, cheap.rows};
  slow.rows[0]["versus"].update({{"seconds_ratio", 1.5}, {"seconds_ratio_interval", {1.4, 1.6}}});
  EXPECT_THAT(sentence_on_rivals(merge_records({cheap, slow}, {})),
              HasSubstr("lose only in time on the 8192³ product in FP16 on the Other (1.50×"));
}

TEST(Opening, CountsNoDoubtfulRowAndNoneOfOurOwnKernelsAsALibrary) {
  for (const int doubtful : {0, 1}) {
    Record record;
    add_rivals(record, Json::object(), "cublaslt", 2);
    record.rows[doubtful]["trusted"] = false;
    EXPECT_EQ(sentence_on_rivals(record), "");
  }
  const Json dense = synthetic::mlp_row(16, "dense", 2, 200);
  const Json sparse = synthetic::against(synthetic::mlp_row(16, "own", 1, 200), dense);
  EXPECT_EQ(sentence_on_rivals({.rows = {sparse, dense}}), "");
}

TEST(Opening, HasALineForEachKindOfWork) {
  Section section;
  add_rivals_table(section, sort_results(with_every_workload()));
  EXPECT_THAT(
      markdown_text({.sections = {section}}),
      HasSubstr("| Matrix products | cuBLASLt | 0.80× to 1.10× | 0.80× to 1.10× | 2 | 2 | 1 |\n"
                "| Split formats | cuBLASLt | 0.25× | 0.25× | 1 | 0 | 0 |\n"
                "| Narrow weights | cuBLASLt | 0.40× | 0.40× | 1 | 0 | 0 |\n"
                "| Sparse products | cuSPARSELt | 0.80× | 0.80× | 1 | 0 | 0 |\n"
                "| Convolutions | cuDNN | 1.25× | 1.25× | 0 | 0 | 1 |\n"
                "| A whole network | cuBLASLt | 0.25× | 0.25× | 5 | 0 | 0 |\n"));
}

TEST(Brief, HoldsTheWholeOpening) {
  EXPECT_THAT(to_brief(with_every_workload(), 57),
              AllOf(HasSubstr("- 200× the energy"), HasSubstr("A whole network"),
                    Not(HasSubstr("more lines")), Not(HasSubstr("One 8192³ product"))));
}

TEST(Brief, LeavesTheSectionsToTheSummary) {
  Record record;
  add_rivals(record, {{"workload", "conv"}}, "cudnn", 0.9);
  const std::string brief = to_brief(record);
  const std::string summary = to_summary(record);
  for (const char* text : {"One convolution", "our FP16 convolution takes 0.90×"}) {
    EXPECT_THAT(brief, Not(HasSubstr(text)));
    EXPECT_THAT(summary, HasSubstr(text));
  }
}

TEST(Brief, KeepsToItsLinesWhateverTheDocumentHolds) {
  const std::vector<std::string> many(70, "text");
  const Table table{"Table", "", Prominence::main, {{.columns = {{"Column", Align::left, many}}}}};
  for (const std::size_t findings : {1, 70}) {
    const Section section{.tables = {table, table},
                          .findings = std::vector(findings, Finding{"2×", "the energy"}),
                          .opens = true};
    const Document document{.provenance = many, .notices = many, .sections = {section}};
    for (int most = 0; most < 60; most += 7) {
      EXPECT_LE(std::ranges::count(terminal_brief(document, most), '\n'), most);
    }
    const std::string brief = terminal_brief(document, 60);
    EXPECT_EQ(std::ranges::count(brief, '\n'), 60);
    EXPECT_THAT(brief, AllOf(HasSubstr("- 2× the energy"), testing::EndsWith("more lines\n")));
  }
}

}  // namespace
}  // namespace tj::report
