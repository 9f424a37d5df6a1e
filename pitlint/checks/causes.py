"""Naming what the analysis found: which rule a late need falls under, and which piece of SQL is to blame."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from pitlint.checks import rules
from pitlint.durations import DAY
from pitlint.findings import Rule
from pitlint.timeline.algebra.dependencies import Read, Reason, StepKind
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.algebra.terms import CLOCK, ORIGIN
from pitlint.timeline.verdict import Timing


class Cause(NamedTuple):
    rule: Rule
    site: Site


def joined_at(read: Read) -> Site:
    """The JOIN that brings a table in, or else the table's name."""
    parent = read.site.node.parent
    return Site(parent, read.site.script) if isinstance(parent, exp.Join) else read.site


def _by_reason(timing: Timing) -> Cause | None:
    need = timing.need
    origin = need.origin
    match origin.reason:
        case Reason.CLOCK:
            return Cause(rules.WALL_CLOCK, origin.site)
        case Reason.UNKNOWN:
            return Cause(rules.UNCHECKED_QUERY, origin.site)
        case Reason.LABEL:
            return _label(timing)
        case Reason.ROW:
            return None
    assert origin.read is not None
    rule = {
        Reason.SNAPSHOT: rules.SNAPSHOT_TABLE,
        Reason.VERSION_END: rules.CURRENT_VERSION if need.filters else rules.LATE_COLUMN,
        Reason.LOAD: rules.NOT_YET_LOADED,
        Reason.LATE: rules.LATE_COLUMN,
    }[origin.reason]
    is_table = origin.site is origin.read.site
    return Cause(rule, joined_at(origin.read) if is_table else origin.site)


def _label(timing: Timing) -> Cause:
    need, end = timing.need, timing.end
    site = need.step.site if need.step else need.origin.site
    if end is not None and (end.offset.most < 0 or (need.earlier_row and end.offset.most == 0)):
        return Cause(rules.UNRIPE_LABEL, end.site or site)
    return Cause(rules.TARGET_ENCODING if need.pooled else rules.LABEL_IN_FEATURE, site)


def _late_bound(timing: Timing) -> Cause | None:
    """The rows are tied to the sample time, but not tightly enough."""
    need, end, read = timing.need, timing.end, timing.need.origin.read
    if end is None or end.literal or read is None:
        return None
    site = end.site or (need.step.site if need.step else joined_at(read))
    if end.var is ORIGIN and end.offset.most > 0 and not end.coarse:
        return Cause(
            rules.FIXED_WINDOW if timing.start and timing.start.site is end.site else rules.FUTURE_BOUND, site
        )
    if (
        isinstance(site.node, exp.Window)
        and end.offset.most > 0
        and not (end.coarse and need.step and need.step.looks_back)
    ):
        return Cause(rules.FORWARD_WINDOW, site)
    if end.offset.most <= 0:
        if read.day_grain and end.offset.most + DAY.nanos > 0:
            return Cause(rules.UNFINISHED_PERIOD, site)
        return Cause(rules.NOT_YET_LOADED if read.declared.delay else rules.FUTURE_BOUND, site)
    is_its_day = read.day_grain and not read.is_dated and end.offset.most <= DAY.nanos
    is_its_period = end.offset.most <= end.coarse
    return Cause(rules.UNFINISHED_PERIOD if is_its_period or is_its_day else rules.FUTURE_BOUND, site)


def _chosen_row(timing: Timing) -> Cause | None:
    """One row is picked, or a window runs, in a direction that reaches later rows."""
    need, step = timing.need, timing.need.step
    if step is None or not (need.lost or (step.kind is StepKind.FRAME and not step.looks_back)):
        return None
    if step.order is not None and need.origin.read not in step.ordered:
        return None
    if step.kind is StepKind.ASOF and timing.start is not None:
        return Cause(rules.FORWARD_ASOF, step.site)
    if (
        step.kind is StepKind.RANK
        and need.filters
        and not step.looks_back
        and step.order is not None
        and step.order.timely
    ):
        return Cause(rules.LATEST_ROW_EVER, step.site)
    if (
        step.order is not None
        and step.order.timely
        and not step.looks_back
        and step.kind is not StepKind.PARTITION
    ):
        return Cause(rules.FORWARD_WINDOW, step.site)
    latest = (site for site, needs in step.uses if isinstance(site.node, exp.ArgMax) and need in needs)
    site = next(latest, None) if not step.anchored and not timing.fixed_end else None
    return Cause(rules.LATEST_ROW_EVER, site) if site else None


def _regrouped(timing: Timing) -> Cause | None:
    step = timing.need.step
    if step is None or not timing.need.regrouped or (step.order is not None and step.order.anchor):
        return None
    return Cause(rules.REGROUPED_SAMPLES if step.keyed else rules.WHOLE_TABLE_STATISTIC, step.site)


def _fixed_bound(timing: Timing) -> Cause | None:
    bound, read = timing.fixed_end, timing.need.origin.read
    if bound is None or bound.site is None or (read and read.is_samples and not timing.need.counted):
        return None
    return Cause(rules.WALL_CLOCK if bound.var is CLOCK else rules.FIXED_WINDOW, bound.site)


def _pooled_early(timing: Timing) -> Cause | None:
    """Rows were pooled before they met the sample, so no bound could follow it."""
    need, step = timing.need, timing.need.step
    if step is None or step.anchored or not need.lost:
        return None
    if step.kind is StepKind.SUBQUERY and step.keyed:
        return None
    is_statistic = not step.keyed or step.kind is not StepKind.GROUP
    site = next((site for site, needs in step.uses if need in needs), step.site)
    return Cause(rules.WHOLE_TABLE_STATISTIC if is_statistic else rules.AGGREGATED_BEFORE_JOIN, site)


def _unbounded(timing: Timing) -> Cause:
    read = timing.need.origin.read
    assert read is not None
    return Cause(rules.NO_UPPER_BOUND, joined_at(read))


_TESTS: tuple[Callable[[Timing], Cause | None], ...] = (
    _by_reason,
    _late_bound,
    _regrouped,
    _chosen_row,
    _fixed_bound,
    _pooled_early,
)


def cause_of(timing: Timing) -> Cause:
    return next(filter(None, (test(timing) for test in _TESTS)), None) or _unbounded(timing)
