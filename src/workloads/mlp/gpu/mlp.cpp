#include "tensorjoule/workloads/mlp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "contest/gpu/on_stream.hpp"
#include "gpu/stream.hpp"
#include "network/elements.hpp"
#include "network/examples.hpp"
#include "network/expected.hpp"
#include "tensorjoule/meter/cuda.hpp"
#include "tensorjoule/meter/record.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "workloads/mlp/gpu/contender.hpp"
#include "workloads/mlp/job.hpp"

namespace tj::workloads {
namespace {

/// Verifies and measures one network on one data set, a batch size at a time.
class MlpExperiment {
 public:
  MlpExperiment(const MlpStudyOptions& options, const MlpWork& work)
      : options_(&options), work_(&work), expected_(work.network, work.data.inputs) {}

  std::vector<Json> run(const MlpBatch& batch, Meter& meter, const Observer& observer) const {
    contest::Contest race{.title = fmt::format("mlp, batch {}", batch.size)};
    observer.progress(race.title + ": planning");
    std::vector<MlpContender> planned =
        mlp_contenders(*options_, work_->network, work_->data, batch);
    for (MlpContender& plan : planned) race.contenders.push_back(entered(plan, batch.size));
    race.verify = [&] {
      std::vector<contest::Finding> findings;
      findings.reserve(planned.size());
      for (const MlpContender& plan : planned) findings.push_back(check(plan));
      return findings;
    };
    contest::run(race, meter, options_->protocol, observer);

    std::vector<Json> rows;
    rows.reserve(planned.size());
    for (contest::Contender& contender : race.contenders) rows.push_back(std::move(contender.row));
    return rows;
  }

 private:
  [[nodiscard]] contest::Contender entered(MlpContender& plan, std::int64_t batch) const {
    Json row = mlp_identity(*options_, *work_, batch, plan.impl);
    set(row, key::kernel, plan.kernel);
    set(row, key::launches, plan.launches);
    set(row, key::logical_macs, logical_macs(work_->network, work_->data.examples));
    set(row, key::physical_macs, plan.physical_macs);
    set(row, key::device_bytes, plan.device_bytes);
    contest::Contender contender = contest::on_stream(std::move(row), stream_.get(), plan.run);
    contender.poison = [&plan] { plan.outputs.fill(0xFF); };
    if (plan.impl != MlpImpl::own) {
      contender.as_baseline =
          object({key::impl(name(plan.impl)), key::format(name(work_->network.format))});
    }
    return contender;
  }

  [[nodiscard]] contest::Finding check(const MlpContender& plan) const {
    const std::vector<float> outputs =
        mlp::decode_all(output_format(work_->network), plan.outputs.to_host());
    contest::Finding finding{.fault = expected_.mismatch(outputs)};
    if (!finding.fault && !work_->data.labels.empty()) {
      set(finding.figures, key::accuracy,
          mlp::accuracy(outputs, work_->network.layers.back().outputs, work_->data.labels));
    }
    return finding;
  }

  const MlpStudyOptions* options_;
  const MlpWork* work_;
  mlp::ExpectedOutputs expected_;
  gpu::OwnedStream stream_;
};

/// Has the planner refuse a forced kernel now, and not after minutes of other batch sizes.
void check_forced_kernel(MlpKernel kernel, const Network& network, std::int64_t examples,
                         const std::vector<MlpBatch>& batches) {
  if (kernel == MlpKernel::automatic || kernel == MlpKernel::layered) return;
  for (const MlpBatch& batch : batches) {
    const auto is_ours = [](MlpImpl impl) {
      return impl == MlpImpl::own || impl == MlpImpl::dense;
    };
    if (std::ranges::none_of(batch.impls, is_ours)) continue;
    const Mlp plan(network, examples, batch.size, {.kernel = kernel});
  }
}

}  // namespace
}  // namespace tj::workloads

tj::Record tj::study_mlp(const MlpStudyOptions& options, const Observer& observer) {
  observer.progress("mlp: preparing the network and its data");
  workloads::MlpJob job = workloads::prepare_mlp_job(options, observer);
  Meter meter = open_meter();
  workloads::MlpData data =
      job.data ? std::move(*job.data) : workloads::mnist_or_synthetic(options, job.network);
  Network network = workloads::network_to_run(options, std::move(job.network), data);
  const workloads::MlpWork work{std::move(network), std::move(data), job.model_checksum};

  Record record = new_record();
  add_to_environment(record.environment, meter.board());
  const std::vector<MlpBatch> batches = workloads::pending_batches(options, work);
  if (batches.empty()) return record;
  workloads::check_forced_kernel(options.kernel, work.network, work.data.examples, batches);

  observer.progress("mlp: computing the reference on the CPU");
  const workloads::MlpExperiment experiment(options, work);
  for (const MlpBatch& batch : batches) {
    for (Json& row : experiment.run(batch, meter, observer)) {
      for (const std::string& warning : {job.warning, work.data.warning}) {
        if (record.rows.empty() && !warning.empty()) append(row, key::warnings, warning);
      }
      observer.finish_row(record, std::move(row));
    }
  }
  return record;
}
