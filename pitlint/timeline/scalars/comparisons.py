"""The difference constraint that a comparison gives, whether of two times, of a span or of row numbers.

An age of at most 30 days bounds the order from below only: later orders have a negative age.

    SELECT o.amount FROM samples s JOIN orders o USING (user_id) WHERE s.ts - o.ts <= INTERVAL 30 DAY
    -- amount: orders [t-30d, +inf)
"""

from pitlint import names
from pitlint.durations import ZERO, Duration
from pitlint.timeline.algebra.facts import Edge, Site, at_most
from pitlint.timeline.algebra.relations import Ordinal, Value
from pitlint.timeline.algebra.terms import Term
from pitlint.timeline.scalars.arithmetic import as_time, number_of, unit_of
from pitlint.timeline.scope import Scope


def bounds_of(scope: Scope, low: Value, high: Value, site: Site, strict: bool) -> tuple[Edge, ...]:
    """The bound that `low <= high` puts on times, if it is about times."""
    if low.ordinal and high.ordinal and low.ordinal.window is high.ordinal.window:
        return _ordinal_edges(low.ordinal, high.ordinal, site, strict)
    if low.term.minus or high.term.minus:
        return _span_edges(scope, low, high, site, strict)
    if names.is_id(low.var.name) and not low.var.is_time:
        return ()
    if not (low.var.is_time or high.var.is_time) and any(
        side.constant or side.var.fixed for side in (low, high)
    ):
        return ()
    lower, higher = as_time(low, high.term.unit).term, as_time(high, low.term.unit).term
    if higher.is_far_future or lower.var is higher.var or _differ_in_units(lower, higher):
        return ()
    return (at_most(lower, higher, site, strict=strict),)


def _ordinal_edges(low: Ordinal, high: Ordinal, site: Site, strict: bool) -> tuple[Edge, ...]:
    """`b.rn = a.rn - 1` joins a row to the one before it."""
    gap = low.shift - high.shift + strict
    earlier, later = (high, low) if low.descending else (low, high)
    return (at_most(earlier.time, later.time, site, strict=gap > 0),) if gap >= 0 else ()


def _differ_in_units(one: Term, other: Term) -> bool:
    """Epoch seconds against epoch milliseconds compare as numbers, not as times."""
    if one.unit is None or other.unit is None or one.var.source or other.var.source:
        return False
    return one.unit != other.unit and not (one.var.fixed or other.var.fixed)


def _span_edges(scope: Scope, low: Value, high: Value, site: Site, strict: bool) -> tuple[Edge, ...]:
    is_capped = low.term.minus is not None
    span, limit = (low.term, high) if is_capped else (high.term, low)
    assert span.minus is not None
    unit = unit_of(span, scope.context.timestamp_step)
    number = number_of(limit)
    size: Duration | None = limit.interval if number is None else unit.times(number)
    if size is None and not is_capped and limit.var.fixed:
        size = ZERO
    if size is None:
        return ()
    if span.rounded:
        # A span cut to whole units, toward zero, hides up to one unit of its size.
        if strict:
            size, strict = (size.minus(unit) if is_capped else size.plus(unit)), False
        if size.most >= 0 if is_capped else size.most <= 0:
            size, strict = (size.plus(unit) if is_capped else size.minus(unit)), True
    later, earlier = Term(span.var, span.offset), Term(span.minus, size)
    smaller, larger = (later, earlier) if is_capped else (earlier, later)
    return (at_most(smaller, larger, site, strict=strict),)
