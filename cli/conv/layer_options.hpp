#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../command.hpp"
#include "../refuse.hpp"
#include "tensorjoule/conv/problem.hpp"

namespace tj::cli {

/// The options that make a convolution of images.
class LayerOptions {
 public:
  /// This object must outlive the parse.
  void add_to(Command command) {
    const auto add = [&](const char* name, std::string& value, const char* kind, const char* help) {
      options_.push_back(command.option(name, value, help).value_name(kind));
    };
    add("--filters", filters_, "K", "Filters, and so the result's channels");
    add("--window", window_, "R|RxS", "Their height and width");
    add("--stride", stride_, "N|HxW", "From one window to the next (default: 1)");
    add("--padding", padding_, "N|HxW", "Zeros on each side (default: half the window)");
    add("--dilation", dilation_, "N|HxW", "From one tap to the next (default: 1)");
    add("--groups", groups_, "N", "Only 1: grouped convolutions are not supported");
  }

  /// The layer of each of `images`. With none, no option may have been given.
  [[nodiscard]] std::vector<ConvShape> layers(const std::vector<std::string>& images) const {
    if (images.empty() && std::ranges::any_of(options_, &Option::given)) {
      refuse("a layer's options need its images, as NxHxWxC");
    }
    std::vector<ConvShape> shapes;
    for (const std::string& text : images) {
      ConvShape shape = parse_images(text);
      if (filters_.empty() || window_.empty()) {
        refuse("{:?} has 4 sizes, so it is NxHxWxC images, which need --filters and --window",
               text);
      }
      shape.filters = parse_size(filters_, "--filters");
      shape.window = parse_extent(window_, "--window");
      shape.stride = parse_extent(stride_, "--stride");
      shape.dilation = parse_extent(dilation_, "--dilation");
      shape.padding =
          padding_ == kHalf ? half_padding(shape) : parse_extent(padding_, "--padding", 0);
      shapes.push_back(
          resolved(ConvProblem{.shape = shape, .groups = parse_size(groups_, "--groups")}).shape);
    }
    return shapes;
  }

 private:
  static constexpr const char* kHalf = "half";

  std::string filters_, window_, stride_ = "1", padding_ = kHalf, dilation_ = "1", groups_ = "1";
  std::vector<Option> options_;
};

}  // namespace tj::cli
