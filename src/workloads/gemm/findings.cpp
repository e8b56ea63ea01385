#include "page/findings.hpp"
#include <fmt/core.h>
#include <algorithm>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/gemm/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

/// Spells out a plain cube, which a newcomer would not know from its title.
std::string multiplying(const Subject& product) {
  constexpr std::string_view kCubed = "³";
  const std::string& title = product.title;
  if (!title.ends_with(kCubed)) return fmt::format("The {} matrix product", title);
  return fmt::format("Multiplying two {0}×{0} matrices ({1})",
                     title.substr(0, title.size() - kCubed.size()), title);
}

MaybeFinding range_of_formats(const Subject& product, const Rows& rows) {
  Rows best;
  for (const std::string& format : distinct(rows, key::format)) {
    best.push_back(cheapest(rows_with(rows, key::format, format)));
  }
  if (best.size() < 2) return std::nullopt;
  const auto [lowest, most] = std::ranges::minmax(best, {}, net_of);
  return Finding{
      times(net_of(most) / net_of(lowest)),
      "the energy, from the cheapest number format to the dearest",
      fmt::format("{} costs {} net in {} and {} in {}. Those take {} and {}. A format with fewer "
                  "bits is less exact.",
                  multiplying(product), in_joules(net_of(lowest)),
                  text_of(lowest, added::format_label), in_joules(net_of(most)),
                  text_of(most, added::format_label), quantity(time_of(lowest), "s"),
                  quantity(time_of(most), "s")),
      {Evidence::measured}};
}

MaybeFinding split_against_strict(const Rows& rows, const std::string& format,
                                  std::string_view cores) {
  const Json& split = row_with(rows, key::format, format + "-split");
  const Json& strict = row_with(rows, key::format, format);
  const std::string label = format_label(format);
  const auto split_error = number_of(split, key::relative_error);
  const auto strict_error = number_of(strict, key::relative_error);
  if (!split_error || !strict_error) return std::nullopt;
  return Finding{times(net_of(split) / net_of(strict)),
                 fmt::format("the energy, for {} split into narrower numbers", label),
                 fmt::format("Split into pieces for the GPU's {1}, an {0} matrix product costs {2} "
                             "net, with a relative error of {3}. In ordinary {0} it costs {4}, "
                             "with an error of {5}.",
                             label, cores, in_joules(net_of(split)), scientific(*split_error),
                             in_joules(net_of(strict)), scientific(*strict_error)),
                 {Evidence::measured}};
}

MaybeFinding against_the_study(const Subject& product, const Rows& rows, const std::string& card) {
  std::vector<double> ratios;
  std::vector<std::string> items;
  for (const Json& study : product.study) {
    const Json best = cheapest(rows_with(rows, key::format, text_of(study, key::format)));
    if (best.is_null() || !(net_of(study) > 0)) continue;
    ratios.push_back(net_of(best) / net_of(study));
    items.push_back(
        fmt::format("{} in {}", times(ratios.back()), text_of(best, added::format_label)));
  }
  if (ratios.empty()) return std::nullopt;
  return Finding{times(geometric_mean(ratios)),
                 "the A100 study's energy, on average",
                 fmt::format("With its cheapest kernel, the {} needs this share of the net joules "
                             "that the A100 study measured: {}. Both card and software differ.",
                             card, listed(items)),
                 {Evidence::measured, Evidence::literature}};
}

MaybeFinding against_first_run(const Results& results, const Subject& product, std::size_t run) {
  const Rows first = sound_rows(product.measured, results.lead_run);
  const Rows later = sound_rows(product.measured, run);
  std::vector<double> energies;
  std::vector<double> durations;
  for (const std::string& format : distinct(later, key::format)) {
    const Json base = cheapest(rows_with(first, key::format, format));
    if (base.is_null()) continue;
    const Json best = cheapest(rows_with(later, key::format, format));
    energies.push_back(net_of(best) / net_of(base));
    durations.push_back(time_of(best) / time_of(base));
  }
  if (energies.empty()) return std::nullopt;
  const std::string energy = times(geometric_mean(energies));
  const Run& lead = results.runs[results.lead_run];
  const Run& other = results.runs[run];
  std::string text = fmt::format(
      "On average over the number formats that both ran ({}), the {} matrix product takes the {} "
      "{} the net joules and {} the time of the {}.",
      energies.size(), product.title, other.name, energy, times(geometric_mean(durations)),
      lead.name);
  if (text_of(lead.environment, key::commit) != text_of(other.environment, key::commit)) {
    text += " The runs are of different commits, so the kernels may differ too.";
  }
  return Finding{energy, "the energy, on the " + other.name, text, {Evidence::measured}};
}

}  // namespace

std::vector<RankedFinding> precision_findings(const Results& results) {
  const Subject& product = first_of(results.products);
  const Rows rows = sound_rows(product.measured, results.lead_run);
  const std::string& card = results.runs[results.lead_run].name;
  return {{range_of_formats(product, rows), 10},
          {narrow_weights_finding(results), 30},
          {split_against_strict(rows, "fp32", "tensor cores"), 70},
          {split_against_strict(rows, "fp64", "INT8 tensor cores")},
          {against_the_study(product, rows, card)}};
}

std::vector<Rivalry> product_rivalries(const Results& results) {
  Rivalry plain{"Matrix products", "cuBLASLt", {}, product_case};
  Rivalry split{"Split formats", "cuBLASLt", {}, product_case};
  Rivalry narrow{"Narrow weights", "cuBLASLt", {}, product_case};
  for (const Subject& product : results.products) {
    for (const Json& row : product.measured) {
      Rivalry& unprepared = text_of(row, key::format).ends_with("-split") ? split : plain;
      (has_recipe(row) ? narrow : unprepared).rows.push_back(row);
    }
  }
  return {std::move(plain), std::move(split), std::move(narrow)};
}

void compare_cards_on_products(Section& section, const Results& results) {
  for (const Subject& product : results.products) {
    add_cards_table(
        section, {fmt::format("The {} product", product.title)}, product.measured,
        text_column("Format", added::format_label), key::format, key::net_joules,
        {text_column("Kernel", added::impl_label), quantity_column("Time", key::seconds, "s"),
         quantity_column("Net", key::net_joules, "J")},
        results);
  }
}

std::vector<RankedFinding> later_cards_on_products(const Results& results) {
  std::vector<RankedFinding> found;
  for (std::size_t run = results.lead_run + 1; run < results.runs.size(); ++run) {
    if (auto finding = against_first_run(results, first_of(results.products), run)) {
      found.push_back({std::move(finding)});
    }
  }
  if (!found.empty()) found.front().rank = 25;  // many cards must not fill the opening
  return found;
}

}  // namespace tj::workloads::chapters
