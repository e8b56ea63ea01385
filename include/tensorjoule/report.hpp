#pragma once

#include <filesystem>
#include <string>

#include "tensorjoule/record.hpp"

// Renderings of a record. They read nothing else, and whatever text it holds stays text.
namespace tj {

/// One page with its styles and charts inside: no scripts and no network.
std::string to_html(const Record& record);

/// The page's findings and tables.
std::string to_markdown(const Record& record);

/// The page's findings and main tables, for a terminal.
std::string to_summary(const Record& record);

/// What the page opens with, for a terminal. Whatever does not fit in `most_lines` is left out.
std::string to_brief(const Record& record, std::size_t most_lines = 60);

/// A line for each row, and a column for each key but the raw trials and idle windows.
std::string to_csv(const Record& record);

/// Writes report.html, report.csv and report.md into `folder`, and the page's first chart as
/// report.svg. Each is replaced atomically.
void write_renderings(const Record& record, const std::filesystem::path& folder);

}  // namespace tj
