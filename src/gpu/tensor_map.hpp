#pragma once

#include <cuda.h>

#include <cstdint>

namespace tj::gpu {

/// A stack of row-major matrices that TMA moves in 128-byte-wide, swizzled boxes. Loads past an
/// edge read zeros, and stores past one are dropped.
struct TensorView {
  const void* data = nullptr;
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT8;
  int element_bytes = 1;
  std::int64_t row_bytes = 0;
  std::int64_t stride = 0;  ///< in bytes
  std::int64_t rows = 0;
  std::int64_t matrices = 1;
  std::int64_t matrix_stride = 0;  ///< in bytes; matrices may overlap
  int box_rows = 0;
  bool streamed = false;  ///< read once from HBM, which then does best with two boxes' width
  int box_bytes = 128;    ///< or 64, with the swizzle of that width
};

/// Pure host arithmetic, cheap enough for every launch.
CUtensorMap make_tensor_map(const TensorView& view);

/// A map whose boxes have, of each run of 16 rows, first the even ones and then the odd ones. The
/// view is one matrix, and it and its boxes have whole runs.
CUtensorMap make_interleaving_map(const TensorView& view);

/// TMA's type for elements that wgmma will multiply. It rounds what it loads as TF32, which the
/// tensor core would truncate.
constexpr CUtensorMapDataType operand_type(int element_bytes) {
  return element_bytes == 4   ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
         : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                              : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

/// How a convolution's window moves along one axis.
struct WindowWalk {
  int padding = 0;
  int reach = 0;  ///< from the first tap to the last
  int stride = 1;
};

/// A map over `images` that follow one another. `image` describes one: a row of the view is a
/// pixel, and a matrix is a row of pixels. A box has one tap's pixels for `box_rows` windows.
CUtensorMap make_im2col_map(const TensorView& image, std::int64_t images, WindowWalk across,
                            WindowWalk down);

}  // namespace tj::gpu
