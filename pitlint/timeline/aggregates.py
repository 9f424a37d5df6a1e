"""GROUP BY and aggregates: a result is settled when its last contributing row is."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from pitlint.sql.functions import aggregate_name
from pitlint.timeline import names
from pitlint.timeline.claims import HIGH, LOW, SET, TRUE, both, claim
from pitlint.timeline.facts import Edge
from pitlint.timeline.keys import Purpose, identifies_row, partition_by
from pitlint.timeline.needs import NO_NEEDS, Need, Needs, Read, Reason, Step, StepKind
from pitlint.timeline.pooling import Pool, Target, marked
from pitlint.timeline.predicates import condition
from pitlint.timeline.relations import Claim, Empty, Home, Row, Value, needs_of
from pitlint.timeline.scope import Scope
from pitlint.timeline.terms import NONE, Term, Var

_COUNTS = frozenset({"count", "count_if", "approx_distinct"})
_IGNORE_REPEATS = frozenset(
    """min max any_value arg_min arg_max first last logical_and logical_or bit_and bit_or
    approx_distinct array_unique_agg first_value last_value""".split()
)
_TAKE_ANY_ROW = frozenset({"any_value", "first", "first_value"})
_KEEP_NULLS = frozenset(
    "array_agg first last first_value last_value nth_value lag lead json_agg jsonb_agg".split()
)
_LISTS_SKIP_NULLS = frozenset({"spark", "databricks", "hive", "maxcompute", "snowflake"})
PICKS_A_VALUE = frozenset(
    """min max any_value arg_min arg_max first last median mode avg first_value last_value nth_value
    lag lead""".split()
)
_FILLER_TESTS = {"sum": TRUE, "count_if": TRUE, "logical_or": TRUE, "max": HIGH, "min": LOW}


class Call(NamedTuple):
    """An aggregate or window function, taken apart."""

    name: str
    arguments: list[Value]
    order: list[tuple[Value, bool]]
    """Its own ORDER BY, with whether each key descends."""
    filter: Value | None
    distinct: bool
    skips_nulls: bool

    @property
    def inputs(self) -> list[Value]:
        return [*self.arguments, *(value for value, _ in self.order), *([self.filter] if self.filter else [])]

    @property
    def earliest_of(self) -> Value | None:
        """The time whose first row decides the result, if only that row does."""
        if self.name == "min" or (self.name == "arg_min" and len(self.arguments) == 2):
            return self.arguments[-1]
        is_first = self.name == "first" and self.order and not self.order[0][1]
        return self.order[0][0] if is_first else None


def read_call(scope: Scope, node: exp.Expr) -> Call:
    was_inside, scope.inside_aggregate = scope.inside_aggregate, not isinstance(node.parent, exp.Window)
    try:
        return _read_call(scope, node)
    finally:
        scope.inside_aggregate = was_inside


def _read_call(scope: Scope, node: exp.Expr) -> Call:
    where, ordered, ignores_nulls, distinct = None, [], False, False
    parts, pending = [], [node]
    function = node
    while isinstance(function, exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls):
        function = function.this
    while pending:
        part = pending.pop(0)
        if isinstance(part, exp.Where):
            where = condition(scope, part.this)
        elif isinstance(part, exp.Ordered):
            ordered.append((scope.value(part.this), bool(part.args.get("desc"))))
        elif part is function or isinstance(part, _WRAPPERS):
            ignores_nulls |= isinstance(part, exp.IgnoreNulls)
            distinct |= isinstance(part, exp.Distinct)
            pending[:0] = part.iter_expressions()
        elif not isinstance(part, exp.Star | exp.Identifier):
            parts.append(part)
    name = aggregate_name(function) or (function.sql_name() if isinstance(function, exp.Func) else "").lower()
    arguments = [condition(scope, part) if name == "count_if" else scope.value(part) for part in parts]
    skips = name not in _KEEP_NULLS or ignores_nulls
    skips |= name == "array_agg" and scope.context.script.dialect in _LISTS_SKIP_NULLS
    return Call(name, arguments, ordered, where, distinct, skips)


_WRAPPERS = (
    exp.Filter,
    exp.WithinGroup,
    exp.IgnoreNulls,
    exp.RespectNulls,
    exp.Distinct,
    exp.Order,
    exp.Limit,
)


def guards(scope: Scope, call: Call) -> tuple[tuple[Edge, ...], tuple[Edge, ...]]:
    """What holds in the rows that count at all, and in those that give more than a filler such as 0."""
    found = [claim(call.filter, TRUE)] if call.filter else [Claim()]
    if call.skips_nulls and call.arguments:
        # Whether arg_max passes over a NULL value differs between engines; a NULL key it always does.
        tested = call.arguments[-1] if call.name in ("arg_min", "arg_max") else call.arguments[0]
        found.append(claim(tested, TRUE if call.name == "count_if" else SET))
    counting = scope.usable(both(found))
    if call.name not in _FILLER_TESTS or not call.arguments:
        return counting, counting
    return counting, scope.usable(both([*found, claim(call.arguments[0], _FILLER_TESTS[call.name])]))


def contributing(call: Call, rows: Needs, copies: Needs) -> tuple[Needs, Needs]:
    """What the call's own inputs need, and what decides the set of rows that it runs over."""
    own = needs_of(call.inputs)
    if call.distinct or call.name in _IGNORE_REPEATS:
        reads = {need.origin.read for need in own}
        copies = frozenset(need for need in copies if need.origin.read in reads)
    return own, rows | copies


def pooled_result(pool: Pool, call: Call, own: Needs, company: Needs) -> Needs:
    """Pool both kinds of need, marking those of the rows that the result is about."""
    own, company = pool.needs(own), pool.needs(company)
    subjects = {need.origin.read for need in own} if call.arguments else set()
    subjects = subjects or _counted_reads(own | company)
    needs = own | company
    if call.name in _TAKE_ANY_ROW:
        return needs
    about = {need for need in needs if need.origin.read in subjects and need.pooled and not need.counted}
    return (needs - about) | marked(about, counted=True)


def _counted_reads(needs: Needs) -> set[Read | None]:
    """COUNT(*) is about the events in a join, above all the bounded ones; with none, about the samples."""
    reads = {need.origin.read for need in needs if not (need.picks_samples and need.filters)}
    events: set[Read | None] = {read for read in reads if read and not read.is_samples}
    return {read for read in events if read and read.bounded} or events or reads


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
        keeps_all = (
            bool(scope.sources) and not scope.filtered and all(other.padded for other in scope.sources[1:])
        )
        self._whole = scope.sources[0].relation.whole if keeps_all else None
        if self._whole and keys:
            first = self._first_of(self._whole.time)
            is_own = len(keys) == 1 and any(home.row is self._whole for home in keys[0].homes)
            if is_own and self._whole.read.is_samples and names.is_id(keys[0].var.name):
                scope.context.evidence.lists_sample_ids = True
                scope.facts.extend([Edge(first, keys[0].var)])
        self._row_origins = {need.origin for need in scope.rows | scope.copies}
        key_needs = needs_of([key for key in keys if not key.var.fixed or key.term.minus])
        reads = {need.origin.read for need in key_needs}
        self._existence = scope.rows | {need for need in scope.copies if need.origin.read in reads}
        self._rows = frozenset(need for need in scope.rows if not (need.picks_samples and self.anchors))
        self._copies = scope.copies
        if not self.partition.same_rows & set(self.anchors):
            # A key that changes moves its row to another group.
            moved = frozenset(need for need in key_needs if need.origin not in self._row_origins)
            self._rows, self._existence = self._rows | moved, self._existence | moved

    @property
    def firsts(self) -> list[Var]:
        return [target[0] for target in self._earliest.values()]

    def _pool(self, guard: tuple[Edge, ...] = (), last: dict[Var, Target] | None = None) -> Pool:
        # Subqueries meet their outer columns as they go, so these are read afresh.
        outer = self._scope.outer_vars
        shared, same_rows = self.partition.shared | outer, self.partition.same_rows | outer
        if last or outer or guard not in self._pools:
            pool = Pool(self._scope.facts, shared, self.step, same_rows, guard, last)
            if last or outer:
                return pool
            self._pools[guard] = pool
        return self._pools[guard]

    def _first_of(self, time: Var) -> Var:
        if time not in self._earliest:
            self._earliest[time] = (Var(time.name, timely=True, grain=time.grain, late=True), NONE, None)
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
            needs = frozenset(replace(need, first=True) if need.step is self.step else need for need in needs)
        if term.var.horizon:
            needs = marked(needs, horizon=True)
        elif (
            last
            and self._whole
            and self._whole.read.is_samples
            and not (self.step.keyed or guard or call.filter)
        ):
            # The very first sample is no later than any other.
            needs = frozenset(
                need
                for need in needs
                if need.origin.reason is not Reason.ROW or need.origin.read is not self._whole.read
            )
        is_filled = self.step.keyed and bool(call.arguments) and call.arguments[0].filled
        # DuckDB's count_if is a sum of booleans, and so NULL where there is nothing to count.
        is_sum = call.name == "count_if" and scope.context.script.dialect == "duckdb"
        if is_sum and not is_filled and self.step.keyed:
            counting = ()
        if guard != counting and not is_filled and (is_sum or call.name not in _COUNTS):
            # The filler tells "only later rows" from "no rows", which gives NULL.
            needs |= marked(self._pool(counting).needs(company), blank=True, first=True)
        site = scope.context.site(node)
        self.step.uses.append((site, needs))
        reads = frozenset(need.origin.read for need in own)
        empty = Empty(self.step, reads, is_zero=call.name in _COUNTS or guard != counting)
        return Value(term, needs, self._picked_row(call, guard), empty=empty)

    def _is_constant(self, call: Call) -> bool:
        """MAX or ANY_VALUE of what is the same in the whole group doesn't depend on the group's rows."""
        if not self.step.keyed or call.name not in _IGNORE_REPEATS or len(call.inputs) != 1:
            return False
        value = call.inputs[0]
        return value.term.minus is None and (value.var.fixed or value.var in self.partition.shared)

    def _picked_row(self, call: Call, guard: tuple[Edge, ...]) -> tuple[Home, ...]:
        """An id that an aggregate picks still leads to its row, which has the bounds that all the rows had."""
        homes = call.arguments[0].homes if call.arguments and call.name in PICKS_A_VALUE else ()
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
            last = {order.var: (first, NONE, None)}
            facts.extend(self._pool(guard).edges_to(first, order.var))
            if call.name == "min":
                return order.term._replace(var=first), last
        picked = call.arguments[0].term if call.arguments and call.name in PICKS_A_VALUE else None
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
