#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <type_traits>

#include "core/fail.hpp"
#include "mlp/elements.hpp"
#include "mlp/widths.hpp"
#include "tensorjoule/data.hpp"
#include "tensorjoule/network.hpp"

namespace tj {
namespace {

/// The tensors that share a name up to its last dot.
struct SavedLayer {
  std::string prefix;  ///< such as "net.2."
  const Tensor* weight = nullptr;
  const Tensor* bias = nullptr;
  const Tensor* scale = nullptr;
};

/// Sorts as `name` would if its numbers were compared by value.
std::string natural_key(const std::string& name) {
  constexpr std::size_t kDigits = 20;
  std::string key;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", i), name.size());
    if (end == i) {
      key += name[i++];
    } else {
      key.append(kDigits - std::min(kDigits, end - i), '0').append(name, i, end - i);
      i = end;
    }
  }
  return key;
}

/// A name from the file, fit for a one-line message.
std::string quoted_name(const std::string& name) {
  std::string text = name.substr(0, 80);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return "'" + text + "'";
}

std::vector<SavedLayer> saved_layers(const std::map<std::string, Tensor>& tensors) {
  std::map<std::pair<std::string, std::string>, SavedLayer> in_order;
  for (const auto& [name, tensor] : tensors) {
    const std::string prefix = name.substr(0, name.rfind('.') + 1);  // empty without a dot
    const std::string role = name.substr(prefix.size());
    SavedLayer& layer = in_order[{natural_key(prefix), prefix}];
    layer.prefix = prefix;
    if (role == "weight") {
      layer.weight = &tensor;
    } else if (role == "bias") {
      layer.bias = &tensor;
    } else if (role == "scale") {
      layer.scale = &tensor;
    } else {
      refuse("{} is no weight, bias or scale; save only Linear layers", quoted_name(name));
    }
  }

  std::vector<SavedLayer> layers;
  for (const auto& [key, layer] : in_order) {
    const std::string weight = quoted_name(layer.prefix + "weight");
    if (layer.weight == nullptr) refuse("{} is missing", weight);
    if (layer.weight->shape.size() != 2) {
      refuse("{} is {}, not a matrix; save only Linear layers", weight, describe(*layer.weight));
    }
    if (!layers.empty() && layers.back().weight->shape[0] != layer.weight->shape[1]) {
      refuse("the widths do not chain: {} has {} outputs, but {} takes {} inputs",
             quoted_name(layers.back().prefix + "weight"), layers.back().weight->shape[0], weight,
             layer.weight->shape[1]);
    }
    layers.push_back(layer);
  }
  if (layers.empty()) refuse("it holds no tensors");
  return layers;
}

Format natural_format(ElementType weights) {
  if (weights == ElementType::int8) return Format::int8;
  return weights == ElementType::bf16 ? Format::bf16 : Format::fp16;
}

std::vector<std::byte> converted_weights(const SavedLayer& layer, Format format) {
  const Tensor& tensor = *layer.weight;
  const std::string weight = quoted_name(layer.prefix + "weight");
  if (format == Format::int8 && tensor.type == ElementType::int8) return tensor.bytes;
  if (format == Format::int8 || is_integer(tensor.type)) {
    refuse("{} is {}, which cannot run in {}; int8 takes int8 weights, fp16 and bf16 take floats",
           weight, name(tensor.type), name(format));
  }
  return mlp::encode_each(format, tensor.elements(), [&](std::int64_t i) {
    const double value = tensor.at(i);
    if (!mlp::is_finite_in(format, value)) {
      refuse("{} holds {}, which is not finite in {}{}", weight, value, name(format),
             mlp::is_finite_in(Format::bf16, value) ? "; use bf16" : "");
    }
    return value;
  });
}

/// A value per output. A lone scale stands for all of them.
template <class T>
std::vector<T> channel_values(const SavedLayer& layer, const Tensor* tensor, const char* role) {
  if (tensor == nullptr) return {};
  const std::string label = quoted_name(layer.prefix + role);
  const std::int64_t outputs = layer.weight->shape[0];
  const bool shared = tensor == layer.scale && tensor->elements() == 1;
  if (tensor->elements() != outputs && !shared) {
    refuse("{} is {}, but its layer has {} outputs", label, describe(*tensor), outputs);
  }
  if (is_integer(tensor->type) != std::is_integral_v<T>) {
    refuse("{} is {}, but with these weights it must be {}", label, name(tensor->type),
           std::is_integral_v<T> ? "int32" : "floating-point");
  }
  std::vector<T> values(outputs);
  for (std::int64_t j = 0; j < outputs; ++j) {
    const double value = tensor->at(shared ? 0 : j);
    if (std::isnan(value) || std::abs(value) > std::numeric_limits<T>::max()) {
      refuse("{} holds {}, which is out of range", label, value);
    }
    values[j] = static_cast<T>(value);
  }
  return values;
}

Layer converted_layer(const SavedLayer& saved, Format format) {
  Layer layer{.inputs = saved.weight->shape[1],
              .outputs = saved.weight->shape[0],
              .weights = converted_weights(saved, format)};
  if (format == Format::int8) {
    layer.integer_bias = channel_values<std::int32_t>(saved, saved.bias, "bias");
    layer.scales = channel_values<float>(saved, saved.scale, "scale");
  } else if (saved.scale != nullptr) {
    refuse("{} needs int8 weights; fold it into these", quoted_name(saved.prefix + "scale"));
  } else {
    layer.bias = channel_values<float>(saved, saved.bias, "bias");
  }
  return layer;
}

}  // namespace

Network load_network(const std::filesystem::path& path, std::optional<Format> format) {
  if (format) mlp::validate_format(*format);
  const std::map<std::string, Tensor> tensors = read_safetensors(path);
  try {
    const std::vector<SavedLayer> saved = saved_layers(tensors);
    // The widths come first: an empty matrix may claim any number of rows.
    std::vector<std::int64_t> widths{saved.front().weight->shape[1]};
    for (const SavedLayer& layer : saved) widths.push_back(layer.weight->shape[0]);
    Network network{.format = format.value_or(natural_format(saved.front().weight->type)),
                    .fp32_outputs = true};
    mlp::validate_widths(widths, network.format);

    for (const SavedLayer& layer : saved) {
      network.layers.push_back(converted_layer(layer, network.format));
    }
    validate(network);
    return network;
  } catch (const Error& error) {
    refuse("'{}': {}", path.string(), error.what());
  }
}

}  // namespace tj
