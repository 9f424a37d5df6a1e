"""Reading a join's conditions as keys, bounds and filters. All expressions here are qualified.

    e.id = s.id                     -- a key
    AND s.ts > e.ts                 -- a bound, turned around to e.ts < s.ts
    AND e.channel = 'web'           -- a filter

A condition of any other kind raises `Unliftable`.
"""

from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

from sqlglot import exp

from pitlint.durations import DAY, HOUR, MINUTE, WEEK
from pitlint.join.lift.scope import owners
from pitlint.join.lift.syntax import Unliftable, call_name, sql
from pitlint.join.plan import OPPOSITE, Operator

_OPERATORS: dict[type[exp.Expr], Operator] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_SECONDS = {
    "SECOND": 1,
    "MINUTE": MINUTE.seconds,
    "HOUR": HOUR.seconds,
    "DAY": DAY.seconds,
    "WEEK": WEEK.seconds,
}
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class TimeCondition(NamedTuple):
    """`event_time operator sample_time`: an expression of the event against one of the sample."""

    event_time: exp.Expr
    operator: Operator
    sample_time: exp.Expr
    null_passes: bool = False

    def opposite(self) -> "TimeCondition":
        """Holds wherever this one does not, provided that the sample time is not NULL."""
        return TimeCondition(self.event_time, OPPOSITE[self.operator], self.sample_time, not self.null_passes)


class Conditions(NamedTuple):
    keys: list[tuple[exp.Expr, exp.Expr]]
    """Pairs of (the event's, the sample's)."""
    bounds: list[TimeCondition]
    filters: list[exp.Expr]
    """These read only the event."""

    @property
    def sample_aliases(self) -> set[str]:
        sides = [*(theirs for _, theirs in self.keys), *(bound.sample_time for bound in self.bounds)]
        return {alias for side in sides for alias in owners(side)}


def read_conditions(conditions: Iterable[exp.Expr], events: frozenset[str]) -> Conditions:
    read = Conditions([], [], [])
    for condition in conditions:
        if owners(condition) <= events:
            read.filters.append(condition)
        elif isinstance(condition, exp.EQ):
            own, theirs, _ = _sides(condition.this, condition.expression, events, condition)
            read.keys.append((own, theirs))
        else:
            read.bounds.extend(_bounds(condition, events))
    return read


def fixed_seconds(length: exp.Expr) -> int | None:
    """The length of a literal interval with no months in it."""
    if not (isinstance(length, exp.Interval) and isinstance(length.this, exp.Literal)):
        return None
    unit = _SECONDS.get(length.text("unit").upper().rstrip("S"))
    return int(length.this.name) * unit if unit and length.this.name.isdecimal() else None


def is_inequality(node: exp.Expr) -> bool:
    return type(node) in _OPERATORS or isinstance(node, exp.Between)


def _bounds(condition: exp.Expr, events: frozenset[str]) -> Iterator[TimeCondition]:
    if isinstance(condition, exp.Or):
        yield _open_ended(condition, events)
        return
    for left, operator, right in _comparisons(condition):
        event_time, sample_time, swapped = _sides(left, right, events, condition)
        yield TimeCondition(event_time, _MIRRORED[operator] if swapped else operator, sample_time)


def _open_ended(either: exp.Or, events: frozenset[str]) -> TimeCondition:
    """`valid_to IS NULL OR valid_to > t`."""
    for test, other in permutations(side.unnest() for side in (either.this, either.expression)):
        if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null) and type(other) in _OPERATORS:
            [bound] = _bounds(other, events)
            if bound.event_time == test.this and not test.args.get("negate"):
                return bound._replace(null_passes=True)
    raise Unliftable(f"{_shown(either)} is neither an equality nor a bound")


def _comparisons(condition: exp.Expr) -> Iterator[tuple[exp.Expr, Operator, exp.Expr]]:
    if isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
        yield _rearranged(condition.this, ">=", condition.args["low"])
        yield _rearranged(condition.this, "<=", condition.args["high"])
    elif type(condition) in _OPERATORS:
        yield _rearranged(condition.this, _OPERATORS[type(condition)], condition.expression)
    elif isinstance(condition, exp.Not) and type(denied := condition.this.unnest()) in _OPERATORS:
        yield _rearranged(denied.this, OPPOSITE[_OPERATORS[type(denied)]], denied.expression)
    else:
        raise Unliftable(f"{_shown(condition)} is neither an equality nor a bound")


def _rearranged(left: exp.Expr, operator: Operator, right: exp.Expr) -> tuple[exp.Expr, Operator, exp.Expr]:
    """`date_diff('day', a, b) <= 30` counts midnights, so it is `b::DATE - 30 <= a::DATE`.

    Likewise `b - a <= length` is `b - length <= a`, for those types that `PlanBuilder` then lets through.
    """
    call = left.unnest()
    is_length = fixed_seconds(right) is not None or sql(right).isdecimal()
    if isinstance(call, exp.Sub) and is_length and len(owners(call)) > 1:
        moved = exp.Sub(this=call.this.copy(), expression=right.copy())
        for side in (moved, other := call.expression.unnest().copy()):
            side.meta["was_difference"] = True
        return moved, operator, other
    if call_name(call) in ("date_diff", "datediff") and len(call.expressions) == 3 and sql(right).isdecimal():
        unit, start, end = call.expressions
        if unit.is_string and unit.name.lower() in ("day", "days"):
            first, last = (exp.Cast(this=time.copy(), to=exp.DataType.build("DATE")) for time in (start, end))
            return exp.Sub(this=last, expression=exp.paren(right)), operator, first
    return left, operator, right


def _sides(
    left: exp.Expr, right: exp.Expr, events: frozenset[str], whole: exp.Expr
) -> tuple[exp.Expr, exp.Expr, bool]:
    for own, theirs in ((left, right), (right, left)):
        if owners(own) and owners(own) <= events and owners(theirs).isdisjoint(events):
            return own.unnest(), theirs.unnest(), own is right
    raise Unliftable(f"{_shown(whole)} does not compare the event with the sample")


def _shown(condition: exp.Expr) -> str:
    return "`" + sql(condition).replace('"', "") + "`"
