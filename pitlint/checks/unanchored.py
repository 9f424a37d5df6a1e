"""What can be said about a result whose rows have no sample time."""

from collections.abc import Iterator

from pitlint import names
from pitlint.checks import rules
from pitlint.checks.causes import Cause, cause_of
from pitlint.checks.leak import Leak
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Reason
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.algebra.relations import Column
from pitlint.timeline.algebra.terms import ORIGIN
from pitlint.timeline.verdict import Timing, Verdict


def unanchored_leaks(analysis: Analysis, verdict: Verdict, features: list[Column]) -> Iterator[Leak]:
    keys = analysis.config.samples.keys
    homes = (home for column in verdict.columns for home in column.value.homes if home.read.is_samples)
    is_by_entity = any(names.is_id(home.column) or home.column in keys for home in homes)
    has_label = any(
        analysis.context.is_label(column.name) or column.name == "*" for column in verdict.columns
    )
    for column in features:
        for timing in verdict.overdue(column.value.needs):
            cause = _sample_time_lost(timing) if is_by_entity else None
            if (
                timing.need.origin.reason is Reason.LABEL
                and timing.need.origin.read
                and column.site
                and has_label
            ):
                cause = _label_used(timing, column.site)
            if cause is None and not analysis.is_anchored:
                cause = _window_over_dates(timing)
            if cause is not None:
                yield Leak(cause.rule, "warning", cause.site, verdict, [timing], [column])


def _label_used(timing: Timing, column: Site) -> Cause:
    step = timing.need.step
    is_joined_back = step is not None and step.site.node.parent_select is not column.node.parent_select
    return cause_of(timing) if is_joined_back else Cause(rules.LABEL_IN_FEATURE, column)


def _sample_time_lost(timing: Timing) -> Cause | None:
    """The samples were joined to a history, and then grouped by something that doesn't tell them apart."""
    need, read = timing.need, timing.need.origin.read
    is_history = need.regrouped or (need.counted and read and read.is_dated and not read.is_samples)
    return (
        Cause(rules.REGROUPED_SAMPLES, need.step.site)
        if is_history and need.step and need.step.keyed
        else None
    )


def _window_over_dates(timing: Timing) -> Cause | None:
    """Such a window can't be checked, though one between two fixed dates is all but surely wrong."""
    bound = timing.fixed_end or timing.fixed_start
    if (
        bound is None
        or bound.site is None
        or not timing.need.counted
        or timing.need.origin.reason is not Reason.ROW
    ):
        return None
    is_fixed = all(edge and edge.var is ORIGIN for edge in (timing.fixed_start, timing.fixed_end))
    return Cause(rules.FIXED_WINDOW if is_fixed else rules.NO_SAMPLE_TIME, bound.site)
