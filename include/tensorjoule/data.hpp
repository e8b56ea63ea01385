#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tj {

/// The most bytes of elements that are read at once: one tensor, or all that a call asks for.
inline constexpr std::int64_t kMaxTensorFileBytes = std::int64_t{4} << 30;

/// The element types that tensor files hold.
enum class ElementType : std::uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  fp16,
  bf16,
  fp32,
  fp64,
  e4m3,
  e5m2,
  e8m0,
  e4m3fnuz,  ///< AMD's kinds, with no infinity or negative zero
  e5m2fnuz
};

std::string_view name(ElementType type);
int element_bytes(ElementType type);
constexpr bool is_integer(ElementType type) { return type < ElementType::fp16; }

/// An array in host memory: dense, row-major and little-endian, whatever its file was.
struct Tensor {
  ElementType type = ElementType::uint8;
  std::vector<std::int64_t> shape;  ///< empty for a scalar
  std::vector<std::byte> bytes;

  [[nodiscard]] std::int64_t elements() const;
  /// The element at a row-major index.
  [[nodiscard]] double at(std::int64_t index) const;

  bool operator==(const Tensor&) const = default;
};

/// Such as "uint8[60000, 28, 28]".
std::string describe(const Tensor& tensor);

/// An IDX or NPY file, gzipped or not, or an NPZ file's only array. The content tells which, not
/// the name. "FILE:NAME" is one array of an NPZ or safetensors file.
Tensor read_tensor(const std::filesystem::path& path);

/// The text that a safetensors file may carry beside its tensors.
using Metadata = std::map<std::string, std::string>;

/// The tensors of a safetensors file, or of the shards in its index, by name. The map's order is
/// not the layers' order: it puts "10.weight" before "2.weight".
std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path);
std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path,
                                               Metadata& metadata);

/// Replaces the file atomically.
void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, const Metadata& metadata = {});

/// Examples for a network.
struct Dataset {
  Tensor images;                     ///< [examples, features], in the file's element type
  std::vector<std::int32_t> labels;  ///< a class per example, or empty

  [[nodiscard]] std::int64_t examples() const { return images.shape.at(0); }
  [[nodiscard]] std::int64_t features() const { return images.shape.at(1); }
};

enum class Split : std::uint8_t { train, test };

/// The data set that `--data` names: an array of images, or a folder or NPZ file that holds one
/// under a usual name. `split` chooses among those. Unless `labels` names them, or is "none",
/// labels come from the matching array beside the images, if there is one. docs/reference/data.md
/// lists the names.
Dataset read_dataset(const std::filesystem::path& path, Split split = Split::train,
                     const std::filesystem::path& labels = {});

/// Whether these are MNIST's own images, all of one split and in order, wherever they came from.
bool is_mnist(const Dataset& dataset);

/// MNIST, or the reason why it cannot be had.
struct MnistLookup {
  std::optional<Dataset> dataset;
  std::string why_not;
};

/// MNIST from the user's cache, which is filled by a checksummed download unless the environment
/// sets TENSORJOULE_OFFLINE. Being offline is no error.
MnistLookup cached_mnist(Split split = Split::train);

}  // namespace tj
