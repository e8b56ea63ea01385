#include "tensorjoule/core/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "core/fail.hpp"
#include "tensorjoule/core/sizes.hpp"
#include "tensorjoule/core/text.hpp"

namespace tj {
namespace {

/// Papers and word processors have signs of their own for `x` and `-`.
std::string with_plain_sign(std::string_view text, std::string_view sign, char plain) {
  std::string result(text);
  for (auto at = result.find(sign); at != std::string::npos; at = result.find(sign, at)) {
    result.replace(at, sign.size(), 1, plain);
  }
  return result;
}

std::int64_t parse_from(std::int64_t least, std::string_view text, std::string_view what) {
  text = trimmed(text);
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc{} || end != text.data() + text.size() || size < least ||
      size > kMaxDimension) {
    refuse("{}: {:?} is not a size; use a whole number from {} to {}, in digits alone", what, text,
           least, kMaxDimension);
  }
  return size;
}

}  // namespace

std::int64_t parse_size(std::string_view text, std::string_view what) {
  return parse_from(1, text, what);
}

std::int64_t parse_count(std::string_view text, std::string_view what) {
  return parse_from(0, text, what);
}

std::vector<std::string> factors_of(std::string_view text) {
  const std::string plain = with_plain_sign(text, "×", 'x');
  const std::vector<std::string_view> factors = split(plain, "xX*");
  return {factors.begin(), factors.end()};
}

Shape parse_shape(std::string_view text) {
  const std::string what = fmt::format("shape {:?}", text);
  const std::vector<std::string> sizes = factors_of(text);
  if (sizes.size() == 1) {
    std::string_view side = sizes[0];
    for (const std::string_view cubed : {"³", "^3"}) {
      if (!side.ends_with(cubed)) continue;
      side.remove_suffix(cubed.size());
      break;
    }
    const std::int64_t size = parse_size(side, what);
    return {size, size, size};
  }
  if (sizes.size() != 3) {
    refuse("{} has {} sizes; write N or MxNxK, such as 8192 or 4096x1024x512", what, sizes.size());
  }
  return {parse_size(sizes[0], what), parse_size(sizes[1], what), parse_size(sizes[2], what)};
}

std::pair<std::int64_t, std::int64_t> parse_sides(std::string_view text, std::string_view what) {
  const std::vector<std::string> sizes = factors_of(text);
  if (sizes.size() != 2) refuse("{}: {:?} is not two sizes; write MxN", what, text);
  return {parse_size(sizes[0], what), parse_size(sizes[1], what)};
}

std::string to_string(const Shape& shape) {
  return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
}

std::vector<std::int64_t> parse_layers(std::string_view text) {
  const std::string what = fmt::format("layers {:?}", text);
  std::vector<std::int64_t> widths;
  const std::string plain = with_plain_sign(text, "–", '-');
  for (const std::string_view width : split(plain, ",-")) widths.push_back(parse_size(width, what));
  if (widths.size() < 2) refuse("{} has one width; give two or more, such as 784-500-10", what);
  return widths;
}

std::string layers_to_string(const std::vector<std::int64_t>& widths) {
  return fmt::format("{}", fmt::join(widths, "-"));
}

std::vector<std::int64_t> ciresan_layers() { return {784, 2500, 2000, 1500, 1000, 500, 10}; }

}  // namespace tj
