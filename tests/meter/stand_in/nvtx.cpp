#include <nvtx3/nvToolsExt.h>

#include "stand_in.hpp"

namespace tj::stand_in {
namespace {

nvtxRangeId_t start_range(const char* name) {
  nvtx_events().push_back(std::string("+") + name);
  return nvtx_events().size();
}

void end_range(nvtxRangeId_t /*id*/) { nvtx_events().emplace_back("-"); }

}  // namespace

std::vector<std::string>& nvtx_events() {
  static std::vector<std::string> events;
  return events;
}

}  // namespace tj::stand_in

// NOLINTNEXTLINE(readability-identifier-naming): what NVTX looks for in a profiler
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE_RangeStartA] =
      reinterpret_cast<NvtxFunctionPointer>(tj::stand_in::start_range);
  *table[NVTX_CBID_CORE_RangeEnd] = reinterpret_cast<NvtxFunctionPointer>(tj::stand_in::end_range);
  return 1;
}
