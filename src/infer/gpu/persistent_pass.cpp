#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/integers.hpp"
#include "gpu/buffer.hpp"
#include "gpu/check.hpp"
#include "infer/gpu/aligned_inputs.hpp"
#include "infer/gpu/persistent_kernel.hpp"

namespace tj::mlp {
namespace {

struct Placement {
  int slice_outputs;
  std::vector<std::vector<plan::Slice>> blocks;
};

// A mailbox for each width. The first and last are not used, and the last marks the end.
std::vector<Mailbox> lay_out_mailboxes(const PassProblem& problem) {
  const auto groups = static_cast<unsigned>(ceil_div(problem.batch, plan::kGroupRows));
  std::vector<Mailbox> mailboxes{{kFirstMailbox, 0}};
  for (const Layer& layer : problem.network.layers) {
    const std::int64_t bytes =
        storage_bytes(problem.network.format, plan::padded_hidden_width(layer.outputs));
    mailboxes.push_back({mailboxes.back().start + groups * mailboxes.back().group_bytes(),
                         static_cast<unsigned>(ceil_div(bytes, kWarpStride))});
  }
  return mailboxes;
}

// The first two layers wake when the last batch is written. Slices watch different words, to spread
// their polls over L2.
unsigned signal_of(const Network& network, const plan::Slice& slice,
                   const std::vector<Mailbox>& mailboxes) {
  const int index = slice.first_output / plan::kWideSlice;
  if (slice.layer < 2) return (index * 2 + slice.layer) % kCountCopies * kCountStride;
  const std::int64_t spans = ceil_div(
      storage_bytes(network.format, network.layers[slice.layer - 1].inputs), plan::kSpanBytes);
  return mailboxes[slice.layer - 1].offset_of(0, index % spans * plan::kSpanBytes);
}

// Outputs past the layer's last get zero weights and bias, so they feed zeros to the next layer.
void append_slice(std::vector<std::byte>& image, const Network& network, const plan::Slice& slice,
                  int slice_outputs, const std::vector<Mailbox>& mailboxes) {
  const Layer& layer = network.layers[slice.layer];
  const std::int64_t row_bytes = storage_bytes(network.format, layer.inputs);
  const std::int64_t input_bytes =
      plan::slice_input_bytes(layer.inputs, slice.layer, bits(network.format) / 8);
  const std::int64_t weight_bytes = input_bytes * slice_outputs;
  SliceHeader header{.source = mailboxes[slice.layer],
                     .destination = mailboxes[slice.layer + 1],
                     .signal = signal_of(network, slice, mailboxes),
                     .first_output = slice.first_output,
                     .spans = static_cast<int>(input_bytes / plan::kSpanBytes),
                     .bytes = static_cast<int>(sizeof(SliceHeader) + weight_bytes),
                     .first_layer = slice.layer == 0,
                     .last_layer = &layer == &network.layers.back()};
  image.resize(image.size() + header.bytes);
  std::byte* weights = image.data() + image.size() - weight_bytes;

  for (int i = 0; i < slice_outputs && slice.first_output + i < layer.outputs; ++i) {
    const int output = slice.first_output + i;
    if (!layer.integer_bias.empty()) header.bias[i] = layer.integer_bias[output];
    if (!layer.bias.empty()) header.bias[i] = std::bit_cast<std::uint32_t>(layer.bias[output]);
    header.scales[i] = layer.scales.empty() ? 1 : layer.scales[output];
    for (std::int64_t byte = 0; byte < row_bytes; byte += 4) {
      std::memcpy(weights + fragment_word(slice_outputs, i, byte / 4) * 4,
                  &layer.weights[output * row_bytes + byte],
                  std::min<std::int64_t>(4, row_bytes - byte));
    }
  }
  std::memcpy(weights - sizeof(header), &header, sizeof(header));
}

// Every block's image, padded with zeros to one size that has room for the header that ends a list.
std::vector<std::byte> build_images(const Network& network, const Placement& placement,
                                    const std::vector<Mailbox>& mailboxes) {
  std::vector<std::vector<std::byte>> images(placement.blocks.size());
  std::size_t size = 0;
  for (std::size_t block = 0; block < placement.blocks.size(); ++block) {
    for (const plan::Slice& slice : placement.blocks[block]) {
      append_slice(images[block], network, slice, placement.slice_outputs, mailboxes);
    }
    size = std::max(size, images[block].size() + sizeof(SliceHeader));
  }
  std::vector<std::byte> all(size * images.size());
  for (std::size_t block = 0; block < images.size(); ++block) {
    std::ranges::copy(images[block], &all[block * size]);
  }
  return all;
}

std::int64_t count_persistent_macs(const PassProblem& problem, const Placement& placement) {
  const int element_bytes = bits(problem.network.format) / 8;
  std::int64_t per_row = 0;
  for (const auto& block : placement.blocks) {
    for (const plan::Slice& slice : block) {
      const std::int64_t inputs = problem.network.layers[slice.layer].inputs;
      per_row += plan::slice_input_bytes(inputs, slice.layer, element_bytes) / element_bytes *
                 placement.slice_outputs;
    }
  }
  return per_row * (problem.examples / problem.batch * round_up(problem.batch, plan::kGroupRows) +
                    round_up(problem.examples % problem.batch, plan::kGroupRows));
}

class PersistentPass final : public ForwardPass {
 public:
  PersistentPass(const PassProblem& problem, const Placement& placement)
      : kernel_(persistent_kernel(problem.network.format, placement.slice_outputs)),
        grid_{.blocks = static_cast<unsigned>(placement.blocks.size()), .cooperative = true},
        inputs_(problem),
        physical_macs_(count_persistent_macs(problem, placement)) {
    const Network& network = problem.network;
    const std::vector<Mailbox> mailboxes = lay_out_mailboxes(problem);
    images_ = gpu::Buffer::copy_of(build_images(network, placement, mailboxes));
    exchange_ = gpu::Buffer(mailboxes.back().start);
    params_ = {.images = images_.data(),
               .image_bytes = static_cast<int>(images_.bytes() / placement.blocks.size()),
               .exchange = exchange_.data(),
               .input_bytes = static_cast<int>(inputs_.stride()),
               .output_width = static_cast<int>(network.layers.back().outputs),
               .fp32_outputs = network.fp32_outputs,
               .relu_on_outputs = network.relu_on_outputs,
               .examples = static_cast<int>(problem.examples),
               .batch = static_cast<int>(problem.batch)};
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
    params.inputs = inputs_.enqueue(inputs, stream);
    params.outputs = outputs;
    gpu::check(cudaMemsetAsync(exchange_.data(), 0, exchange_.bytes(), stream),
               "clearing a network's flags");
    gpu::launch(kernel_, grid_, &params, stream);
  }

  [[nodiscard]] PassFacts facts() const override {
    return {.kernel = MlpKernel::persistent,
            .launches = 1,
            .physical_macs = physical_macs_,
            .device_bytes = images_.bytes() + exchange_.bytes() + inputs_.device_bytes(),
            .description = fmt::format("persistent, weights resident on {} SMs", grid_.blocks)};
  }

 private:
  gpu::Kernel kernel_;
  gpu::Grid grid_;
  AlignedInputs inputs_;
  std::int64_t physical_macs_;
  gpu::Buffer images_;
  gpu::Buffer exchange_;
  PersistentParams params_;
};

}  // namespace

std::unique_ptr<ForwardPass> make_persistent_pass(const PassProblem& problem) {
  if (problem.batch > plan::kMaxResidentBatch) return nullptr;
  const Format format = problem.network.format;
  constexpr int kHeaderBytes = sizeof(SliceHeader);
  for (const int slice_outputs : {plan::kWideSlice, plan::kNarrowSlice}) {
    const int working_bytes = persistent_kernel(format, slice_outputs).shared_bytes + kHeaderBytes;
    const auto blocks =
        plan::place_slices({.widths = layer_widths(problem.network),
                            .element_bytes = bits(format) / 8,
                            .slice_outputs = slice_outputs,
                            .sms = problem.card.sm_count,
                            .bytes_per_sm = problem.card.shared_bytes_per_block - working_bytes,
                            .slice_overhead_bytes = kHeaderBytes});
    if (!blocks) continue;
    auto pass = std::make_unique<PersistentPass>(problem, Placement{slice_outputs, *blocks});
    if (pass->can_launch()) return pass;
  }
  return nullptr;
}

}  // namespace tj::mlp
