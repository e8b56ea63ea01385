#include "grid/program/rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <istream>

#include "core/fail.hpp"

namespace tj::grid {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 16;
constexpr std::size_t kMaxRowBytes = std::size_t{1} << 30;

enum Stop : std::uint8_t { ends_line = 1, ends_row = 2 };

constexpr auto kStops = [] {
  std::array<std::uint8_t, 256> stops{};
  stops['\n'] = stops['\r'] = stops['\0'] = ends_line | ends_row;
  stops[';'] = stops['#'] = ends_row;
  return stops;
}();

}  // namespace

RowReader::RowReader(std::istream& stream, std::string name)
    : stream_(stream), name_(std::move(name)) {
  refill();
  const std::string_view start(buffer_.data(), end_);
  if (start.starts_with("\xEF\xBB\xBF")) {
    begin_ = 3;
  } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    encoding_ = start[0] == '\xFF' ? Encoding::utf16_little : Encoding::utf16_big;
    narrow_utf16(0);
    begin_ = 1;
  }
}

std::string_view RowReader::next() {
  while (true) {
    const std::size_t stop = find_stop();
    if (in_comment_) begin_ = stop;
    if (stop == end_ && refill()) continue;
    if (begin_ == end_) return {};

    std::string_view row(&buffer_[begin_], stop - begin_);
    while (!row.empty() && is_blank(row.front())) row.remove_prefix(1);
    while (!row.empty() && is_blank(row.back())) row.remove_suffix(1);
    if (!row.empty()) row_line_ = line_;
    pass_stop(stop);
    if (!row.empty()) return row;
  }
}

void RowReader::reject(std::string_view problem) const {
  refuse("{}, line {}: {}", name_, row_line_, problem);
}

std::size_t RowReader::find_stop() const {
  const Stop wanted = in_comment_ ? ends_line : ends_row;
  std::size_t at = begin_;
  while (at < end_ && (kStops[static_cast<unsigned char>(buffer_[at])] & wanted) == 0) ++at;
  return at;
}

void RowReader::pass_stop(std::size_t stop) {
  if (stop == end_) {
    begin_ = end_;
    return;
  }
  const char mark = buffer_[stop];
  if (mark == '\0') {
    row_line_ = line_;
    reject("there is a zero byte; give a text file, unpacked if it is compressed");
  }
  const bool completes_crlf = mark == '\n' && after_return_ && stop == begin_;
  if ((mark == '\n' || mark == '\r') && !completes_crlf) ++line_;
  after_return_ = mark == '\r';
  in_comment_ = mark == '#';
  begin_ = stop + 1;
}

/// Keeps the unfinished row and reads at least as much again, so a long row takes linear time.
bool RowReader::refill() {
  if (stream_.eof()) return false;
  const std::size_t kept = end_ - begin_;
  if (kept >= kMaxRowBytes) {
    row_line_ = line_;
    reject("the row is longer than the limit of 1 GiB");
  }
  if (kept > 0) std::memmove(buffer_.data(), &buffer_[begin_], kept);
  const std::size_t wanted = std::max(kChunkBytes, kept + kept % 2);
  buffer_.resize(std::max(buffer_.size(), kept + wanted));
  stream_.read(&buffer_[kept], static_cast<std::streamsize>(wanted));
  if (stream_.fail() && !stream_.eof()) refuse("cannot read {}", name_);
  begin_ = 0;
  end_ = kept + static_cast<std::size_t>(stream_.gcount());
  if (encoding_ != Encoding::utf8) narrow_utf16(kept);
  return true;
}

/// Outside comments a program is ASCII, so any other character may as well be a question mark.
void RowReader::narrow_utf16(std::size_t from) {
  const std::size_t low = encoding_ == Encoding::utf16_little ? 0 : 1;
  std::size_t to = from;
  for (; from + 1 < end_; from += 2) {
    buffer_[to++] = buffer_[from + 1 - low] == '\0' ? buffer_[from + low] : '?';
  }
  end_ = to;
}

}  // namespace tj::grid
