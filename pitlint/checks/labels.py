"""Telling labels from features, and finding a label that the features give away."""

from collections.abc import Iterator

from pitlint import names
from pitlint.checks import rules
from pitlint.checks.leak import Leak
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Reason
from pitlint.timeline.algebra.relations import Column, Value
from pitlint.timeline.algebra.terms import CLOCK, Var
from pitlint.timeline.verdict import Timing, Verdict


def is_label(analysis: Analysis, column: Column) -> bool:
    """Only the label may read the future. With none declared, a name that says so will do."""
    context = analysis.context
    if context.is_label(column.name):
        return True
    if not names.is_label(column.shown):
        return False
    if analysis.config.samples.labels:
        return any(context.is_label(home.column) for home in column.value.homes)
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


def threshold_leaks(verdict: Verdict, labels: list[Column], features: list[Column]) -> Iterator[Leak]:
    """A label that only compares features with constants can be read off those features."""
    for label in labels:
        tested = label.value.thresholds or ()
        matches = [[column for column in features if _tells(column, value)] for value in tested]
        if matches and all(matches) and label.site:
            columns = list(dict.fromkeys(column for found in matches for column in found))
            yield Leak(rules.LABEL_IN_FEATURE, "error", label.site, verdict, [], columns)


def overlap_leaks(verdict: Verdict, labels: list[Column], features: list[Column]) -> Iterator[Leak]:
    """With no cutoff between them, totals of the label's table run through the label's period."""
    tables = {name for label in labels for name in _dated_sources(verdict, label)}
    for column in features:
        for timing in sorted(map(verdict.timing, column.value.needs), key=Timing.order):
            need, read = timing.need, timing.need.origin.read
            is_open_ended = timing.fixed_end is None and not any(bound.var.timely for bound in need.upper)
            if (
                read
                and read.name in tables
                and need.counted
                and need.step
                and is_open_ended
                and not need.first
            ):
                site = next((site for site, needs in need.step.uses if need in needs), need.step.site)
                yield Leak(rules.LABEL_IN_FEATURE, "warning", site, verdict, [timing], [column])
                break


def _dated_sources(verdict: Verdict, label: Column) -> set[str]:
    """The tables whose recent rows decide a label, by their latest time or by a window from a date."""
    by_recency = any(value.var.timely for value in label.value.thresholds or ())
    timings = (
        verdict.timing(need)
        for need in label.value.needs
        if need.counted and need.origin.reason is Reason.ROW
    )
    return {
        read.name
        for timing in timings
        if (read := timing.need.origin.read) and (by_recency or timing.fixed_start)
    }


def _tells(column: Column, value: Value) -> bool:
    """Whether the column is the value, or the same time counted from elsewhere."""
    if _varying(value) and _varying(value) == _varying(column.value):
        return True
    if value.site is None or column.site is None or value.homes:
        return False
    return bool(column.site.node.unalias().unnest() == value.site.node.unnest())


def _varying(value: Value) -> set[Var]:
    roots = (var.root for var in (value.var, value.term.minus) if var)
    return {var for var in roots if not (var.fixed or var.anchor or var.horizon)}
