#pragma once

#include <cuda_runtime_api.h>

namespace tj::gpu {

/// Throws unless `status` is success. `doing` completes "CUDA failed while …".
void check(cudaError_t status, const char* doing);

}  // namespace tj::gpu
