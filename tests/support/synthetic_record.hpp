#pragma once

#include <string>

#include "tensorjoule/record.hpp"

// Made-up measurements of a made-up card, in round numbers, for tests of what reads records.
namespace tj::synthetic {

inline constexpr double kIdleWatts = 100;

inline Json with_costs(Json row, double seconds, double watts) {
  const double net = (watts - kIdleWatts) * seconds;
  row["verified"] = true;
  for (const auto& [key, value] :
       {std::pair{"seconds", seconds}, {"joules", watts * seconds}, {"net_joules", net}}) {
    row[key] = value;
    row[key + std::string("_interval")] = {0.98 * value, 1.02 * value};
    row[key + std::string("_sd")] = 0.01 * value;
  }
  row["net_joules_baseline_range"] = {0.99 * net, 1.01 * net};
  row["trusted"] = true;
  row["warnings"] = Json::array();
  row["telemetry"] = {{"power_watts", watts},      {"idle_watts", kIdleWatts},
                      {"sm_clock_mhz", 1500},      {"utilisation_percent", 100},
                      {"temperature_celsius", 60}, {"throttle_reasons", {"power cap"}}};
  row["protocol"] = {{"name", "report"}, {"trials", 2}, {"trial_seconds", 1.5}};
  row["trials"] = {{{"calls", 10}}, {{"calls", 11}}};
  return row;
}

inline Json gemm_row(const char* format, const char* impl, double seconds, double error) {
  return with_costs({{"evidence", "measured"},
                     {"workload", "gemm"},
                     {"shape", "8192x8192x8192"},
                     {"format", format},
                     {"impl", impl},
                     {"kernel", "made up"},
                     {"relative_error", error}},
                    seconds, 600);
}

inline Json mlp_row(int batch, const char* impl, double seconds, double watts) {
  return with_costs({{"evidence", "measured"},
                     {"workload", "mlp"},
                     {"layers", "784-2500-2000-1500-1000-500-10"},
                     {"format", "int8"},
                     {"batch", batch},
                     {"examples", 60000},
                     {"impl", impl},
                     {"data", "mnist"},
                     {"launches", 12 * ((59999 + batch) / batch)},
                     {"logical_macs", "717900000000"},
                     {"physical_macs", "800000000000"},
                     {"device_bytes", 300'000'000}},
                    seconds, watts);
}

inline Json against(Json row, const Json& baseline) {
  row["versus"] = {{"impl", baseline["impl"]}, {"format", baseline["format"]}};
  for (const std::string key : {"seconds", "joules", "net_joules"}) {
    const double ratio = row[key].get<double>() / baseline[key].get<double>();
    row["versus"][key + "_ratio"] = ratio;
    row["versus"][key + "_ratio_interval"] = {0.98 * ratio, 1.02 * ratio};
  }
  return row;
}

/// The own kernels beat the library in FP16 and INT8, lose in TF32 and draw in BF16 and E4M3.
inline Record record(const std::string& gpu = "Synthetic GPU") {
  Record made = {.environment = {{"gpu", gpu},
                                 {"driver", "0.0"},
                                 {"power_limit_watts", 600},
                                 {"commit", "0000000"},
                                 {"date", "2001-02-03T04:05:06Z"}}};
  const auto add_pair = [&](const Json& own, const Json& library) {
    made.rows.push_back(against(own, library));
    made.rows.push_back(library);
  };
  const auto add_format = [&](const char* format, double own, double library, double error) {
    add_pair(gemm_row(format, "own", own, error), gemm_row(format, "cublaslt", library, error));
  };
  made.rows = {gemm_row("fp64", "cublaslt", 16e-3, 1e-15),
               gemm_row("fp32", "cublaslt", 20e-3, 2e-6)};
  made.rows.push_back(against(gemm_row("fp32-split", "own", 5e-3, 5e-7), made.rows.back()));
  add_format("tf32", 3.3e-3, 3e-3, 8e-4);
  add_format("fp16", 1.8e-3, 2e-3, 2e-4);
  add_format("bf16", 1.6e-3, 1.6e-3, 1.6e-3);
  add_format("e4m3", 0.9e-3, 0.9e-3, 1.7e-3);
  made.rows.push_back(gemm_row("e5m2", "own", 0.85e-3, 1.7e-3));
  add_format("int8", 0.8e-3, 1e-3, 0);
  made.rows.push_back(gemm_row("int4", "own", 0.75e-3, 0));
  made.rows.push_back(gemm_row("b1", "own", 0.1e-3, 0));

  add_pair(mlp_row(60000, "own", 1e-3, 600), mlp_row(60000, "graph", 4e-3, 600));
  made.rows.push_back(mlp_row(60000, "eager", 4e-3, 600));
  for (const int batch : {64, 16, 4, 1}) {
    add_pair(mlp_row(batch, "own", 0.64 / batch, 200), mlp_row(batch, "graph", 2.56 / batch, 200));
    if (batch >= 16) made.rows.push_back(mlp_row(batch, "eager", 12.8 / batch, 120));
  }
  return made;
}

}  // namespace tj::synthetic
