#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/tensor_files.hpp"

// Finding a data set's arrays by their names; docs/reference/data.md has the rules.
namespace tj::data {

/// The images of the first of `splits` that a folder or an NPZ file has. Any other path is taken
/// for the images themselves.
ArrayPath find_images(const std::filesystem::path& path, const std::vector<Split>& splits);

/// The labels that stand beside `images`, if there are any.
std::optional<ArrayPath> find_labels(const ArrayPath& images);

/// The test images that stand beside the training images in `images`, if there are any.
std::optional<ArrayPath> find_test_images(const ArrayPath& images);

}  // namespace tj::data
