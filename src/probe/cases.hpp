#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/table.hpp"
#include "probe/toggles.hpp"
#include "tensorjoule/formats/fill.hpp"

namespace tj::probe {

enum class Traffic : std::uint8_t { shared_read, l2_read, hbm_read, hbm_write };

/// One thing to measure: a loop of the table with so many warps on each SM, or a stream of bytes.
struct Case {
  /// Words between slashes, such as "wgmma/fp16/dense/shared/n256/acc1/w8/random".
  std::string name;
  std::size_t entry = 0;
  int warps = 0;
  std::optional<Traffic> traffic;
  Fill fill = Fill::random;
  Effort effort = Effort::none;
  std::optional<Toggles> toggles;  ///< in place of the fill

  [[nodiscard]] const Loop& loop() const { return kTable.at(entry).loop; }
};

std::string_view name(Api api);
/// Such as "random", or "a-rectified/b-bell".
std::string fill_name(const Case& item);
std::string_view level_of(Traffic traffic);
std::string_view direction_of(Traffic traffic);

/// Without filters, the default set. Otherwise the cases whose names hold every word of some
/// filter; outside the default set, zeros, toggles and unusual warp counts have to be asked for by
/// name.
std::vector<Case> select_cases(const std::vector<std::string>& filters);

}  // namespace tj::probe
