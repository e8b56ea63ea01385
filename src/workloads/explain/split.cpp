#include "workloads/explain/split.hpp"

#include <fmt/core.h>

#include <cmath>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"

namespace tj::workloads::chapters {

Bars split_bars(const Subject& product) {
  if (product.predicted.empty()) return {};
  const std::string card = text_of(product.predicted.front(), added::card);
  Bars bars{.title = fmt::format("Where the {} product's joules go", product.title),
            .caption = fmt::format(
                "Modelled gross energy, for tensorjoule's kernels on the {}. The board has one "
                "counter, so only the total can be checked against it.",
                card)};
  for (const EnergyPart& part : kEnergyParts) bars.parts.push_back({part.heading, part.colour});
  const Rows rows = rows_with(product.predicted, added::card, card);
  for (const std::string& format : distinct(rows, added::format_label)) {
    const Json& row = row_with(rows, added::format_label, format);
    std::vector<double> shares = energy_shares(row);
    if (shares.empty()) continue;
    bars.bars.push_back(
        {format, quantity_column("", key::joules, "J").cell(row), std::move(shares)});
  }
  return bars;
}

std::vector<double> energy_shares(const Json& prediction) {
  std::vector<double> shares;
  double total = 0;
  for (const EnergyPart& part : kEnergyParts) {
    shares.push_back(value_at(prediction, part.key));
    if (!(shares.back() >= 0)) return {};
    total += shares.back();
  }
  if (!std::isnormal(total)) return {};
  for (double& share : shares) share /= total;
  return shares;
}

bool is_predictable(const Json& row) {
  return text_of(row, key::impl) == "own" && text_of(row, key::accumulation) != "fast";
}

Rows with_measurements(const Subject& product) {
  const Rows own = rows_where(rows_where(product.measured, is_sound), is_predictable);
  Rows lines = product.predicted;
  for (Json& line : lines) {
    slot(line, added::measured) = row_with(rows_with(own, key::run, text_of(line, key::run)),
                                           key::format, text_of(line, key::format));
  }
  return lines;
}

void add_prediction_table(Section& section, const Subject& product) {
  Columns split = {"Its gross joules, by part", Evidence::modelled};
  for (const EnergyPart& part : kEnergyParts) {
    split.columns.push_back(quantity_column(part.heading, part.key, "J"));
  }
  add_table(
      section, {fmt::format("Predictions for tensorjoule's kernels at {}", product.title)},
      with_measurements(product),
      {{.columns = {text_column("Format", added::format_label), text_column("Card", added::card)}},
       {"The prediction",
        Evidence::modelled,
        {count_column("Tiles", key::tile_count), count_column("Waves", key::waves),
         quantity_column("Time", key::seconds, "s"), quantity_column("Gross", key::joules, "J")}},
       std::move(split),
       {"Over the measured",
        Evidence::modelled,
        {quotient_column("Time", key::seconds, added::measured / key::seconds),
         quotient_column("Gross", key::joules, added::measured / key::joules)}}});
}

}  // namespace tj::workloads::chapters
