#include "train/gpu/training_kernels.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "core/integers.hpp"
#include "gemm/gpu/launcher.hpp"
#include "gpu/launch.hpp"
#include "gpu/ptx/control.cuh"
#include "train/mask.hpp"

namespace tj::mlp {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;

constexpr float kAdamBeta2 = 0.999F;
constexpr float kAdamOneLessBeta2 = 0.001F;
constexpr float kAdamEpsilon = 1e-8F;

/// Four elements that move as one.
template <class Element>
struct alignas(4 * sizeof(Element)) Quad {
  Element values[4];

  __device__ Element& operator[](int i) { return values[i]; }
  __device__ float operator()(int i) const { return static_cast<float>(values[i]); }
};

template <class Element>
__device__ Quad<Element>& quad_at(const void* array, std::int64_t element) {
  return *reinterpret_cast<Quad<Element>*>(static_cast<Element*>(const_cast<void*>(array)) +
                                           element);
}

__device__ std::int64_t grid_thread() { return std::int64_t{blockIdx.x} * kThreads + threadIdx.x; }

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

// A block makes a row.
template <class Element>
__global__ void __launch_bounds__(kThreads) gather_batch(const __grid_constant__ GatherBatch p) {
  ptx::await_previous_kernel();
  const ExampleArrays& examples = p.examples;
  std::int64_t first = p.first;
  std::int64_t epoch = 0;
  if (p.progress != nullptr) {
    const int steps_per_epoch = ceil_div(examples.count, p.batch);
    epoch = p.progress->steps / steps_per_epoch;
    first = (p.progress->steps - epoch * steps_per_epoch) * p.batch;
  }
  const int rows = min(p.batch, static_cast<int>(examples.count - first));
  const int row = static_cast<int>(blockIdx.x);
  const bool present = row < rows;
  std::int64_t example = first + row;
  if (present && p.progress != nullptr) example = shuffled(example, examples.count, p.seed, epoch);

  Element* inputs = static_cast<Element*>(p.inputs) + row * p.stride;
#pragma unroll 4
  for (int i = threadIdx.x; i < examples.features; i += kThreads) {
    float input = 0;
    if (present) {
      const std::int64_t at = example * examples.features + i;
      const float value = examples.bytes
                              ? __ldg(static_cast<const std::uint8_t*>(examples.images) + at)
                              : __ldg(static_cast<const float*>(examples.images) + at);
      input = fmaf(value, examples.factor, examples.offset);
    }
    inputs[i] = static_cast<Element>(input);
  }
  if (threadIdx.x != 0) return;
  p.labels[row] = present ? examples.labels[example] : -1;
  if (row == 0) {
    const float scale = p.progress != nullptr ? p.progress->loss_scale : 1;
    *p.facts = {.rows = rows, .gradient_factor = scale / static_cast<float>(rows), .overflowed = 0};
  }
}

// A warp takes a row.
template <class Element>
__global__ void __launch_bounds__(kThreads) score_logits(const __grid_constant__ ScoreLogits p) {
  ptx::await_previous_kernel();
  const std::int64_t row = grid_thread() / 32;
  if (row >= p.batch) return;
  const int lane = threadIdx.x % 32;
  const float* logits = p.logits + row * p.stride;
  const int label = p.labels[row];
  const float factor = p.facts->gradient_factor;

  float largest = -INFINITY;
  for (int j = lane; j < p.classes; j += 32) largest = fmaxf(largest, logits[j]);
  for (int distance = 16; distance > 0; distance /= 2) {
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, distance));
  }
  float total = 0;
  int predicted = p.classes;
  for (int j = lane; j < p.classes; j += 32) {
    total += expf(logits[j] - largest);
    if (logits[j] == largest) predicted = min(predicted, j);
  }
  total = warp_sum(total);
  predicted = __reduce_min_sync(~0U, predicted);

  Element* deltas = static_cast<Element*>(p.deltas) + row * p.stride;
  for (int j = lane; j < p.classes; j += 32) {
    const float error = expf(logits[j] - largest) / total - (j == label ? 1.0F : 0.0F);
    deltas[j] = static_cast<Element>(label < 0 ? 0 : error * factor);
  }
  if (lane == 0 && label >= 0) {
    p.scores[row] = {logf(total) + (largest - logits[label]), predicted == label};
  }
}

constexpr int kDeltaThreads = 512;
constexpr int kDeltaColumns = 32;

// A block takes 32 columns, with eight threads to a row.
template <class Element>
__global__ void __launch_bounds__(kDeltaThreads)
    finish_deltas(const __grid_constant__ FinishDeltas p) {
  constexpr int kQuads = kDeltaColumns / 4;
  constexpr int kRowsAtOnce = kDeltaThreads / kQuads;
  constexpr int kInFlight = 4;
  __shared__ float sums_of_warp[kDeltaThreads / 32][kDeltaColumns];
  ptx::await_previous_kernel();
  const int column = blockIdx.x * kDeltaColumns + threadIdx.x % kQuads * 4;
  const bool rectified = p.activations != nullptr;

  float sums[4] = {};
  for (int first = threadIdx.x / kQuads; first < p.batch; first += kInFlight * kRowsAtOnce) {
    Quad<Element> deltas[kInFlight];
    Quad<Element> activations[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::int64_t at = min(first + i * kRowsAtOnce, p.batch - 1) * p.stride + column;
      deltas[i] = quad_at<Element>(p.deltas, at);
      activations[i] = quad_at<Element>(rectified ? p.activations : p.deltas, at);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int row = first + i * kRowsAtOnce;
      if (row >= p.batch) break;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (rectified && activations[i](j) <= 0) deltas[i][j] = static_cast<Element>(0.0F);
        sums[j] += deltas[i](j);
      }
      if (rectified) quad_at<Element>(p.deltas, row * p.stride + column) = deltas[i];
    }
  }

#pragma unroll
  for (int j = 0; j < 4; ++j) {
    for (int distance = 16; distance >= kQuads; distance /= 2) {
      sums[j] += __shfl_xor_sync(~0U, sums[j], distance);
    }
    if (threadIdx.x % 32 < kQuads)
      sums_of_warp[threadIdx.x / 32][threadIdx.x % 32 * 4 + j] = sums[j];
  }
  __syncthreads();
  if (threadIdx.x >= kDeltaColumns) return;
  float sum = 0;
  for (const auto& of_warp : sums_of_warp) sum += of_warp[threadIdx.x];
  static_cast<Element*>(p.bias_gradients)[blockIdx.x * kDeltaColumns + threadIdx.x] =
      static_cast<Element>(sum);
}

constexpr int kPiecesPerThread = 4;  // of 16 bytes

constexpr std::int64_t pieces_of(const FindOverflow& p) {
  return p.format == Format::fp16 || p.format == Format::bf16 ? p.count / 8 : p.count / 4;
}

// Adding one to an exponent of all ones carries into the sign's place.
__global__ void __launch_bounds__(kThreads) find_overflow(const __grid_constant__ FindOverflow p) {
  const std::uint32_t exponents = p.format == Format::fp16   ? 0x7C007C00
                                  : p.format == Format::bf16 ? 0x7F807F80
                                                             : 0x7F800000;
  const std::uint32_t ones = exponents & ~(exponents << 1);
  ptx::await_previous_kernel();
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kPiecesPerThread + threadIdx.x;
  std::uint32_t carries = 0;
#pragma unroll
  for (int i = 0; i < kPiecesPerThread; ++i) {
    const std::int64_t at = std::min(first + i * kThreads, pieces_of(p) - 1);
    const uint4 piece = static_cast<const uint4*>(p.gradients)[at];
    carries |= ((piece.x & exponents) + ones) | ((piece.y & exponents) + ones) |
               ((piece.z & exponents) + ones) | ((piece.w & exponents) + ones);
  }
  if ((carries & (exponents + ones)) != 0) p.facts->overflowed = 1;
}

__global__ void __launch_bounds__(kThreads) settle(const __grid_constant__ SettleStep p) {
  __shared__ float loss_of_warp[kWarps];
  ptx::await_previous_kernel();
  const BatchFacts facts = *p.facts;
  TrainingProgress progress = *p.progress;
  float loss = 0;
  for (int row = threadIdx.x; row < facts.rows; row += kThreads) loss += p.scores[row].loss;
  loss = warp_sum(loss);
  if (threadIdx.x % 32 == 0) loss_of_warp[threadIdx.x / 32] = loss;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < kWarps; ++warp) loss += loss_of_warp[warp];
  loss /= static_cast<float>(facts.rows);

  const std::int64_t epoch = progress.steps / p.steps_per_epoch;
  const std::int64_t step = progress.steps - epoch * p.steps_per_epoch;
  const OptimiserSettings& optimiser = p.optimiser;
  UpdatePlan plan{.unscale = 1 / progress.loss_scale,
                  .rate = optimiser.rate * powf(optimiser.rate_decay, static_cast<float>(epoch))};
  plan.apply = settle_step(progress, p.scaling, loss, facts.overflowed == 0);
  if (optimiser.adam) {
    const auto updates = static_cast<float>(progress.steps - progress.skipped_steps);
    plan.rate /= 1 - powf(optimiser.momentum, updates);
    plan.second_factor = rsqrtf(-expm1f(updates * log1pf(-kAdamOneLessBeta2)));
  }
  p.log[step] = {loss, progress.loss_scale};
  *p.progress = progress;
  *p.plan = plan;
}

// FP32 state passes through L2 once a step, so it is marked to leave first. That keeps the 16-bit
// weights there for the GEMMs.
__device__ Quad<float> load_streaming(const float* from) {
  const float4 loaded = __ldcs(reinterpret_cast<const float4*>(from));
  return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

__device__ void store_streaming(float* to, const Quad<float>& quad) {
  __stcs(reinterpret_cast<float4*>(to), float4{quad(0), quad(1), quad(2), quad(3)});
}

template <class Element>
__global__ void __launch_bounds__(kThreads)
    update_weights(const __grid_constant__ UpdateWeights p) {
  ptx::await_previous_kernel();
  const std::int64_t at = grid_thread() * 4;
  if (at >= p.count) return;
  const bool adam = p.optimiser.adam;
  const float momentum = p.optimiser.momentum;
  Quad<float> weights = load_streaming(p.weights + at);
  Quad<float> first = load_streaming(p.first_moments + at);
  Quad<float> second = adam ? load_streaming(p.second_moments + at) : Quad<float>{};
  const Quad<Element> gradients = quad_at<Element>(p.gradients, at);
  const UpdatePlan plan = p.plan != nullptr ? *p.plan : UpdatePlan{};

  Quad<Element> rounded;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float gradient = gradients(i) * plan.unscale;
    float direction = 0;
    if (adam) {
      first[i] += (gradient - first[i]) * (1 - momentum);
      second[i] = kAdamBeta2 * second[i] + kAdamOneLessBeta2 * gradient * gradient;
      direction = first[i] / (sqrtf(second[i]) * plan.second_factor + kAdamEpsilon);
    } else {
      direction = first[i] = momentum * first[i] + gradient;
    }
    const bool pruned = p.keep_mask && is_pruned(weights[i]);
    weights[i] = plan.apply != 0 && !pruned ? weights[i] - plan.rate * direction : weights[i];
    rounded[i] = static_cast<Element>(weights[i]);
    if (p.round_weights) weights[i] = rounded(i);
    if (p.keep_mask) weights[i] = masked(weights[i], pruned);
  }
  if constexpr (sizeof(Element) == 2) quad_at<Element>(p.gradients, at) = rounded;
  if (plan.apply == 0) return;
  store_streaming(p.weights + at, weights);
  store_streaming(p.first_moments + at, first);
  if (adam) store_streaming(p.second_moments + at, second);
}

template <class Element>
__global__ void __launch_bounds__(kThreads)
    count_underflow(const __grid_constant__ CountUnderflow p) {
  ptx::await_previous_kernel();
  const std::int64_t at = std::min(grid_thread() * 4, p.count - 4);
  const bool inside = at == grid_thread() * 4;
  const Quad<Element> gradients = quad_at<Element>(p.gradients, at);
  const Quad<float> reference = quad_at<float>(p.reference, at);
  unsigned long long nonzero = 0;
  unsigned long long lost = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    nonzero += __syncthreads_count(inside && reference(i) != 0);
    lost += __syncthreads_count(inside && reference(i) != 0 && gradients(i) == 0);
  }
  if (threadIdx.x != 0) return;
  atomicAdd(&p.counts->nonzero, nonzero);
  atomicAdd(&p.counts->lost, lost);
}

template <class Params>
void launch_blocks(void (*kernel)(Params), std::int64_t blocks, const Params& params, Stream stream,
                   int threads = kThreads) {
  const gpu::Grid grid{.blocks = static_cast<unsigned>(blocks),
                       .overlap_prologue = gemm::current_card().overlaps_launches()};
  gpu::launch(gpu::Kernel::of(kernel, threads), grid, &params, stream);
}

/// What `kernel_for` gives for an element of `format`.
template <class KernelFor>
auto in_format(Format format, KernelFor kernel_for) {
  if (format == Format::fp16) return kernel_for(__half{});
  return format == Format::bf16 ? kernel_for(__nv_bfloat16{}) : kernel_for(float{});
}

}  // namespace

void launch(const GatherBatch& params, Stream stream) {
  launch_blocks(in_format(params.format, [](auto e) { return &gather_batch<decltype(e)>; }),
                params.batch, params, stream);
}

void launch(const ScoreLogits& params, Stream stream) {
  launch_blocks(in_format(params.format, [](auto e) { return &score_logits<decltype(e)>; }),
                ceil_div(params.batch, kWarps), params, stream);
}

void launch(const FinishDeltas& params, Stream stream) {
  launch_blocks(in_format(params.format, [](auto e) { return &finish_deltas<decltype(e)>; }),
                params.stride / kDeltaColumns, params, stream, kDeltaThreads);
}

void launch(const FindOverflow& params, Stream stream) {
  launch_blocks(find_overflow, ceil_div(pieces_of(params), kThreads * kPiecesPerThread), params,
                stream);
}

void launch(const SettleStep& params, Stream stream) { launch_blocks(settle, 1, params, stream); }

void launch(const UpdateWeights& params, Stream stream) {
  launch_blocks(in_format(params.format, [](auto e) { return &update_weights<decltype(e)>; }),
                ceil_div(params.count, 4 * kThreads), params, stream);
}

void launch(const CountUnderflow& params, Stream stream) {
  launch_blocks(in_format(params.format, [](auto e) { return &count_underflow<decltype(e)>; }),
                ceil_div(params.count, 4 * kThreads), params, stream);
}

}  // namespace tj::mlp
