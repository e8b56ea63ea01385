#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include "core/integers.hpp"
#include "gpu/check.hpp"
#include "gpu/device.hpp"

namespace tj::test {

// The tests do not link the driver, so that they start on machines without one.
template <class Function, class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  void* function = nullptr;
  gpu::check(cudaGetDriverEntryPointByVersion(symbol, &function, 12000, cudaEnableDefault), symbol);
  const CUresult status = reinterpret_cast<Function*>(function)(arguments...);
  EXPECT_EQ(status, CUDA_SUCCESS) << symbol;
}
#define TJ_DRIVER(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

/// A page of device memory, with nothing mapped after it, or just before.
class LastPage {
 public:
  LastPage() {
    const CUmemLocation here{CU_MEM_LOCATION_TYPE_DEVICE, gpu::current_device().ordinal};
    const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = here};
    const CUmemAccessDesc access{here, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory = 0;
    TJ_DRIVER(cuMemGetAllocationGranularity, &bytes_, &properties,
              CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    TJ_DRIVER(cuMemAddressReserve, &first_, 3 * bytes_, 0, 0, 0);
    first_ += bytes_;
    TJ_DRIVER(cuMemCreate, &memory, bytes_, &properties, 0);
    TJ_DRIVER(cuMemMap, first_, bytes_, 0, memory, 0);
    TJ_DRIVER(cuMemSetAccess, first_, bytes_, &access, 1);
    TJ_DRIVER(cuMemRelease, memory);
  }
  LastPage(const LastPage&) = delete;
  LastPage& operator=(const LastPage&) = delete;
  ~LastPage() {
    TJ_DRIVER(cuMemUnmap, first_, bytes_);
    TJ_DRIVER(cuMemAddressFree, first_ - bytes_, 3 * bytes_);
  }

  /// Copies `contents` as near to the end as `alignment` allows.
  template <class T = void, class Bytes>
  const T* ending_with(const Bytes& contents, std::size_t alignment) {
    return static_cast<const T*>(place(contents, bytes_ - round_up(contents.size(), alignment)));
  }

  template <class Bytes>
  void* starting_with(const Bytes& contents) {
    return place(contents, 0);
  }

 private:
  template <class Bytes>
  [[nodiscard]] void* place(const Bytes& contents, std::size_t offset) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
    auto* start = reinterpret_cast<void*>(first_ + offset);
    gpu::check(cudaMemcpy(start, contents.data(), contents.size(), cudaMemcpyHostToDevice),
               "filling a page");
    return start;
  }

  CUdeviceptr first_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tj::test
