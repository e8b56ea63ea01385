#include "gpu/tensor_map.hpp"

#include <cudaTypedefs.h>

#include <array>

#include "core/fail.hpp"
#include "gpu/check.hpp"
#include "gpu/device.hpp"

namespace tj::gpu {
namespace {

// Found through the runtime, so that programs start on machines without a driver.
template <class Encoder>
Encoder find_encoder(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault),
        "looking for the driver's tensor maps");
  if (function == nullptr) {
    fail(ErrorKind::cannot_measure, "the GPU driver has no tensor maps; update it");
  }
  return reinterpret_cast<Encoder>(function);
}

// Drivers up to 13.1 judge a tensor's size by its sides, and set a bit for one of 128 KiB or more
// that lets TMA fault past a smaller allocation.
void forget_size(CUtensorMap& map) {
  static const bool misjudges = [] {
    int version = 0;
    check(cudaDriverGetVersion(&version), "asking for the driver's version");
    return version <= 13010;
  }();
  if (misjudges) map.opaque[1] &= ~(std::uint64_t{1} << 21);
}

CUtensorMapSwizzle swizzle_of(const TensorView& view) {
  return view.box_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B;
}

CUtensorMapL2promotion promotion_of(const TensorView& view) {
  return view.streamed ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
}

// `encode` fills in a map over `stacks` of the view's.
template <class Encode>
CUtensorMap encoded(const TensorView& view, std::int64_t stacks, Encode encode) {
  CUtensorMap map{};
  CUresult status = encode(&map);
  if (status == CUDA_ERROR_INVALID_CONTEXT) {  // the runtime binds a new thread only when it must
    current_device();
    status = encode(&map);
  }
  if (status == CUDA_ERROR_INVALID_VALUE) {
    refuse("TMA cannot address {} rows of {} bytes, {} apart, at {}", view.rows, view.row_bytes,
           view.stride, view.data);
  }
  if (status != CUDA_SUCCESS) {
    fail(ErrorKind::cannot_measure, "the GPU driver failed to make a tensor map (its error {})",
         static_cast<int>(status));
  }
  const std::int64_t span = (stacks * view.matrices - 1) * view.matrix_stride +
                            (view.rows - 1) * view.stride + view.row_bytes;
  if (span < std::int64_t{128} << 10) forget_size(map);
  return map;
}

template <std::size_t kRank>
CUtensorMap tiled_map(const TensorView& view, const std::array<cuuint64_t, kRank>& sizes,
                      const std::array<cuuint64_t, kRank - 1>& strides,
                      const std::array<cuuint32_t, kRank>& box) {
  static const auto encode =
      find_encoder<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled");
  constexpr std::array<cuuint32_t, 4> kEveryElement{1, 1, 1, 1};
  return encoded(view, 1, [&](CUtensorMap* map) {
    return encode(map, view.type, kRank, const_cast<void*>(view.data), sizes.data(), strides.data(),
                  box.data(), kEveryElement.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(view),
                  promotion_of(view), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  });
}

}  // namespace

CUtensorMap make_tensor_map(const TensorView& view) {
  const std::array sizes{static_cast<cuuint64_t>(view.row_bytes / view.element_bytes),
                         static_cast<cuuint64_t>(view.rows),
                         static_cast<cuuint64_t>(view.matrices)};
  const std::array strides{
      static_cast<cuuint64_t>(view.stride),
      static_cast<cuuint64_t>(view.matrices > 1 ? view.matrix_stride : view.stride * view.rows)};
  const std::array box{static_cast<cuuint32_t>(view.box_bytes / view.element_bytes),
                       static_cast<cuuint32_t>(view.box_rows), cuuint32_t{1}};
  return tiled_map(view, sizes, strides, box);
}

CUtensorMap make_interleaving_map(const TensorView& view) {
  const auto stride = static_cast<cuuint64_t>(view.stride);
  return tiled_map<4>(view,
                      {static_cast<cuuint64_t>(view.row_bytes / view.element_bytes), 8, 2,
                       static_cast<cuuint64_t>(view.rows / 16)},
                      {2 * stride, stride, 16 * stride},
                      {static_cast<cuuint32_t>(view.box_bytes / view.element_bytes), 8, 2,
                       static_cast<cuuint32_t>(view.box_rows / 16)});
}

CUtensorMap make_im2col_map(const TensorView& image, std::int64_t images, WindowWalk across,
                            WindowWalk down) {
  static const auto encode =
      find_encoder<PFN_cuTensorMapEncodeIm2col_v12000>("cuTensorMapEncodeIm2col");
  const std::array sizes{static_cast<cuuint64_t>(image.row_bytes / image.element_bytes),
                         static_cast<cuuint64_t>(image.rows),
                         static_cast<cuuint64_t>(image.matrices), static_cast<cuuint64_t>(images)};
  const std::array strides{static_cast<cuuint64_t>(image.stride),
                           static_cast<cuuint64_t>(image.matrix_stride),
                           static_cast<cuuint64_t>(image.matrix_stride * image.matrices)};
  // Where windows may start, from the image's first pixel and from its last.
  const std::array near_corner{-across.padding, -down.padding};
  const std::array far_corner{across.padding - across.reach, down.padding - down.reach};
  const std::array steps{cuuint32_t{1}, static_cast<cuuint32_t>(across.stride),
                         static_cast<cuuint32_t>(down.stride), cuuint32_t{1}};
  return encoded(image, images, [&](CUtensorMap* map) {
    return encode(map, image.type, sizes.size(), const_cast<void*>(image.data), sizes.data(),
                  strides.data(), near_corner.data(), far_corner.data(),
                  image.box_bytes / image.element_bytes, image.box_rows, steps.data(),
                  CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(image), promotion_of(image),
                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  });
}

}  // namespace tj::gpu
