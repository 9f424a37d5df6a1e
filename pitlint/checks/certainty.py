"""How sure a leak is: an error rests on declarations, a warning on an inference, a note on a doubt.

Example:
    SELECT s.sample_id, m.city,
        (SELECT COUNT(*) FROM orders o WHERE o.user_id = s.user_id) AS a,  -- error PIT002: declared events
        (SELECT COUNT(*) FROM tickets k WHERE k.user_id = s.user_id) AS b  -- warning PIT021: likely events
    FROM samples s
    LEFT JOIN merchants m ON m.merchant_id = s.merchant_id  -- note PIT021: likely a lookup
"""

from pitlint import names
from pitlint.checks.leak import SqlCause
from pitlint.findings import Severity
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Read, Reason
from pitlint.timeline.verdict import Timing, Verdict


def severity_of(analysis: Analysis, verdict: Verdict, timing: Timing, cause: SqlCause) -> Severity:
    origin = timing.dep.origin
    sure: Severity = "warning" if analysis.anchor.inferred else "error"
    read = origin.read
    if origin.inferred:
        return "warning"
    if read is None or origin.reason is not Reason.ROW:
        return sure
    if read.is_dated or (read.is_samples and analysis.config.samples.id):
        return sure
    if _is_doubtful(verdict, timing, cause):
        return "note"
    if read.is_samples:
        return sure
    return "warning" if _is_likely(analysis, read, timing, cause) else "note"


def _is_doubtful(verdict: Verdict, timing: Timing, cause: SqlCause) -> bool:
    dep, end, step = timing.dep, timing.end, timing.dep.step
    looks_ahead = timing.start is not None and not timing.start.literal and timing.start.offset.most >= 0
    if dep.needs_first_row and (end is None or end.literal) and not looks_ahead:
        # It leaks only for an entity whose first row comes after its sample.
        return True
    if (
        step
        and step.looks_back
        and step.order
        and not step.order.is_time
        and names.is_ordinal(step.order.name)
    ):
        return True
    if step and step.looks_back and dep.time_lost and not dep.is_argument:
        return True
    return cause.rule.is_doubtful is not None and cause.rule.is_doubtful(verdict, timing)


def _is_likely(analysis: Analysis, read: Read, timing: Timing, cause: SqlCause) -> bool:
    """Whether a table that nobody declared is events that leak, and not a lookup that never changes."""
    dep, evidence = timing.dep, analysis.evidence
    is_windowed = timing.start is not None and timing.start.site is not None and not timing.start.literal
    if cause.rule.proves_time or dep.mixes_samples or (is_windowed and dep.is_argument):
        return True
    is_limited = read.name in evidence.limited or _is_events_by_entity(read)
    own_ids = (column for column, _, _ in read.joins if names.is_own_id(read.name, column))
    if any((read.name, column) not in evidence.repeating for column in own_ids) and not _is_statistic(timing):
        return False
    if dep.step and dep.step.looks_back and not is_limited and _extends_the_samples(read):
        return False
    is_bounded_elsewhere = any(other.bounded and other.name == read.name for other in evidence.reads)
    if (
        not is_bounded_elsewhere
        and not _is_total_by_entity(read, timing)
        and _inherits_bound(analysis, read, set())
    ):
        return False
    return dep.is_argument or (
        is_limited and (timing.fixed_end is None or dep.is_aggregated or bool(read.joins))
    )


def _is_events_by_entity(read: Read) -> bool:
    """It has a row for each game or order, and yet meets the samples by team or customer alone."""
    to_samples = [column for column, other, _ in read.joins if other.is_samples]
    has_occasions = any(names.is_occasion_id(column) for column, _, _ in read.joins)
    return has_occasions and bool(to_samples) and all(map(names.is_entity_id, to_samples))


def _extends_the_samples(read: Read) -> bool:
    """It is joined on the sample's own id, and a window over earlier samples takes that to be one to one."""
    return any(
        other.is_samples and names.is_own_id(other.name, column) and not names.is_entity_id(column)
        for _, other, column in read.joins
    )


def _is_statistic(timing: Timing) -> bool:
    step = timing.dep.step
    return step is not None and not step.anchored and not step.keyed


def _is_total_by_entity(read: Read, timing: Timing) -> bool:
    """It is added up on its own, for each user or the like, which nobody does to a lookup."""
    step, select = timing.dep.step, read.site.node.parent_select
    is_alone = (
        step is not None and select is step.site.node.parent_select and not select.args.get("joins")
        if select
        else False
    )
    return is_alone and all(names.is_entity_id(column) for column, _, _ in read.joins)


def _inherits_bound(analysis: Analysis, read: Read, seen: set[Read]) -> bool:
    """Whether its rows are reached by key from a bounded row, as an order's items are from the order."""
    seen.add(read)
    has_time = bool(analysis.evidence.time_uses.get(read.name))
    is_limited = read.name in analysis.evidence.limited
    for _, parent, column in read.joins:
        if parent in seen:
            continue
        if parent.is_samples and not parent.bounded:
            if names.is_part_table(read.name) and not is_limited and not names.is_entity_id(column):
                return True
        elif parent.bounded or _inherits_bound(analysis, parent, seen):
            is_child = (
                names.is_own_id(parent.name, column) and not names.is_entity_id(column) and not is_limited
            )
            if not has_time or is_child or names.is_occasion_id(column):
                return True
    return False
