"""Which output columns are labels. Only those may read the future.

Example:
    SELECT s.sample_id,
        (SELECT COUNT(*) FROM orders o WHERE o.user_id = s.user_id) AS label,
        (SELECT COUNT(*) FROM orders o WHERE o.user_id = s.user_id) AS orders  -- error PIT002
    FROM samples s
"""

from pitlint import names
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.relations import Column
from pitlint.timeline.algebra.terms import CLOCK
from pitlint.timeline.verdict import Verdict


def is_label(analysis: Analysis, column: Column) -> bool:
    """With no label declared, a name that says so will do."""
    context = analysis.context
    if context.is_label(column.name):
        return True
    if not names.is_label(column.shown):
        return False
    if analysis.config.samples.labels:
        return any(context.is_label(stored.column) for stored in column.value.lineage)
    analysis.evidence.assume(f"`{column.shown}` is the label.")
    return True


def labels_and_features(analysis: Analysis, verdict: Verdict) -> tuple[list[Column], list[Column]]:
    labels: list[Column] = []
    features: list[Column] = []
    for column in verdict.columns:
        # `now() AS loaded_at` records the run, and is neither.
        if column.value.var.root is not CLOCK or column.value.term.minus:
            (labels if is_label(analysis, column) else features).append(column)
    return labels, features
