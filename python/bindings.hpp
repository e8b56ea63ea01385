#pragma once

#include <nanobind/nanobind.h>

/// tensorjoule._native, a part to a file. The modules in tensorjoule/ give it its public face.
namespace tj::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

}  // namespace tj::python
