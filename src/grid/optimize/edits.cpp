#include "grid/optimize/edits.hpp"

#include <algorithm>

namespace tj::grid {
namespace {

using Role = Draft::Role;

constexpr std::size_t kLargestBlock = 12;
constexpr std::size_t kLargestFamily = 256;  // in reads; the rest of a larger one is out of sight

}  // namespace

void Editor::edit(ValueId id) {
  const std::size_t sources = traits(draft_[id].op).sources;
  const bool movable = draft_[id].role == Role::instruction;
  const Read read{id, static_cast<std::uint32_t>(random_.below(sources))};
  const std::size_t choice = random_.below(13);
  if (choice < 2) {
    if (movable) shift(id);
  } else if (choice < 3) {
    if (movable) swap_rings(id);
  } else if (sources == 0) {
    return;
  } else if (choice < 5) {
    read_another_copy(read);
  } else if (choice < 9) {
    insert_copy(read);
  } else if (choice < 12) {
    if (movable) relocate(read);
  } else if (regroup_sums_ && draft_[id].op == Op::add) {
    regroup(read);
  }
}

/// Moves a few neighbouring instructions past some others, with any of those that must come along.
void Editor::shift(ValueId id) {
  const bool forwards = random_.one_in(2);
  const Timeline& timeline = draft_.timeline();
  const auto reads_from = [&](ValueId reader, ValueId value) {
    const Draft::Node& node = draft_[reader];
    return std::count(node.operands.begin(), node.operands.begin() + traits(node.op).sources,
                      value) > 0;
  };
  block_.clear();
  const std::size_t chosen = small_number(8);
  Moment last_passed = 0;
  Moment at = draft_[id].at;
  for (std::size_t to_pass = small_number(32);
       to_pass > 0 && at != Draft::kOpening && at != draft_.closing() &&
       block_.size() < kLargestBlock;
       at = forwards ? timeline.next(at) : timeline.previous(at)) {
    const ValueId other = draft_.instruction_at(at);
    if (block_.size() < chosen || std::ranges::any_of(block_, [&](ValueId moving) {
          return forwards ? reads_from(other, moving) : reads_from(moving, other);
        })) {
      block_.push_back(other);
    } else {
      last_passed = at;
      --to_pass;
    }
  }
  if (last_passed == 0) return;

  if (!forwards) std::reverse(block_.begin(), block_.end());
  Moment after = forwards ? last_passed : timeline.previous(last_passed);
  for (const ValueId moving : block_) {
    draft_.move_after(moving, after);
    after = draft_[moving].at;
  }
}

void Editor::swap_rings(ValueId id) {
  const auto near = [&](ValueId instruction) {
    const std::size_t slot = random_.below(traits(draft_[instruction].op).sources + 1);
    return slot == 0 ? instruction : draft_[instruction].operands[slot - 1];
  };
  const Moment at = stepped(draft_[id].at, static_cast<int>(small_number(32)) - 1);
  const ValueId a = near(id);
  const ValueId b = near(draft_.instruction_at(at));
  const std::uint32_t ring = draft_[a].ring;
  if (ring == draft_[b].ring) return;
  draft_.set_ring(a, draft_[b].ring);
  draft_.set_ring(b, ring);
}

/// Points a read at another copy of its value. The reads before or after it may follow, and if all
/// do, the old copy goes.
void Editor::read_another_copy(Read read) {
  const ValueId old = draft_.source(read);
  gather_family(old);
  std::erase_if(members_, [&](ValueId id) { return id == old || !draft_.before(id, read.reader); });
  if (members_.empty()) return;
  const ValueId fresh = random_.pick(members_);
  const bool earlier_too = random_.one_in(2);
  const bool later_too = random_.one_in(2);
  family_reads_ = draft_.reads_of(old);
  for (const Read other : family_reads_) {
    const bool follows = draft_.before(other.reader, read.reader) ? earlier_too : later_too;
    if (other == read || (follows && draft_.before(fresh, other.reader)))
      draft_.rewire(other, fresh);
  }
}

/// Gives a run of a family's reads a new copy, made just in time or beside an earlier read.
void Editor::insert_copy(Read read) {
  gather_family(draft_.source(read));
  if (family_reads_.size() < 2) return;
  std::ranges::sort(family_reads_, [&](Read a, Read b) {
    if (draft_[a.reader].at != draft_[b.reader].at) return draft_.before(a.reader, b.reader);
    return a.reader != b.reader ? a.reader < b.reader : a.slot < b.slot;
  });
  const std::size_t first = std::ranges::find(family_reads_, read) - family_reads_.begin();
  if (first == family_reads_.size()) return;
  const bool beside_earlier = first > 0 && random_.one_in(2);
  const Read anchor = family_reads_[beside_earlier ? first - small_number(first) : first];
  Moment after = draft_[anchor.reader].at;
  if (!beside_earlier || after == draft_.closing() || random_.one_in(2)) {
    after = draft_.timeline().previous(after);
  }
  const ValueId copy = draft_.add_copy(draft_.source(anchor), after);

  const ValueId old = draft_.source(read);
  const bool any_member = random_.one_in(2);
  std::size_t wanted = random_.one_in(3) ? SIZE_MAX : small_number(8) + (beside_earlier ? 0 : 1);
  for (std::size_t i = first; i < family_reads_.size() && wanted > 0; ++i) {
    if (!any_member && draft_.source(family_reads_[i]) != old) continue;
    draft_.rewire(family_reads_[i], copy);
    --wanted;
  }
}

/// Moves an instruction to where one of its operands is read anyway, or else a little way.
void Editor::relocate(Read read) {
  const ValueId id = read.reader;
  gather_family(draft_.source(read));
  const Read anchor = random_.pick(family_reads_);
  const int offset = anchor.reader == id ? static_cast<int>(random_.below(17)) - 8
                                         : static_cast<int>(random_.below(5)) - 3;
  const Moment after = stepped(draft_[anchor.reader].at, offset);
  if (draft_[id].op == Op::copy || after == draft_[id].at) return;

  for (std::uint32_t slot = 0; slot < traits(draft_[id].op).sources; ++slot) {
    gather_family(draft_.source({id, slot}));
    draft_.rewire({id, slot}, cheap_member_at(after));
  }
  draft_.move_after(id, after);
  if (regroup_sums_ && draft_.reads_of(id).size() == 1) {
    const Read term = draft_.reads_of(id)[0];
    if (draft_[term.reader].op == Op::add) follow_term(term, draft_[id].at);
  }
}

/// Moves the addition of a term to just after `moment`, and to that place in its sum's order.
void Editor::follow_term(Read term, Moment moment) {
  const Timeline& timeline = draft_.timeline();
  const ValueId addition = term.reader;
  const Read rest{addition, 1 - term.slot};
  const ValueId others = draft_.source(rest);

  ValueId later = addition;
  while (is_partial_sum(later) &&
         timeline.before(draft_[draft_.reads_of(later)[0].reader].at, moment)) {
    later = draft_.reads_of(later)[0].reader;
  }
  Read earlier = rest;
  for (ValueId sum = others; is_partial_sum(sum) && timeline.before(moment, draft_[sum].at);
       sum = draft_.source(earlier)) {
    const auto& operands = draft_[sum].operands;
    earlier = {sum, draft_.before(operands[0], operands[1]) ? 0U : 1U};
  }

  if (later != addition) {
    if (draft_.reads_of(others).size() == 1) draft_.set_ring(others, draft_[addition].ring);
    hand_over_reads(addition, others);
    hand_over_reads(later, addition);
    draft_.rewire(rest, later);
    draft_.set_ring(addition, draft_[later].ring);
  } else if (earlier != rest) {
    const ValueId so_far = draft_.source(earlier);
    draft_.set_ring(others, draft_[addition].ring);
    hand_over_reads(addition, others);
    draft_.rewire(earlier, addition);
    draft_.rewire(rest, so_far);
    draft_.set_ring(addition, draft_[so_far].ring);
  }
  const Moment ready = draft_[draft_.source(rest)].at;
  draft_.move_after(addition, timeline.before(moment, ready) ? ready : moment);
}

/// (a + b) + c becomes (a + c) + b.
void Editor::regroup(Read read) {
  const ValueId inner = draft_.source(read);
  if (!is_partial_sum(inner)) return;
  const Read outer_term{read.reader, 1 - read.slot};
  const Read inner_term{inner, static_cast<std::uint32_t>(random_.below(2))};
  const ValueId b = draft_.source(inner_term);
  const ValueId c = draft_.source(outer_term);
  draft_.rewire(inner_term, c);
  draft_.rewire(outer_term, b);
  if (draft_.before(inner, c)) draft_.move_after(inner, draft_[c].at);
}

void Editor::gather_family(ValueId id) {
  for (std::size_t depth = 0; draft_[id].op == Op::copy && depth < 8; ++depth)
    id = draft_[id].operands[0];
  members_.assign(1, id);
  family_reads_.clear();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    for (const Read read : draft_.reads_of(members_[i])) {
      if (family_reads_.size() == kLargestFamily) return;
      family_reads_.push_back(read);
      const Draft::Node& reader = draft_[read.reader];
      if (reader.op == Op::copy && reader.role == Role::instruction)
        members_.push_back(read.reader);
    }
  }
}

/// Of the gathered family. One that would have to live longer counts as dearer.
ValueId Editor::cheap_member_at(Moment moment) {
  const Timeline& timeline = draft_.timeline();
  ValueId best = members_[0];
  std::size_t least = SIZE_MAX;
  for (const ValueId id : members_) {
    const Draft::Node& member = draft_[id];
    if (timeline.before(moment, member.at)) continue;
    const bool dead = timeline.before(member.booked.to, moment);
    const std::size_t price =
        member.ring +
        (dead ? timeline.gap(member.booked.to, moment) / (member.ring * member.ring) : 0);
    if (price >= least) continue;
    least = price;
    best = id;
  }
  return best;
}

void Editor::hand_over_reads(ValueId from, ValueId to) {
  while (!draft_.reads_of(from).empty()) draft_.rewire(draft_.reads_of(from).back(), to);
}

/// A sum that is only ever added to.
bool Editor::is_partial_sum(ValueId id) const {
  const std::vector<Read>& reads = draft_.reads_of(id);
  return draft_[id].op == Op::add && reads.size() == 1 && draft_[reads[0].reader].op == Op::add;
}

/// The instruction's moment that is so many steps away, or as far as the program goes.
Moment Editor::stepped(Moment moment, int steps) const {
  const Timeline& timeline = draft_.timeline();
  if (moment == draft_.closing()) moment = timeline.previous(moment);
  for (; steps > 0 && timeline.next(moment) != draft_.closing(); --steps)
    moment = timeline.next(moment);
  for (; steps < 0 && timeline.previous(moment) != Draft::kOpening; ++steps)
    moment = timeline.previous(moment);
  return moment;
}

/// From 1 to `most`, and more often small.
std::size_t Editor::small_number(std::size_t most) {
  return 1 + random_.below(1 + random_.below(1 + random_.below(most)));
}

}  // namespace tj::grid
