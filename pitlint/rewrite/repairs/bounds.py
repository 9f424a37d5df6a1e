"""Cutting a table's rows to those that were known at the sample time."""

from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace
from sqlglot import exp

from pitlint.availability import Stamp, label_stamp, prediction_offset, sample_stamp
from pitlint.rewrite.anchoring import samples
from pitlint.rewrite.anchoring.propagate_column import carry
from pitlint.rewrite.editing import conditions
from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.query.outline import Item
from pitlint.rewrite.query.routes import Hop, Route, feeding, level_of
from pitlint.rewrite.repairs.case import Case
from pitlint.rewrite.repairs.encoded_times import known_condition
from pitlint.rewrite.repairs.guards import guard_aggregates
from pitlint.rewrite.repairs.tightening import late_bound, tighten
from pitlint.rewrite.repairs.unions import time_of_arm, union_can_wait
from pitlint.sql.structure import arms, filters, holder, is_filter, merges_rows
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Read, Reason, StepKind


class _BoundedError(NoFixError):
    """The bound that would be added is there."""


def row_stamp(analysis: Analysis, read: Read) -> Stamp:
    """When a row has happened, by its declared time or else the one that the query uses."""
    name = read.availability.time or analysis.table_times.get(read.name)
    if not name:
        raise NoFixError(f"Nothing says when a row of `{read.name}` happened. Set `tables.{read.name}.time`.")
    return read.availability.stamp(name)


def ripe_stamp(analysis: Analysis) -> Stamp:
    """When a label is known, held against the prediction time like any other stamp."""
    return label_stamp(analysis.config).later(prediction_offset(analysis.config))


def bound_rows(case: Case) -> None:
    draft, dep = case.draft, case.leak.timings[0].dep
    level = level_of(case.route, dep.step.site.node) if dep.step else None
    if level and (dep.mixes_samples or case.leak.read is None or pools_samples(case)):
        # Once the samples are bounded, what is left is rows that lie after their own sample.
        with suppress(_BoundedError):
            _bound_samples(case, level)
            return
    if case.leak.read is None:
        raise NoFixError("The label is computed in the query that averages it. Compute it in a CTE first.")
    read = case.read
    if dep.origin.reason is Reason.LABEL:
        stamp = ripe_stamp(draft.analysis)._replace(column=draft.analysis.table_times.get(read.name) or "")
    else:
        stamp = (_is_load_late(case) and read.availability.load) or row_stamp(draft.analysis, read)
    stored = case.column(stamp.column or row_stamp(draft.analysis, read).column)
    case.route = _latest_time_first(case, stored)
    level = _bounding_level(case, stored, stamp)
    _cut(case, level, carried(case, level, stored), stamp)


def _latest_time_first(case: Case, name: str) -> Route:
    """In `time = (SELECT MAX(time) ...)` the subquery takes the bound, or the latest row is lost."""
    outline, (select, item) = case.draft.outline, case.route[0]
    for part in filters(select):
        is_equated = isinstance(part, exp.EQ) and item and outline.is_column(part.this, item, name)
        inner = part.expression.unnest() if is_equated else None
        if isinstance(inner, exp.Select) and inner.find(exp.Max) and len(items := outline.items(inner)) == 1:
            is_bounded = any(
                one.name.lower() == name.lower() for c in filters(inner) for one in c.find_all(exp.Column)
            )
            if not is_bounded and item and items[0].node.name == item.node.name:
                return [Hop(inner, items[0]), Hop(select, None), *case.route[1:]]
    return case.route


def pools_samples(case: Case) -> bool:
    """Whether the rows that are pooled are the samples themselves, wherever those come from."""
    outline, step = case.draft.outline, case.leak.timings[0].dep.step
    level = level_of(case.route, step.site.node) if step else None
    way = case.route[: level + 1] if level is not None else []
    start = next((at for at, (_, item) in enumerate(way) if item and outline.is_samples(item)), None)
    if start is None or (item := way[-1].item) is None:
        return False
    is_same = all(samples.own_sample(outline, hop.select) is hop.item for hop in way[start:-1])
    return is_same and samples.has_samples(outline, item)


def _is_load_late(case: Case) -> bool:
    """The load time goes first, as it is often the only bound that the rows need."""
    if case.leak.timings[0].dep.origin.reason is Reason.LOAD:
        return True
    deps = (dep for column in case.leak.columns for dep in column.value.deps)
    loads = frozenset(n for n in deps if n.origin.read is case.read and n.origin.reason is Reason.LOAD)
    return not case.leak.timings[0].end and bool(case.leak.verdict.late(loads))


def _bound_samples(case: Case, level: int) -> None:
    """Rows that each belong to a sample are themselves history, as of their sample's time."""
    draft, (select, item) = case.draft, case.route[level]
    if item is None or not samples.has_samples(draft.outline, item):
        first = samples.own_sample(draft.outline, select)
        item = samples.own_sample(draft.outline, select, besides=first) or first
    if item is None:
        raise NoFixError("Rows of several samples are mixed here, and they carry no time.")
    case = replace(case, route=[*case.route[:level], Hop(select, item), *case.route[level + 1 :]])
    if not case.has_time(level):
        case.meet(level, item.node)
    config = draft.analysis.config
    predicted = sample_stamp(config).later(prediction_offset(config))
    stamp = ripe_stamp(draft.analysis) if case.is_about_labels else predicted
    _cut(case, level, samples.time_column(draft, item), stamp)


def _bounding_level(case: Case, name: str, stamp: Stamp) -> int:
    """The first query that knows the sample time, or after which the rows can no longer be cut."""
    outline, route, load = case.draft.outline, case.route, case.read.availability.load
    steps = (timing.dep.step for timing in case.leak.timings)
    pooling = {level_of(route, step.site.node) for step in steps if step and step.kind is not StepKind.ASOF}
    for level, ((select, item), (_, reader)) in enumerate(pairwise(route)):
        assert item is not None
        if reader is None or merges_rows(select) or level in pooling:
            return level
        if case.has_time(level) and not case.sharers:
            return level
        onward = outline.passed_on(item, name)
        if not union_can_wait(outline, select, stamp, onward):
            return level
        if reader.is_asof and load and name == load.column:
            return level
        name = onward or name
    return len(route) - 1


def carried(case: Case, level: int, name: str) -> str:
    """The name that a stored column has at a hop. It is selected on the way if it has to be."""
    draft = case.draft
    if level and not case.has_time(level):
        case.meet(level, case.route[level].select)
    for (select, item), (_, reader) in pairwise(case.route[: level + 1]):
        assert item is not None and reader is not None
        if onward := draft.outline.passed_on(item, name):
            name = onward
            continue
        columns = [
            (item, name) if arm is select else time_of_arm(draft.outline, arm) for arm in arms(holder(select))
        ]
        if None in columns:
            raise NoFixError(f"The rewrite needs `{name}` in every arm of the union.")
        name = carry(draft, [column for column in columns if column], reader)
    return name


def _cut(case: Case, level: int, name: str, stamp: Stamp) -> None:
    draft, item = case.draft, case.route[level].item
    assert item is not None
    sample = case.sample_at(level)
    if (
        sample
        and sample is not item
        and sample.select is item.select
        and samples.own_sample(draft.outline, item.select) is item
    ):
        raise _BoundedError("These rows are the samples themselves, which no bound may drop.")
    late = late_bound(case, item, name)
    is_guard = late is not None and not is_filter(late)
    if not is_guard and _needs_other_rows(case, level):
        guard_aggregates(case, level, name, stamp)
        return
    meeting = case.meet(level, late) if late and is_guard else case.meet_to_filter(level, name)
    if late is not None and tighten(case, late, (item, name), stamp, meeting):
        return
    if item.is_asof:
        _as_subquery(draft, item)
        return
    condition = known_condition(draft, item, name, stamp, meeting.time)
    if any(draft.script.written(part).lower() == condition.lower() for part in filters(item.select)):
        raise _BoundedError("The rows are bounded here already, and still reach the output from the future.")
    conditions.restrict(draft, item, condition, meeting.sample)


def _needs_other_rows(case: Case, level: int) -> bool:
    """Whether taking rows away here would change another column, or lose a sample."""
    spared = feeding(case.draft.outline, case.route, {column.name for column in case.sharers})[level]
    is_paired = case.sample_at(level) is case.route[level].item
    return bool(spared) or is_paired or _shares_with_plain_count(case)


def _as_subquery(draft: Draft, item: Item) -> None:
    """An ASOF JOIN takes one inequality, so a second one needs a query of its own."""
    if draft.outline.body(item) is not None:
        raise NoFixError("An ASOF JOIN takes one inequality, and this table needs a second.")
    subquery = f"(SELECT * FROM {draft.table_text(item)})"
    draft.replace(item.node, draft.style.aliased(subquery, draft.qualifier(item)))


def _shares_with_plain_count(case: Case) -> bool:
    """Whether unripe labels sit in rows that other features rightly read."""
    for column in case.leak.verdict.columns if case.is_about_labels else ():
        steps = {timing.dep.step for timing in case.leak.timings}
        deps = [dep for dep in column.value.deps if dep.is_aggregated and dep.step in steps]
        if any(dep.is_argument for dep in deps) and all(n.origin.reason is not Reason.LABEL for n in deps):
            return True
    return False
