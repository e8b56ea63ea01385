#include "predict/prices.hpp"

#include "core/embedded.hpp"
#include "core/fail.hpp"
#include "predict/floors.hpp"
#include "record/rows.hpp"
#include "tensorjoule/record/workload_keys.hpp"

namespace tj::predict {
namespace {

/// 0 unless it is a number of a size that a card could give.
double probe_number(const Json& row, const Field& key) {
  const double value = value_at(row, key);
  return value > 1e-9 && value < 1e20 ? value : 0;
}

std::string gpu_of_probe(const Json& row, const Record& record) {
  return text_of(environment_of(row, record), key::gpu);
}

bool is_probe(const Json& row) { return field(row, key::workload) == "probe"; }

std::optional<Price> price_in(const Json& row) {
  const bool of_bytes = has(row, key::picojoules_per_byte);
  double megahertz = probe_number(row, key::effective_clock_mhz);
  if (megahertz == 0) megahertz = probe_number(row, key::telemetry / key::sm_clock_mhz);
  const Price price{
      .joules =
          probe_number(row, of_bytes ? key::picojoules_per_byte : key::picojoules_per_mac) * 1e-12,
      .per_second = probe_number(row, of_bytes ? key::bytes_per_second : key::macs_per_second),
      .hertz = megahertz * 1e6};
  if (price.joules == 0 || price.per_second == 0 || price.hertz == 0) return std::nullopt;
  return price;
}

Price byte_price(const std::vector<Json>& cases, const char* level) {
  if (const auto price = price_in(cheapest_read(cases, level))) return *price;
  refuse(
      "the probe record has no metered, trusted row for reading {}; write it with 'probe --json'",
      level);
}

// Of wgmma alone, since the model is of a kernel that issues nothing else.
std::map<Format, Price> mac_prices(const std::vector<Json>& cases, const cards::Datasheet& sheet) {
  const auto issued = record::rows_with(cases, key::api, "wgmma");
  std::map<Format, Price> prices;
  for (const cards::CardFormat& format : sheet.formats) {
    const auto price = price_in(cheapest(record::rows_with(issued, key::format, format.name)));
    if (price && format.format) prices.emplace(*format.format, *price);
  }
  // The two FP8 formats cost within a few per cent of each other.
  if (prices.contains(Format::e4m3)) prices.emplace(Format::e5m2, prices.at(Format::e4m3));
  return prices;
}

double mean_idle_watts(const std::vector<Json>& cases) {
  double sum = 0;
  int count = 0;
  for (const Json& row : cases) {
    const double watts = probe_number(row, key::telemetry / key::idle_watts);
    sum += watts;
    count += static_cast<int>(watts > 0);
  }
  return count > 0 ? sum / count : 0;
}

}  // namespace

std::string probed_gpu(const Record& record) {
  for (const Json& row : record.rows) {
    if (is_probe(row)) return gpu_of_probe(row, record);
  }
  return {};
}

std::optional<Record> bundled_probe(const cards::Datasheet& sheet) {
  for (const EmbeddedFile& file : embedded_results()) {
    if (!file.name.starts_with(sheet.name)) continue;
    Record record = parse_record(file.text, file.name);
    if (cards::find_datasheet(probed_gpu(record)) == &sheet) return record;
  }
  return std::nullopt;
}

Prices read_prices(const Record& record, const cards::Datasheet& sheet) {
  const auto rows = record::rows_where(record.rows, [&](const Json& row) {
    return is_probe(row) && cards::find_datasheet(gpu_of_probe(row, record)) == &sheet;
  });
  if (rows.empty()) {
    const std::string other = probed_gpu(record);
    if (!other.empty()) refuse("the probe record is of {:?}, not of the {}", other, sheet.model);
    refuse("the record has no probe rows of a named card; write it with 'probe --json'");
  }
  const auto cases = record::rows_where(dense_random_cases(rows),
                                        [](const Json& row) { return price_in(row).has_value(); });
  const Prices prices{
      .idle_watts = mean_idle_watts(cases),
      .limit_watts = probe_number(environment_of(rows.front(), record), key::power_limit_watts),
      .boost_hertz = sheet.boost_hertz,
      .macs = mac_prices(cases, sheet),
      .shared = byte_price(cases, "shared"),
      .l2 = byte_price(cases, "l2"),
      .hbm = byte_price(cases, "hbm"),
      .sparse_macs = mac_prices(sparse_random_cases(rows), sheet)};
  if (prices.idle_watts == 0 || prices.limit_watts <= prices.idle_watts) {
    refuse("the probe record lacks the card's idle power, or a power limit above it");
  }
  return prices;
}

}  // namespace tj::predict
