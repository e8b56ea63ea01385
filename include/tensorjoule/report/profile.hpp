#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/record.hpp"
#include "tensorjoule/render/document.hpp"

// Views of a `profile` row, which Python's tj.profile writes; see docs/reference/keys.md.
namespace tj::report {

enum class ProfileView : std::uint8_t {
  operators,  ///< each with its shapes
  types,      ///< operators of one name together
  modules,
  kernels
};

/// From "operator", "type", "module" or "kernel".
ProfileView parse_profile_view(std::string_view text);

/// The step's parts, dearest first, and then its idle gaps and its remainder. They add up to the
/// step. A module counts without its children, but for those more than `depth` levels down.
std::vector<Json> profile_parts(const Json& row, ProfileView view, std::size_t depth = SIZE_MAX);

/// Those parts for a terminal. Beyond the dearest `most`, the rest share a line.
std::string profile_table(const std::vector<Json>& parts, std::size_t most);

/// The whole step, its dearest operators, the notes and the advice, for a terminal.
std::string profile_text(const Json& row);

/// The step, a flame chart, the tables, the advice and the notes. It is empty without parts.
render::Section profile_section(const Json& row);

}  // namespace tj::report
