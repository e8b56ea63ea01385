#include "workloads/grid/chapter.hpp"
#include <fmt/core.h>
#include <algorithm>
#include <iterator>

#include "page/findings.hpp"
#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/workloads/grid.hpp"

namespace tj::workloads::chapters {
namespace {

MaybeFinding distance_from_grid(const Subject& product, const Rows& rows) {
  const Rows priced = rows_where(product.modelled, [](const Json& r) { return gross_of(r) > 0; });
  if (priced.empty()) return std::nullopt;
  std::vector<std::string> prices;
  for (const Json& row : priced) {
    prices.push_back(fmt::format("{} under the {} schedule", in_joules(gross_of(row)),
                                 text_of(row, key::schedule)));
  }
  Finding finding{in_joules(gross_of(priced.front())),
                  "of movement in the grid model",
                  fmt::format("The grid model counts only how far data moves on a chip. It prices "
                              "the {} product, in any format, at {}.",
                              product.title, listed(prices)),
                  {Evidence::modelled}};
  if (const auto bound = number_of(priced.front(), key::lower_bound_joules); bound > 0) {
    finding.sentence += fmt::format(
        " A schedule's cost is not a floor; the proven one for classical products is {}.",
        in_joules(*bound));
  }
  if (const Json best = cheapest(rows); !best.is_null()) {
    finding.sentence += fmt::format(
        " The cheapest measured, {}, nets {} the {} figure.", text_of(best, added::format_label),
        times(net_of(best) / gross_of(priced.front())), text_of(priced.front(), key::schedule));
    finding.evidence.push_back(Evidence::measured);
  }
  return finding;
}

MaybeFinding best_grid_batch(const Subject& network) {
  const Rows rows = rows_where(network.modelled, [](const Json& row) {
    return text_of(row, key::schedule) == "sa-cache" && gross_of(row) > 0;
  });
  if (rows.size() < 2) return std::nullopt;
  const auto [lowest, most] = std::ranges::minmax(rows, {}, gross_of);
  return Finding{
      "Batch " + text_of(lowest, added::batch_label),
      "is the grid model's cheapest",
      fmt::format("Under the sa-cache schedule a pass of the network costs {} at batch "
                  "{}, and {} as much at batch {}. The model has no launches and no "
                  "idle power, so a board can rank the batches differently.",
                  in_joules(gross_of(lowest)), text_of(lowest, added::batch_label),
                  times(gross_of(most) / gross_of(lowest)), text_of(most, added::batch_label)),
      {Evidence::modelled}};
}

std::vector<RankedFinding> grid_findings(const Results& results) {
  const Subject& product = first_of(results.products);
  // The model takes some explaining, so it opens only a page that has nothing else.
  const auto rank = results.measured.empty() ? std::optional(90) : std::nullopt;
  return {{distance_from_grid(product, sound_rows(product.measured, results.lead_run)), rank},
          {best_grid_batch(first_of(results.networks)), rank}};
}

bool is_of_the_grid(const Json& row) {
  const bool modelled = text_of(row, key::evidence) == evidence::kModelled;
  return (modelled && (is_of(row, "gemm") || is_of(row, "mlp"))) || is_of(row, "operation");
}

Rows modelled_product(const std::string& schedule) {
  return study_grid_gemm({.shapes = {kStudyShape}, .schedules = {schedule}}).rows;
}

Rows modelled_network(const std::string& schedule) {
  return study_grid_mlp({.schedules = {schedule}}).rows;
}

Rows modelled_study(const RowFilter& wanted) {
  Rows rows;
  for (const auto model : {modelled_product, modelled_network}) {
    const Rows simple = model("sa-cache");
    rows.insert(rows.end(), simple.begin(), simple.end());
    // The search for nests takes seconds, so it runs only if one of its rows is wanted.
    const bool search = std::ranges::any_of(simple, [&](Json row) {
      set(row, key::schedule, "nested");
      return wanted(row);
    });
    if (search) std::ranges::move(model("nested"), std::back_inserter(rows));
  }
  return rows;
}

}  // namespace

Chapter grid_chapter() {
  return {.name = "grid",
          .place = 30,
          .covers = is_of_the_grid,
          .reference_rows = modelled_study,
          .section = grid_section,
          .findings = grid_findings};
}

}  // namespace tj::workloads::chapters
