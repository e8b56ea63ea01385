#include "data/array_formats.hpp"

namespace tj {

Tensor read_tensor(const std::filesystem::path& path) {
  data::InputFile file(path);
  if (data::opens_like_npy(file.opening())) return data::read_npy(file);
  if (data::opens_like_idx(file.opening())) return data::read_idx(file);
  if (data::opens_like_safetensors(file.opening())) {
    file.reject("is a safetensors file, where IDX or NPY is needed; is it the model?");
  }
  file.refuse_format("an IDX or NPY file");
}

}  // namespace tj
