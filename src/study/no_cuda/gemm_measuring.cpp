#include "core/fail.hpp"
#include "study/gemm_contest.hpp"

namespace tj::study {

void measure_gemm_contests(const std::vector<GemmContest>& /*contests*/,
                           const GemmStudyOptions& /*options*/, const Observer& /*observer*/,
                           Record& /*record*/) {
  fail(ErrorKind::cannot_measure,
       "this build has no GPU support; install the CUDA toolkit and build again");
}

}  // namespace tj::study
