"""Sliding a window between fixed dates along to each sample."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from pitlint.rewrite.bounds import bound_rows, knowledge
from pitlint.rewrite.case import Case
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.outline import Item
from pitlint.rewrite.routes import level_of
from pitlint.rewrite.samples import source_of
from pitlint.rewrite.syntax import conjunction_of, filters, lineage, merges_rows, own_nodes, select_of
from pitlint.rewrite.times import Time
from pitlint.sql import readings, spelling
from pitlint.sql.dates import parse_moment, read_time
from pitlint.timeline.arithmetic import as_time
from pitlint.timeline.needs import Reason
from pitlint.timeline.scope import Scope
from pitlint.timeline.terms import DAY, ONE_DAY, SECOND, TICK, UNITS, Offset, Term

_OPERATORS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
    exp.EQ: ("=", "="),
}
"""Each comparison as read from its left, and from its right."""


_Region = tuple[exp.Expr, Item | None, str]
"""A piece of SQL, and the column whose window it may hold."""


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


def slide_window(case: Case, site: exp.Expr) -> None:
    level = level_of(case.route, site)
    if level is None:
        raise NoFixError("The window is not on the way from these rows to the output.")
    select, item = case.route[level]
    is_filter = any(site is part for part in filters(select))
    if is_filter and _is_needed_as_it_is(case, level, site):
        bound_rows(case)
        return
    end = next((edge for edge in _edges(case, site) if edge.operator[0] != ">"), None)
    if end is None:
        _slide_difference(case, level, site)
        return
    column = next(end.subject.find_all(exp.Column))
    owner = next(iter(case.draft.outline.owners(column)), item)
    regions = _regions(case, level, column.name) if is_filter and owner is item else []
    found = {
        at: _edges_in(case, *place)
        for at, place in regions or [(level, (conjunction_of(site), owner, column.name))]
    }
    has_start = any(edge.operator[0] != "<" and _is_filter(edge) for edge in found[level])
    found = {at: edges for at, edges in found.items() if edges and (at >= level or not has_start)}
    if any(edge.term.var is not end.term.var for edges in found.values() for edge in edges):
        raise NoFixError("The window's width is unknown, as its edges are separate parameters. Give --var.")
    for at, edges in found.items():
        takes_rows = owner is item and any(map(_drops_rows, edges))
        name = next(edges[0].subject.find_all(exp.Column)).name
        meeting = case.meet_to_filter(at, name) if takes_rows else case.meet(at, edges[0].predicate)
        _Slide(case, meeting.time, end, _is_daily(case, level, column.name)).write(edges)
    for at, (region, holder, name) in regions:
        for date, term in _reference_dates(case, region, holder, name) if at >= level else ():
            if term.var is end.term.var and abs(term.offset.minus(end.term.offset).most) <= DAY:
                _replace_date(case, at, date)


def _is_filter(edge: _Edge) -> bool:
    return any(edge.predicate is part for part in filters(select_of(edge.predicate)))


def _drops_rows(edge: _Edge) -> bool:
    select = select_of(edge.predicate)
    return list(lineage(edge.predicate, select))[-1].arg_key in ("where", "joins")


def _is_daily(case: Case, level: int, name: str) -> bool:
    """Whether a query below has rolled the rows up by day into this column."""
    for select, _ in reversed(case.route[:level]):
        shown = next((one for one in select.expressions if one.alias_or_name.lower() == name.lower()), None)
        value = shown.unalias() if shown else None
        if value is not None and not isinstance(value, exp.Column):
            return _period(case, value) == ONE_DAY
        name = value.name if value else name
    return False


def _regions(case: Case, level: int, name: str) -> list[tuple[int, _Region]]:
    """Each query on the route that sees the window's column."""
    outline, route = case.draft.outline, case.route
    found: list[tuple[int, _Region]] = []
    for at in range(level, 0, -1):
        source = source_of(outline, route[at - 1].select, name) if route[at].item else None
        if source is None or source[0] is not route[at - 1].item or merges_rows(source[0].select):
            break
        level, name = at - 1, source[1]
    onward: str | None = name
    for at, (select, item) in enumerate(route[level:], level):
        if item is None or onward is None:
            break
        found.append((at, (select, item, onward)))
        onward = outline.passed_on(item, onward)
    return found


def _edges_in(case: Case, region: exp.Expr, item: Item | None, name: str) -> list[_Edge]:
    edges = (edge for node in own_nodes(region) for edge in _edges(case, node))
    outline = case.draft.outline
    return [e for e in edges if item and outline.is_column(next(e.subject.find_all(exp.Column)), item, name)]


def _is_needed_as_it_is(case: Case, level: int, site: exp.Expr) -> bool:
    """Whether the label, or a column with a bound of its own, reads the same fixed range of rows."""
    if any(len(case.draft.outline.readers(hop.select)) > 1 for hop in case.route[level:]):
        return False
    verdict = case.leak.verdict
    for column in verdict.columns:
        timings = [verdict.timing(n) for n in column.value.needs if n.origin.read is case.read and n.counted]
        if timings and all(
            t.in_time and t.end and t.end.site and t.end.site.node is not site for t in timings
        ):
            return True
    return bool(case.sharers)


def _reference_dates(
    case: Case, region: exp.Expr, item: Item | None, name: str
) -> Iterator[tuple[exp.Expr, Term]]:
    """The fixed dates from which the age of a column is measured."""
    outline = case.draft.outline
    for node in own_nodes(region):
        reading = read_time(node, case.draft.dialect)
        is_difference = isinstance(reading, readings.Difference) or (
            isinstance(node, exp.Sub) and not reading
        )
        parts = list(node.iter_expressions()) if is_difference else []
        if item and any(outline.is_column(inner, item, name) for part in parts for inner in part.walk()):
            yield from (
                (part, term) for part in parts if not part.is_number and (term := _fixed_term(case, part))
            )


def _slide_difference(case: Case, level: int, predicate: exp.Expr) -> None:
    """`DATEDIFF('2025-01-31', dt) < 30` counts back from a date that stands for the sample time."""
    item, columns = case.route[level].item, list(predicate.find_all(exp.Column))
    dates = [date for c in columns for date, _ in _reference_dates(case, predicate, item, c.name)]
    if not dates:
        raise NoFixError("The window's end is not a plain comparison with a date.")
    if any(predicate is part for part in filters(case.route[level].select)):
        case.meet_to_filter(level, columns[0].name)
    for date in dates:
        _replace_date(case, level, date)


def _replace_date(case: Case, level: int, date: exp.Expr) -> None:
    time, literal = case.meet(level, date).time, date.find(exp.Literal)
    moment = parse_moment(literal.name) if literal else None
    is_date = moment is not None and moment.date_only and not date.is_type("timestamp", "timestampntz")
    inner = literal if isinstance(read_time(date, case.draft.dialect), readings.Count) else None
    case.draft.replace(inner or date, time.day() if is_date else time.at())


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
    value = _with_constants(case, value) if value.find(exp.Column) else value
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

    def __init__(self, case: Case, time: Time, end: _Edge, is_daily: bool) -> None:
        self._draft, self._time = case.draft, time
        self._known = knowledge(case.draft.analysis, case.read, Reason.ROW)
        self._by_day = self._known.by_day or ((is_daily or _is_compact(end)) and end.period is None)
        # SQLite compares text, and '2025-01-01' sorts before '2025-01-01 00:00:00'.
        self._is_date_text = case.draft.dialect == "sqlite" and case.leak.verdict.time_is_a_date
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
        is_number, is_alike = edge.value.unnest().is_number, self._is_like_sample_time(edge)
        if _is_compact(edge) and is_alike:
            time = time.from_yyyymmdd()
        if self._by_day:
            day = time.day(offset.nanos // DAY, Offset(offset.months).minus(self._known.lag))
            return spelling.to_yyyymmdd(day, dialect, is_number) if _is_compact(edge) else day
        if self._is_date_text and offset.nanos and not offset.months and offset.nanos % DAY == 0:
            return spelling.shift_days(time.at(), offset.nanos // DAY, dialect)
        if not is_number or time.unit:
            return time.at(offset)
        scale = 1000 ** ((len(edge.value.name) - 9) // 3)
        unit = Offset(nanos=SECOND // scale)
        if is_alike:
            return Time(time.sql, dialect, time.offset, unit=unit).at(offset)
        epoch = spelling.to_epoch(time.at(), dialect) + f" * {scale}" * (scale > 1)
        return Time(epoch, dialect, unit=unit).at(offset)

    def _is_like_sample_time(self, edge: _Edge) -> bool:
        """Two columns of one name are spelled the same way; otherwise the sample time is taken for a timestamp."""
        anchor = self._draft.analysis.anchor
        is_namesake = (
            isinstance(edge.subject, exp.Column) and edge.subject.name.lower() == (anchor.time or "").lower()
        )
        return is_namesake or (anchor.cutoff or "").isdecimal()


def _is_compact(edge: _Edge) -> bool:
    """Whether the date is written 20250131."""
    value = edge.value.unnest()
    return isinstance(value, exp.Literal) and len(value.name) == len("yyyymmdd") and value.name.isdecimal()
