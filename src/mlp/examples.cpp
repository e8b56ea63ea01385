#include "mlp/examples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fail.hpp"
#include "core/integers.hpp"
#include "mlp/elements.hpp"
#include "mlp/random.hpp"

namespace tj::mlp {
namespace {

std::vector<std::byte> pixel_inputs(std::span<const std::byte> pixels, Format format,
                                    const Normalisation& normalisation) {
  const std::vector<std::byte> table = encode_each(format, 256, [&](std::int64_t pixel) {
    const auto level = static_cast<double>(pixel);
    if (format == Format::int8) return level - 128;
    const double value = (level / 255 - normalisation.mean) / normalisation.deviation;
    if (!is_finite_in(format, value)) {
      refuse("normalised pixels overflow {}; check --mean and --std", name(format));
    }
    return value;
  });
  const auto size = static_cast<std::size_t>(storage_bytes(format, 1));
  std::vector<std::byte> inputs(pixels.size() * size);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    std::memcpy(&inputs[i * size], &table[std::to_integer<std::size_t>(pixels[i]) * size], size);
  }
  return inputs;
}

}  // namespace

void validate(const Normalisation& normalisation, Format format) {
  if (!std::isfinite(normalisation.mean) || !std::isfinite(normalisation.deviation) ||
      normalisation.deviation <= 0) {
    refuse("--mean must be finite, and --std finite and above zero");
  }
  if (format == Format::int8 && normalisation != Normalisation{}) {
    refuse("--mean and --std are for networks with float weights; int8 ones take pixels less 128");
  }
}

std::vector<std::byte> network_inputs(const Tensor& images, std::int64_t examples, Format format,
                                      const Normalisation& normalisation) {
  validate(normalisation, format);
  if (examples > images.shape.at(0)) {
    refuse("it has only {} examples, not {}; lower --examples", images.shape.at(0), examples);
  }
  const std::int64_t features = images.shape.at(1);
  if (images.type == ElementType::uint8) {
    return pixel_inputs(std::span(images.bytes).first(examples * features), format, normalisation);
  }
  return encode_each(format, examples * features, [&](std::int64_t i) {
    const double value = (images.at(i) - normalisation.mean) / normalisation.deviation;
    const bool fits = format == Format::int8
                          ? value >= -128 && value <= 127 && value == std::trunc(value)
                          : is_finite_in(format, value);
    if (!fits) {
      refuse("example {} holds {:g}, which {} cannot; save pixels as uint8, or change --format",
             i / features, value, name(format));
    }
    return value;
  });
}

Tensor synthetic_images(std::int64_t examples, std::int64_t features, std::uint64_t seed) {
  constexpr int kInkedPercent = 19;
  const std::int64_t pixels = checked_product(examples, features, "the synthetic data set");
  if (pixels > kMaxTensorFileBytes) {
    refuse("{} examples of {} pixels pass the limit of {} GiB; lower --examples", examples,
           features, kMaxTensorFileBytes >> 30);
  }
  Tensor images{.type = ElementType::uint8,
                .shape = {examples, features},
                .bytes = std::vector<std::byte>(pixels)};
  Random random(~seed);  // not the stream that the same seed gives the weights
  for (std::byte& pixel : images.bytes) {
    const int level = random.between(1, 255 * 100 / kInkedPercent);
    pixel = static_cast<std::byte>(level <= 255 ? level : 0);
  }
  return images;
}

double accuracy(std::span<const float> outputs, std::int64_t width,
                std::span<const std::int32_t> labels) {
  const std::int64_t examples = std::ssize(outputs) / width;
  std::int64_t correct = 0;
  for (std::int64_t i = 0; i < examples; ++i) {
    const auto row = outputs.subspan(i * width, width);
    const std::int64_t predicted = width == 1 ? static_cast<std::int64_t>(row[0] > 0)
                                              : std::ranges::max_element(row) - row.begin();
    if (predicted == labels[i]) ++correct;
  }
  return static_cast<double>(correct) / static_cast<double>(examples);
}

}  // namespace tj::mlp
