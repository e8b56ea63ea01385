#pragma once

// tj::Epilogue on the device, for every kernel. Values travel as 32 raw bits. Nothing here
// uses __ldg, which the compiler may move ahead of the wait for the kernel that writes the value.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "gemm/gpu/kernels.hpp"
#include "gpu/ptx/convert.cuh"

namespace tj::gemm {

__device__ inline float as_float(std::uint32_t bits) { return __uint_as_float(bits); }
__device__ inline std::uint32_t as_bits(float value) { return __float_as_uint(value); }

template <bool kIntegerSums>
__device__ inline std::uint32_t add_sums(std::uint32_t a, std::uint32_t b) {
  return kIntegerSums ? a + b : as_bits(__fadd_rn(as_float(a), as_float(b)));
}

/// NaN stays NaN.
template <class T>
__device__ inline T relu(T value) {
  return value < 0 ? T{0} : value;
}

/// Rounds to nearest even, and saturates.
__device__ inline std::int8_t round_to_int8(float value) {
  return static_cast<std::int8_t>(ptx::pack_int8(__float2int_rn(value), 0, 0));
}

/// ldexpf without its branches, for any exponent that two FP32 values can bring.
__device__ inline float times_power_of_two(float value, int exponent) {
  return static_cast<float>(value * __hiloint2double((1023 + exponent) << 20, 0));
}

__device__ inline float tensor_scale(const EpilogueParams& e) {
  return e.a_scale != nullptr ? e.alpha * e.a_scale[0] * e.b_scale[0] : e.alpha;
}

/// The epilogue's vectors with a value per column.
enum class ColumnVector : std::uint8_t { bias, scale, terms };
inline constexpr int kColumnVectors = 3;

/// Reads a vector's entries for the columns `column_at(i)`, if the epilogue has that vector.
/// Nothing here waits for the loads: widened_entry finishes them.
template <int kCount, class ColumnAt>
__device__ __forceinline__ bool load_entries(const EpilogueParams& e, ColumnVector which,
                                             int matrix, std::uint32_t (&entries)[kCount],
                                             ColumnAt column_at) {
  const auto load = [&](const auto* vector) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) entries[i] = vector[min(column_at(i), e.n - 1)];
  };
  const void* vector = which == ColumnVector::bias    ? e.bias
                       : which == ColumnVector::scale ? static_cast<const void*>(e.column_scale)
                                                      : e.column_terms;
  if (vector == nullptr) return false;
  if (which != ColumnVector::bias) {
    load(static_cast<const std::uint32_t*>(vector) + std::int64_t{matrix} * e.n);
  } else if (e.bias_format == Format::fp16 || e.bias_format == Format::bf16) {
    load(static_cast<const std::uint16_t*>(vector));
  } else {
    load(static_cast<const std::uint32_t*>(vector));
  }
  return true;
}

__device__ inline std::uint32_t widened_entry(const EpilogueParams& e, ColumnVector which,
                                              std::uint32_t entry) {
  if (which != ColumnVector::bias) return entry;
  if (e.bias_format == Format::fp16) return as_bits(__half2float(__ushort_as_half(entry)));
  return e.bias_format == Format::bf16 ? entry << 16 : entry;
}

__device__ inline int row_index(const EpilogueParams& e, MatrixIndex matrix, int row) {
  return matrix.c * e.row_step - e.row_shift + min(row, e.m - 1);
}

__device__ inline float load_row_scale(const EpilogueParams& e, MatrixIndex matrix, int row) {
  return e.row_scale[row_index(e, matrix, row)];
}

// The steps below work on all the values that a thread holds. The tests are outside the loops, so a
// step that is off costs nothing. `values` has its `matrix`, `row_scale(row)`, and two loops:
//
//   values.each(step)          calls step(value, row, column)
//   values.each(vector, step)  calls step(value, the vector's entry for its column, row)

/// The first steps. Terms are compiled only where `kTerms` allows.
template <bool kIntegerSums, bool kTerms, class Values>
__device__ __forceinline__ void scale_and_bias(const EpilogueParams& e, const Values& values) {
  if (kTerms && e.row_terms != nullptr) {
    values.each(ColumnVector::terms, [&](std::uint32_t& value, std::uint32_t term, int row) {
      term += e.row_terms[row_index(e, values.matrix, row)];
      value = kIntegerSums ? value * e.sum_factor + term
                           : as_bits(times_power_of_two(as_float(value), static_cast<int>(term)));
    });
  }
  const bool integer_bias = kIntegerSums && e.bias_format == Format::int32;
  if constexpr (kIntegerSums) {
    if (e.bias != nullptr && integer_bias) {
      values.each(ColumnVector::bias,
                  [](std::uint32_t& value, std::uint32_t bias, int) { value += bias; });
    }
    if (e.arithmetic != Arithmetic::fp32) return;
    values.each([](std::uint32_t& value, int, int) { value = as_bits(static_cast<int>(value)); });
  }
  if (e.column_scale != nullptr) {
    values.each(ColumnVector::scale,
                [scale = tensor_scale(e)](std::uint32_t& value, std::uint32_t factor, int) {
                  value = as_bits(as_float(value) * (scale * as_float(factor)));
                });
  } else if (e.scaled) {
    values.each([scale = tensor_scale(e)](std::uint32_t& value, int, int) {
      value = as_bits(as_float(value) * scale);
    });
  }
  if (e.row_scale != nullptr) {
    values.each([&](std::uint32_t& value, int row, int) {
      value = as_bits(as_float(value) * values.row_scale(row));
    });
  }
  if (e.bias != nullptr && !integer_bias) {
    values.each(ColumnVector::bias, [](std::uint32_t& value, std::uint32_t bias, int) {
      value = add_sums<false>(value, bias);
    });
  }
}

/// The next steps, which only results in floating point can have.
template <class Values>
__device__ __forceinline__ void add_and_activate(const EpilogueParams& e, const Values& values) {
  const auto add = [&](const auto* addend) {
    addend += std::int64_t{values.matrix.c} * e.addend_matrix_stride;
    values.each([&](std::uint32_t& value, int row, int column) {
      const auto term = addend[min(row, e.m - 1) * e.addend_stride + min(column, e.n - 1)];
      value = as_bits(__fmaf_rn(e.addend_scale, static_cast<float>(term), as_float(value)));
    });
  };
  if (e.addend != nullptr) {
    e.output == Format::fp16   ? add(static_cast<const __half*>(e.addend))
    : e.output == Format::bf16 ? add(static_cast<const __nv_bfloat16*>(e.addend))
                               : add(static_cast<const float*>(e.addend));
  }
  if (e.activation == Activation::gelu) {
    values.each([](std::uint32_t& value, int, int) {
      const float x = as_float(value);
      value = as_bits(0.5F * x * (1 + erff(x * 0.70710678F)));
    });
  } else if (e.activation != Activation::none) {
    // (1 + tanh(u)) / 2 is σ(2u), so both are x·σ(linear·x + cubic·x³).
    const bool silu = e.activation == Activation::silu;
    const float linear = silu ? 1 : 1.5957691F;
    const float cubic = silu ? 0 : 0.071354816F;
    values.each([=](std::uint32_t& value, int, int) {
      const float x = as_float(value);
      const float finite = fminf(x, 0x1p30F);
      value = as_bits(__fdividef(x, 1 + __expf(-x * (linear + cubic * finite * finite))));
    });
  }
}

/// The last steps, where nothing is scaled in FP64 and beta is 0: each value becomes C's bits.
template <bool kIntegerSums, class Values>
__device__ __forceinline__ void round_results(const EpilogueParams& e, const Values& values) {
  const auto convert = [&](auto to_bits) {
    values.each([&](std::uint32_t& value, int, int) { value = to_bits(value); });
  };
  if (kIntegerSums && (e.output == Format::int32 || e.output == Format::int8)) {
    if (e.arithmetic == Arithmetic::fp32) {
      convert([](std::uint32_t value) { return __float2int_rn(as_float(value)); });
    }
    if (e.relu) convert([](int value) { return relu(value); });
    if (e.output == Format::int8) convert([](int value) { return ptx::pack_int8(value, 0, 0); });
    return;
  }
  if (e.relu) convert([](std::uint32_t value) { return as_bits(relu(as_float(value))); });
  if (e.output == Format::fp16) {
    convert([](std::uint32_t value) { return __half_as_ushort(__float2half_rn(as_float(value))); });
  } else if (e.output == Format::bf16) {
    convert([](std::uint32_t value) {
      return __bfloat16_as_ushort(__float2bfloat16_rn(as_float(value)));
    });
  }
}

/// Stores what round_results has left, one element at a time, in a C that is one matrix.
template <bool kIntegerSums, class Values>
__device__ __forceinline__ void store_results(const WgmmaParams& params, const Values& values) {
  const EpilogueParams& e = params.epilogue;
  const auto store_each = [&]<class Result>(Result* c) {
    values.each([&](std::uint32_t value, int row, int column) {
      if (row < e.m && column < e.n) c[row * e.c_stride + column] = static_cast<Result>(value);
    });
  };
  if (params.result_bits == 32) {
    store_each(reinterpret_cast<std::uint32_t*>(e.c));
  } else if (!kIntegerSums || params.result_bits == 16) {
    store_each(reinterpret_cast<std::uint16_t*>(e.c));
  } else {
    store_each(reinterpret_cast<std::uint8_t*>(e.c));
  }
}

/// The last steps in full, with ordinary stores, for `count` results in a column of C from
/// `row` down. `value_at(i)` gives the i-th. Their old values are read `kBatch` at a time.
template <bool kIntegerSums, int kBatch, class ValueAt>
__device__ __forceinline__ void store_column(const EpilogueParams& e, MatrixIndex matrix, int row,
                                             int column, int count, ValueAt value_at) {
  const auto store = [&]<class Result>(Result* c, auto widen, auto round) {
    using Real = decltype(widen(0U));
    c += e.offset_of(matrix.c, row) + column;
#pragma unroll 1
    for (int first = 0; first < count; first += kBatch, c += kBatch * e.c_stride) {
      Real results[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) results[i] = widen(value_at(first + i));
      if (!std::is_integral_v<Real> && e.beta != 0) {
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
          if (first + i < count) {
            results[i] += static_cast<Real>(e.beta) * static_cast<Real>(c[i * e.c_stride]);
          }
        }
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (first + i < count) c[i * e.c_stride] = round(e.relu ? relu(results[i]) : results[i]);
      }
    }
  };
  const auto integer = [](std::uint32_t value) { return static_cast<int>(value); };
  const auto real = [](std::uint32_t value) { return as_float(value); };
  const auto convert = [](auto result) { return result; };

  if (kIntegerSums && e.output == Format::int8) {
    // FP32 holds every integer that does not saturate.
    store(
        reinterpret_cast<std::int8_t*>(e.c),
        [&](std::uint32_t value) {
          return e.arithmetic == Arithmetic::int32 ? static_cast<float>(integer(value))
                                                   : real(value);
        },
        [](float result) { return round_to_int8(result); });
  } else if (kIntegerSums && e.arithmetic == Arithmetic::int32) {
    store(reinterpret_cast<int*>(e.c), integer, convert);
  } else if (kIntegerSums && e.arithmetic == Arithmetic::fp64) {
    double scale = e.alpha;
    if (e.a_scale != nullptr) scale = scale * e.a_scale[0] * e.b_scale[0];
    if (e.column_scale != nullptr) scale *= e.column_scale[std::int64_t{matrix.b} * e.n + column];
    store(
        reinterpret_cast<int*>(e.c), [&](std::uint32_t value) { return scale * integer(value); },
        [](double result) { return __double2int_rn(result); });
  } else if (e.output == Format::fp16) {
    store(reinterpret_cast<__half*>(e.c), real, convert);
  } else if (e.output == Format::bf16) {
    store(reinterpret_cast<__nv_bfloat16*>(e.c), real, convert);
  } else {
    store(reinterpret_cast<float*>(e.c), real, convert);
  }
}

/// One sum, as the steps want it.
struct SingleValue {
  const EpilogueParams& e;
  std::uint32_t& value;
  MatrixIndex matrix;
  int row;
  int column;

  template <class Step>
  __device__ void each(Step step) const {
    step(value, row, column);
  }
  template <class Step>
  __device__ void each(ColumnVector which, Step step) const {
    std::uint32_t entry[1] = {};
    load_entries(e, which, matrix.b, entry, [&](int) { return column; });
    step(value, widened_entry(e, which, entry[0]), row);
  }
  __device__ float row_scale(int of_row) const { return load_row_scale(e, matrix, of_row); }
};

/// The whole epilogue for one sum inside C.
template <bool kIntegerSums>
__device__ inline void finish_sum(const EpilogueParams& e, std::uint32_t sum, MatrixIndex matrix,
                                  int row, int column) {
  const SingleValue value{e, sum, matrix, row, column};
  scale_and_bias<kIntegerSums, true>(e, value);
  add_and_activate(e, value);
  store_column<kIntegerSums, 1>(e, matrix, row, column, 1, [&](int) { return sum; });
}

}  // namespace tj::gemm
