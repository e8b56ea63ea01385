#pragma once

#include <functional>
#include <string>

#include "command.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj::cli {

using Study = std::function<Record(const Observer&)>;
/// A record as the terminal shows it; see report/table.hpp.
using Renderer = std::function<std::string(const Record&)>;

/// Gives `command` a --json flag and makes it run `study`, with progress, and print the record.
/// After an error or Ctrl-C it prints the rows that were finished. Gives the flag.
Option run_study(Command command, Study study, Renderer render);

/// Writes a warning to standard error, unless it has been given.
void warn_once(std::string_view warning);

/// Writes the rows' warnings to standard error.
void print_warnings(const Record& record);

/// 1 if a row's `verified` is false, else 3 if a row's `trusted` is, else 0.
int exit_status(const Record& record);

}  // namespace tj::cli
