#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>
#include <utility>

#include "core/fail.hpp"
#include "meter/doubts.hpp"
#include "meter/launcher.hpp"
#include "meter/track/rows.hpp"
#include "tensorjoule/record/keys.hpp"

namespace tj {
namespace {

constexpr double kWidestSharedBoard = 0.1;  // of the joules, beyond which they are only a model

/// One rank's total of one name.
struct RankTotal {
  SpanTotal total;
  std::optional<double> counter_at_start;
  double limit_watts = 0;
};

using RanksOfBoard = std::vector<RankTotal>;
using BoardName = std::pair<std::string, std::string>;  // its host and its UUID

/// All but the energy. Ranks take their steps together, so counts add up and spans do not.
void join_but_for_energy(SpanTotal& total, const SpanTotal& other) {
  if (total.count == 0) total.unix_seconds = other.unix_seconds;
  if (other.count > 0) {
    total.unix_seconds = {std::min(total.unix_seconds.low, other.unix_seconds.low),
                          std::max(total.unix_seconds.high, other.unix_seconds.high)};
  }
  total.count = std::max(total.count, other.count);
  total.seconds = std::max(total.seconds, other.seconds);
  for (const auto& [unit, count] : other.counts) total.counts[unit] += count;
  meter::Doubts{other.trusted, other.warnings}.add_to(total);
}

double joules_of(const RankTotal& rank) {
  return rank.total.energy ? rank.total.energy->joules : 0;
}

void raise_by(Interval& interval, double low, double high) {
  interval = {interval.low + low, interval.high + high};
}

/// The ranks read one counter, so a run on their board lasts from its least value to its greatest.
void stretch_over_runs(SpanTotal& total, const RanksOfBoard& ranks) {
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  for (const RankTotal& rank : ranks) {
    if (!rank.counter_at_start) continue;
    first = std::min(first, *rank.counter_at_start);
    last = std::max(last, *rank.counter_at_start + joules_of(rank));
  }
  SpanEnergy& energy = *total.energy;
  const double seconds = std::max(total.seconds, total.unix_seconds.high - total.unix_seconds.low);
  const double more = std::max(0.0, last - first - energy.joules);
  if (energy.net_joules) {
    const double idle_watts = (energy.joules - *energy.net_joules) / total.seconds;
    const double more_net = more - idle_watts * (seconds - total.seconds);
    *energy.net_joules += more_net;
    raise_by(energy.net_joules_interval, more_net, more_net);
  }
  energy.joules += more;
  raise_by(energy.joules_interval, more, more);
  total.seconds = seconds;
}

/// Each rank's spans hold all that the board drew meanwhile. So the dearest rank's stand for all,
/// and the others' can add only what lay outside them.
void allow_for_other_spans(SpanTotal& total, const RanksOfBoard& ranks) {
  SpanEnergy& energy = *total.energy;
  double others = -energy.joules;
  for (const RankTotal& rank : ranks) others += joules_of(rank);
  const double outside = total.unix_seconds.high - total.unix_seconds.low - total.seconds;
  const double more = std::clamp(outside * ranks.front().limit_watts, 0.0, std::max(0.0, others));
  raise_by(energy.joules_interval, 0, more);
  raise_by(energy.net_joules_interval, 0, more);
  if (more <= kWidestSharedBoard * energy.joules) return;
  energy.modelled = true;
  total.warnings.emplace_back(
      "ranks that share a board may not have had these spans open at the same times, so the "
      "energy is modelled as if they had");
}

SpanTotal total_of_board(const RanksOfBoard& ranks) {
  const RankTotal& dearest = *std::ranges::max_element(ranks, {}, joules_of);
  SpanTotal total = dearest.total;
  for (const RankTotal& rank : ranks) {
    if (&rank != &dearest) join_but_for_energy(total, rank.total);
  }
  total.seconds = dearest.total.seconds;
  if (!total.energy || ranks.size() == 1) return total;
  if (total.name == Tracker::kWholeRun) {
    stretch_over_runs(total, ranks);
  } else {
    allow_for_other_spans(total, ranks);
  }
  return total;
}

void add_board(SpanTotal& total, const SpanTotal& board) {
  const bool had_none = total.count == 0;
  join_but_for_energy(total, board);
  if (had_none) total.energy = board.energy;
  if (had_none || !board.energy) return;
  if (!total.energy) total.energy = SpanEnergy{.net_joules = 0};
  SpanEnergy& sum = *total.energy;
  const SpanEnergy& more = *board.energy;
  sum.joules += more.joules;
  sum.modelled |= more.modelled;
  raise_by(sum.joules_interval, more.joules_interval.low, more.joules_interval.high);
  raise_by(sum.net_joules_interval, more.net_joules_interval.low, more.net_joules_interval.high);
  if (sum.net_joules && more.net_joules) {
    *sum.net_joules += *more.net_joules;
  } else {
    sum.net_joules.reset();
  }
}

/// Ranks' numbers cannot tell: processes that one task spawns all inherit its number.
void refuse_repeats(std::span<const Record> ranks) {
  std::unordered_set<Json> seen;
  for (const Record& rank : ranks) {
    if (!seen.insert(Json::array({rank.environment, rank.rows.front()})).second) {
      refuse("one rank's record was given twice, which would double its counts");
    }
  }
}

}  // namespace

std::filesystem::path path_of_this_rank(const std::filesystem::path& path) {
  return path_for_rank(path, current_launch());
}

bool is_tracked(const Record& record) {
  return !record.rows.empty() &&
         text_of(record.rows.front(), key::workload) == meter::kTrackWorkload;
}

Record merge_tracked(std::span<const Record> ranks) {
  if (ranks.empty() || !std::ranges::all_of(ranks, is_tracked)) {
    refuse("only the records of tracked runs can be merged like this; give one for each rank");
  }
  refuse_repeats(ranks);
  std::vector<std::string> names;
  std::map<std::string, std::map<BoardName, RanksOfBoard>> by_name;
  for (const Record& rank : ranks) {
    const Json& place = rank.environment;
    for (const Json& row : rank.rows) {
      const std::string name = text_of(row, key::label);
      if (!by_name.contains(name)) names.push_back(name);
      by_name[name][{text_of(place, key::host), text_of(place, key::gpu_uuid)}].push_back(
          {meter::total_in(row), get(row, key::counter_at_start),
           get(place, key::power_limit_watts).value_or(meter::kAssumedLimitWatts)});
    }
  }

  Record job{.environment = ranks.front().environment};
  const auto expected = get(job.environment, key::job / key::ranks).value_or(std::ssize(ranks));
  if (has(job.environment, key::job)) erase(slot(job.environment, key::job), key::rank);
  erase(job.environment, key::host);
  erase(job.environment, key::gpu_uuid);
  for (const std::string& name : names) {
    SpanTotal total{.name = name};
    for (const auto& [board, its_ranks] : by_name[name])
      add_board(total, total_of_board(its_ranks));
    if (std::ssize(ranks) < expected) {
      total.trusted = false;
      total.warnings.push_back(
          fmt::format("only {} of the job's {} ranks are here, so energy may be missing; give "
                      "every rank's record",
                      ranks.size(), expected));
    }
    Json& row = job.rows.emplace_back(meter::row_of(total));
    set(row, {key::boards(by_name[name].size()), key::ranks(expected)});
    if (const auto scope = get(ranks.front().rows.front(), key::energy_scope)) {
      set(row, key::energy_scope, *scope);
    }
  }
  return job;
}

}  // namespace tj
