// Scores the predictor on measured GEMMs, or fits its constants to them; see
// docs/internals/predictor.md.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <span>

#include "core/fail.hpp"
#include "gemm/plan/tiling.hpp"
#include "predict/prices.hpp"

namespace tj {
namespace {

using predict::FittedConstants;

constexpr auto kConstants = std::to_array<std::pair<const char*, double FittedConstants::*>>({
    {"voltage_exponent", &FittedConstants::voltage_exponent},
    {"awake_watts", &FittedConstants::awake_watts},
    {"common_line_factor", &FittedConstants::common_line_factor},
    {"kept_part", &FittedConstants::kept_part},
    {"ramp_factor", &FittedConstants::ramp_factor},
    {"widening_picojoules", &FittedConstants::widening_picojoules},
});

// What physics and the planner suggest, in the order above. The fit starts here and is drawn back.
constexpr FittedConstants kPrior = {1, 60, 1, 0.7, 1, 15};
constexpr double kPriorWeight = 0.01;

// At the power cap many models give the same time. The clock tells them apart.
constexpr std::array kCosts = {"seconds", "joules", "net_joules", "clock"};
using Costs = std::array<double, kCosts.size()>;

struct MeasuredGemm {
  plan::GemmPlan plan;
  Costs costs{};
};

struct Evidence {
  cards::Card card;
  predict::Prices prices;
  std::vector<MeasuredGemm> gemms;

  /// Predicted over measured.
  [[nodiscard]] Costs ratios(const MeasuredGemm& gemm, const FittedConstants& constants) const {
    const predict::Prediction call = predict::predict(gemm.plan, card, prices, constants);
    return {call.seconds / gemm.costs[0], call.joules.total() / gemm.costs[1],
            call.joules.net() / gemm.costs[2], call.hertz / 1e6 / gemm.costs[3]};
  }
};

// The planner may since have come to prefer another tiling than the one that ran.
plan::GemmPlan measured_plan(const Json& row, const cards::Card& card) {
  const GemmProblem problem{.shape = parse_shape(row.value("shape", "")),
                            .format = parse_format(row.value("format", "")),
                            .recipe = parse_recipe(row.value("recipe", "plain")),
                            .weight_group = row.value("weight_group", WeightsFormat{}.group),
                            .constant_b = row.value("cold", false)};
  plan::GemmPlan preferred = plan::plan_gemm(problem, {}, card);
  const std::string kernel = row.value("kernel", "");
  if (describe(preferred) == kernel) return preferred;
  for (const GemmKernel family : {GemmKernel::wgmma, GemmKernel::swapped}) {
    for (const plan::Tiling& tiling : legal_tilings(preferred, {.kernel = family}, card)) {
      plan::GemmPlan other = with_tiling(preferred, tiling);
      if (describe(other) == kernel) return other;
    }
  }
  refuse("{} ran as '{}', which is no longer planned", to_string(problem.shape), kernel);
}

void add_gemms(const Record& measured, Evidence& evidence) {
  constexpr std::array kNotModelled = {"batch", "groups", "scales", "epilogue", "sm_limit"};
  for (const Json& row : measured.rows) {
    const bool is_own_gemm = row.value("workload", "") == "gemm" && row.value("impl", "") == "own";
    if (!is_own_gemm || row.value("fill", "") != "random" || !row.contains("net_joules") ||
        std::ranges::any_of(kNotModelled, [&](const char* key) { return row.contains(key); })) {
      continue;
    }
    // Its cost depends on its data, so nothing predicts it.
    if (row.value("format", "") == "fp64-split") continue;
    evidence.gemms.push_back({measured_plan(row, evidence.card),
                              {row.at(kCosts[0]), row.at(kCosts[1]), row.at(kCosts[2]),
                               row.at("telemetry").at("sm_clock_mhz")}});
  }
}

Evidence read_evidence(const char* probe_file, std::span<char*> gemm_files) {
  const Record probe = read_record(probe_file);
  const cards::Datasheet* sheet = cards::find_datasheet(predict::probed_gpu(probe));
  if (sheet == nullptr) refuse("'{}' is not a probe record of a known card", probe_file);
  Evidence evidence{sheet->card, predict::read_prices(probe, *sheet)};
  for (const char* file : gemm_files) {
    const Record measured = read_record(file);
    if (cards::find_datasheet(measured.environment.value("gpu", "")) != sheet) {
      refuse("'{}' is not of the {}", file, sheet->model);
    }
    add_gemms(measured, evidence);
  }
  if (evidence.gemms.empty()) refuse("the records have no measured GEMM of ours");
  return evidence;
}

double squared_log(double ratio) { return std::log(ratio) * std::log(ratio); }

double misfit(const Evidence& evidence, const FittedConstants& constants) {
  double sum = 0;
  for (const MeasuredGemm& gemm : evidence.gemms) {
    for (const double ratio : evidence.ratios(gemm, constants)) sum += squared_log(ratio);
  }
  for (const auto& [name, constant] : kConstants) {
    sum += kPriorWeight * squared_log(constants.*constant / kPrior.*constant);
  }
  return sum;
}

// A compass search: scale each constant while that helps, then take smaller steps.
FittedConstants fit(const Evidence& evidence) {
  FittedConstants best = kPrior;
  double least = misfit(evidence, best);
  for (double step = 1.5; step > 1.0005;) {
    const double before = least;
    for (const auto& [name, constant] : kConstants) {
      for (const double factor : {step, 1 / step}) {
        FittedConstants trial = best;
        trial.*constant *= factor;
        if (const double loss = misfit(evidence, trial); loss < least) {
          best = trial;
          least = loss;
        }
      }
    }
    if (least >= before) step = std::sqrt(step);
  }
  return best;
}

/// Prints the errors, and gives a record of them.
Record score(const Evidence& evidence, const FittedConstants& constants) {
  Record record = new_record();
  std::array<std::vector<double>, kCosts.size()> errors;
  fmt::print("{:<20}{:<12}{:>11}  kernel\n", "shape", "format", fmt::join(kCosts, ""));
  for (const MeasuredGemm& gemm : evidence.gemms) {
    const GemmProblem& problem = gemm.plan.problem;
    const std::string shape = to_string(problem.shape);
    const std::string format{problem.recipe == Recipe::plain ? name(problem.format)
                                                             : name(problem.recipe)};
    Json& row = record.rows.emplace_back(Json{{"evidence", "modelled"},
                                              {"workload", "bench"},
                                              {"label", fmt::format("{} {}", shape, format)}});
    fmt::print("{:<20}{:<12}", shape, format);
    const Costs ratios = evidence.ratios(gemm, constants);
    for (std::size_t i = 0; i < kCosts.size(); ++i) {
      fmt::print("{:>+10.1f}%", 100 * (ratios[i] - 1));
      row[fmt::format("{}_error", kCosts[i])] = ratios[i] - 1;
      errors[i].push_back(100 * std::abs(ratios[i] - 1));
    }
    fmt::print("  {}\n", describe(gemm.plan));
  }
  const std::size_t count = evidence.gemms.size();
  for (std::size_t i = 0; i < kCosts.size(); ++i) {
    std::ranges::sort(errors[i]);
    fmt::print("{}: median error {:.1f}%, worst {:.1f}%, of {}\n", kCosts[i],
               (errors[i][count / 2] + errors[i][(count - 1) / 2]) / 2, errors[i].back(), count);
  }
  return record;
}

}  // namespace
}  // namespace tj

int main(int argc, char** argv) try {
  const bool saves = argc > 2 && std::string_view(argv[argc - 2]) == "--save";
  if (saves) argc -= 2;
  const std::string_view mode = argc >= 4 ? argv[1] : "";
  if (mode != "fit" && mode != "score") {
    tj::refuse("usage: predictor_fit fit|score PROBE.json GEMMS.json... [--save FILE]");
  }
  const tj::Evidence evidence = tj::read_evidence(argv[2], {argv + 3, argv + argc});
  const tj::FittedConstants constants = mode == "fit" ? tj::fit(evidence) : tj::FittedConstants{};
  const tj::Record record = tj::score(evidence, constants);
  if (saves) tj::write_record(record, argv[argc + 1]);
  for (const auto& [name, constant] : tj::kConstants) {
    fmt::print("{} = {:.3g}\n", name, constants.*constant);
  }
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  static_cast<void>(std::fputc('\n', stderr));
  return 2;
}
