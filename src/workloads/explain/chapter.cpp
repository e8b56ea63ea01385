#include "workloads/chapter.hpp"
#include "tensorjoule/workloads/explain.hpp"
#include "tensorjoule/workloads/gemm.hpp"
#include "workloads/explain/split.hpp"
#include "workloads/gemm/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

/// Appends a row for each format that can be predicted. If none can, it says why.
std::optional<std::string> add_predictions_in(const std::vector<std::string>& formats,
                                              ExplainOptions options, std::size_t run, Rows& rows) {
  const std::size_t before = rows.size();
  std::string why_not;
  for (const std::string& format : formats) {
    options.formats = {format};
    try {
      Json row = study_explain(options).rows.at(0);
      if (has(row, key::joules)) {
        set(rows.emplace_back(std::move(row)), key::run, run);
      } else {
        why_not = text_of(row, key::not_predicted);
      }
    } catch (const std::exception& error) {
      // No prediction is worth the minutes of measurements that wait to be saved.
      why_not = error.what();
    }
  }
  return rows.size() == before ? std::optional(why_not) : std::nullopt;
}

/// The formats in which the study's product was measured with 2:4 weights.
std::vector<std::string> sparse_formats_to_predict(const Rows& sparse) {
  const auto is_wanted = [](const Json& row) {
    return is_of(row, "gemm") && is_predictable(row) && !has_recipe(row) &&
           text_of(row, key::shape) == to_string(kStudyShape);
  };
  return distinct(rows_where(sparse, is_wanted), key::format);
}

void add_predictions_of_run(std::vector<Json>& rows, std::size_t run, Json& environment) {
  Record probe = {.environment = environment};
  Rows sparse;
  bool has_dense_predictions = false;
  bool has_sparse_predictions = false;
  for (const Json& row : rows) {
    if (get(row, key::run).value_or(0) != static_cast<std::int64_t>(run)) continue;
    const bool is_sparse = get(row, key::sparse) == true;
    if (is_of(row, "explain") && has(row, key::run)) {
      (is_sparse ? has_sparse_predictions : has_dense_predictions) = true;
    } else if (is_of(row, "probe")) {
      if (get(row, key::trusted) != false) probe.rows.push_back(row);
    } else if (is_sparse) {
      sparse.push_back(row);
    }
  }
  if (probe.rows.empty() || !environment.is_object()) return;

  ExplainOptions options = {.shapes = {kStudyShape}, .probe = std::move(probe)};
  if (!has_dense_predictions) {
    std::vector<std::string> formats;
    for (const Format format : gemm_formats({GemmImpl::own})) formats.emplace_back(name(format));
    if (const auto why_not = add_predictions_in(formats, options, run, rows)) {
      set(environment, key::not_predicted, *why_not);
    } else {
      erase(environment, key::not_predicted);
    }
  }
  if (!has_sparse_predictions) {
    options.sparse = true;
    add_predictions_in(sparse_formats_to_predict(sparse), std::move(options), run, rows);
  }
}

/// Predicts the study's product, in each format of the own kernels, from the probe of every run
/// that has no predictions yet. Where there can be none, that run's environment says why.
void add_predictions(Record& record) {
  if (!has(record.environment, key::runs)) {
    add_predictions_of_run(record.rows, 0, record.environment);
    return;
  }
  Json& runs = slot(record.environment, key::runs);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    add_predictions_of_run(record.rows, run, runs.at(run));
  }
}

}  // namespace

// The probe's section shows these rows, and that on sparsity the sparse ones.
Chapter explain_chapter() { return {.derive_rows = add_predictions}; }

}  // namespace tj::workloads::chapters
