#include "core/fail.hpp"
#include "study/mlp_job.hpp"

namespace tj {

Record study_mlp(const MlpStudyOptions& options, const Observer& /*observer*/) {
  study::prepare_mlp_job(options);
  fail(ErrorKind::cannot_measure,
       "this build has no GPU support; install the CUDA toolkit and build again");
}

}  // namespace tj
