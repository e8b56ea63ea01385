// Needs CUDA's headers, but no GPU.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "formats/elements.hpp"

namespace tj::formats {
namespace {

// Every code, and every boundary between two codes from both sides and dead on.
void expect_agreement(Format format, const std::function<double(std::uint16_t)>& cuda_decode,
                      const std::function<std::uint64_t(double)>& cuda_encode) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  for (int code = 0; code < 1 << bits(format); ++code) {
    const double value = cuda_decode(code);
    ASSERT_TRUE(same(decode(format, code), value)) << code;
    const double boundary = (value + cuda_decode(code + 1)) / 2;
    if (!std::isfinite(boundary)) continue;
    for (const double x : {value, boundary, boundary * (1 - 0x1p-20), boundary * (1 + 0x1p-20)}) {
      ASSERT_EQ(encode(format, x), cuda_encode(x)) << x;
    }
  }
}

TEST(CudaConversions, Fp16) {
  expect_agreement(
      Format::fp16, [](std::uint16_t code) { return __half2float(__half_raw{code}); },
      [](double x) { return __half_raw(__double2half(x)).x; });
}

TEST(CudaConversions, Bf16) {
  expect_agreement(
      Format::bf16, [](std::uint16_t code) { return __bfloat162float(__nv_bfloat16_raw{code}); },
      [](double x) { return __nv_bfloat16_raw(__double2bfloat16(x)).x; });
}

TEST(CudaConversions, Fp8) {
  for (const Format format : {Format::e4m3, Format::e5m2}) {
    const auto kind = format == Format::e4m3 ? __NV_E4M3 : __NV_E5M2;
    expect_agreement(
        format,
        [&](std::uint16_t code) { return __half2float(__nv_cvt_fp8_to_halfraw(code & 255, kind)); },
        [&](double x) { return __nv_cvt_double_to_fp8(x, __NV_NOSAT, kind); });
  }
}

}  // namespace
}  // namespace tj::formats
