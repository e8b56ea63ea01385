#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "grid/optimize/dataflow.hpp"
#include "grid/optimize/timeline.hpp"

namespace tj::grid {

/// A dataflow that can be edited quickly. Edits gather until `commit` keeps them or `undo` takes
/// them back; `settle` brings the cost up to date in between.
class Draft {
 public:
  /// One operand of one instruction or output.
  struct Read {
    ValueId reader = 0;
    std::uint32_t slot = 0;

    bool operator==(const Read&) const = default;
  };

  enum class Role : std::uint8_t { input, instruction, output, unused };

  struct Node : Value {
    Role role = Role::unused;
    Moment at = 0;
    Booking booked;
  };

  /// Values may use one ring more than they do. `fine` is the timeline's.
  Draft(const Dataflow& flow, std::int32_t fine);

  [[nodiscard]] Dataflow dataflow() const;

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  const Node& operator[](ValueId id) const { return nodes_[id]; }
  [[nodiscard]] const std::vector<Read>& reads_of(ValueId id) const { return reads_[id]; }
  [[nodiscard]] ValueId source(Read read) const { return nodes_[read.reader].operands[read.slot]; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] bool before(ValueId a, ValueId b) const {
    return timeline_.before(nodes_[a].at, nodes_[b].at);
  }

  /// Instructions lie strictly between these.
  static constexpr Moment kOpening = 1;
  [[nodiscard]] Moment closing() const { return closing_; }
  [[nodiscard]] ValueId instruction_at(Moment moment) const { return instruction_at_[moment]; }

  void rewire(Read read, ValueId value);
  void set_ring(ValueId id, std::uint32_t ring);
  /// Both give the instruction a new moment, just after `moment`.
  void move_after(ValueId id, Moment moment);
  ValueId add_copy(ValueId original, Moment moment);

  /// The nodes that the pending edits concern.
  [[nodiscard]] std::size_t touched() const { return saved_.size(); }
  [[nodiscard]] ValueId touched(std::size_t index) const { return saved_[index].first; }

  /// Removes the instructions that the edits left unread, and then says whether every value is
  /// still made before it is read.
  bool tidy();
  /// About how many moments `settle` will have to visit.
  [[nodiscard]] std::size_t work_to_settle() const;
  /// By how many steps the reads will change when it does.
  [[nodiscard]] std::int64_t steps_to_settle() const;
  void settle();
  void settle(ValueId id);

  /// Steps and fines together, in units of 1/kStep.
  [[nodiscard]] std::int64_t energy() const;

  void commit();
  void undo();

  void raise_fines() { timeline_.raise_fines(); }

 private:
  Node& touch(ValueId id);
  void attach(Read read, ValueId value);
  void detach(Read read, ValueId value);
  void give_moment(ValueId id, Moment after, Moment like);
  [[nodiscard]] Booking booking_due(ValueId id) const;
  void rebook(const Booking& old, const Booking& fresh);
  void forget_edits(std::span<const Moment> spent);

  std::size_t inputs_;
  std::size_t first_output_;
  std::size_t outputs_;
  Moment closing_;
  Timeline timeline_;
  std::vector<Node> nodes_;
  std::vector<std::vector<Read>> reads_;
  std::vector<ValueId> instruction_at_;
  std::vector<ValueId> unused_;
  std::int64_t steps_ = 0;

  struct Link {
    Read read;
    ValueId value;
    bool attached;
  };
  std::vector<std::pair<ValueId, Node>> saved_;
  std::vector<std::uint8_t> is_saved_;
  std::vector<Link> links_;
  std::vector<Moment> added_, vacated_;
};

}  // namespace tj::grid
