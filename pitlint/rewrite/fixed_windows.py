"""Sliding a window between fixed dates along to each sample."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from pitlint.rewrite.bounds import bound_rows, knowledge
from pitlint.rewrite.case import Case
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.routes import level_of
from pitlint.rewrite.syntax import conjunction_of, filters, own_nodes
from pitlint.rewrite.times import Time
from pitlint.sql import readings, spelling
from pitlint.sql.dates import read_time
from pitlint.timeline.arithmetic import as_time
from pitlint.timeline.needs import Reason
from pitlint.timeline.scope import Scope
from pitlint.timeline.terms import DAY, NONE, ONE_DAY, SECOND, TICK, UNITS, Offset, Term

_OPERATORS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
    exp.EQ: ("=", "="),
}
"""Each comparison as read from its left, and from its right."""


class _Edge(NamedTuple):
    """`subject operator value`, where the value is the same for every sample."""

    predicate: exp.Expr
    subject: exp.Expr
    operator: str
    value: exp.Expr
    term: Term
    period: Offset | None
    """What the subject cuts its column to."""

    def limits(self) -> Iterator[tuple[str, Offset]]:
        """The same as limits on the column itself."""
        at = self.term.offset
        if self.period is None:
            yield self.operator, at
            return
        if self.operator in ("=", ">=", ">"):
            yield ">=", at.plus(self.period) if self.operator == ">" else at
        if self.operator in ("=", "<=", "<"):
            yield "<", at if self.operator == "<" else at.plus(self.period)


def slide_window(case: Case) -> None:
    site = case.leak.site.node
    level = level_of(case.route, site)
    own = [edge for edge in _edges(case, site) if edge.operator[0] != ">"]
    if level is None or not own:
        raise NoFixError("The window's end is not a plain comparison with a date.")
    select, item = case.route[level]
    is_filter = any(site is part for part in filters(select))
    column = next(own[0].subject.find_all(exp.Column))
    if case.sharers and is_filter and not _is_unshared(case, level):
        bound_rows(case)
        return
    region = select if is_filter else conjunction_of(site)
    owners = case.draft.outline.owners(column)
    edges = [
        edge
        for node in own_nodes(region)
        for edge in _edges(case, node)
        if _is_same_column(case, next(edge.subject.find_all(exp.Column)), column)
    ]
    if any(edge.term.var is not own[0].term.var for edge in edges):
        raise NoFixError("The window's width is unknown, as its edges are separate parameters. Give --var.")
    takes_rows = is_filter and item is not None and item in owners
    time = (case.meet_to_filter(level, column.name) if takes_rows else case.meet(level, site)).time
    _Slide(case, time, own[0]).write(edges)


def _is_unshared(case: Case, level: int) -> bool:
    return any(len(case.draft.outline.readers(hop.select)) > 1 for hop in case.route[level:])


def _is_same_column(case: Case, one: exp.Column, other: exp.Column) -> bool:
    outline = case.draft.outline
    return one.name.lower() == other.name.lower() and outline.owners(one) == outline.owners(other)


def _edges(case: Case, node: exp.Expr) -> list[_Edge]:
    if isinstance(node, exp.Between):
        sides = [(node.this, ">=", node.args["low"]), (node.this, "<=", node.args["high"])]
    elif type(node) in _OPERATORS:
        left, right = _OPERATORS[type(node)]
        sides = [(node.this, left, node.expression), (node.expression, right, node.this)]
    else:
        return []
    return [
        _Edge(node, subject, operator, value, term, _period(case, subject))
        for subject, operator, value in sides
        if len(list(subject.find_all(exp.Column))) == 1 and (term := _fixed_term(case, value))
    ]


def _fixed_term(case: Case, value: exp.Expr) -> Term | None:
    outline = case.draft.outline
    value = value.copy() if not value.find(exp.Column) else _with_constants(case, value)
    if value.find(exp.Column, exp.Select):
        return None
    term = as_time(Scope(outline.analysis.context, None, {}).value(value)).term
    is_date = term.var.fixed and not term.var.root.horizon and not term.minus
    return term if is_date and not term.is_far_future and not term.is_far_past else None


def _with_constants(case: Case, value: exp.Expr) -> exp.Expr:
    """An expression with the columns of a one-row CTE of settings filled in."""
    outline = case.draft.outline
    settings = {
        shown.alias.lower(): shown.this
        for select in outline.selects
        if not select.args.get("from_")
        for shown in select.expressions
        if shown.alias
    }

    def filled(node: exp.Expr) -> exp.Expr:
        inner = node.this.expressions[0] if isinstance(node, exp.Subquery) and node.this.expressions else node
        found: exp.Expr | None = settings.get(inner.name.lower()) if isinstance(inner, exp.Column) else None
        return found.copy() if found else node

    return value.transform(filled)


def _period(case: Case, subject: exp.Expr) -> Offset | None:
    reading: readings.Operand | None = read_time(subject.unnest(), case.draft.dialect)
    while isinstance(reading, readings.Convert):
        inner = reading.operand
        reading = read_time(inner, case.draft.dialect) if isinstance(inner, exp.Expr) else inner
    is_cut = isinstance(reading, readings.Truncate) and not case.read.day_grain
    return UNITS[reading.unit] if is_cut and isinstance(reading, readings.Truncate) else None


class _Slide:
    """Moves every edge by as much as it takes to put the window's end at the sample time."""

    def __init__(self, case: Case, time: Time, end: _Edge) -> None:
        self._draft, self._time = case.draft, time
        self._known = knowledge(case.draft.analysis, case.read, Reason.ROW)
        self._by_day = self._known.by_day or (_is_compact(end) and end.period is None)
        operator, self._end = list(end.limits())[-1]
        if self._by_day:
            last = self._end.minus(TICK) if operator == "<" else self._end
            self._end = Offset(last.months, last.nanos // DAY * DAY).plus(ONE_DAY)
        elif operator == "=":
            raise NoFixError("The window is one fixed instant, which no sample time need match.")

    def write(self, edges: list[_Edge]) -> None:
        by_predicate: dict[int, list[_Edge]] = {}
        for edge in edges:
            by_predicate.setdefault(id(edge.predicate), []).append(edge)
        for group in by_predicate.values():
            if group[0].period is None:
                for edge in group:
                    self._draft.replace(edge.value, self._moved(edge, edge.term.offset))
                continue
            if isinstance(group[0].predicate, exp.Between) and len(group) == 1:
                raise NoFixError("Only one edge of this window is a fixed date.")
            column = self._draft.script.written(next(group[0].subject.find_all(exp.Column)))
            limits = [limit for edge in group for limit in edge.limits()]
            parts = (f"{column} {operator} {self._time.at(at.minus(self._end))}" for operator, at in limits)
            self._draft.replace(group[0].predicate, " AND ".join(parts))

    def _moved(self, edge: _Edge, at: Offset) -> str:
        time, dialect, offset = self._time, self._draft.dialect, at.minus(self._end)
        is_number = edge.value.unnest().is_number
        if self._by_day:
            day = time.day(offset.nanos // DAY, Offset(offset.months).minus(self._known.lag))
            return spelling.to_yyyymmdd(day, dialect, is_number) if _is_compact(edge) else day
        if not is_number or time.unit:
            return time.at(offset)
        scale = 1000 ** ((len(edge.value.name) - 9) // 3)
        epoch = spelling.to_epoch(time.at(NONE), dialect) + (f" * {scale}" if scale > 1 else "")
        return Time(epoch, dialect, unit=Offset(nanos=SECOND // scale)).at(offset)


def _is_compact(edge: _Edge) -> bool:
    """Whether the date is written 20250131."""
    value = edge.value.unnest()
    return isinstance(value, exp.Literal) and len(value.name) == len("yyyymmdd") and value.name.isdecimal()
