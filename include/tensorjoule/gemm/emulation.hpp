#pragma once

#include <string_view>
#include <vector>

#include "tensorjoule/formats/host_operands.hpp"
#include "tensorjoule/gemm/problem.hpp"

namespace tj {

/// The very values that a floating-point tj::Gemm stores in C on the named card, such as "h100",
/// computed on the CPU. They are dense and row-major. See docs/internals/tensor-cores.md.
std::vector<float> emulate_gemm(const GemmProblem& problem, const formats::HostOperands& operands,
                                std::string_view gpu, const GemmOptions& options = {});

}  // namespace tj
