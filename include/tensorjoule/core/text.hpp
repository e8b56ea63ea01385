#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tj {

std::string ascii_lower(std::string_view text);

/// `text` without leading and trailing ASCII white space.
std::string_view trimmed(std::string_view text);

/// The trimmed pieces between any of the `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Whether a word of a list is "all", in any letter case.
bool means_all(std::string_view word);

}  // namespace tj
