"""Which operators are replayed together, and for how long."""

from __future__ import annotations

from collections import defaultdict

from ..._results import Measurement
from .calls import Operator
from .pieces import expected_seconds
from .timing import Timeline

SHORTEST_WINDOW = 0.2
_OVERHEAD_SECONDS = 0.12  # of a replay: preparing it, its lead, and waiting for a tick
_PLANNED_PART = 0.8  # of the time; the rest lengthens the windows of the dearest
_LEAST_SHARE = 0.004  # of the kernels' time, for a replay of one's own
PIECE_SECONDS = 1e-3
MOST_MEMBERS = 48
_FAINT_CALL_SECONDS = 5e-6
_LONGEST_GAP = 12e-6  # a longer one would only make the replay fainter


def plan_groups(operators: list[Operator], most: int) -> list[list[Operator]]:
    """At most `most` groups. The longest operators stand alone, and the rest go by their names."""
    least = _LEAST_SHARE * sum(operator.seconds for operator in operators)
    by_name = defaultdict(list)
    for operator in operators:
        by_name[operator.name].append(operator)
    candidates = [*by_name.values(), *([operator] for operator in operators)]
    seconds = {operator: operator.seconds for operator in operators}

    def total(group: list[Operator]) -> float:
        return sum(seconds[operator] for operator in group)

    home = dict.fromkeys(operators, 0)
    for number, candidate in enumerate(sorted(candidates, key=total, reverse=True), 1):
        if total(candidate) < least:
            break
        moved = home | dict.fromkeys(candidate, number)
        if len(set(moved.values())) <= most:
            home = moved
    groups = defaultdict(list)
    for operator in sorted(operators, key=seconds.__getitem__, reverse=True):
        groups[home[operator]].append(operator)
    return sorted(groups.values(), key=total, reverse=True)


def is_faint(group: list[Operator]) -> bool:
    """Such kernels draw a few watts, which the warmth left by others would drown."""
    return sum(each.seconds for each in group) < _FAINT_CALL_SECONDS * sum(x.count for x in group)


def gap_between_calls(whole: Measurement, busy_seconds: float, timeline: Timeline) -> float:
    """A kernel that reads HBM after a gap costs some per cent more than one of a stream."""
    if not timeline.spans or busy_seconds >= 0.5 * whole.seconds:
        return 0
    return min((whole.seconds - busy_seconds) / max(timeline.launches, 1), _LONGEST_GAP)


def work_in_cycle(group: list[Operator]) -> dict[Operator, float]:
    """The seconds of each member that is replayed. Where it can, that is the step's own mix."""
    members = group[:MOST_MEMBERS]
    total = sum(each.seconds for each in members)
    seconds = max(min(total, PIECE_SECONDS * len(members) / 2), PIECE_SECONDS)
    return {each: seconds * each.seconds / (total or 1) for each in members}


def first_rest(group: list[Operator]) -> float:
    """Products can draw far more than the cap. Rests keep the mean under it, and the clock up."""
    hot = any(each.product or not each.name.startswith("aten.") for each in group[:MOST_MEMBERS])
    return 1 if hot else 1 / 3


def least_window(cycle_seconds: float) -> float:
    return max(SHORTEST_WINDOW, min(12 * cycle_seconds, 1))


def least_seconds(group: list[Operator], gap: float) -> float:
    """What a group's briefest replay takes. Long calls and many gaps lengthen it."""
    work = work_in_cycle(group)
    launched = sum(expected_seconds(each, seconds, gap) for each, seconds in work.items())
    return _OVERHEAD_SECONDS + least_window(launched * (1 + first_rest(group)))


def groups_within(seconds: float, operators: list[Operator], gap: float) -> list[list[Operator]]:
    most = max(int(_PLANNED_PART * seconds / (SHORTEST_WINDOW + _OVERHEAD_SECONDS)), 1)
    groups = plan_groups(operators, most)
    while len(groups) > 1 and sum(least_seconds(group, gap) for group in groups) > seconds:
        groups = plan_groups(operators, len(groups) - 1)
    return groups
