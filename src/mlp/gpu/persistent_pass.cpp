#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/integers.hpp"
#include "gpu/buffer.hpp"
#include "gpu/check.hpp"
#include "mlp/gpu/forward_pass.hpp"
#include "mlp/gpu/persistent_kernel.hpp"

namespace tj::mlp {
namespace {

using Placement = std::vector<std::vector<plan::Slice>>;

// The counter of written outputs has a cache line to itself, ahead of the mailboxes.
constexpr int kCounterBytes = 256;

// One mailbox for each width, the first and last being empty, then one that marks the end.
std::vector<Mailbox> lay_out_mailboxes(const PassProblem& problem) {
  const auto groups = static_cast<int>(ceil_div(problem.batch, plan::kGroupRows));
  std::vector<Mailbox> mailboxes(1);
  int offset = kCounterBytes;
  for (const Layer& layer : problem.network.layers) {
    const bool last = &layer == &problem.network.layers.back();
    const std::int64_t bytes =
        storage_bytes(problem.network.format, round_up(layer.outputs, plan::kSliceOutputs));
    mailboxes.push_back({offset, last ? 0 : static_cast<int>(bytes / kPieceRowBytes)});
    offset += groups * mailboxes.back().pieces * kPieceBytes;
  }
  return mailboxes;
}

// Outputs past the layer's last get zero weights and bias, so they feed zeros to the next layer.
void append_slice(std::vector<std::byte>& image, const Network& network, const plan::Slice& slice,
                  const std::vector<Mailbox>& mailboxes) {
  const Layer& layer = network.layers[slice.layer];
  const std::int64_t row_bytes = storage_bytes(network.format, layer.inputs);
  const std::int64_t weight_bytes = plan::slice_weight_bytes(layer.inputs, bits(network.format) / 8);
  SliceHeader header{.source = mailboxes[slice.layer],
                     .destination = mailboxes[slice.layer + 1],
                     .first_output = slice.first_output,
                     .spans = static_cast<int>(ceil_div(row_bytes, plan::kSpanBytes)),
                     .bytes = static_cast<int>(sizeof(SliceHeader) + weight_bytes),
                     .earlier = mailboxes[std::max(0, slice.layer - 1)]};
  image.resize(image.size() + header.bytes);
  std::byte* weights = image.data() + image.size() - weight_bytes;

  for (int i = 0; i < plan::kSliceOutputs && slice.first_output + i < layer.outputs; ++i) {
    const int output = slice.first_output + i;
    if (!layer.integer_bias.empty()) header.bias[i] = layer.integer_bias[output];
    if (!layer.bias.empty()) header.bias[i] = std::bit_cast<std::uint32_t>(layer.bias[output]);
    header.scales[i] = layer.scales.empty() ? 1 : layer.scales[output];
    for (std::int64_t byte = 0; byte < row_bytes; byte += 4) {
      std::memcpy(weights + fragment_word(i, byte / 4) * 4, &layer.weights[output * row_bytes + byte],
                  std::min<std::int64_t>(4, row_bytes - byte));
    }
  }
  std::memcpy(weights - sizeof(header), &header, sizeof(header));
}

// Every block's image, padded with zeros to one size that has room for the header that ends a list.
std::vector<std::byte> build_images(const Network& network, const Placement& placement,
                                    const std::vector<Mailbox>& mailboxes) {
  std::vector<std::vector<std::byte>> images(placement.size());
  std::size_t size = 0;
  for (std::size_t block = 0; block < placement.size(); ++block) {
    for (const plan::Slice& slice : placement[block]) append_slice(images[block], network, slice, mailboxes);
    size = std::max(size, images[block].size() + sizeof(SliceHeader));
  }
  std::vector<std::byte> all(size * images.size());
  for (std::size_t block = 0; block < images.size(); ++block) {
    std::ranges::copy(images[block], &all[block * size]);
  }
  return all;
}

std::int64_t count_persistent_macs(const PassProblem& problem) {
  const Format format = problem.network.format;
  std::int64_t per_row = 0;
  for (const Layer& layer : problem.network.layers) {
    per_row += round_up(layer.outputs, plan::kSliceOutputs) *
               round_up(layer.inputs, plan::kSpanBytes * 8 / bits(format));
  }
  return per_row * (problem.examples / problem.batch * round_up(problem.batch, plan::kGroupRows) +
                    round_up(problem.examples % problem.batch, plan::kGroupRows));
}

class PersistentPass final : public ForwardPass {
 public:
  PersistentPass(const PassProblem& problem, const Placement& placement)
      : kernel_(persistent_kernel(problem.network.format)),
        grid_{.blocks = static_cast<unsigned>(placement.size()), .cooperative = true},
        row_bytes_(storage_bytes(problem.network.format, problem.network.layers.front().inputs)),
        physical_macs_(count_persistent_macs(problem)) {
    const Network& network = problem.network;
    const std::vector<Mailbox> mailboxes = lay_out_mailboxes(problem);
    images_ = gpu::Buffer::copy_of(build_images(network, placement, mailboxes));
    exchange_ = gpu::Buffer(mailboxes.back().offset);
    params_ = {.images = images_.data(),
               .image_bytes = static_cast<int>(images_.bytes() / placement.size()),
               .exchange = exchange_.data(),
               .written = exchange_.data<std::uint32_t>(),
               .input_bytes = static_cast<int>(round_up(row_bytes_, 16)),
               .output_width = static_cast<int>(network.layers.back().outputs),
               .fp32_outputs = network.fp32_outputs,
               .relu_on_outputs = network.relu_on_outputs,
               .examples = static_cast<int>(problem.examples),
               .batch = static_cast<int>(problem.batch),
               .mode = getenv("TJ_MODE") ? atoi(getenv("TJ_MODE")) : 0};
    if (params_.input_bytes != row_bytes_) {
      padded_inputs_ = gpu::Buffer(problem.examples * params_.input_bytes);
      padded_inputs_.fill(0);
    }
    // Asking for all the shared memory keeps blocks on separate SMs, whatever the network.
    kernel_.shared_bytes = problem.card.shared_bytes_per_block;
    gpu::prepare(kernel_);
  }

  /// MPS and green contexts can withhold SMs that the device still counts, so this tries a launch.
  [[nodiscard]] bool can_launch() const {
    const PersistentParams no_work{};
    return gpu::launch_if_it_fits(kernel_, grid_, &no_work, nullptr);
  }

  void enqueue(const std::byte* inputs, std::byte* outputs, Stream stream) override {
    PersistentParams params = params_;
    params.inputs = inputs;
    params.outputs = outputs;
    if (padded_inputs_.bytes() > 0) {
      params.inputs = padded_inputs_.data();
      gpu::check(cudaMemcpy2DAsync(padded_inputs_.data(), params.input_bytes, inputs, row_bytes_,
                                   row_bytes_, params.examples, cudaMemcpyDeviceToDevice, stream),
                 "padding a network's inputs");
    }
    gpu::check(cudaMemsetAsync(exchange_.data(), 0, exchange_.bytes(), stream), "clearing a network's flags");
    gpu::launch(kernel_, grid_, &params, stream);
  }

  [[nodiscard]] PassFacts facts() const override {
    return {.kernel = MlpKernel::persistent,
            .launches = 1,
            .physical_macs = physical_macs_,
            .device_bytes = images_.bytes() + exchange_.bytes() + padded_inputs_.bytes(),
            .description = fmt::format("persistent, weights resident on {} SMs", grid_.blocks)};
  }

 private:
  gpu::Kernel kernel_;
  gpu::Grid grid_;
  std::int64_t row_bytes_;
  std::int64_t physical_macs_;
  gpu::Buffer images_;
  gpu::Buffer exchange_;
  gpu::Buffer padded_inputs_;
  PersistentParams params_;
};

}  // namespace

std::unique_ptr<ForwardPass> make_persistent_pass(const PassProblem& problem) {
  if (problem.batch > plan::kMaxResidentBatch) return nullptr;
  const Format format = problem.network.format;
  constexpr int kHeaderBytes = sizeof(SliceHeader);
  const auto placement = plan::place_slices(
      {.widths = layer_widths(problem.network),
       .element_bytes = bits(format) / 8,
       .sms = problem.card.sm_count,
       .bytes_per_sm = problem.card.shared_bytes_per_block - persistent_kernel(format).shared_bytes - kHeaderBytes,
       .slice_overhead_bytes = kHeaderBytes});
  if (!placement) return nullptr;
  auto pass = std::make_unique<PersistentPass>(problem, *placement);
  if (!pass->can_launch()) return nullptr;
  return pass;
}

}  // namespace tj::mlp
