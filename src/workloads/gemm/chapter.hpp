#pragma once

#include <vector>

#include "workloads/chapter.hpp"

// What the page says of matrix products.
namespace tj::workloads::chapters {

Section precision_section(const Results& results);
std::vector<RankedFinding> precision_findings(const Results& results);
std::vector<Rivalry> product_rivalries(const Results& results);
void compare_cards_on_products(Section& section, const Results& results);
std::vector<RankedFinding> later_cards_on_products(const Results& results);

/// Models each format's whole error for the product that the charts are about.
void add_whole_errors(Record& record);
Chart error_chart(const Results& results);
void add_error_table(Section& section, const Results& results);

/// Whether a recipe prepares the row's weights.
bool has_recipe(const Json& row);
/// The measured dense products with a recipe, and their baselines. They share their tables.
Rows recipe_rows(const Results& results);
/// The products that have rows besides those.
std::vector<const Subject*> plain_products(const Results& results);
void add_recipe_table(Section& section, const Results& results);
MaybeFinding narrow_weights_finding(const Results& results);

}  // namespace tj::workloads::chapters
