#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "meter/track/share.hpp"
#include "meter/track/stretches.hpp"

namespace tj::meter {

/// What one name's spans had come to at the end of one of them, or between two such ends.
struct Balance {
  Interval when;  ///< from the start of that time to its end
  std::int64_t count = 0;
  Counts counts;
  Sums sums;
};

/// Charges each window to the spans that were open in it.
class Ledger {
 public:
  /// Windows follow each other without a gap. `edges` are those up to its end that are new.
  /// Gives whether any of the user's spans was open.
  bool add(const Window& window, std::span<const Edge> edges, const PowerRange& range);

  /// Of the finished spans. The whole run counts as finished at each window's end.
  [[nodiscard]] Balance total(NameId name) const;

  /// Between the latest end and one that is about `seconds` before it, so that no span is cut.
  [[nodiscard]] Balance latest(NameId name, double seconds) const;

  [[nodiscard]] const PowerFit& fit() const { return fit_; }

 private:
  struct Account {
    Balance running;
    std::deque<Balance> ends{1};  // the latest, and others at intervals before it
  };

  /// One name's part in the window at hand.
  struct Entry {
    double covered = 0;
    double abreast = 0;
    int stretches = 0;
    std::optional<double> last_end;
    double covered_by_last_end = 0;
  };
  using Entries = std::map<NameId, Entry>;

  void pass_time(double seconds, Mix& mix, Entries& entries);
  void apply(const Edge& edge, double seconds, Entry& entry);
  static void settle(Account& account, const Entry& entry, const Sums& sums);

  std::map<NameId, std::map<Lane, int>> open_;
  std::map<NameId, Account> accounts_;
  Stretches stretches_;
  PowerFit fit_;
};

}  // namespace tj::meter
