#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tj {

/// As parse_size, but from 0.
std::int64_t parse_count(std::string_view text, std::string_view what);

/// The pieces between the signs that a shape may be written with: x, X, × and *.
std::vector<std::string> factors_of(std::string_view text);

/// The two sizes of "MxN", written as in a shape. `what` names them in the error.
std::pair<std::int64_t, std::int64_t> parse_sides(std::string_view text, std::string_view what);

}  // namespace tj
