#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tj {

/// How often an instruction stands in a kernel's machine code, which is not how often it runs.
struct InstructionCount {
  int total = 0;
  int in_loops = 0;  ///< those that control can come back to, within the function

  bool operator==(const InstructionCount&) const = default;
};

/// One kernel's machine code for one architecture, with the subroutines that are private to it.
struct KernelCode {
  std::string name;  ///< demangled
  std::string mangled_name;
  std::string architecture;  ///< such as "sm_90a"
  bool is_kernel = true;     ///< false for a device function that was compiled separately
  int registers = 0;
  std::optional<std::int64_t> stack_bytes;  ///< a thread's; unknown under recursion
  std::int64_t static_shared_bytes = 0;
  /// By opcode with its modifiers, such as "HGMMA.64x256x16.F32.BF16".
  std::map<std::string, InstructionCount> tensor_instructions;
  InstructionCount ffma;
  /// Spilled registers, and arrays that are indexed at run time: machine code does not say which.
  InstructionCount local_stores;
  InstructionCount local_loads;
  InstructionCount calls;  ///< of subroutines, which is how emulated MMA instructions run

  /// All the tensor-core instructions together.
  [[nodiscard]] InstructionCount tensor_total() const;
};

struct InspectOptions {
  /// Keeps the kernels whose name, mangled or not, holds any of these, in any letter case.
  std::vector<std::string> kernels;
  /// Such as "sm_90", which takes in sm_90a. Empty means all.
  std::string architecture;
  /// Disassembling is slow, so a larger choice is refused. 0 means no limit.
  std::uint64_t max_kernels = 1000;
  /// The folder of cuobjdump and nvdisasm. Empty means the places in docs/reference/inspect.md.
  std::filesystem::path tools;
  /// Called as the work goes on, with the part that is done. It may throw to stop it.
  std::function<void(double done)> on_progress;
};

/// The kernels in an executable, library, object file, fatbin or cubin, in the file's order.
/// Refuses a file, or a choice of kernels, without machine code.
std::vector<KernelCode> inspect_binary(const std::filesystem::path& binary,
                                       const InspectOptions& options = {});

/// Whether cuobjdump and nvdisasm are to be found.
bool can_inspect(const InspectOptions& options = {});

}  // namespace tj
