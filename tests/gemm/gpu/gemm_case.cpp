#include "gemm_case.hpp"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "formats/elements.hpp"
#include "gemm/plan/epilogue.hpp"
#include "gpu/device.hpp"
#include "gpu/stream.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::test {
namespace {

constexpr std::size_t kGuardBytes = 16384;
constexpr int kMostFailuresShown = 4;

Format case_output(const GemmProblem& problem) {
  return problem.output ? *problem.output : default_output(problem.format);
}

std::string run_case(const GemmCase& source, const HostCase& host, Stream stream) {
  std::string what =
      fmt::format("{}\n  seed {}", describe(source.problem, source.options), source.seed);
  if (source.problem.groups > 0) what += fmt::format(", group ends {}", source.group_ends);
  if (source.residual_in_c) what += ", the residual is C";
  try {
    const Gemm gemm(source.problem, source.options);
    what += fmt::format("\n  plan: {}; {} launches, {} bytes of workspace", gemm.description(),
                        gemm.launches(), gemm.workspace_bytes());
    const DeviceCase device(host, gemm.workspace_bytes());
    gemm.run(device.operands(), stream);
    wait_for(stream, what);
    const std::string faults = device.faults();
    return faults.empty() ? "" : what + faults;
  } catch (const Error& error) {
    return what + "\n  error: " + error.what();
  }
}

std::string layout_text(MatrixLayout matrix) {
  return fmt::format("{}-major, stride {}", matrix.order == Order::row_major ? "row" : "column",
                     matrix.stride);
}

// What only some problems have.
std::string features_text(const GemmProblem& problem) {
  const Epilogue& e = problem.epilogue;
  const auto& [a, b, c] = problem.matrix_strides;
  std::string text;
  const auto add = [&](bool present, const std::string& what) {
    text += present ? "; " + what : "";
  };
  add(e.bias, fmt::format("bias in {}", name(formats::bias_format(e, problem.format))));
  add(e.row_scale, "row scale");
  add(e.residual, fmt::format("residual, stride {}", problem.residual_stride));
  add(e.activation != Activation::none,
      fmt::format("activation {}", static_cast<int>(e.activation)));
  add(problem.recipe != Recipe::plain,
      fmt::format("{}, group {}", name(problem.recipe), problem.weight_group));
  add(problem.b_format.has_value(),
      fmt::format("B in {}", name(problem.b_format.value_or(problem.format))));
  add(problem.constant_b, "constant B");
  add(problem.batch != 1 || problem.groups != 0,
      fmt::format("batch {}, groups {}, matrix strides {} {} {}", problem.batch, problem.groups,
                  a.value_or(-1), b.value_or(-1), c.value_or(-1)));
  if (const auto& scales = problem.block_scales) {
    text += fmt::format("; block scales {} and {}", layout_text(scales->a), layout_text(scales->b));
  }
  return text;
}

/// Why planning refuses, or nothing.
std::string refusal_of(const GemmProblem& problem, const GemmOptions& options) {
  try {
    const Gemm planned(problem, options);
    return "";
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    return error.what();
  }
}

std::int64_t c_index(const GemmProblem& problem, std::int64_t at) {
  const std::int64_t row = at / problem.shape.n;
  return row / problem.shape.m * problem.matrix_strides.c.value_or(0) +
         row % problem.shape.m * problem.c_stride + at % problem.shape.n;
}

// Where the matrices may be poorly aligned, vectors are aligned only to their elements.
Guarded guarded_vector(const GemmProblem& problem, const Bytes& contents,
                       Format format = Format::fp32) {
  return {contents, problem.pointer_alignment < 16 ? bits(format) / 8 : 16, Guarded::Use::input};
}

}  // namespace

std::string describe(const GemmProblem& problem, const GemmOptions& options) {
  const Epilogue& e = problem.epilogue;
  return fmt::format(
      "{} {} to {}, bit product {}, accumulation {}\n"
      "  A {}; B {}; C stride {}; pointers aligned to {}\n"
      "  alpha {}, beta {}, operand scales {}, column scale {}, bias {}, relu {}{}\n"
      "  options: kernel {}, tile {}x{}, cluster {}x{}, split_k {}, sm_limit {}",
      to_string(problem.shape), name(problem.format), name(case_output(problem)),
      static_cast<int>(problem.bit_product), static_cast<int>(problem.accumulation),
      layout_text(problem.a), layout_text(problem.b), problem.c_stride, problem.pointer_alignment,
      e.alpha, e.beta, e.operand_scales, e.column_scale, e.bias, e.relu, features_text(problem),
      static_cast<int>(options.kernel), options.tile_m, options.tile_n, options.cluster_m,
      options.cluster_n, options.split_k, options.sm_limit);
}

bool on_hopper() { return gpu::current_device().compute_capability == 90; }

std::vector<Format> mma_sync_formats_here() {
  std::vector<Format> formats(kAmpereFormats.begin(), kAmpereFormats.end());
  if (gpu::current_device().compute_capability >= 89) {
    formats.insert(formats.end(), {Format::e4m3, Format::e5m2});
  }
  return formats;
}

std::vector<Format> own_formats_here() {
  if (on_hopper()) return {kOwnFormats.begin(), kOwnFormats.end()};
  return mma_sync_formats_here();
}

std::vector<GemmOptions> wgmma_tiles(const GemmProblem& problem) {
  std::vector<GemmOptions> found;
  for (const int m : {64, 128, 192, 256}) {
    for (const int n : {64, 128, 192, 256}) {
      const GemmOptions options{.kernel = GemmKernel::wgmma, .tile_m = m, .tile_n = n};
      const GemmProblem least{
          .shape = {1, 1, 1}, .format = problem.format, .accumulation = problem.accumulation};
      if (refusal_of(least, options).empty()) found.push_back(options);
    }
  }
  EXPECT_EQ(found.empty(), !on_hopper()) << name(problem.format);
  return found;
}

std::vector<GemmOptions> mma_sync_tiles(const GemmProblem& problem) {
  const GemmProblem least{.shape = {1, 1, 1}, .format = problem.format, .recipe = problem.recipe};
  std::vector<GemmOptions> found;
  for (const int m : {16, 32, 64, 128}) {
    for (const int n : {64, 128, 256}) {
      const GemmOptions options{.kernel = GemmKernel::mma_sync, .tile_m = m, .tile_n = n};
      if (refusal_of(least, options).empty()) found.push_back(options);
    }
  }
  return found;
}

std::vector<GemmOptions> every_kernel(const GemmProblem& problem) {
  std::vector<GemmOptions> kernels = wgmma_tiles(problem);
  std::ranges::copy(mma_sync_tiles(problem), std::back_inserter(kernels));
  return kernels;
}

std::vector<GemmOptions> swapped_tiles(const GemmProblem& problem) {
  const GemmProblem tidy{
      .shape = {8, 128, 1024},
      .format = problem.format,
      .accumulation = problem.accumulation,
      .recipe = problem.recipe,
      .weight_group = problem.weight_group,
      .b_format = problem.b_format,
      .block_scales = problem.block_scales ? std::optional(BlockScales{}) : std::nullopt};
  std::vector<GemmOptions> found;
  for (int m = 8; m <= 256; m *= 2) {
    const GemmOptions options{.kernel = GemmKernel::swapped, .tile_m = m, .tile_n = 128};
    if (refusal_of(tidy, options).empty()) found.push_back(options);
  }
  return found;
}

std::vector<GemmCase> plannable(const std::vector<GemmCase>& cases, double least_share) {
  std::vector<GemmCase> accepted;
  std::map<std::string, int> refusals;
  for (const GemmCase& source : cases) {
    const std::string refusal = refusal_of(source.problem, source.options);
    if (refusal.empty()) {
      accepted.push_back(source);
    } else {
      ++refusals[refusal];
    }
  }
  EXPECT_GE(accepted.size(), std::max(1.0, least_share * cases.size()))
      << fmt::format("of {}; refused: {}", cases.size(), refusals);
  return accepted;
}

std::int64_t k_blocks(Format format, double blocks) {
  return static_cast<std::int64_t>(blocks * 1024) / bits(format);
}

Guarded::Guarded(const Bytes& contents, int alignment, Use use)
    : before_(kGuardBytes + alignment),
      bytes_(contents.size()),
      after_(use == Use::output ? kGuardBytes : 0) {
  Bytes whole(before_ + bytes_ + after_, kPoison);
  std::ranges::copy(contents, whole.data() + before_);
  buffer_ = gpu::Buffer::copy_of(whole);
}

Bytes Guarded::contents() const {
  Bytes inside(bytes_);
  if (bytes_ != 0) buffer_.download(inside.data(), bytes_, before_);
  return inside;
}

bool Guarded::bands_intact() const {
  Bytes bands(before_ + after_);
  buffer_.download(bands.data(), before_);
  if (after_ != 0) buffer_.download(bands.data() + before_, after_, before_ + bytes_);
  return bands == Bytes(bands.size(), kPoison);
}

DeviceCase::DeviceCase(const HostCase& host, std::size_t workspace_bytes)
    : host_(&host),
      a_(host.a, host.problem.pointer_alignment, Guarded::Use::input),
      b_(host.b,
         host.problem.recipe == Recipe::plain ? host.problem.pointer_alignment
                                              : std::max(host.problem.pointer_alignment, 16),
         Guarded::Use::input),
      c_(host.c, host.problem.pointer_alignment, Guarded::Use::output),
      workspace_(Bytes(workspace_bytes, kPoison), 16, Guarded::Use::output),
      bias_(guarded_vector(host.problem, host.bias,
                           formats::bias_format(host.problem.epilogue, host.problem.format))),
      residual_(host.residual, host.problem.pointer_alignment, Guarded::Use::input),
      a_scales_(guarded_vector(host.problem, host.problem.block_scales
                                                 ? host.a_block_scales
                                                 : bytes_of(std::vector{host.operand_scales[0]}))),
      b_scales_(guarded_vector(host.problem, host.problem.block_scales
                                                 ? host.b_block_scales
                                                 : bytes_of(std::vector{host.operand_scales[1]}))),
      column_scale_(guarded_vector(host.problem, bytes_of(host.column_scale))),
      row_scale_(guarded_vector(host.problem, bytes_of(host.row_scale))),
      group_ends_(guarded_vector(host.problem, bytes_of(host.group_ends))) {}

GemmOperands DeviceCase::operands() const {
  return {.a = a_.data(),
          .b = b_.data(),
          .c = c_.data(),
          .a_scale = static_cast<const float*>(a_scales_.data()),
          .b_scale = static_cast<const float*>(b_scales_.data()),
          .column_scale = static_cast<const float*>(column_scale_.data()),
          .bias = bias_.data(),
          .workspace = workspace_.data(),
          .workspace_bytes = workspace_.bytes(),
          .row_scale = static_cast<const float*>(row_scale_.data()),
          .residual = host_->residual_in_c ? c_.data() : residual_.data(),
          .group_ends = static_cast<const std::int32_t*>(group_ends_.data())};
}

std::vector<double> DeviceCase::results() const {
  const GemmProblem& problem = host_->problem;
  const Format output = case_output(problem);
  const Bytes c = c_.contents();
  std::vector<double> values(problem.batch * problem.shape.m * problem.shape.n);
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    values[at] = formats::load(output, c.data(), c_index(problem, at));
  }
  return values;
}

std::string DeviceCase::faults() const {
  const GemmProblem& problem = host_->problem;
  const auto n = static_cast<std::size_t>(problem.shape.n);
  const std::vector<double> values = results();
  std::string text;
  std::vector<std::size_t> rows;
  std::vector<std::size_t> columns;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const formats::Expected& expected = host_->expected[at];
    if (expected.admits(values[at])) continue;
    if (rows.size() < 3) {
      text += fmt::format("\n  C[{},{}] is {} and should be {}, from {} to {}", at / n, at % n,
                          values[at], expected.value, expected.lowest, expected.highest);
    }
    rows.push_back(at / n);
    columns.push_back(at % n);
  }
  if (!rows.empty()) {
    text += fmt::format("\n  {} of {} are wrong, in rows {} to {} and columns {} to {}",
                        rows.size(), values.size(), rows.front(), rows.back(),
                        std::ranges::min(columns), std::ranges::max(columns));
  }

  Bytes gaps = c_.contents();
  const std::int64_t width = bits(case_output(problem)) / 8;
  for (std::size_t at = 0; at < values.size(); at += n) {
    std::fill_n(gaps.begin() + c_index(problem, static_cast<std::int64_t>(at)) * width, n * width,
                kPoison);
  }
  const auto written = std::ranges::find_if(gaps, [](auto byte) { return byte != kPoison; });
  if (written != gaps.end()) {
    text += fmt::format("\n  element {} of C, which is between its rows, was written",
                        (written - gaps.begin()) / width);
  }
  if (!c_.bands_intact()) text += "\n  memory outside C was written";
  if (!workspace_.bands_intact()) text += "\n  memory outside the workspace was written";
  return text;
}

void expect_right(const std::vector<GemmCase>& cases) {
  const gpu::OwnedStream stream;
  // Stops the driver from giving back, after every case, the block that small buffers come from.
  const gpu::Buffer anchor(1);
  // The references take far longer than the GEMMs, so they are computed ahead, in parallel.
  std::deque<std::future<HostCase>> ahead;
  auto next = cases.begin();
  int failures = 0;
  for (const GemmCase& source : cases) {
    for (; next != cases.end() && ahead.size() <= std::thread::hardware_concurrency(); ++next) {
      ahead.push_back(std::async(std::launch::async, [next] { return HostCase(*next); }));
    }
    const std::string failure = run_case(source, ahead.front().get(), stream.get());
    ahead.pop_front();
    if (failure.empty()) continue;
    if (++failures <= kMostFailuresShown) ADD_FAILURE() << failure;
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess) << "the GPU context is lost";
  }
  EXPECT_EQ(failures, 0) << "out of " << cases.size() << " cases";
}

std::vector<double> results_of(const GemmCase& source) {
  const HostCase host(source);
  const Gemm gemm(source.problem, source.options);
  const DeviceCase device(host, gemm.workspace_bytes());
  gemm.run(device.operands(), nullptr);
  wait_for(nullptr, describe(source.problem, source.options));
  return device.results();
}

}  // namespace tj::test
