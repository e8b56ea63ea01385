#include <array>

#include "tensorjoule/core/choices.hpp"
#include "tensorjoule/workloads/mlp.hpp"

namespace tj {
namespace {

// In the order of the enumerators.
constexpr auto kMlpImplNames = std::to_array<std::string_view>({"own", "eager", "graph", "dense"});
constexpr auto kMlpKernelNames =
    std::to_array<std::string_view>({"auto", "layered", "persistent", "chained"});

}  // namespace

std::string_view name(MlpImpl impl) { return kMlpImplNames.at(static_cast<std::size_t>(impl)); }

MlpImpl parse_mlp_impl(std::string_view text) {
  return parse_choice<MlpImpl>(text, kMlpImplNames, "implementation");
}

std::string_view name(MlpKernel kernel) {
  return kMlpKernelNames.at(static_cast<std::size_t>(kernel));
}

MlpKernel parse_mlp_kernel(std::string_view text) {
  return parse_choice<MlpKernel>(text, kMlpKernelNames, "kernel");
}

}  // namespace tj
