#include "output.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "console.hpp"
#include "interrupt.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/record/kinds.hpp"

namespace tj::cli {
namespace {

/// Those that a study gave before its work, which its rows need not repeat.
std::set<std::string> early_warnings;

Record run_keeping_rows(const Study& study, const Renderer& render) {
  std::mutex mutex;
  Record finished = new_record();
  set(finished.environment, key::incomplete, true);
  const auto print_finished = [&] {
    const std::scoped_lock lock(mutex);
    if (!finished.rows.empty()) print(render(finished));
  };
  const auto keep = [&](const Json& row) {
    const std::scoped_lock lock(mutex);
    finished.rows.push_back(row);
  };
  const InterruptWatch watch([&] {
    print_finished();
    complain("interrupted");
  });
  try {
    return study({.on_progress = show_progress, .on_row = keep, .on_warning = warn_once});
  } catch (...) {
    print_finished();
    throw;
  }
}

}  // namespace

Option run_study(Command command, Study study, Renderer render) {
  auto json = std::make_shared<bool>(false);
  const Option flag = command.flag("--json", *json, "Print the record instead of a table");
  command.on_run([command, json, study = std::move(study), render = std::move(render)] {
    const Renderer chosen =
        *json || command.given_above("--json") ? Renderer(to_json_text) : render;
    const Record record = run_keeping_rows(study, chosen);
    print(chosen(record));
    print_warnings(record);
    return exit_status(record);
  });
  return flag;
}

void warn_once(std::string_view warning) {
  if (early_warnings.emplace(warning).second) complain("warning: " + std::string(warning));
}

void print_warnings(const Record& record) {
  std::set<std::string> said;
  const std::vector<std::string> labels = labels_of(pointers_to(record.rows));
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Json& row = record.rows[i];
    const bool obvious = labels[i].empty() || (labels.size() == 1 && !has(row, key::label));
    for (const std::string& warning : get(row, key::warnings)) {
      const std::string line = "warning: " + (obvious ? "" : labels[i] + ": ") + warning;
      if (!early_warnings.contains(warning) && said.insert(line).second) complain(line);
    }
  }
}

int exit_status(const Record& record) {
  const auto denied = [&](const FlagKey& claim) {
    return std::ranges::any_of(record.rows,
                               [&](const Json& row) { return get(row, claim) == false; });
  };
  if (denied(key::verified)) return static_cast<int>(ErrorKind::check_failed);
  return denied(key::trusted) ? static_cast<int>(ErrorKind::cannot_measure) : 0;
}

}  // namespace tj::cli
