#pragma once

// Runs one GEMM against the CPU reference, with every byte that it must not use poisoned.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gemm/reference/reference_gemm.hpp"
#include "gpu/buffer.hpp"
#include "support/wait_for.hpp"
#include "tensorjoule/gemm.hpp"

namespace tj::test {

inline constexpr std::array kOwnFormats{Format::fp16, Format::bf16, Format::tf32,
                                        Format::e4m3, Format::e5m2, Format::int8,
                                        Format::int4, Format::b1,   Format::fp32_split};
inline constexpr std::array kAmpereFormats{Format::fp16, Format::bf16, Format::tf32,
                                           Format::int8, Format::int4, Format::b1};

/// NaN in every float format.
inline constexpr unsigned char kPoison = 0xff;

using Bytes = std::vector<unsigned char>;
/// The element in a row and column.
using Entry = std::function<double(std::int64_t, std::int64_t)>;

struct GemmCase {
  GemmProblem problem;
  GemmOptions options;
  std::uint64_t seed = 1;
  /// Random where empty.
  Entry a;
  Entry b;
  std::vector<std::int32_t> group_ends;
  bool residual_in_c = false;  ///< which then needs C's strides
};

std::string describe(const GemmProblem& problem, const GemmOptions& options);

bool on_hopper();
/// The formats that this card runs on mma.sync, and on any of our kernels. Neither has fp64-split.
std::vector<Format> mma_sync_formats_here();
std::vector<Format> own_formats_here();
/// Options for each wgmma tile that `problem` has, or none on other cards.
std::vector<GemmOptions> wgmma_tiles(const GemmProblem& problem);
/// The same for mma.sync, where the card has it for the format and recipe.
std::vector<GemmOptions> mma_sync_tiles(const GemmProblem& problem);
/// Both of those.
std::vector<GemmOptions> every_kernel(const GemmProblem& problem);
/// Options for each tile of the swapped kernel that `problem`'s format and recipe have.
std::vector<GemmOptions> swapped_tiles(const GemmProblem& problem);
/// The cases that planning accepts, which must be at least `least_share` of them.
std::vector<GemmCase> plannable(const std::vector<GemmCase>& cases, double least_share);
/// The elements in `blocks` × 128 bytes of K.
std::int64_t k_blocks(Format format, double blocks);

/// A matrix of exactly the bytes that it spans, with poison in its gaps.
Bytes stored_matrix(Format format, MatrixLayout layout, std::int64_t rows, std::int64_t columns,
                    const Entry& entry);

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const unsigned char*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

/// A case's operands and what should come of them.
struct HostCase {
  explicit HostCase(const GemmCase& source);

  [[nodiscard]] formats::HostOperands operands() const;

  GemmProblem problem;  ///< resolved
  Bytes a, b, c, bias, residual, a_block_scales, b_block_scales;
  std::vector<float> operand_scales, column_scale, row_scale;
  std::vector<std::int32_t> group_ends;
  bool residual_in_c;
  std::vector<formats::Expected> expected;
};

/// Device memory that is aligned to `alignment` and no better, between two bands of poison.
class Guarded {
 public:
  /// Inputs get no band after them, so that compute-sanitizer sees a read past their end.
  enum class Use : std::uint8_t { input, output };

  Guarded(const Bytes& contents, int alignment, Use use);

  [[nodiscard]] void* data() const { return buffer_.data() + before_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] Bytes contents() const;
  [[nodiscard]] bool bands_intact() const;

 private:
  std::size_t before_, bytes_, after_;
  gpu::Buffer buffer_;
};

class DeviceCase {
 public:
  /// `host` must outlive this.
  DeviceCase(const HostCase& host, std::size_t workspace_bytes);

  [[nodiscard]] GemmOperands operands() const;
  /// C, dense and [batch, m, n].
  [[nodiscard]] std::vector<double> results() const;
  /// Empty if C is right and nothing around it, or around the workspace, was written.
  [[nodiscard]] std::string faults() const;

 private:
  const HostCase* host_;
  Guarded a_, b_, c_, workspace_;
  Guarded bias_, residual_, a_scales_, b_scales_, column_scale_, row_scale_, group_ends_;
};

/// Reports the first few cases that fail, each in full.
void expect_right(const std::vector<GemmCase>& cases);

/// C as tj::Gemm computes it, unchecked.
std::vector<double> results_of(const GemmCase& source);

}  // namespace tj::test
