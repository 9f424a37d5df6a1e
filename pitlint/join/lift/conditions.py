"""Reading a join's conditions as keys, bounds and filters. All expressions here are qualified."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot import exp

from pitlint.join.lift.scope import owners
from pitlint.join.lift.syntax import Unliftable, call_name, sql
from pitlint.join.plan import Operator

_OPERATORS: dict[type[exp.Expr], Operator] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Bound(NamedTuple):
    """`clock operator moment`: an expression of the event against one of the sample."""

    clock: exp.Expr
    operator: Operator
    moment: exp.Expr


class Conditions(NamedTuple):
    keys: list[tuple[exp.Expr, exp.Expr]]
    """Pairs of (the event's, the sample's)."""
    bounds: list[Bound]
    filters: list[exp.Expr]
    """These read only the event."""

    @property
    def anchors(self) -> set[str]:
        sides = [*(theirs for _, theirs in self.keys), *(bound.moment for bound in self.bounds)]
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
            for left, operator, right in _comparisons(condition):
                clock, moment, swapped = _sides(left, right, events, condition)
                read.bounds.append(Bound(clock, _MIRRORED[operator] if swapped else operator, moment))
    return read


def is_inequality(node: exp.Expr) -> bool:
    return type(node) in _OPERATORS or isinstance(node, exp.Between)


def _comparisons(condition: exp.Expr) -> Iterator[tuple[exp.Expr, Operator, exp.Expr]]:
    if isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
        yield _rearranged(condition.this, ">=", condition.args["low"])
        yield _rearranged(condition.this, "<=", condition.args["high"])
    elif type(condition) in _OPERATORS:
        yield _rearranged(condition.this, _OPERATORS[type(condition)], condition.expression)
    else:
        raise Unliftable(f"{_shown(condition)} is neither an equality nor a bound")


def _rearranged(left: exp.Expr, operator: Operator, right: exp.Expr) -> tuple[exp.Expr, Operator, exp.Expr]:
    """`date_diff('day', a, b) <= 30` counts midnights, so it is `b::DATE - 30 <= a::DATE`."""
    call = left.unnest()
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
