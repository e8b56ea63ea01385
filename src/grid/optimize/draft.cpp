#include "grid/optimize/draft.hpp"

#include <algorithm>

namespace tj::grid {
namespace {

bool overlap_in_ring(const Timeline& timeline, const Booking& a, const Booking& b) {
  return a.ring == b.ring && timeline.before(a.from, b.to) && timeline.before(b.from, a.to);
}

}  // namespace

Draft::Draft(const Dataflow& flow, std::int32_t fine)
    : inputs_(flow.inputs),
      first_output_(flow.values.size()),
      outputs_(flow.outputs.size()),
      closing_(kOpening + 1 + flow.values.size() - flow.inputs),
      timeline_(closing_ + 1, outermost_ring(flow) + 1, fine),
      reads_(first_output_ + outputs_),
      instruction_at_(closing_ + 1),
      is_saved_(reads_.size()) {
  for (const Value& value : flow.values) {
    const bool input = nodes_.size() < inputs_;
    const Moment at = input ? 0 : kOpening + 1 + nodes_.size() - inputs_;
    instruction_at_[at] = nodes_.size();
    nodes_.push_back({value, input ? Role::input : Role::instruction, at});
  }
  for (const ValueId output : flow.outputs) {
    nodes_.push_back({{.op = Op::copy, .operands = {output}}, Role::output, closing_});
  }
  for (ValueId id = 0; id < nodes_.size(); ++id) {
    for (std::uint32_t slot = 0; slot < traits(nodes_[id].op).sources; ++slot) {
      reads_[source({id, slot})].push_back({id, slot});
    }
  }
  std::vector<Booking> bookings;
  for (ValueId id = 0; id < first_output_; ++id) {
    bookings.push_back(nodes_[id].booked = booking_due(id));
    steps_ += std::int64_t{nodes_[id].ring} * nodes_[id].booked.reads;
  }
  timeline_.book_all(bookings);
}

Dataflow Draft::dataflow() const {
  Dataflow flow{.inputs = inputs_};
  std::vector<ValueId> renamed(nodes_.size());
  const auto append = [&](ValueId id) {
    renamed[id] = flow.values.size();
    Value& value = flow.values.emplace_back(static_cast<const Value&>(nodes_[id]));
    for (ValueId& operand : value.operands) operand = renamed[operand];
  };
  for (ValueId id = 0; id < inputs_; ++id) append(id);
  for (Moment at = timeline_.next(kOpening); at != closing_; at = timeline_.next(at)) {
    append(instruction_at_[at]);
  }
  for (std::size_t i = 0; i < outputs_; ++i) {
    flow.outputs.push_back(renamed[nodes_[first_output_ + i].operands[0]]);
  }
  return flow;
}

Draft::Node& Draft::touch(ValueId id) {
  if (is_saved_[id] == 0) saved_.emplace_back(id, nodes_[id]);
  is_saved_[id] = 1;
  return nodes_[id];
}

void Draft::attach(Read read, ValueId value) { reads_[value].push_back(read); }

void Draft::detach(Read read, ValueId value) {
  std::vector<Read>& reads = reads_[value];
  *std::find(reads.begin(), reads.end(), read) = reads.back();
  reads.pop_back();
}

void Draft::rewire(Read read, ValueId value) {
  const ValueId old = source(read);
  if (old == value) return;
  touch(old);
  touch(value);
  touch(read.reader).operands[read.slot] = value;
  detach(read, old);
  attach(read, value);
  links_.push_back({read, old, false});
  links_.push_back({read, value, true});
}

void Draft::set_ring(ValueId id, std::uint32_t ring) { touch(id).ring = ring; }

void Draft::give_moment(ValueId id, Moment after, Moment like) {
  const Moment at = timeline_.insert_after(after, like);
  added_.push_back(at);
  if (at == instruction_at_.size()) instruction_at_.emplace_back();
  instruction_at_[at] = id;
  Node& node = touch(id);
  node.at = at;
  for (std::size_t slot = 0; slot < traits(node.op).sources; ++slot) touch(node.operands[slot]);
}

// The old moment stays until the edits are kept, since bookings still begin and end there.
void Draft::move_after(ValueId id, Moment moment) {
  vacated_.push_back(nodes_[id].at);
  give_moment(id, moment, nodes_[id].at);
}

ValueId Draft::add_copy(ValueId original, Moment moment) {
  if (unused_.empty()) {
    unused_.push_back(nodes_.size());
    nodes_.emplace_back();
    reads_.emplace_back();
    is_saved_.push_back(0);
  }
  const ValueId id = unused_.back();
  unused_.pop_back();
  Node& node = touch(id);
  node = {{.op = Op::copy, .operands = {original}}, Role::instruction};
  attach({id, 0}, original);
  links_.push_back({{id, 0}, original, true});
  give_moment(id, moment, moment);
  return id;
}

bool Draft::tidy() {
  for (std::size_t i = 0; i < saved_.size();) {
    const ValueId id = saved_[i++].first;
    Node& node = nodes_[id];
    if (node.role != Role::instruction || !reads_[id].empty()) continue;
    node.role = Role::unused;
    vacated_.push_back(node.at);
    for (std::uint32_t slot = 0; slot < traits(node.op).sources; ++slot) {
      touch(node.operands[slot]);
      detach({id, slot}, node.operands[slot]);
      links_.push_back({{id, slot}, node.operands[slot], false});
    }
    i = 0;  // an operand may now be unread as well
  }
  return std::ranges::all_of(saved_, [&](const auto& entry) {
    return std::ranges::all_of(reads_[entry.first],
                               [&](Read read) { return before(entry.first, read.reader); });
  });
}

Booking Draft::booking_due(ValueId id) const {
  const Node& node = nodes_[id];
  if (node.role == Role::output || node.role == Role::unused) return {};
  Moment to = kOpening;  // even an input that nothing reads needs a cell to start in
  for (const Read& read : reads_[id]) {
    if (timeline_.before(to, nodes_[read.reader].at)) to = nodes_[read.reader].at;
  }
  return {node.ring, node.at, to, static_cast<std::uint32_t>(reads_[id].size())};
}

void Draft::rebook(const Booking& old, const Booking& fresh) {
  steps_ += std::int64_t{fresh.ring} * fresh.reads - std::int64_t{old.ring} * old.reads;
  if (overlap_in_ring(timeline_, old, fresh)) {
    if (fresh.from != old.from) timeline_.book(old.ring, fresh.from, old.from);
    if (fresh.to != old.to) timeline_.book(old.ring, old.to, fresh.to);
  } else {
    timeline_.book(old.ring, old.to, old.from);
    timeline_.book(fresh.ring, fresh.from, fresh.to);
  }
}

std::size_t Draft::work_to_settle() const {
  std::size_t work = 0;
  for (const auto& [id, _] : saved_) {
    const Booking& old = nodes_[id].booked;
    const Booking fresh = booking_due(id);
    work += overlap_in_ring(timeline_, old, fresh)
                ? timeline_.gap(old.from, fresh.from) + timeline_.gap(old.to, fresh.to)
                : timeline_.gap(old.from, old.to) + timeline_.gap(fresh.from, fresh.to);
  }
  return work;
}

std::int64_t Draft::steps_to_settle() const {
  std::int64_t change = 0;
  for (const auto& [id, _] : saved_) {
    const Node& node = nodes_[id];
    change +=
        node.ring * std::ssize(reads_[id]) - std::int64_t{node.booked.ring} * node.booked.reads;
  }
  return change;
}

void Draft::settle(ValueId id) {
  const Booking fresh = booking_due(id);
  if (fresh == nodes_[id].booked) return;
  rebook(nodes_[id].booked, fresh);
  nodes_[id].booked = fresh;
}

void Draft::settle() {
  for (const auto& [id, _] : saved_) settle(id);
}

std::int64_t Draft::energy() const {
  std::int64_t energy = steps_ * kStep + timeline_.fines();
  for (const Moment moment : vacated_) energy -= timeline_.fines_at(moment);
  return energy;
}

void Draft::commit() { forget_edits(vacated_); }

void Draft::undo() {
  for (std::size_t i = links_.size(); i-- > 0;) {
    const auto& [read, value, attached] = links_[i];
    attached ? detach(read, value) : attach(read, value);
  }
  for (const auto& [id, old] : saved_) {
    if (nodes_[id].booked != old.booked) rebook(nodes_[id].booked, old.booked);
    nodes_[id] = old;
  }
  forget_edits(added_);
}

void Draft::forget_edits(std::span<const Moment> spent) {
  for (const Moment moment : spent) timeline_.erase(moment);
  for (const auto& [id, _] : saved_) {
    is_saved_[id] = 0;
    if (nodes_[id].role == Role::unused) unused_.push_back(id);
  }
  saved_.clear();
  links_.clear();
  added_.clear();
  vacated_.clear();
}

}  // namespace tj::grid
