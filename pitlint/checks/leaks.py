"""The leaks of one analysis: each cause once, with exactly the output columns that it taints."""

from collections.abc import Iterator

from sqlglot import exp

from pitlint.checks import rules
from pitlint.checks.causes import joined_at
from pitlint.checks.labels import labels_and_features, overlap_leaks, threshold_leaks
from pitlint.checks.leak import Leak
from pitlint.checks.overdue import Judge, Overdue
from pitlint.checks.unanchored import unanchored_leaks
from pitlint.findings import Rule, Severity
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Needs, Read, Reason
from pitlint.timeline.algebra.facts import Site
from pitlint.timeline.algebra.relations import Column, needs_of
from pitlint.timeline.algebra.terms import ORIGIN
from pitlint.timeline.verdict import Verdict


def find_leaks(analysis: Analysis) -> list[Leak]:
    merged: dict[tuple[Rule, Severity, int], Leak] = {}
    for verdict in analysis.verdicts:
        for leak in _leaks_of(analysis, verdict):
            known = merged.setdefault((leak.rule, leak.severity, id(leak.site.node)), leak)
            if known is not leak:
                known.timings += leak.timings
                known.columns += leak.columns
    return list(merged.values())


def _leaks_of(analysis: Analysis, verdict: Verdict) -> Iterator[Leak]:
    labels, features = labels_and_features(analysis, verdict)
    thresholds = list(threshold_leaks(verdict, labels, features))
    given_away = [column for leak in thresholds for column in leak.columns]
    yield from thresholds
    if verdict.time is None or verdict.is_at_the_end:
        yield from overlap_leaks(verdict, labels, [column for column in features if column not in given_away])
    if verdict.time is None:
        yield from unanchored_leaks(analysis, verdict, features)
        return
    label_needs = needs_of([column.value for column in labels])
    judge = Judge(analysis, verdict, {need.origin for need in label_needs})
    # A staging query that never mentions the cutoff is bounded where it is used; only its totals can't be.
    is_staging = (
        verdict.time.var.fixed and verdict.time.var is not ORIGIN and not analysis.evidence.cutoff_votes
    )
    told: set[object] = set()
    for column in features:
        needs = column.value.needs
        if is_staging:
            needs = frozenset(need for need in needs if need.counted or need.origin.reason is Reason.CLOCK)
        leaks = [leak for one in judge.overdue(needs) if (leak := _in_column(verdict, column, one))]
        yield from leaks
        failing = [timing.need.origin for leak in leaks if leak.severity != "note" for timing in leak.timings]
        told.update(origin.read or origin for origin in failing)
        if failing:
            told.update(
                read
                for timing in verdict.overdue(needs)
                if (read := timing.need.origin.read) and read.is_samples
            )
    if not is_staging:
        # Where a cause taints a column, its effect on the rows is part of that finding.
        leaks = _in_rows(verdict, judge, label_needs)
        yield from (leak for leak in leaks if (leak.read or leak.timings[0].need.origin) not in told)


def _in_column(verdict: Verdict, column: Column, one: Overdue) -> Leak | None:
    need, (rule, site), severity = one.timing.need, one.cause, one.severity
    origin = need.origin
    subjects = {other.origin.read for other in column.value.needs if other.counted}
    if need.pooled and not need.first and subjects and origin.read not in subjects:
        # None of its values is read; its rows only repeat those of another table.
        if severity == "note":
            return None
        rule = rules.FUTURE_FAN_OUT if rule is rules.NO_UPPER_BOUND else rule
    if origin.inferred and any(
        home.column == origin.column and not home.formula for home in column.value.homes
    ):
        # It is only carried along, perhaps for the record.
        severity = "note"
    if rule is rules.LABEL_IN_FEATURE:
        site = column.site or site
    if rule is rules.LATE_COLUMN and origin.read and site.node is joined_at(origin.read).node:
        site = _first_use(origin.read, origin.column) or site
    return Leak(rule, severity, site, verdict, [one.timing], [column])


def _in_rows(verdict: Verdict, judge: Judge, label_needs: Needs) -> list[Leak]:
    relation = verdict.result.relation
    # Dropping the samples that have no label, or joining the label on, is no leak.
    of_label = {(need.origin, need.step) for need in label_needs}
    of_label |= {
        (need.origin, None)
        for need in relation.rows
        if need.origin.reason is Reason.LABEL and not need.pooled
    }
    effects = (relation.rows, rules.FUTURE_SAMPLE_FILTER), (relation.copies, rules.FUTURE_FAN_OUT)
    return [
        Leak(
            cause.rule if cause.rule is rules.UNCHECKED_QUERY else rule,
            severity,
            cause.site,
            verdict,
            [timing],
        )
        for needs, rule in effects
        for timing, cause, severity in judge.overdue(
            frozenset(n for n in needs if (n.origin, n.step) not in of_label)
        )
        if severity != "note"
    ]


def _first_use(read: Read, name: str) -> Site | None:
    """Where a table's column is first named: in its own SELECT, or else anywhere in the statement."""
    table = read.site.node
    for region in (table.parent_select, table.root()):
        for column in region.find_all(exp.Column, bfs=False) if region else ():
            if column.name.lower() == name:
                return Site(column, read.site.script)
    return None
