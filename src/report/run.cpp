#include "report/run.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "core/fail.hpp"
#include "tensorjoule/core/files.hpp"
#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/record/kinds.hpp"

namespace tj::report {
namespace {

/// Rows from different cards, builds or settings must not pass for one run.
void check_same_run(const Json& earlier, const Json& present) {
  for (const Field& key : std::to_array<Field>(
           {key::gpu, key::power_limit_watts, key::commit, key::protocol_name, key::data})) {
    const Json was = has(earlier, key) ? field(earlier, key) : Json("none");
    const Json now = has(present, key) ? field(present, key) : Json("none");
    if (was == now) continue;
    refuse(
        "cannot resume: the earlier run had {} {}, and this one has {}; match it, or start "
        "afresh without --resume",
        key.name, was.dump(), now.dump());
  }
}

bool was_measured_here(const Json& row) {
  return text_of(row, key::evidence) == evidence::kMeasured && !has(row, key::recorded);
}

/// Only rows that describe the card are complete without the meter's word on them.
std::vector<Json> rows_to_keep(std::vector<Json> rows) {
  std::erase_if(rows, [](const Json& row) {
    return !was_measured_here(row) || get(row, key::verified) == false ||
           !get(row, key::trusted).value_or(!kind_of(row).gated);
  });
  return rows;
}

bool is_among(const std::vector<ReportStep>& steps, const std::string& name) {
  return std::ranges::any_of(steps, [&](const ReportStep& step) {
    return step.name == name || is_among(step.pieces, name);
  });
}

/// What the earlier run said of steps that are not taken again still holds.
void carry_over_gaps(const Json& earlier, const std::vector<ReportStep>& steps, Json& environment) {
  for (const std::string& note : get(earlier, key::skipped)) {
    if (!is_among(steps, note.substr(0, note.find(':')))) append(environment, key::skipped, note);
  }
  for (const Json& failure : field(earlier, key::failed)) {
    if (!is_among(steps, text_of(failure, key::step_name)))
      append(environment, key::failed, failure);
  }
}

class ReportRun {
 public:
  ReportRun(Record record, std::filesystem::path checkpoint, const Observer& observer)
      : record_(std::move(record)),
        checkpoint_(std::move(checkpoint)),
        observer_(&observer),
        saved_(!record_.rows.empty()) {}

  void take(const ReportStep& step, const std::string& place) {
    const Observer relay = {
        .on_progress =
            [&](std::string_view text) {
              outside_step([&] { observer_->progress(place + std::string(text)); });
            },
        .on_row = [this](const Json& row) { outside_step([&] { keep(row); }); }};
    try {
      step.measure(rows_to_keep(record_.rows), relay);
    } catch (const std::exception& thrown) {
      if (must_stop_) throw;
      const auto* error = dynamic_cast<const Error*>(&thrown);
      const ErrorKind kind = error != nullptr ? error->kind() : ErrorKind::cannot_measure;
      if (kind != ErrorKind::bad_input) {
        if (!first_failure_) first_failure_.emplace(kind, thrown.what());
        append(record_.environment, key::failed,
               object({key::step_name(step.name), key::reason(thrown.what()),
                       key::failed_status(static_cast<int>(kind))}));
      } else if (step.pieces.empty()) {
        append(record_.environment, key::skipped, fmt::format("{}: {}", step.name, thrown.what()));
      }
      for (const ReportStep& piece : step.pieces) take(piece, place);
    }
  }

  /// A report of nothing must not replace an earlier one.
  [[nodiscard]] const Record& outcome() const {
    if (first_failure_ && record_.rows.empty()) throw Error(*first_failure_);
    return record_;
  }

  [[nodiscard]] bool has_saved_rows() const { return saved_; }

 private:
  /// What `action` throws, such as a full disk, is no fault of the step and ends the run.
  void outside_step(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      must_stop_ = true;
      throw;
    }
  }

  void keep(const Json& row) {
    // Rivals are measured together, so one that was finished can come round again.
    std::erase_if(record_.rows, [&](const Json& old) { return same_work(old, row); });
    record_.rows.push_back(row);
    Record partial = record_;
    set(partial.environment, key::incomplete, true);
    write_record(partial, checkpoint_);
    saved_ = true;
    if (observer_->on_row) observer_->on_row(row);
  }

  Record record_;
  std::filesystem::path checkpoint_;
  const Observer* observer_;
  bool saved_;
  bool must_stop_ = false;
  std::optional<Error> first_failure_;
};

[[noreturn]] void fail_with_rows_saved(const Error& error, const std::filesystem::path& folder) {
  fail(error.kind(), "{}; --resume continues from the rows saved in '{}'", error.what(),
       folder.string());
}

/// Whether replacing the file at `path` with `record` would lose measurements.
bool holds_another_run(const std::filesystem::path& path, const Record& record) {
  if (!std::filesystem::is_regular_file(path)) return false;
  try {
    const Record old = read_record(path);
    return field(old.environment, key::date) != field(record.environment, key::date) &&
           std::ranges::any_of(old.rows, was_measured_here);
  } catch (const Error&) {
    return true;  // it may be a newer version's
  }
}

}  // namespace

Record run_report_steps(const std::vector<ReportStep>& steps, Json environment,
                        const std::filesystem::path& folder, bool resume,
                        const Observer& observer) {
  Record start = resume ? resumable_record(folder) : Record();
  if (!start.rows.empty()) {
    check_same_run(start.environment, environment);
    set_if_known(environment, key::date, get(start.environment, key::date));
    carry_over_gaps(start.environment, steps, environment);
    if (get(start.environment, key::gpu_uuid) != get(environment, key::gpu_uuid)) {
      observer.warn(
          "the earlier rows are of another board of this model, whose joules may differ by several "
          "per cent, so the record names no board");
      erase(environment, key::gpu_uuid);
    }
  }
  start.environment = std::move(environment);

  ReportRun run(std::move(start), partial_record_path(folder), observer);
  try {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      run.take(steps[i], fmt::format("[{}/{}] ", i + 1, steps.size()));
    }
  } catch (const Error& error) {
    if (run.has_saved_rows()) fail_with_rows_saved(error, folder);
    throw;
  }
  return run.outcome();
}

void save_report(const Record& record, const std::filesystem::path& folder) {
  const std::filesystem::path path = report_record_path(folder);
  const bool measured = std::ranges::any_of(record.rows, was_measured_here);
  try {
    if (holds_another_run(path, record)) {
      write_file_atomically(folder / "report.previous.json",
                            read_file(path, std::numeric_limits<std::size_t>::max()));
    }
    write_record(record, path);
  } catch (const Error& error) {
    if (measured) fail_with_rows_saved(error, folder);
    throw;
  }
  if (measured) std::filesystem::remove(partial_record_path(folder));
}

Record resumable_record(const std::filesystem::path& folder) {
  for (const auto& path : {partial_record_path(folder), report_record_path(folder)}) {
    if (!std::filesystem::exists(path)) continue;
    Record record = read_valid_record(path);
    record.rows = rows_to_keep(std::move(record.rows));
    return record;
  }
  return {};
}

std::filesystem::path report_record_path(const std::filesystem::path& folder) {
  return folder / "report.json";
}

std::filesystem::path partial_record_path(const std::filesystem::path& folder) {
  return folder / "report.partial.json";
}

}  // namespace tj::report
