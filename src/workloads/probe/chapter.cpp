#include "workloads/probe/chapter.hpp"
#include "page/parts.hpp"
#include "predict/floors.hpp"
#include "tensorjoule/workloads/probe.hpp"

namespace tj::workloads::chapters {
namespace {

std::vector<ReportStep> probe_steps(const StepOptions& report) {
  ProbeOptions chosen;
  // The probe's own mix of protocols is what fits its many cases into the default report.
  if (report.protocol.name != Protocol::report().name) chosen.protocol = report.protocol;
  return {study_step("probe", study_probe, chosen)};
}

void compare_cards_on_instructions(Section& section, const Results& results) {
  Rows instructions;
  for (std::size_t run = 0; run < results.runs.size(); ++run) {
    const Rows best = predict::cheapest_by_format(
        predict::dense_random_cases(rows_of_run(results.measured_of("probe"), run)));
    instructions.insert(instructions.end(), best.begin(), best.end());
  }
  add_cards_table(
      section, {"A dense MAC on random operands"}, instructions,
      text_column("Format", added::format_label), key::format, key::picojoules_per_mac,
      {text_column("Instruction", key::api), quantity_column("Rate", key::macs_per_second, "MAC/s"),
       estimate_column("Net pJ/MAC", key::picojoules_per_mac)},
      results);
}

bool rests_on_the_probe(const Json& row) {
  return is_of(row, "probe") || is_of(row, "operation") ||
         (is_of(row, "explain") && get(row, key::sparse) != true);
}

}  // namespace

Chapter probe_chapter() {
  return {.name = "probe",
          .heading = "instructions",
          .place = 40,
          .covers = rests_on_the_probe,
          .steps = probe_steps,
          .section = instructions_section,
          .findings = instruction_findings,
          .compare_cards = compare_cards_on_instructions};
}

}  // namespace tj::workloads::chapters
