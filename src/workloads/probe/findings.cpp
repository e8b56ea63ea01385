#include <fmt/core.h>

#include <cmath>

#include "page/findings.hpp"
#include "predict/floors.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/explain/split.hpp"
#include "workloads/probe/chapter.hpp"
#include "workloads/probe/floors.hpp"

namespace tj::workloads::chapters {
namespace {

double mac_cost(const Json& row) { return value_at(row, key::picojoules_per_mac); }
double byte_cost(const Json& row) { return value_at(row, key::picojoules_per_byte); }

/// The same case as `row`, on zeros; or null.
Json on_zeros(const Rows& probes, const Json& row) {
  Rows same = rows_with(rows_where(probes, is_sound), key::fill, "zeros");
  for (const Field& key :
       std::to_array<Field>({key::instruction, key::a_from, key::warps, key::accumulators})) {
    same = rows_with(same, key, text_of(row, key));
  }
  return least(same, key::picojoules_per_mac);
}

MaybeFinding price_of_a_mac(const Results& results) {
  const Rows probes = first_run(results.measured_of("probe"));
  const Json plain = predict::cheapest_instruction(probes, "fp32");
  const Json half = predict::cheapest_instruction(probes, "fp16");
  if (plain.is_null() || half.is_null()) return std::nullopt;
  std::vector<std::string> prices;
  for (const char* format : {"fp16", "e4m3", "int8", "b1"}) {
    const Json best = predict::cheapest_instruction(probes, format);
    if (best.is_null()) continue;
    prices.push_back(fmt::format("{} pJ in {}", significant(mac_cost(best)), format_label(format)));
  }
  std::string sentence = fmt::format(
      "A plain FP32 multiply-add (MAC){} costs {} pJ net, and one on the tensor cores, the GPU's "
      "matrix units, {}.",
      on_other_card(half, results), significant(mac_cost(plain)), listed(prices));
  if (const Json zeros = on_zeros(probes, half); !zeros.is_null()) {
    sentence += fmt::format(" On zeros, FP16 costs {} what it does on random operands.",
                            times(mac_cost(zeros) / mac_cost(half)));
  }
  return Finding{times(mac_cost(plain) / mac_cost(half)),
                 "as dear without tensor cores",
                 sentence,
                 {Evidence::measured}};
}

MaybeFinding price_of_a_byte(const Results& results) {
  const Rows reads = rows_where(first_run(results.measured_of("probe")), [](const Json& row) {
    return is_sound(row) && text_of(row, key::direction) == "read" &&
           text_of(row, key::fill) != "zeros";
  });
  Rows levels;
  std::vector<std::string> prices;
  for (const auto& [level, place] : {std::pair{"shared", "the shared memory beside the cores"},
                                     {"l2", "the L2 cache"},
                                     {"hbm", "main memory (HBM)"}}) {
    const Json row = least(rows_with(reads, key::level, level), key::picojoules_per_byte);
    if (row.is_null()) return std::nullopt;
    levels.push_back(row);
    prices.push_back(fmt::format("{} pJ from {}", significant(byte_cost(row)), place));
  }
  Finding finding{times(byte_cost(levels.back()) / byte_cost(levels.front())),
                  "the energy, to read a byte from the farthest memory",
                  fmt::format("Reading a byte{} costs {}.", on_other_card(levels.front(), results),
                              listed(prices)),
                  {Evidence::measured}};
  if (const double dally = byte_cost(row_with(results.operations, key::level, "hbm")); dally > 0) {
    finding.sentence += fmt::format(" Dally's published rule of thumb for main memory is {} pJ.",
                                    significant(dally, 2));
    finding.evidence.push_back(Evidence::literature);
  }
  return finding;
}

MaybeFinding distance_from_floor(const Subject& product, const Results& results) {
  Rows own = first_run(rows_with(with_floors(product, results), key::impl, "own"));
  const auto distance = [](const Json& row) {
    return value_at(row, key::net_joules) / value_at(row, added::floor / key::net_joules);
  };
  std::erase_if(own, [&](const Json& row) { return !std::isnormal(distance(row)); });
  if (own.size() < 2) return std::nullopt;
  std::vector<double> distances;
  std::ranges::transform(own, std::back_inserter(distances), distance);
  const auto [nearest, farthest] = std::ranges::minmax(own, {}, distance);
  return Finding{
      times(geometric_mean(distances)),
      "the floor's energy, on average",
      fmt::format("At {} on the {}, tensorjoule's kernels net between {} ({}) and {} ({}) what "
                  "their MACs cost in a loop of nothing else.",
                  product.title, card_of(nearest, results), times(distance(nearest)),
                  text_of(nearest, added::format_label), times(distance(farthest)),
                  text_of(farthest, added::format_label)),
      {Evidence::measured}};
}

MaybeFinding where_the_joules_go(const Subject& product) {
  const Rows predictions = with_measurements(product);
  const Json& row = row_with(predictions, key::format, "fp16");
  const std::vector<double> shares = energy_shares(row);
  if (shares.empty()) return std::nullopt;
  std::vector<std::string> parts;
  parts.reserve(shares.size());
  for (std::size_t i = 0; i < shares.size(); ++i) {
    parts.push_back(fmt::format("{} to {}", percentage(shares[i], 0), kEnergyParts.at(i).phrase));
  }
  Finding finding{percentage(shares.front(), 0),
                  "of FP16's joules go to arithmetic",
                  fmt::format("Of the gross energy of the {} product on the {}, the predictor "
                              "gives {}.",
                              product.title, text_of(row, added::card), listed(parts)),
                  {Evidence::modelled}};
  if (const double ratio =
          value_at(row, key::joules) / value_at(row, added::measured / key::joules);
      ratio > 0) {
    finding.sentence += fmt::format(" Its total is {} the measured one.", times(ratio));
    finding.evidence.push_back(Evidence::measured);
  }
  return finding;
}

}  // namespace

std::vector<RankedFinding> instruction_findings(const Results& results) {
  const Subject& product = first_of(results.products);
  return {{price_of_a_byte(results), 75},
          {price_of_a_mac(results), 80},
          {distance_from_floor(product, results)},
          {where_the_joules_go(product)}};
}

}  // namespace tj::workloads::chapters
