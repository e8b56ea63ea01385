#pragma once

#include "page/findings.hpp"

// How our kernels fare against the vendor's libraries, over every chapter and run.
namespace tj::report {

/// Counts the cases, and names the worst losses in energy and in time.
page::MaybeFinding rivals_finding(const page::Results& results);

/// A line for each kind of work and each run.
void add_rivals_table(page::Section& section, const page::Results& results);

}  // namespace tj::report
