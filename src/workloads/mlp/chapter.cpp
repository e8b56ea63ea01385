#include "workloads/mlp/chapter.hpp"
#include "tensorjoule/workloads/mlp.hpp"
#include "workloads/mlp/job.hpp"

namespace tj::workloads::chapters {
namespace {

ReportStep mlp_step(std::string title, const std::vector<MlpImpl>& impls,
                    const StepOptions& report) {
  // Below this, a single eager pass outlasts a trial.
  constexpr std::int64_t kSmallestEagerBatch = 16;
  MlpStudyOptions chosen = {.data = report.data, .batches = {}, .protocol = report.protocol};
  for (const std::int64_t size : {0, 64, 16, 4, 1}) {
    MlpBatch batch = {size, impls};
    if (size != 0 && size < kSmallestEagerBatch) std::erase(batch.impls, MlpImpl::eager);
    chosen.batches.push_back(std::move(batch));
  }
  return study_step(std::move(title), study_mlp, chosen);
}

std::vector<ReportStep> mlp_steps(const StepOptions& options) {
  ReportStep step = mlp_step("network", {MlpImpl::own, MlpImpl::eager, MlpImpl::graph}, options);
  step.pieces = {mlp_step("network, own", {MlpImpl::own}, options),
                 mlp_step("network, library", {MlpImpl::eager, MlpImpl::graph}, options)};
  return {step};
}

void check_mlp_data(const StepOptions& options) {
  if (!options.data.empty()) prepare_mlp_job({.data = options.data});
}

}  // namespace

Chapter mlp_chapter() {
  return {.name = "mlp",
          .heading = "batching",
          .place = 20,
          .covers = [](const Json& row) { return is_of(row, "mlp"); },
          .check_inputs = check_mlp_data,
          .steps = mlp_steps,
          .section = batching_section,
          .findings = batching_findings,
          .rivalries = network_rivalries,
          .compare_cards = compare_cards_on_networks};
}

}  // namespace tj::workloads::chapters
