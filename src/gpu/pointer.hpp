#pragma once

#include <cstdint>

#include "core/fail.hpp"

namespace tj::gpu {

/// Refuses a caller's pointer on which a kernel would fault, taking the whole context with it.
inline void require_pointer(const void* pointer, int alignment, const char* what,
                            const char* fix = "align it") {
  if (pointer == nullptr) refuse("the pointer to {} is null", what);
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment != 0) {
    refuse("the pointer to {} is not aligned to {} bytes; {}", what, alignment, fix);
  }
}

}  // namespace tj::gpu
