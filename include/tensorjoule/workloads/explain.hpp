#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/conv/problem.hpp"
#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/formats/recipe.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj {

struct ExplainOptions {
  std::vector<Shape> shapes;
  /// Names, since a card can have formats that our GEMMs lack, such as "e2m1". "all" is the card's.
  std::vector<std::string> formats = {"fp16"};
  /// One of explain_gpus(), or the driver's name for one, such as "NVIDIA H100 80GB HBM3". Empty
  /// means the probe record's card or, without one, the H100.
  std::string gpu;
  /// The tile whose quantisation is shown. Zeros mean our planner's choice on a Hopper card, and
  /// 256×128 wherever it has none.
  int tile_m = 0;
  int tile_n = 0;
  /// A record with the metered rows of `probe`, to predict from. Without one, the project's own
  /// record of that card is used, if there is one.
  std::optional<Record> probe;
  /// Each is explained in those of the formats that it takes. None means all that suit the card.
  std::vector<Recipe> recipes = {Recipe::plain};
  /// Every call reads B from HBM, as `gemm --cold` measures it. Narrow weights always are.
  bool cold = false;
  /// B is 2:4 weights, whose zeros count among the operations.
  bool sparse = false;
  /// Convolutions, channels-last, as `conv` measures them.
  std::vector<ConvShape> layers;
};

/// The names of the cards that can be explained, such as "h100".
std::vector<std::string> explain_gpus();

/// A modelled row for each shape, format and recipe; docs/reference/keys.md lists the keys. It
/// needs no GPU. A row has `seconds`, `joules`, `net_joules` and `joules_split`, or else
/// `not_predicted`, which says why. Refuses an unknown card, a format that the card lacks, and a
/// probe record that is of another card or lacks the metered rows.
Record study_explain(const ExplainOptions& options, const Observer& observer = {});

}  // namespace tj
