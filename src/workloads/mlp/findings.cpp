#include "page/findings.hpp"
#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/mlp/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

double batch_of(const Json& row) { return value_at(row, key::batch); }

/// At the smallest batch that was run eagerly, which is the case that the A100 study found slow.
MaybeFinding small_batches(const Rows& rows) {
  const Rows eager = rows_with(rows, key::impl, "eager");
  if (eager.empty()) return std::nullopt;
  const auto [small, large] = std::ranges::minmax(eager, {}, batch_of);
  if (batch_of(small) == batch_of(large)) return std::nullopt;
  const auto costs = [](const Json& row) {
    return fmt::format("{}, {} gross and {} net", quantity(time_of(row), "s"),
                       in_joules(gross_of(row)), in_joules(net_of(row)));
  };
  return Finding{
      times(gross_of(small) / gross_of(large)),
      fmt::format("the gross energy, at batch {}", text_of(small, added::batch_label)),
      fmt::format(
          "Run the A100 study's way, a pass of the network takes {} at batch {}, against {} at "
          "batch {}.",
          costs(small), text_of(small, added::batch_label), costs(large),
          text_of(large, added::batch_label)),
      {Evidence::measured}};
}

MaybeFinding own_small_batches(const Rows& rows) {
  const Rows own = rows_with(rows, key::impl, "own");
  if (own.empty()) return std::nullopt;
  const auto [small, large] = std::ranges::minmax(own, {}, batch_of);
  const double images = value_at(small, key::examples);
  if (!(images > 0) || batch_of(small) == batch_of(large)) return std::nullopt;
  const std::string latency = quantity(time_of(small) / std::ceil(images / batch_of(small)), "s");
  return Finding{
      times(gross_of(small) / gross_of(large)),
      "the gross energy, in batches of " + text_of(small, added::batch_label),
      fmt::format("A neural network on tensorjoule's kernels draws {} gross for each image in "
                  "batches of {}, and {} in batches of {}. The small batch is answered in {}.",
                  in_joules(gross_of(small) / images), text_of(small, added::batch_label),
                  in_joules(gross_of(large) / images), text_of(large, added::batch_label), latency),
      {Evidence::measured}};
}

std::string network_case(const Json& row) {
  return "the network at batch " + text_of(row, added::batch_label);
}

}  // namespace

std::vector<RankedFinding> batching_findings(const Results& results) {
  const Rows passes = sound_rows(first_of(results.networks).measured, results.lead_run);
  return {{own_small_batches(passes), 50}, {small_batches(passes)}};
}

std::vector<Rivalry> network_rivalries(const Results& results) {
  Rivalry passes{"A whole network", "cuBLASLt", {}, network_case};
  for (const Subject& network : results.networks) {
    passes.rows.insert(passes.rows.end(), network.measured.begin(), network.measured.end());
  }
  return {std::move(passes)};
}

void compare_cards_on_networks(Section& section, const Results& results) {
  for (const Subject& network : results.networks) {
    add_cards_table(
        section, {"A pass of " + network.title}, network.measured,
        text_column("Batch", added::batch_label), key::batch, key::joules,
        {text_column("Kernel", added::impl_label), quantity_column("Time", key::seconds, "s"),
         quantity_column("Gross", key::joules, "J")},
        results);
  }
}

}  // namespace tj::workloads::chapters
