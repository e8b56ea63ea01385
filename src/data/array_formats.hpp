#pragma once

#include <string_view>

#include "data/input_file.hpp"
#include "tensorjoule/data.hpp"

namespace tj::data {

bool opens_like_idx(std::string_view opening);
Tensor read_idx(InputFile& file);

bool opens_like_npy(std::string_view opening);
Tensor read_npy(InputFile& file);

bool opens_like_safetensors(std::string_view opening);

}  // namespace tj::data
