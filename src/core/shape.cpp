#include "tensorjoule/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace tj {

std::int64_t parse_size(std::string_view text, std::string_view what) {
  text = trimmed(text);
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc{} || end != text.data() + text.size() || size < 1 ||
      size > kMaxDimension) {
    refuse("{}: {:?} is not a size; use a whole number from 1 to {}", what, text, kMaxDimension);
  }
  return size;
}

Shape parse_shape(std::string_view text) {
  constexpr std::string_view kTimesSign = "×";
  std::string plain = ascii_lower(text);
  for (auto at = plain.find(kTimesSign); at != std::string::npos; at = plain.find(kTimesSign, at)) {
    plain.replace(at, kTimesSign.size(), 1, 'x');
  }
  const std::string what = fmt::format("shape {:?}", text);
  const auto sizes = split(plain, "x");
  if (sizes.size() == 1) {
    const std::int64_t size = parse_size(sizes[0], what);
    return {size, size, size};
  }
  if (sizes.size() != 3) {
    refuse("{} has {} sizes; write N or MxNxK, such as 8192 or 4096x1024x512", what, sizes.size());
  }
  return {parse_size(sizes[0], what), parse_size(sizes[1], what), parse_size(sizes[2], what)};
}

std::string to_string(const Shape& shape) {
  return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
}

std::vector<std::int64_t> parse_layers(std::string_view text) {
  const std::string what = fmt::format("layers {:?}", text);
  std::vector<std::int64_t> widths;
  for (const std::string_view width : split(text, ",-")) widths.push_back(parse_size(width, what));
  if (widths.size() < 2) refuse("{} has one width; give two or more, such as 784-500-10", what);
  return widths;
}

std::string layers_to_string(const std::vector<std::int64_t>& widths) {
  return fmt::format("{}", fmt::join(widths, "-"));
}

std::vector<std::int64_t> ciresan_layers() { return {784, 2500, 2000, 1500, 1000, 500, 10}; }

}  // namespace tj
