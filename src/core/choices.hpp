#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace tj {

/// The enumerator whose value is the position of `text` in `names`, ignoring letter case and taking
/// '_' or '.' for '-'. `what` names the choice in the error.
template <class Enum, std::size_t Count>
Enum parse_choice(std::string_view text, const std::array<std::string_view, Count>& names,
                  std::string_view what) {
  std::string wanted = ascii_lower(trimmed(text));
  for (char& letter : wanted) letter = letter == '_' || letter == '.' ? '-' : letter;
  std::string known;
  for (std::size_t i = 0; i < Count; ++i) {
    if (names[i] == wanted) return static_cast<Enum>(i);
    known.append(" ").append(names[i]);
  }
  refuse("unknown {} {:?}; use one of:{}", what, text, known);
}

}  // namespace tj
