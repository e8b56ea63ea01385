#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tj {

using Json = nlohmann::ordered_json;

inline constexpr int kRecordSchema = 1;

/// What a command found; docs/records.md lists the keys. Rows stay JSON, so that keys this version
/// does not know survive being read and written.
struct Record {
  Json environment = Json::object();
  std::vector<Json> rows;
};

/// An empty record whose environment holds today's date and this build's version and commit.
Record new_record();

std::string to_json_text(const Record& record);

/// `source` names the text in errors.
Record parse_record(std::string_view text, std::string_view source);

Record read_record(const std::filesystem::path& path);

/// Replaces the file atomically.
void write_record(const Record& record, const std::filesystem::path& path);

}  // namespace tj
