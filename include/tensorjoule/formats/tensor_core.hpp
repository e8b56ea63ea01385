#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/formats/mx.hpp"

/// The tensor cores' floating-point sums, bit for bit, on the CPU.
/// See docs/internals/tensor-cores.md.
namespace tj::formats {

enum class TensorCore : std::uint8_t { a100, hopper, v100, ada, b200 };

std::string_view name(TensorCore core);
/// A core's name, or a card's such as "L40S" or "NVIDIA H100 80GB HBM3".
TensorCore parse_tensor_core(std::string_view text);
/// The short names of the cards that have a model, such as "h100".
std::vector<std::string_view> tensor_core_gpus();

/// Whether there is a model of `format` on `core`. MX goes by way of BF16, and NVFP4 of FP16.
bool multiplies(TensorCore core, const NumberFormat& format);

struct ProductOptions {
  TensorCore core = TensorCore::hopper;
  NumberFormat format;
  /// How the operands get into the format. Blocks run along K.
  Conversion conversion;
  /// Whether each 128 bytes of K are summed from zero and then added in FP32, as accurate FP8
  /// kernels do. Otherwise the whole sum stays in the tensor core.
  bool promote = false;
};

inline constexpr std::int64_t kMaxEmulatedMacs = std::int64_t{1} << 36;
inline constexpr std::int64_t kMaxEmulatedElements = std::int64_t{1} << 27;  ///< in one matrix

/// Refuses a shape past those limits.
void require_emulable(const Shape& shape);

/// a·b + c, as a chain of instructions from the first elements to the last gives it.
float dot(std::span<const double> a, std::span<const double> b, float c,
          const ProductOptions& options);

/// A[m,k]·B[k,n] + C[m,n], a dot product for each element. All are dense and row-major, and an
/// empty `c` stands for zeros. In NVFP4, all of A shares one tensor scale, and so does all of B.
std::vector<float> matmul(const Shape& shape, std::span<const double> a, std::span<const double> b,
                          std::span<const float> c, const ProductOptions& options);

}  // namespace tj::formats
