"""Which rule a late dependency falls under, and which SQL is to blame. The first test to match decides.

Example:
    SELECT s.sample_id, COUNT(o.dt) AS orders
    FROM samples s
    LEFT JOIN orders o ON o.user_id = s.user_id
        AND o.dt < '2025-02-01'  -- error PIT001: blamed before the join, which has no bound either
    GROUP BY s.sample_id
"""

from collections.abc import Callable

from pitlint.checks.leak import SqlCause
from pitlint.checks.rules import aggregates, bounds, labels, tables, unchecked, windows
from pitlint.timeline.verdict import Timing

_TESTS: tuple[Callable[[Timing], SqlCause | None], ...] = (
    # These go by what is waited for, and leave only rows that have yet to happen.
    labels.label_read,
    tables.overwritten,
    unchecked.not_understood,
    bounds.clock_or_load,
    # These go by the shape of the query.
    bounds.late_bound,
    aggregates.mixes_samples,
    windows.chosen_row,
    bounds.fixed_bound,
    aggregates.aggregated_early,
)


def cause_of(timing: Timing) -> SqlCause:
    return next(filter(None, (test(timing) for test in _TESTS)), None) or bounds.unbounded(timing)
