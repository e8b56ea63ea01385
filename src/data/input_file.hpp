#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "tensorjoule/data.hpp"

struct gzFile_s;

namespace tj::data {

/// A file read from front to back, through gzip where it is gzipped.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// The first bytes, to tell formats apart by. They are still there to be read.
  [[nodiscard]] std::string_view opening() const { return opening_; }

  /// Exactly `count` bytes, which `what` names in errors. Memory grows only as bytes arrive, so a
  /// header cannot cause an allocation that the file does not back.
  std::vector<std::byte> read(std::int64_t count, std::string_view what);
  std::string read_text(std::int64_t count, std::string_view what);

  /// Refuses left-over bytes. Reaching the end also checks gzip's checksum.
  void expect_end();

  /// The bytes of `tensor`'s elements by its type and shape, refusing a size past the limit.
  [[nodiscard]] std::int64_t checked_bytes(const Tensor& tensor) const;

  /// Refuses the file as not being `wanted`, saying what it seems to be instead.
  [[noreturn]] void refuse_format(std::string_view wanted) const;

  /// Refuses the file. The message continues a sentence whose subject is the file's name.
  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) const {
    refuse("{} {}", name_, fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  std::size_t read_some(void* to, std::size_t count);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string opening_;
};

enum class Endian : std::uint8_t { little, big };

/// The unsigned integer that up to eight bytes spell.
std::uint64_t unsigned_value(std::string_view bytes, Endian order);

/// Turns big-endian elements into little-endian ones.
void swap_bytes(Tensor& tensor);

/// Text from a file, made short and printable for a one-line message.
std::string excerpt(std::string_view text);

}  // namespace tj::data
