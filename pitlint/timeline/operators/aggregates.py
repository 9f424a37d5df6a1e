"""Aggregates: a result is known once the last row that contributes to it is.

A FILTER, or a CASE whose other rows give 0 or NULL, bounds the contributing rows as WHERE would.

    SELECT s.id, SUM(o.amount) AS ever, SUM(o.amount) FILTER (o.ts <= s.ts) AS so_far
    FROM samples s LEFT JOIN orders o USING (user_id) GROUP BY s.id
    -- ever: orders (-inf, +inf)
    -- so_far: orders (-inf, t]
    -- leaks: ever
"""

from __future__ import annotations

from msgspec.structs import replace
from sqlglot import exp

from pitlint import names
from pitlint.durations import ZERO
from pitlint.timeline.algebra.dependencies import NO_NEEDS, Need, Needs, Reason, Step, StepKind
from pitlint.timeline.algebra.facts import Edge
from pitlint.timeline.algebra.project_bounds import Pool, Target, marked
from pitlint.timeline.algebra.relations import Empty, Home, Row, Value, needs_of
from pitlint.timeline.algebra.terms import Term, Var
from pitlint.timeline.operators.calls import Call, contributing, guards, pooled_result, read_call
from pitlint.timeline.operators.keys import Purpose, identifies_row, partition_by
from pitlint.timeline.scope import Scope

_COUNTS = frozenset({"count", "count_if", "approx_distinct"})


class Grouping:
    """One SELECT's GROUP BY, DISTINCT, or aggregation over all its rows."""

    def __init__(self, scope: Scope, keys: list[Value], node: exp.Expr, *, adds_up: bool = True) -> None:
        self._scope = scope
        self.partition = partition_by(scope, keys, Purpose.GROUP if adds_up else Purpose.DISTINCT)
        shared = self.partition.shared
        self.anchors = [anchor for anchor in scope.anchors if anchor in shared]
        anchored = any(var.root.anchor and not var.source for var in shared)
        self.step = Step(StepKind.GROUP, scope.context.site(node), keyed=bool(keys), anchored=anchored)
        scope.context.evidence.steps.append(self.step)
        rows = (scope.row_of.get(value.var) for value in keys)
        self.is_per_sample = bool(self.anchors) and all(
            row is None or row.time in self.anchors or scope.owner[row.time].single for row in rows
        )
        self.results: dict[exp.Expr, Value] = {}
        self._pools: dict[tuple[Edge, ...], Pool] = {}
        self._earliest: dict[Var, Target] = {}
        # Left joins drop no row of the first table, so its groups are those of the whole table.
        keeps_all = bool(scope.sources) and not scope.filtered and all(s.padded for s in scope.sources[1:])
        self._whole = scope.sources[0].relation.whole if keeps_all else None
        if self._whole and keys:
            self._note_first_row(self._whole, keys)
        self._row_origins = {need.origin for need in scope.rows | scope.copies}
        self._copies = scope.copies
        self._rows, self._existence = self._row_needs(keys)

    def _note_first_row(self, row: Row, keys: list[Value]) -> None:
        first, key = self._first_of(row.time), keys[0]
        is_one_id = (
            len(keys) == 1 and names.is_id(key.var.name) and any(home.row is row for home in key.homes)
        )
        if is_one_id and row.read.is_samples:
            self._scope.context.evidence.lists_sample_ids = True
            self._scope.facts.extend([Edge(first, key.var)])

    def _row_needs(self, keys: list[Value]) -> tuple[Needs, Needs]:
        """What decides which rows a group holds, and what decides whether it exists."""
        scope = self._scope
        key_needs = needs_of([key for key in keys if not key.var.fixed or key.term.minus])
        reads = {need.origin.read for need in key_needs}
        rows = frozenset(need for need in scope.rows if not (need.picks_samples and self.anchors))
        existence = scope.rows | {need for need in scope.copies if need.origin.read in reads}
        if self.partition.same_rows & set(self.anchors):
            return rows, existence
        # A key that changes moves its row to another group.
        moved = {need for need in key_needs if need.origin not in self._row_origins}
        return rows | moved, existence | moved

    @property
    def firsts(self) -> list[Var]:
        return [target[0] for target in self._earliest.values()]

    def _pool(self, guard: tuple[Edge, ...] = (), last: dict[Var, Target] | None = None) -> Pool:
        # Subqueries meet their outer columns as they go, so these are read afresh.
        outer = self._scope.outer_vars
        shared, same_rows = self.partition.shared | outer, self.partition.same_rows | outer
        pool = Pool(self._scope.facts, shared, self.step, same_rows, guard, last)
        return pool if last or outer else self._pools.setdefault(guard, pool)

    def _first_of(self, time: Var) -> Var:
        if time not in self._earliest:
            self._earliest[time] = (Var(time.name, timely=True, grain=time.grain, late=True), ZERO, None)
        return self._earliest[time][0]

    def existence(self) -> Needs:
        """What decides whether a group exists: its first row does."""
        if not self.step.keyed:
            return NO_NEEDS
        pooled = self._pool(last=self._earliest).needs(self._existence)
        return frozenset(replace(need, first=True) if self._only_exists(need) else need for need in pooled)

    def _only_exists(self, need: Need) -> bool:
        return need.step is self.step and need.origin.reason in (Reason.ROW, Reason.LOAD)

    def outside(self, value: Value) -> Value:
        """A column as seen outside the aggregates: the same in the whole group, or that of any one row."""
        needs = value.needs
        if value.var in self.partition.shared and not self.anchors:
            needs = frozenset(need for need in needs if need.origin not in self._row_origins)
        return replace(value, needs=self._pool().needs(needs), homes=tuple(map(self._home, value.homes)))

    def _home(self, home: Home) -> Home:
        if home.row is None or home.row.time in self.partition.same_rows:
            return home
        is_whole = self._whole is not None and home.row is self._whole and self.step.keyed
        earliest = (self._first_of(home.row.time), len(self.partition.key)) if is_whole else None
        return home._replace(row=None, earliest=earliest)

    def apply(self, call: Call, node: exp.Expr) -> Value:
        scope = self._scope
        counting, guard = guards(scope, call)
        own, company = contributing(call, self._rows, self._copies)
        if self._is_constant(call):
            company = NO_NEEDS
        term, last = self._result(call, guard)
        needs = pooled_result(self._pool(guard, last), call, own, company)
        if last or _is_greatest_age(call):
            needs = self._of_the_first_row(needs, call, guard)
        elif term.var.horizon:
            needs = marked(needs, horizon=True)
        if (counted := self._rows_with_fillers(call, counting, guard)) is not None:
            needs |= marked(self._pool(counted).needs(company), blank=True, first=True)
        self.step.uses.append((scope.context.site(node), needs))
        reads = frozenset(need.origin.read for need in own)
        empty = Empty(self.step, reads, is_zero=call.name in _COUNTS or guard != counting)
        return Value(term, needs, self._picked_row(call, guard), empty=empty)

    def _of_the_first_row(self, needs: Needs, call: Call, guard: tuple[Edge, ...]) -> Needs:
        whole = self._whole
        if whole and whole.read.is_samples and not (self.step.keyed or guard or call.filter):
            # The very first sample is no later than any other.
            own = (Reason.ROW, whole.read)
            needs = frozenset(need for need in needs if (need.origin.reason, need.origin.read) != own)
        return frozenset(replace(need, first=True) if need.step is self.step else need for need in needs)

    def _rows_with_fillers(
        self, call: Call, counting: tuple[Edge, ...], guard: tuple[Edge, ...]
    ) -> tuple[Edge, ...] | None:
        """The guard on rows whose filler tells "only later rows" (0) from "no rows" (NULL)."""
        if self.step.keyed and call.arguments and call.arguments[0].filled:
            return None
        if call.name == "count_if" and self._scope.context.script.dialect == "duckdb":
            # There it is a sum of booleans, and so NULL over an outer join's empty row.
            return () if guard and self.step.keyed else None
        return counting if guard != counting and call.name not in _COUNTS else None

    def _is_constant(self, call: Call) -> bool:
        """MAX or ANY_VALUE of what is the same in the whole group doesn't depend on the group's rows."""
        if not self.step.keyed or not call.ignores_repeats or len(call.inputs) != 1:
            return False
        value = call.inputs[0]
        return value.term.minus is None and (value.var.fixed or value.var in self.partition.shared)

    def _picked_row(self, call: Call, guard: tuple[Edge, ...]) -> tuple[Home, ...]:
        """A picked id still leads to its row, which has the bounds that all the rows had."""
        homes = call.picked.homes if call.picked else ()
        picked = []
        for home in homes:
            if home.row and not home.read.is_samples and identifies_row(self._scope.context, home):
                row = Row(home.read, Var(home.row.time.name, timely=True))
                self._scope.facts.extend(self._pool(guard).edges_to(row.time, home.row.time))
                picked.append(home._replace(row=row))
        return tuple(picked)

    def _result(self, call: Call, guard: tuple[Edge, ...]) -> tuple[Term, dict[Var, Target] | None]:
        """The result as a time, and for the earliest row's values, when that row came."""
        facts = self._scope.facts
        last: dict[Var, Target] | None = None
        order = call.earliest_of
        if order is not None and order.var.timely and order.term.minus is None:
            is_plain = not guard and call.filter is None and order.logic is None and call.name == "min"
            first = self._first_of(order.var) if is_plain else Var(order.var.name, timely=True, late=True)
            last = {order.var: (first, ZERO, None)}
            facts.extend(self._pool(guard).edges_to(first, order.var))
            if call.name == "min":
                return order.term._replace(var=first), last
        picked = call.picked.term if call.picked else None
        if picked is None or picked.minus or not picked.var.timely:
            return Term(Var()), last
        if picked.var in self.partition.shared or picked.var.fixed:
            return picked, last
        is_latest = (
            call.name == "max" and not guard and not self._scope.filtered and len(self._scope.sources) == 1
        )
        grain = picked.var.grain if call.name != "avg" else None
        result = Var(picked.var.name, timely=True, grain=grain, horizon=is_latest and not self.step.keyed)
        facts.extend(self._pool(guard).edges_to(result, picked.var))
        return picked._replace(var=result), last


def _is_greatest_age(call: Call) -> bool:
    """MAX(t - dt) is decided by the earliest row."""
    term = call.arguments[0].term if call.name == "max" and call.arguments else None
    return bool(term and term.minus and (term.var.root.anchor or term.var.fixed))


def aggregate(scope: Scope, node: exp.Expr) -> Value:
    # The same call twice is the same value, which is how a label is matched with a feature.
    if scope.grouping is not None and node in scope.grouping.results:
        return scope.grouping.results[node]
    call = read_call(scope, node)
    if scope.grouping is None:
        scope.grouping = Grouping(scope, [], node)
    value = scope.grouping.results[node] = scope.grouping.apply(call, node)
    return value
