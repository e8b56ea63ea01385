#pragma once

#include <functional>
#include <string>

#include "output.hpp"

namespace tj::cli {

void define_grid_score(Command command);
void define_grid_optimize(Command command);

/// As run_study, for a command that can write a program. `study` gets --emit's path. When that is
/// "-", the program has standard output to itself. Gives the option.
Option run_emitting_study(Command command,
                          std::function<Record(const std::string& emit, const Observer&)> study,
                          Renderer render);

}  // namespace tj::cli
