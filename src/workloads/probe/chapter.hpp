#pragma once

#include <vector>

#include "workloads/chapter.hpp"

// What the page says of single instructions and accesses.
namespace tj::workloads::chapters {

Section instructions_section(const Results& results);
std::vector<RankedFinding> instruction_findings(const Results& results);

}  // namespace tj::workloads::chapters
