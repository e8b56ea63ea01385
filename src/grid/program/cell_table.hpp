#pragma once

#include <cstdint>
#include <vector>

#include "grid/program/instruction.hpp"

namespace tj::grid {

/// Numbers addresses in the order in which they are added. Scoring spends most of its time in
/// these look-ups, so it is an open-addressed table and not a std::unordered_map.
class CellTable {
 public:
  static constexpr Cell kAbsent = UINT32_MAX;

  [[nodiscard]] Cell find(std::uint64_t address) const { return slots_[slot_of(address)]; }

  /// `address` must be absent.
  Cell add(std::uint64_t address) {
    if (2 * addresses_.size() >= slots_.size()) grow();
    const auto cell = static_cast<Cell>(addresses_.size());
    slots_[slot_of(address)] = cell;
    addresses_.push_back(address);
    return cell;
  }

  [[nodiscard]] const std::vector<std::uint64_t>& addresses() const { return addresses_; }

 private:
  [[nodiscard]] std::size_t slot_of(std::uint64_t address) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = address * kGoldenRatio;
    std::size_t slot = (mixed ^ mixed >> 32) * kGoldenRatio >> (64 - bits_);
    while (slots_[slot] != kAbsent && addresses_[slots_[slot]] != address) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  void grow() {
    slots_.assign(std::size_t{1} << ++bits_, kAbsent);
    for (Cell cell = 0; cell < addresses_.size(); ++cell) slots_[slot_of(addresses_[cell])] = cell;
  }

  int bits_ = 10;
  std::vector<Cell> slots_ = std::vector<Cell>(std::size_t{1} << bits_, kAbsent);
  std::vector<std::uint64_t> addresses_;
};

}  // namespace tj::grid
