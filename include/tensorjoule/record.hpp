#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tj {

using Json = nlohmann::ordered_json;

inline constexpr int kRecordSchema = 1;

/// What a command found; docs/reference/keys.md lists the keys. Rows stay JSON, so that keys this
/// version does not know survive being read and written.
struct Record {
  Json environment = Json::object();
  std::vector<Json> rows;
};

/// An empty record whose environment holds today's date and this build's version and commit.
Record new_record();

std::string to_json_text(const Record& record);

/// `source` names the text in errors.
Record parse_record(std::string_view text, std::string_view source);

/// Takes any rows, so that a program can keep its own in a record. "-" is standard input.
Record read_record(const std::filesystem::path& path);

/// Refuses a record whose figures could be misread, naming the row and the key: a row without
/// evidence, a value of the wrong type, or one that no measurement can have.
void validate(const Record& record, std::string_view source);

/// read_record(), then validate(): how every command reads.
Record read_valid_record(const std::filesystem::path& path);

/// That of the run which made `row`: a report of several runs keeps one for each.
const Json& environment_of(const Json& row, const Record& record);

/// Replaces the file atomically.
void write_record(const Record& record, const std::filesystem::path& path);

}  // namespace tj
