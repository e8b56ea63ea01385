#pragma once

// tj::Epilogue on the device, for every kernel. Values travel as 32 raw bits.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "gemm/kernels/kernels.hpp"
#include "gpu/ptx/convert.cuh"

namespace tj::gemm {

__device__ inline float as_float(std::uint32_t bits) { return __uint_as_float(bits); }
__device__ inline std::uint32_t as_bits(float value) { return __float_as_uint(value); }

template <bool kIntegerSums>
__device__ inline std::uint32_t add_sums(std::uint32_t a, std::uint32_t b) {
  return kIntegerSums ? a + b : as_bits(__fadd_rn(as_float(a), as_float(b)));
}

/// A row or column: the thread's first, plus a constant that folds into the instruction.
struct Index {
  int first;
  int offset = 0;
};

/// Tiles overhang C, and so overhang the vectors that go with its rows and columns.
template <class T>
__device__ inline T load_within(const T* values, Index index, int count) {
  return index.offset < count - index.first ? __ldg(values + index.first + index.offset) : T{};
}

/// NaN stays NaN.
template <class T>
__device__ inline T relu(T value) {
  return value < 0 ? T{0} : value;
}

__device__ inline float tensor_scale(const EpilogueParams& e) {
  return e.a_scale != nullptr ? e.alpha * __ldg(e.a_scale) * __ldg(e.b_scale) : e.alpha;
}

/// The steps before beta and ReLU. `for_each` calls its argument with (value, row, column) for each
/// value that the thread holds; the tests are outside it, so a step that is off costs nothing.
/// Terms are compiled only where `kTerms` says that they can occur.
template <bool kIntegerSums, bool kTerms, class ForEach>
__device__ __forceinline__ void scale_and_bias(const EpilogueParams& e, ForEach for_each) {
  if (kTerms && e.row_terms != nullptr) {
    for_each([&](std::uint32_t& value, Index row, Index column) {
      const std::uint32_t term = static_cast<std::uint32_t>(load_within(e.row_terms, row, e.m)) +
                                 load_within(e.column_terms, column, e.n);
      value = kIntegerSums ? value * e.sum_factor + term
                           : as_bits(ldexpf(as_float(value), static_cast<int>(term)));
    });
  }
  const auto add_bias = [&](std::uint32_t& value, Index, Index column) {
    value = add_sums<kIntegerSums>(value, load_within(e.bias, column, e.n));
  };
  if constexpr (kIntegerSums) {
    if (e.bias != nullptr) for_each(add_bias);
    if (e.arithmetic != Arithmetic::fp32) return;
    for_each([](std::uint32_t& value, Index, Index) { value = as_bits(static_cast<int>(value)); });
  }
  if (e.column_scale != nullptr) {
    for_each([&, scale = tensor_scale(e)](std::uint32_t& value, Index, Index column) {
      value = as_bits(as_float(value) * (scale * load_within(e.column_scale, column, e.n)));
    });
  } else if (e.scaled) {
    for_each([scale = tensor_scale(e)](std::uint32_t& value, Index, Index) {
      value = as_bits(as_float(value) * scale);
    });
  }
  if (!kIntegerSums && e.bias != nullptr) for_each(add_bias);
}

/// The steps after scale_and_bias, for one result inside C, with an ordinary store.
template <bool kIntegerSums>
__device__ inline void store_result(const EpilogueParams& e, std::uint32_t value, std::int64_t row,
                                    int column) {
  const std::int64_t index = row * e.c_stride + column;
  const auto finish = [&]<class Result, class Real>(Result* c, Real result, auto round) {
    if (e.beta != 0) result += static_cast<Real>(e.beta) * static_cast<Real>(c[index]);
    c[index] = round(e.relu ? relu(result) : result);
  };
  const auto saturate = [](int result) { return static_cast<std::int8_t>(ptx::pack_int8(result, 0, 0)); };

  if (kIntegerSums && e.arithmetic == Arithmetic::int32) {
    const int result = e.relu ? relu(static_cast<int>(value)) : static_cast<int>(value);
    if (e.output == Format::int8) {
      reinterpret_cast<std::int8_t*>(e.c)[index] = saturate(result);
    } else {
      reinterpret_cast<int*>(e.c)[index] = result;
    }
  } else if (kIntegerSums && e.arithmetic == Arithmetic::fp64) {
    double scale = e.alpha;
    if (e.a_scale != nullptr) scale = scale * __ldg(e.a_scale) * __ldg(e.b_scale);
    if (e.column_scale != nullptr) scale *= __ldg(e.column_scale + column);
    finish(reinterpret_cast<int*>(e.c), scale * static_cast<int>(value),
           [](double result) { return __double2int_rn(result); });
  } else if (kIntegerSums && e.output == Format::int8) {
    finish(reinterpret_cast<std::int8_t*>(e.c), as_float(value),
           [&](float result) { return saturate(__float2int_rn(result)); });
  } else if (e.output == Format::fp16) {
    finish(reinterpret_cast<__half*>(e.c), as_float(value), [](float x) { return __half(x); });
  } else if (e.output == Format::bf16) {
    finish(reinterpret_cast<__nv_bfloat16*>(e.c), as_float(value),
           [](float x) { return __nv_bfloat16(x); });
  } else {
    finish(reinterpret_cast<float*>(e.c), as_float(value), [](float x) { return x; });
  }
}

/// The whole epilogue for one sum.
template <bool kIntegerSums>
__device__ inline void finish_sum(const EpilogueParams& e, std::uint32_t sum, int split, int row,
                                  int column) {
  scale_and_bias<kIntegerSums, true>(e, [&](auto step) { step(sum, Index{row}, Index{column}); });
  store_result<kIntegerSums>(e, sum, std::int64_t{split} * e.m + row, column);
}

}  // namespace tj::gemm
