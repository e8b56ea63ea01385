#pragma once

#include <vector>

#include "workloads/chapter.hpp"

// What the page says of a network's forward pass.
namespace tj::workloads::chapters {

Section batching_section(const Results& results);
std::vector<RankedFinding> batching_findings(const Results& results);
std::vector<Rivalry> network_rivalries(const Results& results);
void compare_cards_on_networks(Section& section, const Results& results);

}  // namespace tj::workloads::chapters
