#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace tj::grid {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f'; }

/// Cuts a stream into rows, without comments or outer white space, and skips the blank ones.
/// It takes UTF-8 and UTF-16, and any kind of line ending.
class RowReader {
 public:
  /// `name` is what errors call the stream.
  RowReader(std::istream& stream, std::string name);

  /// Empty at the end. The text lasts until the next call.
  std::string_view next();

  /// Refuses the stream, naming the line of the latest row.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  enum class Encoding : std::uint8_t { utf8, utf16_little, utf16_big };

  [[nodiscard]] std::size_t find_stop() const;
  void pass_stop(std::size_t stop);
  bool refill();
  void narrow_utf16(std::size_t from);

  std::istream& stream_;
  std::string name_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  Encoding encoding_ = Encoding::utf8;
  std::uint64_t line_ = 1;
  std::uint64_t row_line_ = 1;
  bool in_comment_ = false;
  bool after_return_ = false;
};

}  // namespace tj::grid
