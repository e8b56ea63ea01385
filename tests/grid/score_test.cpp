#include <gmock/gmock.h>

#include "programs.hpp"
#include "support/refuses.hpp"

namespace tj::grid {
namespace {

using testing::ElementsAre;

constexpr const char* kDot = "1,2,3,4,5\nmul 1,1,2\nmul 2,3,4\nadd 1,1,2\nadd 1,5\n1\n";

std::string run_on(const std::string& program, const std::vector<std::string>& inputs,
                   CellWidth width = CellWidth::unbounded) {
  std::string joined;
  for (const std::string& value : score_text(program, {.inputs = inputs, .width = width}).outputs) {
    joined += (joined.empty() ? "" : " ") + value;
  }
  return joined;
}

std::string in_utf16(const std::string& text, bool little) {
  std::string wide = little ? "\xFF\xFE" : "\xFE\xFF";
  for (const char c : text) wide += little ? std::string{c, '\0'} : std::string{'\0', c};
  return wide;
}

TEST(Score, PricesTheModelsExamples) {
  EXPECT_EQ(score_text("1,2;mul 3,1,2;3").cost, (Cost{5, 3, 3}));
  const Score dot = score_text(kDot);
  EXPECT_EQ(dot.cost, (Cost{15, 9, 5}));
  EXPECT_EQ(dot.instructions, 4U);
  EXPECT_THAT(dot.rings, ElementsAre(Ring{1, 1, 4}, Ring{2, 3, 4}, Ring{3, 1, 1}));
}

TEST(Score, ChargesEachOperationForItsSources) {
  // Cells 1, 100 and 10000 are 1, 10 and 100 steps away, and the output costs 1.
  const struct {
    const char* instruction;
    unsigned steps;
    int set;
  } cases[] = {{"sub 1,100,10000", 111, 0},    {"mul 1,100,100", 21, 0},
               {"add 100,10000", 111, 0},      {"copy 1,100", 11, 0},
               {"xor 100,1", 12, 1},           {"not 1,10000", 101, 1},
               {"set 10000,100", 1, 2},        {"abs 1,100", 11, 3},
               {"cmp 1,100,10000,le", 111, 3}, {"select 5,1,100,10000", 112, 3}};
  for (const auto& [instruction, steps, set] : cases) {
    const Score found = score_text(std::string("1,100,10000;") + instruction + ";1");
    EXPECT_EQ(found.cost.steps, steps) << instruction;
    EXPECT_EQ(found.instruction_set, set) << instruction;
  }
  EXPECT_EQ(score_text("9;9,9,9").cost.steps, 9U);
}

TEST(Score, TakesTheLargestAddress) {
  EXPECT_EQ(score_text("18446744073709551615;18446744073709551615").cost,
            (Cost{Count{1} << 32, 1, 1}));
}

TEST(Score, ReadsFilesAsPeopleSaveThem) {
  const std::string messy =
      "# a dot; product\n\n 1 , 2,3,\t4,5 # in\nMUL\t1,1,2;;Mul  2,3,4\n\t\nadd 1,1,2;add 1,5;1";
  for (const std::string& text :
       {messy, "\xEF\xBB\xBF" + messy + "#", in_utf16(messy, true), in_utf16(messy, false),
        std::string("1,2,3,4,5\r\nmul 1,1,2\r\nmul 2,3,4\radd 1,1,2\r\nadd 1,5\r\n1\r\n\r\n"),
        "#" + std::string(200000, ';') + "\n" + std::string(200000, ' ') + kDot,
        in_utf16(std::string(70001, ' ') + kDot, true)}) {
    EXPECT_EQ(score_text(text).cost, (Cost{15, 9, 5})) << text.substr(0, 80);
  }
}

TEST(Score, CountsLinesAcrossEveryBufferEdge) {
  for (std::size_t padding = 65520; padding < 65540; ++padding) {
    const std::string text = std::string(padding, ' ') + "1,2\r\n#x\r\nadd 1,2\r\nadd 1,3\r\n1";
    EXPECT_TRUE(refuses([&] { score_text(text); }, {"line 4:", "cell 3"}));
  }
}

TEST(Score, NamesTheLineAndCauseOfAnError) {
  const std::vector<std::vector<std::string>> cases = {
      {"# nothing\n", "empty"},
      {"add 1,2\n1", "line 1:", "input addresses"},
      {"1,2,1\n1", "line 1:", "listed twice"},
      {"1,2\n\nadd 1,2\n\n", "line 3:", "without a row of output"},
      {"1,2\n1\nadd 1,2\n1", "line 3:", "follows the row of outputs"},
      {"1,2\nadd 3,1\n3", "line 2:", "cell 3", "never written"},
      {"1,2\nadd 3,3,1\n3", "line 2:", "cell 3"},
      {"1,2\n\n\n7", "line 4:", "cell 7"},
      {"1,2\nfma 1,2\n1", "line 2:", "\"fma\""},
      {"1,2\nadd 1,1,2,2\n1", "2 or 3 operands", "not 4"},
      {"1,2\nadd\n1", "not 0"},
      {"1,2\ncopy 1,2,2\n1", "copy takes 2"},
      {"1,2\ncmp 1,2,eq\n1", "cmp takes 4"},
      {"1,2\ncmp 1,1,2,less\n1", "predicate \"less\""},
      {"1,2\nadd 0,1,2\n1", "\"0\" is not an address"},
      {"1,-2\n1", "\"-2\" is not an address"},
      {"1,2\nadd 1,18446744073709551618\n1", "2^64"},
      {"1,2\nset 1\n1", "set takes 2"},
      {"1,2\nadd 1,2,\n1", "\"\" is not an address"},
      {"1 2\n1", "\"1 2\"", "commas"},
      {"1,2\x1b\n1", "\"2\\x1b\""},
      {"18446744073709551616\n1", "2^64"},
      {"1\nset 1,9223372036854775808\n1", "not a constant"},
      {std::string("1\n\0", 3), "line 2:", "zero byte"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(refuses([&] { score_text(each[0]); }, {each.begin() + 1, each.end()})) << each[0];
  }
}

TEST(Score, SurvivesEveryTruncationAndLostByte) {
  const std::string text =
      "1,2\r\nset 3,-5 # c\ncmp 4,1,3,lt;SELECT 5,4,1,2;div 5,3;not 5,5\n5,1,1";
  for (std::size_t at = 0; at <= text.size(); ++at) {
    EXPECT_NO_THROW(try_program(text.substr(0, at)));
    EXPECT_NO_THROW(try_program(std::string(text).erase(at, 1)));
  }
}

TEST(Run, UnboundedCellsAreExact) {
  EXPECT_EQ(run_on(kDot, {"2", "3", "-4", "+5", "010"}), "-4");
  EXPECT_EQ(run_on("1;mul 1,1;mul 1,1;1", {"-4294967296"}),
            "340282366920938463463374607431768211456");
  EXPECT_EQ(run_on("1,2;and 3,1,2;or 4,1,2;xor 5,1,2;not 6,1;abs 7,1;3,4,5,6,7", {"-6", "11"}),
            "10 -5 -15 5 6");
  EXPECT_EQ(run_on("1,2,3;select 4,1,2,3;set 1,0;select 5,1,2,3;4,5", {"-1", "7", "8"}), "7 8");
}

TEST(Run, DivisionFloors) {
  const char* divide = "1,2;div 1,2;1";
  EXPECT_EQ(run_on(divide, {"7", "2"}), "3");
  EXPECT_EQ(run_on(divide, {"-7", "2"}), "-4");
  EXPECT_EQ(run_on(divide, {"7", "-2"}), "-4");
  EXPECT_EQ(run_on(divide, {"-8", "2"}), "-4");
  EXPECT_EQ(run_on(divide, {"0", "-2"}), "0");
  EXPECT_TRUE(refuses([&] { run_on("1,2\n\ndiv 1,2\n1", {"7", "0"}); }, {"line 3:", "zero"}));
}

TEST(Run, EightBitCellsWrapAndCompareSigned) {
  const char* compare =
      "1,2;cmp 3,1,2,eq;cmp 4,1,2,ne;cmp 5,1,2,lt;cmp 6,1,2,le;cmp 7,1,2,gt;cmp "
      "8,1,2,ge;3,4,5,6,7,8";
  EXPECT_EQ(run_on(compare, {"200", "1"}, CellWidth::int8), "0 1 1 1 0 0");
  EXPECT_EQ(run_on(compare, {"200", "1"}), "0 1 0 0 1 1");
  EXPECT_EQ(run_on(compare, {"255", "-1"}, CellWidth::int8), "1 0 0 1 0 1");
  EXPECT_EQ(run_on("1;set 2,255;div 3,1,2;abs 4,1;add 5,1,2;mul 6,5,5;2,3,4,5,6", {"-128"},
                   CellWidth::int8),
            "-1 -128 -128 127 1");
  EXPECT_TRUE(refuses([] { score_text("1\nset 1,256\n1", {.width = CellWidth::int8}); },
                      {"line 2:", "255"}));
  EXPECT_TRUE(refuses([] { run_on("1;1", {"-129"}, CellWidth::int8); }, {"input 1"}));
}

TEST(Run, RefusesBadInputsAndRunawayValues) {
  EXPECT_TRUE(refuses([] { run_on(kDot, {"1"}); }, {"5 inputs", "1 values"}));
  EXPECT_TRUE(refuses([] { run_on("1,2;1", {"1", "1.5"}); }, {"input 2"}));
  std::string squares = "1\n";
  for (int i = 0; i < 100; ++i) squares += "mul 1,1\n";
  EXPECT_TRUE(refuses([&] { run_on(squares + "1", {"2"}); }, {"line 15:", "16384 bits"}));
}

TEST(Run, ReadsWholeNumbersAsOtherProgramsWriteThem) {
  for (const auto& [text, value] : {std::pair{"\"-6\"", "-6"},
                                    {"1e3", "1000"},
                                    {"6.0", "6"},
                                    {"-1.250000000000000000e+02", "-125"},
                                    {"0.000e+00", "0"},
                                    {"1200E-2", "12"}}) {
    EXPECT_EQ(run_on("1;1", {text}), value) << text;
  }
  for (const char* text :
       {"1.000", "1.25e1", "5e-1", "5e-2", "1e", "e3", ".", "1.2.0", "1e4900", "nan", "0x10"}) {
    EXPECT_TRUE(refuses([&] { run_on("1;1", {text}); }, {"input 1", text}));
  }
}

TEST(Run, ReadsValuesInAnyLayout) {
  std::istringstream text("\xEF\xBB\xBF# A\r\n1, 2\r\n3\t-4;5");
  EXPECT_THAT(read_values(text, "values"), ElementsAre("1", "2", "3", "-4", "5"));
}

}  // namespace
}  // namespace tj::grid
