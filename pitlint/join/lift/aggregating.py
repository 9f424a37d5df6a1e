"""One aggregate call of a query, as features of each sample.

    sum(CASE WHEN e.ts > s.ts - INTERVAL 7 DAY THEN e.amount ELSE 0 END)

is a sum of `e.amount` over a window of 7 days, and a 0 for each joined row outside that window.
"""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from pitlint.join import types
from pitlint.join.aggregates import AGGREGATES
from pitlint.join.lift.calls import assuming, branches, first_test, read_call
from pitlint.join.lift.conditions import Conditions, is_inequality, read_conditions
from pitlint.join.lift.plan_builder import Events, PlanBuilder
from pitlint.join.lift.scope import owners
from pitlint.join.lift.syntax import Unliftable, raw, sql
from pitlint.sql.structure import flat_conjuncts

_COMBINING = ("count", "sum", "avg", "min", "max")


class Lifted(NamedTuple):
    """SQL for an aggregate's value."""

    alone: str
    """When its group is one sample."""
    merged: str | None
    """When its group is several; None if that cannot be worked out from each sample's."""
    ignores_repeats: bool = False
    """Whether samples that are all alike give the same value as one of them."""


class _Extra(NamedTuple):
    """Rows that all give one constant: those of a CASE's ELSE, or the padding of a LEFT JOIN."""

    count_: str
    value: str


class CallLifter:
    def __init__(
        self, builder: PlanBuilder, events: Events, aliases: frozenset[str], *, padded: bool
    ) -> None:
        """With `padded`, a sample that meets no row still has one, of NULLs."""
        self._builder, self._events, self._aliases, self._padded = builder, events, aliases, padded

    def lift(self, calls: list[exp.Expr]) -> list[Lifted]:
        calls = [self._events.scope.qualified(call) for call in calls]
        kinds = self._builder.types_of(self._events, calls) if calls else []
        return [self._cast(self._lift(call), kind) for call, kind in zip(calls, kinds, strict=True)]

    def matches(self) -> str:
        return self._builder.aggregate(self._events, "count")

    def _cast(self, lifted: Lifted, kind: str) -> Lifted:
        merged = lifted.merged and f"CAST({lifted.merged} AS {kind})"
        return lifted._replace(alone=f"CAST({lifted.alone} AS {kind})", merged=merged)

    def _lift(self, whole: exp.Expr) -> Lifted:
        call, kept = (
            (whole.this, [*flat_conjuncts(whole.expression)])
            if isinstance(whole, exp.Filter)
            else (whole, [])
        )
        function, value, parameter, time = read_call(call)
        if function == "count_if" and value is not None:
            return self._count_if(value, kept)
        if function in _COMBINING and (guard := self._guard(value, kept)):
            return self._by_cases(function, value, kept, guard)
        value, within, extra = self._split(value, kept)
        self._check_type(function, value)
        if function in _COMBINING:
            return self._combining(function, value, within, extra)
        if extra:
            raise Unliftable(f"{call.name} also takes in rows outside the window")
        feature = self._builder.aggregate(self._events, function, value, parameter, within, time)
        return Lifted(feature, None, function in ("count_distinct", "first", "last") or parameter == 0.5)

    def _combining(
        self, function: str, value: exp.Expr | None, within: Conditions, extra: _Extra | None
    ) -> Lifted:
        def part(name: str) -> str:
            feature = self._builder.aggregate(self._events, name, value, None, within)
            if not extra:
                return feature
            others, constant = extra
            if name == "count":
                return f"({feature} + {others})"
            joined = f"{'least' if name == 'min' else 'greatest'}({feature}, {constant})"
            if name == "sum":
                joined = f"coalesce({feature}, 0) + CAST({others} AS HUGEINT) * {constant}"
            return f"CASE WHEN {others} > 0 THEN {joined} ELSE {feature} END"

        if function == "avg" and not extra:
            return Lifted(part("avg"), f"sum({part('avg')} * {part('count')}) / sum({part('count')})")
        return _combined(function, part)

    def _guard(self, value: exp.Expr | None, kept: list[exp.Expr]) -> exp.Expr | None:
        """The test of a CASE that hides a late column, as in `f(CASE WHEN known_at <= t THEN x END)`."""
        wholes = [*kept, *filter(None, [value])]
        tests = [
            choice.this
            for whole in wholes
            for choice in whole.find_all(exp.If)
            if not choice.this.find(exp.If)
        ]
        guards = [test for test in tests if is_inequality(test) and not owners(test) <= self._aliases]
        # A CASE around the whole value is a window, which needs no second feature.
        is_window = (
            isinstance(value, exp.Case | exp.If) and len(guards) == 1 and guards[0] is first_test(value)
        )
        return guards[0] if guards and not is_window else None

    def _by_cases(
        self, function: str, value: exp.Expr | None, kept: list[exp.Expr], guard: exp.Expr
    ) -> Lifted:
        """The rows for which the guard holds, and the others, each as a feature that no longer tests it."""
        bounds = read_conditions([guard], self._aliases).bounds
        bounding = [bound.sample_time for bound in self._events.conditions.bounds if not bound.null_passes]
        if len(bounds) != 1 or bounds[0].sample_time not in bounding:
            raise Unliftable("an aggregate's value reads the sample")
        cases = []
        for holds, bound in ((True, bounds[0]), (False, bounds[0].opposite())):
            shown, within, extra = self._split(
                value and assuming(value, guard, holds), [assuming(test, guard, holds) for test in kept]
            )
            self._check_type(function, shown)
            cases.append((shown, within._replace(bounds=[*within.bounds, bound]), extra))
        if not self._is_null_padded(bounds[0].event_time) or any(
            w.bounds[:-1] and extra for _, w, extra in cases
        ):
            raise Unliftable("an aggregate's value reads the sample")
        # The row of NULLs that a LEFT JOIN adds is among the others.
        cases[0] = (*cases[0][:2], None)

        def part(name: str) -> str:
            one, other = (self._combining(name, *case).alone for case in cases)
            if name in ("min", "max"):
                return f"{'least' if name == 'min' else 'greatest'}({one}, {other})"
            return f"coalesce({one} + {other}, {one}, {other})"

        return _combined(function, part)

    def _count_if(self, test: exp.Expr, kept: list[exp.Expr]) -> Lifted:
        """NULL, in DuckDB, when the test is NULL for every row."""
        within = read_conditions(flat_conjuncts(test), self._aliases)
        if not within.sample_aliases:
            as_number = exp.Cast(this=exp.cast(test, "BOOLEAN"), to=exp.DataType.build("INT"))
            return self._combining("sum", *self._split(as_number, kept))
        joined = self._events.conditions.bounds
        known = {
            column
            for bound in joined
            for side in (bound.event_time, bound.sample_time)
            for column in side.find_all(exp.Column)
        }
        bare = (
            side.this if isinstance(side, exp.Add | exp.Sub) else side
            for b in within.bounds
            for side in (b.event_time, b.sample_time)
        )
        if (
            kept
            or within.filters
            or any(b.null_passes for b in (*joined, *within.bounds))
            or not set(bare) <= known
        ):
            raise Unliftable("count_if tests more than the window's own times")
        count = self._builder.aggregate(self._events, "count", None, None, within)
        alone = f"CASE WHEN {self.matches()} > 0 THEN {count} END"
        return Lifted(alone, f"sum({alone})")

    def _split(
        self, value: exp.Expr | None, kept: list[exp.Expr]
    ) -> tuple[exp.Expr | None, Conditions, _Extra | None]:
        """Move what reads the sample out of the value and into the conditions."""
        otherwise = None
        if value is not None and not owners(value) <= self._aliases:
            test, value, otherwise = branches(value)
            if not owners(value) <= self._aliases or (
                otherwise is not None and (kept or not otherwise.is_number)
            ):
                raise Unliftable("an aggregate's value reads the sample")
            kept = [*kept, *flat_conjuncts(test)]
        within = read_conditions(kept, self._aliases)
        if (
            self._padded
            and within.bounds
            and not any(not b.null_passes and self._is_null_padded(b.event_time) for b in within.bounds)
        ):
            raise Unliftable("a window may hold the row of NULLs that a LEFT JOIN adds")
        if otherwise is not None:
            total = f"greatest({self.matches()}, 1)" if self._padded else self.matches()
            inside = self._builder.aggregate(self._events, "count", None, None, within)
            return value, within, _Extra(f"({total} - {inside})", sql(otherwise))
        shown = exp.true() if value is None else value
        shown = exp.case().when(exp.and_(*kept), shown) if kept and not within.bounds else shown
        if not self._padded or within.bounds or self._is_null_padded(value) or self._is_null_padded(shown):
            return value, within, None
        return value, within, _Extra(f"CAST({self.matches()} = 0 AS BIGINT)", f"({self._on_padding(shown)})")

    def _is_null_padded(self, value: exp.Expr | None) -> bool:
        if value is None or isinstance(value, exp.Column):
            return value is not None
        return bool(self._events.scope.engine.rows(f"SELECT ({self._on_padding(value)}) IS NULL")[0][0])

    def _on_padding(self, value: exp.Expr) -> str:
        def blank(node: exp.Expr) -> exp.Expr:
            return (
                raw(f"CAST(NULL AS {self._events.scope.type_of(node)})")
                if isinstance(node, exp.Column)
                else node
            )

        return sql(value.transform(blank))

    def _check_type(self, function: str, value: exp.Expr | None) -> None:
        kind = "BOOLEAN" if value is None else self._builder.type_of(self._events, value)
        if function == "quantile":
            fits = kind in types.INTEGERS or kind == "DOUBLE"
        else:
            fits = types.is_number(kind) or kind == "BOOLEAN" or not AGGREGATES[function].numeric
        if not fits:
            raise Unliftable(f"DuckDB has its own rules for the {function} of a {kind}")


def _combined(function: str, part: Callable[[str], str]) -> Lifted:
    """`part` gives SQL for one sample's count, sum, min or max."""
    if function == "avg":
        total, count = part("sum"), part("count")
        return Lifted(f"{total} / {count}", f"sum({total}) / sum({count})")
    return Lifted(part(function), f"{'sum' if function == 'count' else function}({part(function)})")
