#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "report/profile/flame.hpp"
#include "report/profile/keys.hpp"
#include "report/profile/parts.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/report/profile.hpp"

namespace tj::report {
namespace {

constexpr std::size_t kTerminalParts = 15;
constexpr std::size_t kPageParts = 25;
constexpr std::size_t kNameBesideShapes = 31;
constexpr std::size_t kNameAlone = 72;
constexpr double kFarFromFloor = 100;
constexpr std::size_t kProfileProse = 100;

/// Keeps `head` characters, and fills the room from the end.
std::string shortened(std::string text, std::size_t room, std::size_t head) {
  std::vector<std::size_t> starts;  // of UTF-8's characters
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80) starts.push_back(at);
  }
  if (starts.size() <= room) return text;
  starts.push_back(text.size());
  return text.substr(0, starts[head]) + "…" + text.substr(starts[starts.size() - (room - head)]);
}

using PartColumns = std::vector<render::Column>;

render::Column words_column(const char* heading, std::function<std::string(const Json&)> cell) {
  return {heading, std::move(cell), render::Align::left};
}

/// A module's name tells most at its end, and shapes at their start.
PartColumns naming_columns(const std::vector<Json>& parts) {
  const bool has_shapes =
      std::ranges::any_of(parts, [](const Json& part) { return has(part, key::profile::shapes); });
  const std::size_t room = has_shapes ? kNameBesideShapes : kNameAlone;
  const auto name = [=](const Json& part) {
    return shortened(text_of(part, key::name), room, room * 3 / 5);
  };
  const auto shapes = [=](const Json& part) {
    return shortened(text_of(part, key::profile::shapes), room, room - 1);
  };
  return {words_column("name", name), words_column("shapes", shapes)};
}

PartColumns with_costs(PartColumns columns) {
  const auto calls = [](const Json& part) {
    const double count = get(part, key::calls).value_or(0);
    return count > 0 ? render::grouped(fmt::format("{:.0f}", std::ceil(count - 1e-6))) : "";
  };
  columns.insert(columns.end(), {{"calls", calls},
                                 render::quantity_column("time", key::seconds, "s"),
                                 render::quantity_column("energy", key::joules, "J"),
                                 render::percentage_column("share", key::profile::share),
                                 render::quantity_column("net", key::net_joules, "J"),
                                 render::quantity_column("power", key::watts, "W"),
                                 render::text_column("evidence", key::evidence)});
  return columns;
}

PartColumns with_floors(PartColumns columns) {
  const auto over_floor = [](const Json& part) {
    if (value_at(part, key::profile::over_floor) > kFarFromFloor) {
      return fmt::format(">{}×", kFarFromFloor);
    }
    return render::ratio_column("", key::profile::over_floor).cell(part);
  };
  const auto tensor_cores = [](const Json& part) -> std::string {
    const std::optional<bool> used = get(part, key::profile::tensor_cores);
    if (!used) return "";
    return *used ? "yes" : "no";
  };
  columns.insert(columns.end(),
                 {render::quantity_column("net alone", key::profile::alone_net_joules, "J"),
                  {"over floor", over_floor},
                  render::text_column("bound by", key::profile::bound),
                  words_column("tensor cores", tensor_cores)});
  return columns;
}

std::string step_sentence(const Json& row) {
  const auto cell = [&](const NumberKey& key, const char* unit) {
    return render::quantity_column("", key, unit).cell(row);
  };
  const double share = value_at(row, key::profile::unexplained_share);
  std::string text =
      fmt::format("One step takes {} and {}, of which {} is above idle.", cell(key::seconds, "s"),
                  cell(key::joules, "J"), cell(key::net_joules, "J"));
  if (!std::isfinite(share)) return text;
  return text + fmt::format(" Its parts add up to {} {} than that net energy.",
                            render::percentage(std::abs(share)), share < 0 ? "more" : "less");
}

std::string saving_of(const Json& advice, const Json& row) {
  const double joules = get(advice, key::profile::saved_joules).value_or(0);
  return fmt::format("{} ({})", render::quantity(joules, "J", 2),
                     render::percentage(joules / value_at(row, key::joules), 0));
}

render::Table parts_table(const Json& row, ProfileView view, std::string title, std::string note,
                          std::size_t depth = SIZE_MAX) {
  const bool folded = view == ProfileView::kernels || view == ProfileView::types;
  const std::vector<Json> parts = leading_parts(profile_parts(row, view, depth), kPageParts);
  return {.title = std::move(title),
          .note = std::move(note),
          .prominence = folded ? render::Prominence::detail : render::Prominence::secondary,
          .groups = {{.columns = render::fill_columns(parts, with_costs(naming_columns(parts)))}}};
}

render::Table floors_table(const Json& row) {
  std::vector<Json> parts = profile_parts(row, ProfileView::operators);
  std::erase_if(parts, [](const Json& part) { return !is_operator(part); });
  parts.resize(std::min(parts.size(), kTerminalParts));
  PartColumns columns = naming_columns(parts);
  columns.push_back(render::quantity_column("net", key::net_joules, "J"));
  return {.title = "The dearest against their floors",
          .note =
              "A floor is modelled: the greater of what an operator's arithmetic and its bytes "
              "cost at the probe's prices.",
          .groups = {{.columns = render::fill_columns(parts, with_floors(std::move(columns)))}}};
}

/// As deep as fits in a table.
std::size_t fitting_depth(const Json& row) {
  std::size_t depth = 0;
  const auto lines = [&](std::size_t d) {
    return profile_parts(row, ProfileView::modules, d).size();
  };
  const std::size_t all = lines(SIZE_MAX);
  while (lines(depth) < all && (lines(depth + 1) <= 2 * kPageParts || depth == 0)) ++depth;
  return depth;
}

}  // namespace

std::string profile_table(const std::vector<Json>& parts, std::size_t most) {
  return render::terminal_table(leading_parts(parts, most),
                                with_floors(with_costs(naming_columns(parts))));
}

std::string profile_text(const Json& row) {
  const auto paragraph = [](const std::string& text) {
    return render::wrapped(text, kProfileProse, "   ");
  };
  std::string text = paragraph(text_of(row, key::label) + ": " + step_sentence(row)) + "\n" +
                     profile_table(profile_parts(row, ProfileView::operators), kTerminalParts) +
                     "\n";
  for (const std::string& warning : get(row, key::warnings)) {
    text += paragraph("Warning: " + warning);
  }
  for (const std::string& note : get(row, key::profile::notes)) text += paragraph("Note: " + note);
  int number = 0;
  for (const Json& advice : entries_of(row, key::profile::advice)) {
    if (number == 0)
      text += "\nThe changes that would save most, with their shares of the energy (modelled):\n";
    text += paragraph(fmt::format("{}. {}, about {}. {}", ++number,
                                  text_of(advice, key::profile::change), saving_of(advice, row),
                                  text_of(advice, key::profile::how)));
  }
  return text;
}

render::Section profile_section(const Json& row) {
  if (entries_of(row, key::profile::parts).empty()) return {};
  render::Section section{.id = "profile",
                          .title = "Where the joules go: " + text_of(row, key::label),
                          .introduction = step_sentence(row),
                          .opens = true};
  section.flames.push_back(profile_flame(row));
  const std::size_t depth = fitting_depth(row);
  section.tables = {
      parts_table(row, ProfileView::operators, "By operator",
                  "A measured operator was replayed alone. A modelled one has a share by time of "
                  "a group's replay, or an allowance for the power cap; the notes say which. A "
                  "kernel may briefly draw more than the cap."),
      floors_table(row),
      parts_table(row, ProfileView::modules, "By module",
                  fmt::format("Down to level {}, each without the modules listed under it.", depth),
                  depth),
      parts_table(row, ProfileView::types, "By type of operator", ""),
      parts_table(row, ProfileView::kernels, "By kernel",
                  "The kernels of one operator share its joules by time.")};
  std::erase_if(section.tables,
                [](const render::Table& table) { return table.groups.front().columns.empty(); });
  for (const Json& advice : entries_of(row, key::profile::advice)) {
    section.findings.push_back({"Save " + saving_of(advice, row),
                                text_of(advice, key::profile::change),
                                text_of(advice, key::profile::how),
                                {render::Evidence::modelled}});
  }
  if (auto notes = get(row, key::profile::notes); !notes.empty()) {
    section.lists.push_back({"Notes", std::move(notes)});
  }
  return section;
}

}  // namespace tj::report
