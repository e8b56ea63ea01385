#include "tensorjoule/study/grid.hpp"

#include <algorithm>

#include "tensorjoule/grid.hpp"

namespace tj {
namespace {

// Dally's rules of thumb: 50 fJ a bit for a small RAM, on a byte, and 160 fJ for a MAC.
constexpr double kSmallRamJoulesPerRead = 4e-13;
constexpr double kDallyJoulesPerMac = 160e-15;

double grid_joules(grid::Count steps) { return static_cast<double>(steps) * grid::kJoulesPerStep; }

/// The rate of the study's own product, 8192³ under sa-cache.
double study_joules_per_mac() {
  const grid::Workload product = grid::product_workload({8192, 8192, 8192});
  return grid_joules(grid::plan(product, grid::Schedule::sa_cache).cost.steps) /
         static_cast<double>(grid::macs(product));
}

std::vector<grid::Schedule> parse_schedules(const std::vector<std::string>& names) {
  std::vector<grid::Schedule> schedules(names.size());
  std::transform(names.begin(), names.end(), schedules.begin(), grid::parse_schedule);
  return schedules;
}

Json with_plan(Json row, const grid::Workload& workload, grid::Schedule schedule) {
  const grid::Plan plan = grid::plan(workload, schedule);
  const auto macs = static_cast<double>(grid::macs(workload));
  const auto reads = static_cast<double>(plan.cost.reads);
  const double joules = grid_joules(plan.cost.steps);
  row["schedule"] = to_string(schedule);
  row["tiles"] = plan.tiles;
  row["macs"] = grid::to_string(grid::macs(workload));
  row["steps"] = grid::to_string(plan.cost.steps);
  row["reads"] = grid::to_string(plan.cost.reads);
  row["joules"] = joules;
  row["steps_per_read"] = static_cast<double>(plan.cost.steps) / reads;
  row["footprint_cells"] = grid::to_string(plan.cost.cells);
  row["small_ram_joules"] = joules + reads * kSmallRamJoulesPerRead;
  row["mac_only_joules"] = macs * study_joules_per_mac();
  row["dally_mac_joules"] = macs * kDallyJoulesPerMac;
  row["versus_dally"] = joules / (macs * kDallyJoulesPerMac);
  return row;
}

std::vector<std::int64_t> grid_batches(const GridMlpOptions& options) {
  if (!options.batches.empty()) return options.batches;
  std::vector<std::int64_t> batches = {options.examples};
  for (const std::int64_t batch : {64, 16, 4, 1}) {
    if (batch < options.examples) batches.push_back(batch);
  }
  return batches;
}

}  // namespace

Record study_grid_gemm(const GridGemmOptions& options, const Observer& observer) {
  const std::vector<grid::Schedule> schedules = parse_schedules(options.schedules);
  Record record = new_record();
  for (const Shape& shape : options.shapes) {
    observer.progress("grid model, " + to_string(shape));
    const Json row = {{"evidence", "modelled"}, {"workload", "gemm"}, {"shape", to_string(shape)}};
    for (const grid::Schedule schedule : schedules) {
      observer.finish_row(record, with_plan(row, grid::product_workload(shape), schedule));
    }
  }
  return record;
}

Record study_grid_mlp(const GridMlpOptions& options, const Observer& observer) {
  Record record = new_record();
  for (const grid::Schedule schedule : parse_schedules(options.schedules)) {
    double full_batch_joules = 0;
    for (const std::int64_t batch : grid_batches(options)) {
      observer.progress("grid model, batch " + std::to_string(batch));
      Json row = with_plan({{"evidence", "modelled"},
                            {"workload", "mlp"},
                            {"layers", layers_to_string(options.layers)},
                            {"examples", options.examples},
                            {"batch", batch}},
                           {options.layers, options.examples, batch}, schedule);
      const auto joules = row["joules"].get<double>();
      if (batch >= options.examples) full_batch_joules = joules;
      if (full_batch_joules > 0) row["versus_full_batch"] = joules / full_batch_joules;
      observer.finish_row(record, std::move(row));
    }
  }
  return record;
}

}  // namespace tj
