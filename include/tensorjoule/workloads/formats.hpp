#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/formats/analysis.hpp"
#include "tensorjoule/formats/tensor_core.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

// Every row here is computed on the CPU, and so is modelled and has no time or energy.
// docs/reference/keys.md lists the keys.
namespace tj {

/// A row for each encoding, with its limits.
Record study_formats();

/// A row for each value. In a block format, the values are one row of blocks.
Record study_formats_round(const formats::NumberFormat& format, const std::vector<double>& values,
                           const formats::Conversion& conversion = {});

/// A row for each code.
Record study_formats_decode(formats::Encoding encoding, const std::vector<std::uint32_t>& codes);

struct FormatsAnalyseOptions {
  std::filesystem::path file;        ///< NPY, NPZ, IDX, safetensors or an index of its shards
  std::vector<std::string> tensors;  ///< empty for all
  std::vector<formats::NumberFormat> formats = formats::narrow_formats();
};

/// A row for each tensor and format. The environment's `skipped` names those that cannot be read.
Record study_formats_analyse(const FormatsAnalyseOptions& options, const Observer& observer = {});

/// One row.
Record study_formats_dot(const std::vector<double>& a, const std::vector<double>& b, float c,
                         const formats::ProductOptions& options);

struct FormatsMatmulOptions {
  /// Files that hold one matrix each. C is optional.
  std::filesystem::path a, b, c;
  /// In place of files: operands from the standard normal distribution, by the conversion's seed.
  std::optional<Shape> shape;
  std::vector<formats::NumberFormat> formats;
  formats::ProductOptions product;  ///< its format is not used
  std::filesystem::path out;        ///< if not empty, gets the only format's result as NPY
};

/// A row for each format, with its product's error against FP64.
Record study_formats_matmul(const FormatsMatmulOptions& options, const Observer& observer = {});

}  // namespace tj
