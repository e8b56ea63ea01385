#include "study/report_run.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "study/report_rows.hpp"

namespace tj::study {
namespace {

/// Rows from different cards, builds or settings must not pass for one run.
void check_same_run(const Json& earlier, const Json& present) {
  for (const char* key : {"gpu", "power_limit_watts", "commit", "protocol", "data"}) {
    const Json was = earlier.value(key, Json("none"));
    const Json now = present.value(key, Json("none"));
    if (was == now) continue;
    refuse(
        "cannot resume: the earlier run had {} {}, and this one has {}; match it, or start "
        "afresh without --resume",
        key, was.dump(), now.dump());
  }
}

class ReportRun {
 public:
  ReportRun(Record record, std::filesystem::path checkpoint, const Observer& observer)
      : record_(std::move(record)), checkpoint_(std::move(checkpoint)), observer_(&observer) {}

  void take(const ReportStep& step, const std::string& place) {
    const Observer relay = {
        .on_progress =
            [&](std::string_view text) { observer_->progress(place + std::string(text)); },
        .on_row = [this](const Json& row) { keep(row); }};
    try {
      step.measure(std::vector(record_.rows), relay);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input || keeping_) throw;
      for (const ReportStep& piece : step.pieces) take(piece, place);
      if (step.pieces.empty()) {
        record_.environment["skipped"].push_back(fmt::format("{}: {}", step.name, error.what()));
      }
    }
  }

  [[nodiscard]] const Record& record() const { return record_; }

 private:
  void keep(const Json& row) {
    keeping_ = true;
    // Rivals are measured together, so one that was finished can come round again.
    const std::string subject = row_subject(row);
    std::erase_if(record_.rows, [&](const Json& old) { return row_subject(old) == subject; });
    record_.rows.push_back(row);
    Record partial = record_;
    partial.environment["incomplete"] = true;
    write_record(partial, checkpoint_);
    if (observer_->on_row) observer_->on_row(row);
    keeping_ = false;
  }

  Record record_;
  std::filesystem::path checkpoint_;
  const Observer* observer_;
  bool keeping_ = false;  ///< tells a full disk from a refusal by the card
};

}  // namespace

Record run_report_steps(const std::vector<ReportStep>& steps, Json environment,
                        const std::filesystem::path& folder, bool resume,
                        const Observer& observer) {
  Record start = resume ? resumable_record(folder) : Record();
  if (!start.rows.empty()) {
    check_same_run(start.environment, environment);
    if (start.environment.contains("date")) environment["date"] = start.environment["date"];
  }
  start.environment = std::move(environment);

  ReportRun run(std::move(start), partial_record_path(folder), observer);
  try {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      run.take(steps[i], fmt::format("[{}/{}] ", i + 1, steps.size()));
    }
  } catch (const Error& error) {
    if (run.record().rows.empty()) throw;
    fail(error.kind(), "{}; --resume continues from the rows saved in '{}'", error.what(),
         folder.string());
  }
  return run.record();
}

Record resumable_record(const std::filesystem::path& folder) {
  for (const auto& path : {partial_record_path(folder), report_record_path(folder)}) {
    if (!std::filesystem::exists(path)) continue;
    Record record = read_record(path);
    std::erase_if(record.rows, [](const Json& row) {
      return !has_text(row, "evidence", "measured") || row.contains("recorded") ||
             row.value("verified", Json()) != true || row.value("trusted", Json()) != true;
    });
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

}  // namespace tj::study
