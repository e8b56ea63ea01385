#include "page/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "tensorjoule/core/sizes.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/kinds.hpp"
#include "tensorjoule/render/units.hpp"

namespace tj::page {
namespace {

constexpr std::size_t kMaxReportRows = 5000;
constexpr std::size_t kMaxReportRuns = 16;

std::string card_name(std::string gpu) {
  if (gpu.starts_with("NVIDIA ")) gpu.erase(0, gpu.find(' ') + 1);
  return gpu.empty() ? "unnamed GPU" : gpu;
}

std::vector<Run> runs_of(const Json& environment) {
  std::vector<Run> runs;
  for (const Json& recorded : field(environment, key::runs)) {
    runs.push_back({.environment = recorded, .recorded = true});
  }
  if (runs.empty()) runs.push_back({.environment = environment});
  std::map<std::string, int> uses;
  for (Run& run : runs) {
    run.name = card_name(text_of(run.environment, key::gpu));
    if (const int use = ++uses[run.name]; use > 1) run.name += fmt::format(" (run {})", use);
  }
  return runs;
}

std::string shape_label(const std::string& shape) {
  const auto sizes = split(shape, "x");
  if (sizes.size() != 3) return shape;
  if (sizes[0] == sizes[1] && sizes[1] == sizes[2]) return fmt::format("{}³", sizes[0]);
  return fmt::format("{}×{}×{}", sizes[0], sizes[1], sizes[2]);
}

std::string network_label(const Json& row) {
  // The grid model's cells have no format; its rows join the study's INT8 network.
  const std::string format = text_of(row, key::format);
  const std::string model = text_of(row, key::model);
  return fmt::format(
      "{}{} in {} on {} images", text_of(row, key::layers), model.empty() ? "" : " (" + model + ")",
      format_label(format.empty() ? "int8" : format), grouped(text_of(row, key::examples)));
}

/// Only a convolution's shape has more than three sizes.
bool is_of_a_layer(const Json& row) { return factors_of(text_of(row, key::shape)).size() > 3; }

bool is_measured(const Json& row) { return text_of(row, key::evidence) == evidence::kMeasured; }

void add_labels(Json& row, const std::string& distinction) {
  const std::string level = text_of(row, key::level);
  const TextKey format = has(row, key::precision) ? key::precision : key::format;
  set(row,
      {added::format_label(format_label(text_of(row, format))),
       added::level_label(level == "shared" ? "Shared" : format_label(level)),
       added::batch_label(grouped(text_of(row, key::batch))), added::distinction(distinction),
       added::impl_label(impl_label(text_of(row, key::impl)) + distinction + doubt_mark(row))});
  if (is_of(row, "operation")) {
    set(row, key::picojoules_per_byte,
        1e12 * value_at(row, key::joules) / value_at(row, key::bytes));
  }
}

void add_card(Json& row, const std::vector<Run>& runs) {
  const std::string gpu = text_of(row, key::gpu);
  if (!is_measured(row) && !has(row, key::run)) {
    set(row, added::card, is_of(row, "explain") ? format_label(gpu) : "");
    return;
  }
  const auto last_run = static_cast<double>(runs.size() - 1);
  const auto run =
      static_cast<std::size_t>(std::clamp(number_of(row, key::run).value_or(0), 0.0, last_run));
  std::string card = runs.size() > 1 || !is_measured(row) ? runs[run].name : "";
  // One command can measure boards of several models.
  if (is_measured(row) && !gpu.empty() && gpu != text_of(runs[run].environment, key::gpu)) {
    card = card_name(gpu);
  }
  set(row, {key::run(run), added::card(card)});
}

/// The record's rows, with their labels.
Rows labelled_rows(const Record& record, const std::vector<Run>& runs) {
  Rows rows = record.rows;
  std::vector<const Json*> measured;
  for (const Json& row : record.rows) {
    if (is_measured(row)) measured.push_back(&row);
  }
  const std::vector<std::string> labels = labels_of(measured);
  auto label = labels.begin();
  for (Json& row : rows) {
    add_labels(row, is_measured(row) ? (label++)->substr(label_of(row).size()) : "");
    add_card(row, runs);
  }
  return rows;
}

/// A ratio is no better than its baseline.
void drop_doubtful_ratios(Rows& rows) {
  const std::array<std::vector<Field>, 4> ways_to_name = {
      {{key::command}, {key::label}, {key::impl, key::format}, {key::precision}}};
  const auto rival = [](const Json& row, const Json& names, const std::vector<Field>& way) {
    std::string text(way.front().name);
    for (const Field& key : std::to_array<Field>(
             {key::run, key::workload, key::shape, key::layers, key::batch, key::seed})) {
      text += "\n" + text_of(row, key);
    }
    for (const Field& key : way) text += "\n" + text_of(names, key);
    return text;
  };
  std::set<std::string> doubtful;
  for (const Json& row : rows) {
    if (!is_doubtful(row)) continue;
    for (const auto& way : ways_to_name) doubtful.insert(rival(row, row, way));
  }
  for (Json& row : rows) {
    const Json& versus = field(row, key::versus);
    const auto* const way =
        std::ranges::find_if(ways_to_name, [&](const auto& keys) { return has(versus, keys[0]); });
    if (way != ways_to_name.end() && doubtful.contains(rival(row, versus, *way))) {
      erase(row, key::versus);
    }
  }
}

void add_to_subject(Subject& subject, Json row) {
  const std::string kind = text_of(row, key::evidence);
  if (kind == evidence::kMeasured) {
    subject.measured.push_back(std::move(row));
  } else if (kind == evidence::kModelled) {
    const bool predicted = text_of(row, key::workload) == "explain";
    (predicted ? subject.predicted : subject.modelled).push_back(std::move(row));
  } else if (text_of(row, key::basis) == "measurement") {
    subject.study.push_back(std::move(row));
  } else {
    subject.estimates.push_back(std::move(row));
  }
}

std::vector<Subject> fullest_first(std::map<std::string, Subject>&& by_title) {
  std::vector<Subject> subjects;
  for (auto& [title, subject] : by_title) {
    subject.title = title;
    subjects.push_back(std::move(subject));
  }
  std::ranges::stable_sort(subjects, std::greater(), [](const Subject& subject) {
    return std::pair(subject.measured.size(), subject.study.size() + subject.modelled.size());
  });
  return subjects;
}

}  // namespace

const Rows& Results::measured_of(std::string_view workload) const {
  static const Rows none;
  const auto found = by_workload.find(workload);
  return found == by_workload.end() ? none : found->second;
}

bool Results::has_study() const {
  return !products.empty() || !networks.empty() || !sparse_products.empty() ||
         !predicted_layers.empty() || !by_workload.empty() || !operations.empty();
}

void check_page_limits(const Record& record) {
  if (record.rows.size() > kMaxReportRows) {
    refuse("a report takes up to {} rows, not {}", kMaxReportRows, record.rows.size());
  }
  if (const std::size_t runs = field(record.environment, key::runs).size(); runs > kMaxReportRuns) {
    refuse("a report takes up to {} runs, not {}", kMaxReportRuns, runs);
  }
}

Results sort_results(const Record& record) {
  check_page_limits(record);
  Results results{.environment = record.environment,
                  .runs = runs_of(record.environment),
                  .sources = distinct(record.rows, key::source)};
  Rows rows = labelled_rows(record, results.runs);
  drop_doubtful_ratios(rows);
  std::map<std::string, Subject> products;
  std::map<std::string, Subject> networks;
  std::map<std::string, Subject> sparse_products;
  std::map<std::string, Subject> layers;
  for (Json& row : rows) {
    const std::string kind = text_of(row, key::evidence);
    const bool measured = kind == evidence::kMeasured;
    const bool known = measured || kind == evidence::kModelled || kind == evidence::kLiterature;
    const bool predicted = kind == evidence::kModelled && is_of(row, "explain");
    const Placing placing = kind_of(row).placing;
    if (measured) results.measured.push_back(row);
    if (predicted && is_of_a_layer(row)) {
      Subject& layer = layers[product_label(row)];
      add_to_subject(layer, std::move(row));
    } else if (((measured && is_of(row, "gemm")) || predicted) && get(row, key::sparse) == true) {
      Subject& product = sparse_products[product_label(row)];
      add_to_subject(product, std::move(row));
    } else if (((known && is_of(row, "gemm")) || predicted) && has(row, key::shape)) {
      Subject& product = products[product_label(row)];
      add_to_subject(product, std::move(row));
    } else if (known && is_of(row, "mlp") && number_of(row, key::batch) >= 1) {
      Subject& network = networks[network_label(row)];
      add_to_subject(network, std::move(row));
    } else if (kind == evidence::kLiterature && is_of(row, "operation")) {
      results.operations.push_back(std::move(row));
    } else if (kind == evidence::kModelled && is_of(row, "error")) {
      results.whole_errors.push_back(std::move(row));
    } else if (measured && placing == Placing::opening) {
      results.own_work.push_back(std::move(row));
    } else if (kind == evidence::kModelled && placing == Placing::opening) {
      results.own_models.push_back(std::move(row));
    } else if (measured && placing == Placing::section && !is_of(row, "gemm") &&
               !is_of(row, "mlp")) {
      Rows& same = results.by_workload[text_of(row, key::workload)];
      same.push_back(std::move(row));
    } else {
      results.others.push_back(std::move(row));
    }
  }
  results.products = fullest_first(std::move(products));
  results.networks = fullest_first(std::move(networks));
  results.sparse_products = fullest_first(std::move(sparse_products));
  results.predicted_layers = fullest_first(std::move(layers));
  std::set<std::size_t> runs;
  for (const auto* subjects : {&results.products, &results.networks}) {
    for (const Json& row : first_of(*subjects).measured) runs.insert(run_of(row));
  }
  if (!runs.empty()) results.lead_run = *runs.begin();
  return results;
}

const Subject& first_of(const std::vector<Subject>& subjects) {
  static const Subject nothing;
  return subjects.empty() ? nothing : subjects.front();
}

bool is_of(const Json& row, std::string_view workload) {
  return text_of(row, key::workload) == workload;
}

std::string format_label(std::string_view format) {
  if (format == "b1") return "1-bit";
  if (format == "fp32-split") return "FP32 split";
  if (format == "fp64-split") return "FP64 split";
  std::string label(format);
  for (char& c : label) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return label;
}

std::string impl_label(std::string_view impl) {
  if (impl == "cublaslt") return "cuBLASLt";
  if (impl == "cudnn") return "cuDNN";
  if (impl == "cusparselt") return "cuSPARSELt";
  if (impl == "eager" || impl == "graph") return fmt::format("library, {}", impl);
  return std::string(impl);
}

std::string product_label(const Json& row) {
  std::string label = shape_label(text_of(row, key::shape));
  std::vector<std::string> words;
  constexpr auto kElsewhere =
      std::to_array<Field>({key::shape, key::format, key::impl, key::schedule});
  for (const Trait& trait : kind_of(row).traits) {
    if (std::ranges::count(kElsewhere, trait.key) != 0) continue;
    const Json alone =
        object({key::workload(text_of(row, key::workload)), {trait.key, field(row, trait.key)}});
    if (std::string word = label_of(alone); !word.empty()) words.push_back(std::move(word));
  }
  if (const auto sms = get(row, key::sm_limit)) words.push_back(fmt::format("on {} SMs", *sms));
  if (const auto fill = get(row, key::fill); fill && fill != "random") {
    words.push_back("fill " + *fill);
  }
  return words.empty() ? label : fmt::format("{} ({})", label, fmt::join(words, ", "));
}

std::string row_label(const Json& row) {
  const std::string workload = text_of(row, key::workload);
  if (workload == "gemm") {
    return fmt::format("{} {}, {}", product_label(row), text_of(row, added::format_label),
                       text_of(row, added::impl_label));
  }
  if (workload == "mlp") {
    return fmt::format("Batch {}, {}", text_of(row, added::batch_label),
                       text_of(row, added::impl_label));
  }
  const std::string label = label_of(row) + text_of(row, added::distinction) + doubt_mark(row);
  if (label.empty() || workload.empty()) return workload + label;
  return workload == "probe" ? label : fmt::format("{}: {}", workload, label);
}

bool is_doubtful(const Json& row) {
  return get(row, key::trusted) == false || get(row, key::verified) == false ||
         get(row, key::exit_status).value_or(0) != 0;
}

const char* doubt_mark(const Json& row) { return is_doubtful(row) ? " †" : ""; }

bool is_sound(const Json& row) {
  return !is_doubtful(row) && number_of(row, key::seconds) > 0 && number_of(row, key::joules) > 0 &&
         number_of(row, key::net_joules) > 0;
}

std::size_t run_of(const Json& row) { return field(row, key::run).get<std::size_t>(); }

const std::string& card_of(const Json& row, const Results& results) {
  return results.runs[run_of(row)].name;
}

Rows rows_of_run(const Rows& rows, std::size_t run) {
  return rows_where(rows, [run](const Json& row) { return run_of(row) == run; });
}

Rows sound_rows(const Rows& rows, std::size_t run) {
  return rows_where(rows_of_run(rows, run), is_sound);
}

Rows first_run(const Rows& rows) {
  return rows.empty() ? rows : rows_of_run(rows, run_of(rows.front()));
}

std::string sole_card(const Results& results) {
  return results.runs.size() == 1 ? results.runs.front().name : "";
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  return text;
}

}  // namespace tj::page
