"""Cutting a table's rows to those that were known at the sample time."""

from sqlglot import exp

from pitlint.rewrite import joins, samples
from pitlint.rewrite.carrying import carry
from pitlint.rewrite.case import Case, Meeting
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.guards import guard_aggregates
from pitlint.rewrite.outline import Item
from pitlint.rewrite.routes import level_of
from pitlint.rewrite.syntax import arms, filters, holder, merges_rows, windows
from pitlint.rewrite.times import Knowledge
from pitlint.timeline import Analysis
from pitlint.timeline.from_items import table_name
from pitlint.timeline.needs import Read, Reason
from pitlint.timeline.terms import Offset


def row_time(analysis: Analysis, read: Read) -> str:
    name = analysis.table_times.get(read.name) or read.declared.available_at
    if not name:
        raise NoFixError(f"Nothing says when a row of `{read.name}` happened. Set `tables.{read.name}.time`.")
    return name


def knowledge(analysis: Analysis, read: Read, reason: Reason) -> Knowledge:
    samples, is_strict = analysis.config.samples, analysis.config.bound == "<"
    if reason is Reason.LABEL:
        delay = Offset.parse(samples.label_delay).plus(Offset.parse(samples.offset))
        return Knowledge(delay, is_strict=not samples.label_delay)
    by_day = read.day_grain and reason is not Reason.LOAD
    return Knowledge(Offset.parse(read.declared.delay), by_day, is_strict)


def bound_rows(case: Case) -> None:
    draft, need = case.draft, case.leak.timings[0].need
    reason, read = need.origin.reason, case.read
    if need.regrouped and need.step and (level := level_of(case.route, need.step.site.node)):
        _bound_regrouped(case, level)
        return
    if reason is Reason.ROW and read.declared.available_at and not case.leak.timings[0].end:
        reason = Reason.LOAD if _is_load_late(case) else reason
    stored = read.declared.available_at if reason is Reason.LOAD else row_time(draft.analysis, read)
    assert stored is not None
    level = bounding_level(case)
    name = carried(case, level, stored)
    _cut(case, level, name, knowledge(draft.analysis, read, reason))


def _is_load_late(case: Case) -> bool:
    needs = (need for column in case.leak.columns for need in column.value.needs)
    loads = frozenset(n for n in needs if n.origin.read is case.read and n.origin.reason is Reason.LOAD)
    return bool(case.leak.verdict.overdue(loads))


def _bound_regrouped(case: Case, level: int) -> None:
    """Rows that each belong to a sample are themselves history, as of their sample's time."""
    item = case.route[level].item
    if item is not None and not samples.has_samples(case.draft.outline, item):
        item = samples.own_sample(case.draft.outline, item.select)
    if item is None:
        raise NoFixError("Rows of several samples are mixed here, and they carry no time.")
    case.route[level] = case.route[level]._replace(item=item)
    if not case.has_time(level):
        case.meet(level, item.node)
    offset = Offset.parse(case.draft.analysis.config.samples.offset)
    _cut(case, level, samples.time_column(case.draft, item), Knowledge(offset))


def bounding_level(case: Case) -> int:
    """The first query that either knows the sample time or needs it, as it merges rows."""
    steps = (timing.need.step for timing in case.leak.timings)
    pooling = {level_of(case.route, step.site.node) for step in steps if step}
    for level, (select, _) in enumerate(case.route):
        is_last = level + 1 == len(case.route) or case.route[level + 1].item is None
        needs_time = merges_rows(select) or level in pooling
        is_shared = not is_last and len(case.draft.outline.readers(select)) > 1 and not windows(select)
        if is_last or needs_time or (case.has_time(level) and not (is_shared and case.sharers)):
            return level
    raise AssertionError


def carried(case: Case, level: int, name: str) -> str:
    """The name that a stored column has at a hop. It is selected on the way if it has to be."""
    draft = case.draft
    if level and not case.has_time(level):
        case.meet(level, case.route[level].select)
    for (select, item), (_, reader) in zip(case.route[:level], case.route[1:], strict=False):
        assert item is not None and reader is not None
        known = draft.outline.passed_on(item, name)
        columns = [
            (item, name) if arm is select else _time_of(draft, arm)
            for arm in arms(holder(select))
            if not known
        ]
        name = known or carry(draft, columns, reader)
    return name


def _time_of(draft: Draft, arm: exp.Select) -> tuple[Item, str]:
    """The column that says when the rows of a union's arm became known."""
    for item in draft.outline.items(arm):
        name = table_name(item.node) if isinstance(item.node, exp.Table) else ""
        declared = draft.analysis.config.table(name)
        if time := (declared and declared.available_at) or draft.analysis.table_times.get(name):
            return item, time
    raise NoFixError("One arm of the union has no time to bound it by.")


def _cut(case: Case, level: int, name: str, known: Knowledge) -> None:
    draft, item = case.draft, case.route[level].item
    assert item is not None
    late = _late_bound(case, item, name)
    is_guard = late is not None and not any(late is part for part in filters(item.select))
    if (
        (case.sharers or _shares_with_plain_count(case))
        and not is_guard
        and guard_aggregates(case, level, name, known)
    ):
        return
    meeting = case.meet(level, late) if late and is_guard else case.meet_to_filter(level, name)
    column = draft.column(item, name, may_be_bare=True)
    if late is not None and _tighten(case, late, (item, name), known, meeting):
        return
    if item.join and item.join.method == "ASOF":
        raise NoFixError("An ASOF JOIN takes one inequality, and this table needs a second.")
    condition = known.known(column, meeting.time)
    if any(draft.script.written(part).lower() == condition.lower() for part in filters(item.select)):
        raise NoFixError("The rows are bounded here already, and still reach the output from the future.")
    joins.restrict(draft, item, condition, meeting.sample)


def _shares_with_plain_count(case: Case) -> bool:
    """Whether unripe labels sit in rows that other features rightly read."""
    if case.leak.timings[0].need.origin.reason is not Reason.LABEL:
        return False
    for column in case.leak.verdict.columns:
        reasons = {n.origin.reason for n in column.value.needs if n.origin.read is case.read and n.counted}
        if reasons == {Reason.ROW}:
            return True
    return False


def _late_bound(case: Case, item: Item, name: str) -> exp.Expr | None:
    """The predicate that bounds this very column too late."""
    end = case.leak.timings[0].end
    node = end.site.node if end and end.site else None
    if node is None or node.parent_select is not item.select or isinstance(node, exp.Window):
        return None
    is_about = any(case.draft.outline.is_column(column, item, name) for column in node.find_all(exp.Column))
    return node if is_about else None


def _tighten(
    case: Case, late: exp.Expr, column: samples.ItemColumn, known: Knowledge, meeting: Meeting
) -> bool:
    """Rewrite a late upper bound in place, if it says nothing else."""
    draft, outline = case.draft, case.draft.outline
    others = [c for c in late.find_all(exp.Column) if not outline.is_column(c, *column)]
    own = next(c for c in late.find_all(exp.Column) if outline.is_column(c, *column))
    is_on_sample = all(meeting.sample in outline.owners(other) for other in others) and len(others) <= 2
    condition = known.known(draft.script.written(own), meeting.time)
    is_negated = isinstance(late.find_ancestor(exp.Not, exp.Select), exp.Not)
    if is_negated or not is_on_sample:
        return False
    if isinstance(late, exp.LT | exp.LTE | exp.GT | exp.GTE) and not late.find(exp.Abs):
        draft.replace(late, condition)
    elif isinstance(late, exp.Between) and late.this is own and not known.is_strict:
        limit = meeting.time.day(-1, Offset().minus(known.lag)) if known.by_day else known.limit(meeting.time)
        draft.replace(late.args["high"], limit)
    elif any(late is part for part in filters(column[0].select)):
        return False
    else:
        draft.insert(draft.script.span(late).end, f" AND {condition}")
    return True
