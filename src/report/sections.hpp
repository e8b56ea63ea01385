#pragma once

#include "page/results.hpp"

// The page's sections. One whose rows are missing has no findings, tables or lists.
namespace tj::report {

using namespace page;

/// "Findings", then each chapter's, then the cards side by side.
std::vector<Section> study_sections(const Results& results);

Section own_work_section(const Results& results);
Section others_section(const Results& results);
Section method_section(const Results& results);
Section sources_section(const Results& results);

}  // namespace tj::report
