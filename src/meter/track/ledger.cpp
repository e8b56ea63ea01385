#include "meter/track/ledger.hpp"

#include <algorithm>
#include <utility>

namespace tj::meter {
namespace {

constexpr double kEndSpacing = 0.5;  // seconds between the balances that are kept
constexpr auto kKeptEnds = static_cast<std::size_t>(Tracker::kLongestLatest / kEndSpacing) + 3;

}  // namespace

void Ledger::pass_time(double seconds, Mix& mix, Entries& entries) {
  if (seconds <= 0) return;
  Activity activity;
  for (const auto& [name, lanes] : open_) {
    activity.push_back(name);
    const auto runs_abreast = [&, &own = lanes](const auto& other) {
      return other.first != kRunName && std::ranges::any_of(other.second, [&](const auto& lane) {
               return !own.contains(lane.first);
             });
    };
    Entry& entry = entries[name];
    entry.covered += seconds;
    if (name != kRunName && std::ranges::any_of(open_, runs_abreast)) entry.abreast += seconds;
  }
  const double overrun = stretches_.pass(seconds);
  if (overrun > 0) mix[{activity, true}] += overrun;
  if (overrun < seconds) mix[{std::move(activity), false}] += seconds - overrun;
}

void Ledger::apply(const Edge& edge, double seconds, Entry& entry) {
  stretches_.begin(edge);
  Account& account = accounts_[edge.name];
  std::map<Lane, int>& lanes = open_[edge.name];
  if (edge.opens) {
    if (lanes.empty() && account.running.count == 0) account.running.when.low = seconds;
    if (lanes.empty()) ++entry.stretches;
    ++lanes[edge.lane];
    return;
  }
  if (--lanes[edge.lane] <= 0) lanes.erase(edge.lane);
  if (lanes.empty()) open_.erase(edge.name);
  ++account.running.count;
  for (const auto& [unit, count] : edge.counts) account.running.counts[unit] += count;
  entry.last_end = seconds;
  entry.covered_by_last_end = entry.covered;
}

void Ledger::settle(Account& account, const Entry& entry, const Sums& sums) {
  if (entry.last_end) {
    std::deque<Balance>& ends = account.ends;
    const bool crowded =
        ends.size() > 2 && ends.back().when.high < ends[ends.size() - 2].when.high + kEndSpacing;
    if (crowded) ends.pop_back();
    if (ends.size() == kKeptEnds) ends.pop_front();
    Balance& end = ends.emplace_back(account.running);
    end.when.high = *entry.last_end;
    end.sums.add(sums, entry.covered > 0 ? entry.covered_by_last_end / entry.covered : 0);
  }
  account.running.sums.add(sums);
}

bool Ledger::add(const Window& window, std::span<const Edge> edges, const PowerRange& range) {
  Mix mix;
  Entries entries;
  double now = window.start;
  for (const Edge& edge : edges) {
    const double next = std::clamp(edge.seconds, now, window.end);
    pass_time(next - now, mix, entries);
    now = next;
    apply(edge, now, entries[edge.name]);
  }
  pass_time(window.end - now, mix, entries);
  if (open_.contains(kRunName)) {
    Entry& run = entries[kRunName];
    run.last_end = window.end;
    run.covered_by_last_end = run.covered;
  }

  double spanned = 0;
  for (const auto& [phase, seconds] : mix) spanned += is_spanned(phase.activity) ? seconds : 0;
  for (const auto& [name, entry] : entries) {
    Sums sums;
    if (entry.covered > 0) {
      sums = Sums::of(window, entry.covered, name == kRunName ? entry.covered : spanned, range);
    }
    sums[Sums::stretches] = entry.stretches;
    sums[Sums::abreast] = entry.abreast;
    settle(accounts_[name], entry, sums);
  }
  fit_.add(window, mix);
  return spanned > 0;
}

Balance Ledger::total(NameId name) const {
  const auto found = accounts_.find(name);
  return found == accounts_.end() ? Balance() : found->second.ends.back();
}

Balance Ledger::latest(NameId name, double seconds) const {
  const auto found = accounts_.find(name);
  if (found == accounts_.end()) return {};
  const std::deque<Balance>& ends = found->second.ends;
  Balance balance = ends.back();
  const auto later = std::ranges::upper_bound(ends, balance.when.high - seconds, {},
                                              [](const Balance& end) { return end.when.high; });
  const Balance& before = later == ends.begin() ? *later : *std::prev(later);
  balance.when.low = std::max(balance.when.low, before.when.high);
  balance.count -= before.count;
  for (const auto& [unit, count] : before.counts) balance.counts[unit] -= count;
  balance.sums.add(before.sums, -1);
  return balance;
}

}  // namespace tj::meter
