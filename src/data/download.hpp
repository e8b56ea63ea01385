#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tj::data {

/// A gzipped file on a mirror. It is known by what it unpacks to, since mirrors compress it in
/// different ways.
struct RemoteFile {
  std::string_view name;  ///< without ".gz"
  std::int64_t bytes = 0;
  std::string_view sha256;
};

/// Fetches `file` from the folder at the URL `mirror` and leaves it unpacked in `folder`, where it
/// appears whole and checked or not at all. Throws Error with the reason.
void download(const RemoteFile& file, std::string_view mirror, const std::filesystem::path& folder);

}  // namespace tj::data
