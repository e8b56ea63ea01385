#include "core/fail.hpp"
#include "core/text.hpp"
#include "grid/sa_cache.hpp"
#include "grid/workload.hpp"

namespace tj::grid {

Schedule parse_schedule(std::string_view name) {
  if (ascii_lower(trimmed(name)) == "sa-cache") return Schedule::sa_cache;
  refuse("unknown schedule \"{}\"; use sa-cache", name);
}

std::string_view to_string(Schedule /*schedule*/) { return "sa-cache"; }

Plan plan(const Workload& workload, Schedule /*schedule*/) {
  validate(workload);
  return sa_cache_plan(workload, search_tiles(workload));
}

}  // namespace tj::grid
