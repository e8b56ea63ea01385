#include "tensorjoule/workloads/grid.hpp"

#include <algorithm>
#include <optional>

#include "core/fail.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "workloads/grid/rows.hpp"

namespace tj {
namespace {

// Dally's rules of thumb: 50 fJ a bit for a small RAM, on a byte, and 160 fJ for a MAC.
constexpr double kSmallRamJoulesPerRead = 4e-13;
constexpr double kDallyJoulesPerMac = 160e-15;

/// The rate of the study's own product, 8192³ under sa-cache.
double study_joules_per_mac() {
  const grid::Workload product = grid::product_workload({8192, 8192, 8192});
  return grid::joules(grid::plan(product, grid::Schedule::sa_cache).cost.steps) /
         static_cast<double>(grid::macs(product));
}

std::vector<grid::Schedule> parse_schedules(const std::vector<std::string>& names) {
  std::vector<grid::Schedule> schedules(names.size());
  std::transform(names.begin(), names.end(), schedules.begin(), grid::parse_schedule);
  return schedules;
}

void require_one_program(const std::filesystem::path& emit, std::size_t rows) {
  if (!emit.empty() && rows != 1) {
    refuse("there are {} programs to emit to one file; give one schedule and one size", rows);
  }
}

void add_plan(Json& row, const grid::Workload& workload, grid::Schedule schedule,
              const grid::Plan& plan) {
  const auto macs = static_cast<double>(grid::macs(workload));
  const double joules = grid::joules(plan.cost.steps);
  set(row, key::schedule, to_string(schedule));
  set(row, key::tiles, plan.tiles);
  set(row, key::macs, grid::to_string(grid::macs(workload)));
  add_grid_cost(row, plan.cost);
  add_lower_bound(row, workload);
  set(row, key::small_ram_joules,
      joules + static_cast<double>(plan.cost.reads) * kSmallRamJoulesPerRead);
  set(row, key::mac_only_joules, macs * study_joules_per_mac());
  set(row, key::dally_mac_joules, macs * kDallyJoulesPerMac);
  set(row, key::versus_dally, joules / (macs * kDallyJoulesPerMac));
}

grid::Plan searched_plan(const grid::Workload& workload, grid::Schedule schedule,
                         const std::string& subject, const Observer& observer) {
  return grid::plan(workload, schedule, [&](std::uint64_t candidates) {
    observer.progress(fmt::format("grid model, {}: {} candidates priced", subject, candidates));
  });
}

std::vector<std::int64_t> grid_batches(const GridMlpOptions& options) {
  if (!options.batches.empty()) return options.batches;
  std::vector<std::int64_t> batches = {options.examples};
  for (const std::int64_t batch : {64, 16, 4, 1}) {
    if (batch < options.examples && options.emit.empty()) batches.push_back(batch);
  }
  return batches;
}

}  // namespace

Record study_grid_gemm(const GridGemmOptions& options, const Observer& observer) {
  const std::vector<grid::Schedule> schedules = parse_schedules(options.schedules);
  require_one_program(options.emit, options.shapes.size() * schedules.size());
  Record record = new_record();
  for (const Shape& shape : options.shapes) {
    observer.progress("grid model, " + to_string(shape));
    const grid::Workload workload = grid::product_workload(shape);
    for (const grid::Schedule schedule : schedules) {
      const grid::Plan plan = options.tiles.empty()
                                  ? searched_plan(workload, schedule, to_string(shape), observer)
                                  : grid::plan(shape, schedule, options.tiles);
      if (!options.emit.empty()) write_grid_program(options.emit, plan.emit);
      Json row = object({key::evidence(evidence::kModelled), key::workload("gemm"),
                         key::shape(to_string(shape))});
      add_plan(row, workload, schedule, plan);
      for (const grid::Band& band : plan.layout) {
        append(row, key::layout,
               object({key::cells(grid::to_string(band.cells)),
                       key::reads_per_cell(grid::to_string(band.reads_per_cell))}));
      }
      observer.finish_row(record, std::move(row));
    }
  }
  return record;
}

Record study_grid_mlp(const GridMlpOptions& options, const Observer& observer) {
  const std::vector<std::int64_t> batches = grid_batches(options);
  require_one_program(options.emit, batches.size() * options.schedules.size());
  const std::int64_t largest = std::ranges::max(batches);
  Record record = new_record();
  for (const grid::Schedule schedule : parse_schedules(options.schedules)) {
    const auto plan_for = [&](std::int64_t batch) {
      const std::string subject = fmt::format("batch {}", batch);
      observer.progress("grid model, " + subject);
      return searched_plan({options.layers, options.examples, batch}, schedule, subject, observer);
    };
    // The full batch is planned first, wherever it is listed, since every row is compared with it.
    std::optional<grid::Plan> full;
    if (largest >= options.examples) full = plan_for(largest);
    for (const std::int64_t batch : batches) {
      const grid::Plan plan = full && batch == largest ? *full : plan_for(batch);
      if (!options.emit.empty()) write_grid_program(options.emit, plan.emit);
      Json row =
          object({key::evidence(evidence::kModelled), key::workload("mlp"),
                  key::layers(layers_to_string(options.layers)), key::examples(options.examples),
                  key::batch(batch), key::rows_at_a_time(plan.rows)});
      add_plan(row, {options.layers, options.examples, batch}, schedule, plan);
      if (full) {
        set(row, key::versus_full_batch,
            grid::joules(plan.cost.steps) / grid::joules(full->cost.steps));
      }
      observer.finish_row(record, std::move(row));
    }
  }
  return record;
}

}  // namespace tj
