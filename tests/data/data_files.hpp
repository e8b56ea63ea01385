#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <zip.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/refuses.hpp"
#include "support/scratch_folder.hpp"
#include "tensorjoule/core/files.hpp"
#include "tensorjoule/data.hpp"

namespace tj {

inline std::string little_endian(std::uint64_t value, int bytes) {
  return {reinterpret_cast<const char*>(&value), static_cast<std::size_t>(bytes)};
}

template <class T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

inline std::string idx_file(const std::vector<std::uint32_t>& shape, const std::string& elements,
                            char type = 0x08) {
  std::string file{0, 0, type, static_cast<char>(shape.size())};
  for (const std::uint32_t size : shape) file += little_endian(__builtin_bswap32(size), 4);
  return file + elements;
}

inline std::string npy_file(const std::string& descr, const std::string& shape,
                            const std::string& elements, bool fortran_order = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }} \n",
                                         descr, fortran_order ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\x00", 8) + little_endian(header.size(), 2) + header + elements;
}

inline std::string safetensors_file(const std::string& header, const std::string& elements) {
  return little_endian(header.size(), 8) + header + elements;
}

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values;
  values.reserve(tensor.elements());
  for (std::int64_t i = 0; i < tensor.elements(); ++i) values.push_back(tensor.at(i));
  return values;
}

class DataFiles : public ScratchFolder {
 protected:
  /// Writes a file, gzipped if its name says so.
  std::filesystem::path save(const std::string& name, const std::string& content) {
    std::filesystem::path path = folder / name;
    make_folder(path.parent_path());
    gzFile file = gzopen(path.c_str(), name.ends_with(".gz") ? "wb" : "wbT");
    gzfwrite(content.data(), 1, content.size(), file);
    EXPECT_EQ(gzclose(file), Z_OK);
    return path;
  }

  /// Writes a ZIP archive whose members are deflated, as numpy.savez_compressed's are.
  std::filesystem::path save_zip(const std::string& name,
                                 const std::vector<std::pair<std::string, std::string>>& members) {
    std::filesystem::path path = save(name, "");
    zipFile zip = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
    for (const auto& [member, content] : members) {
      zipOpenNewFileInZip64(zip, member.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr,
                            Z_DEFLATED, Z_DEFAULT_COMPRESSION, /*zip64=*/1);
      zipWriteInFileInZip(zip, content.data(), content.size());
      zipCloseFileInZip(zip);
    }
    EXPECT_EQ(zipClose(zip, nullptr), ZIP_OK);
    return path;
  }

  std::string gzipped(const std::string& content) {
    return read_file(save("packed.gz", content), 1 << 20);
  }
};

/// A folder with MNIST's four .gz files, or an empty path if the caller has named none.
inline std::filesystem::path real_mnist_folder() {
  const char* folder = std::getenv("TENSORJOULE_TEST_MNIST");
  return folder == nullptr ? "" : folder;
}

}  // namespace tj
