#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tensorjoule/record/key.hpp"
#include "tensorjoule/render/cells.hpp"

namespace tj::render {

/// How one column is read from a record's rows. `cell` gives "" for a row without the value.
struct Column {
  std::string heading;
  std::function<std::string(const Json& row)> cell;
  Align align = Align::right;
};

Column text_column(std::string heading, const Field& key);
/// "549,755,813,888", from a number or a decimal string.
Column count_column(std::string heading, const Field& key);
Column number_column(std::string heading, const Field& key, int digits = 3);
/// "1.43", or "1.43 ± 0.02" where the row has `key`_interval.
Column estimate_column(std::string heading, const Field& key);
/// "1.43 ms", or "1.43 ± 0.02 ms" where the row has `key`_interval.
Column quantity_column(std::string heading, const Field& key, std::string unit, int digits = 3);
/// "97.5%", from a share of 0.975.
Column percentage_column(std::string heading, const Field& key, int decimals = 1);
/// "0.94×", or "0.94 ± 0.01×" where the row has `key`_interval.
Column ratio_column(std::string heading, const Field& key);
/// "0.94×": the number at `key` over that at `base_key`.
Column quotient_column(std::string heading, const Field& key, const Field& base_key);
/// "699 W": the board's mean power while the work ran, which is its joules over its seconds.
Column power_column(std::string heading);

/// Columns that are empty in every row are left out.
std::vector<FilledColumn> fill_columns(const std::vector<Json>& rows,
                                       const std::vector<Column>& columns);

/// The filled columns, aligned for a terminal.
std::string terminal_table(const std::vector<Json>& rows, const std::vector<Column>& columns);

}  // namespace tj::render
