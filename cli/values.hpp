#pragma once

// The values of options that several commands have.

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "refuse.hpp"
#include "tensorjoule/core/sizes.hpp"
#include "tensorjoule/core/text.hpp"

namespace tj::cli {

/// "3%" as 0.03. The sign is required, since a bare 0.5 could be meant either way.
inline double parse_percent(std::string_view text, std::string_view option) {
  const std::string_view typed = trimmed(text);
  double percent = 0;
  const auto [end, error] = std::from_chars(typed.data(), typed.data() + typed.size(), percent);
  const std::string_view unit = trimmed(typed.substr(end - typed.data()));
  if (error == std::errc() && (unit == "%" || (unit.empty() && percent == 0))) return percent / 100;
  refuse("{} takes a percentage such as 3%, not {:?}", option, text);
}

/// Sets `m` and `n` from "MxN", unless `text` is empty.
inline void parse_forced_sides(std::string_view text, std::string_view option, int& m, int& n) {
  if (text.empty()) return;
  const auto [rows, columns] = parse_sides(text, option);
  m = static_cast<int>(rows);
  n = static_cast<int>(columns);
}

/// The choice that each word names, with `all` in the place of "all". No words mean `all` too.
template <class Choice>
std::vector<Choice> parse_choices(const std::vector<std::string>& words,
                                  Choice (*parse)(std::string_view),
                                  const std::vector<Choice>& all) {
  if (words.empty()) return all;
  std::vector<Choice> chosen;
  for (const std::string& word : words) {
    if (means_all(word)) {
      chosen.insert(chosen.end(), all.begin(), all.end());
    } else {
      chosen.push_back(parse(word));
    }
  }
  return chosen;
}

}  // namespace tj::cli
