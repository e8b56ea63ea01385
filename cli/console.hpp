#pragma once

#include <string_view>

namespace tj::cli {

/// Writes to standard output, and fails if that is a full disk.
void print(std::string_view text);

/// Writes "tensorjoule: MESSAGE" to standard error, as one line.
void complain(std::string_view message);

/// Replaces the progress line on standard error, if that is a terminal. Other output erases it.
void show_progress(std::string_view step);

}  // namespace tj::cli
