"""The leaks of one analysis: each cause once, with exactly the output columns that it taints."""

from collections.abc import Iterator

from msgspec import Struct
from sqlglot import exp

from pitlint.checks import rules
from pitlint.checks.causes import Cause, cause_of, joined_at
from pitlint.checks.certainty import severity_of
from pitlint.findings import SEVERITIES, Rule, Severity
from pitlint.timeline import Analysis, names
from pitlint.timeline.facts import Site
from pitlint.timeline.needs import Need, Needs, Read, Reason
from pitlint.timeline.relations import Column, Value
from pitlint.timeline.terms import CLOCK, ORIGIN
from pitlint.timeline.verdict import Timing, Verdict

# When one table taints a column in several ways, the first of these tells the story best.
_TELLING = (
    rules.SNAPSHOT_TABLE,
    rules.TARGET_ENCODING,
    rules.LABEL_IN_FEATURE,
    rules.CURRENT_VERSION,
    rules.LATEST_ROW_EVER,
    rules.FORWARD_ASOF,
    rules.FIXED_WINDOW,
    rules.FUTURE_BOUND,
    rules.WALL_CLOCK,
    rules.REGROUPED_SAMPLES,
    rules.WHOLE_TABLE_STATISTIC,
    rules.FORWARD_WINDOW,
    rules.AGGREGATED_BEFORE_JOIN,
    rules.UNFINISHED_PERIOD,
    rules.NO_UPPER_BOUND,
)


class Leak(Struct, eq=False):
    rule: Rule
    severity: Severity
    site: Site
    """The cause: a predicate, join, frame or aggregate."""
    verdict: Verdict
    timings: list[Timing] = []
    """The needs that are not known in time. Empty for a label that is a threshold on a feature."""
    columns: list[Column] = []
    """Empty when only the set of rows depends on the future."""

    @property
    def read(self) -> Read | None:
        return self.timings[0].need.origin.read if self.timings else None


def find_leaks(analysis: Analysis) -> list[Leak]:
    merged: dict[tuple[Rule, Severity, int], Leak] = {}
    for verdict in analysis.verdicts:
        for leak in _Search(analysis, verdict).leaks():
            known = merged.setdefault((leak.rule, leak.severity, id(leak.site.node)), leak)
            if known is not leak:
                known.timings += leak.timings
                known.columns += leak.columns
    return list(merged.values())


def is_label(analysis: Analysis, column: Column) -> bool:
    """Only the label may read the future. With none declared, a name that says so will do."""
    if analysis.context.is_label(column.name):
        return True
    is_copy = any(analysis.context.is_label(home.column) for home in column.value.homes)
    if names.is_label(column.shown) and (is_copy or not analysis.config.samples.labels):
        if not is_copy:
            analysis.evidence.assume(f"`{column.shown}` is the label.")
        return True
    return False


class _Search:
    def __init__(self, analysis: Analysis, verdict: Verdict) -> None:
        self._analysis, self._verdict = analysis, verdict
        self._labels = [column for column in verdict.columns if is_label(analysis, column)]
        self._features = [c for c in verdict.columns if c not in self._labels and not _is_run_stamp(c.value)]
        self._label_needs = {need for column in self._labels for need in column.value.needs}
        self._label_origins = {need.origin for need in self._label_needs}
        self._judged: dict[Timing, Leak | None] = {}

    def leaks(self) -> Iterator[Leak]:
        yield from self._thresholds()
        if self._verdict.time is None:
            yield from self._unanchored()
            return
        found = [leak for column in self._features for leak in self._of_column(column)]
        yield from found
        reported = {
            t.need.origin.read or t.need.origin
            for leak in found
            if leak.severity != "note"
            for t in leak.timings
        }
        # Where a cause taints a column, its effect on the rows is part of the same finding.
        reported |= {
            need.origin.read
            for column in {c for leak in found if leak.severity != "note" for c in leak.columns}
            for need in column.value.needs
            if not self._verdict.timing(need).in_time and need.origin.read and need.origin.read.is_samples
        }
        yield from (
            leak for leak in self._of_rows() if (leak.read or leak.timings[0].need.origin) not in reported
        )

    def _overdue(self, needs: Needs) -> list[Leak]:
        """One leak for each table, or other origin, that is not known in time."""
        verdict = self._verdict
        late = verdict.overdue(needs) + self._labels_with_no_delay(needs)
        loaded = {need.origin.read for need in needs if need.origin.reason is Reason.LOAD}
        loaded -= {timing.need.origin.read for timing in late if timing.need.origin.reason is Reason.LOAD}
        reads_clock = any(timing.need.origin.reason is Reason.CLOCK for timing in late)
        by_origin: dict[object, list[Leak]] = {}
        for timing in late:
            origin = timing.need.origin
            starts_at_clock = timing.fixed_start is not None and timing.fixed_start.var is CLOCK
            if origin.reason is Reason.ROW and (origin.read in loaded or (reads_clock and starts_at_clock)):
                continue
            if origin.reason is Reason.LABEL and origin.read is None and origin not in self._label_origins:
                # Only its name made it look like the label.
                continue
            by_origin.setdefault(origin.read or origin, []).append(self._leak(timing))
        found = [leak for leaks in by_origin.values() for leak in _most_telling(leaks)]
        # Where samples are pooled together with their events, the events are the story.
        told = {
            leak.timings[0].need.step
            for leak in found
            if not _is_about_samples(leak) and leak.severity != "note"
        }
        return [
            leak
            for leak in found
            if not (_is_about_samples(leak) and leak.timings[0].need.step in told - {None})
        ]

    def _labels_with_no_delay(self, needs: Needs) -> list[Timing]:
        if self._analysis.config.samples.label_delay:
            return []
        labels = (self._verdict.timing(need) for need in needs if need.origin.reason is Reason.LABEL)
        return [timing for timing in labels if timing.in_time]

    def _leak(self, timing: Timing) -> Leak:
        cause = cause_of(timing)
        severity = "warning" if timing.in_time else severity_of(self._analysis, self._verdict, timing, cause)
        read = timing.need.origin.read
        if read and timing.need.origin.reason is Reason.ROW and not read.is_dated and not read.is_samples:
            is_timeless = not self._analysis.evidence.time_uses.get(read.name) and not timing.need.regrouped
            if (severity == "note" and cause.rule is not rules.UNFINISHED_PERIOD) or (
                is_timeless and cause.rule is rules.NO_UPPER_BOUND
            ):
                cause = Cause(rules.UNDATED_TABLE, joined_at(read))
        return Leak(cause.rule, severity, cause.site, self._verdict, [timing])

    def _of_column(self, column: Column) -> Iterator[Leak]:
        needs = column.value.needs
        if not self._uses_cutoff:
            needs = frozenset(need for need in needs if need.counted or need.origin.reason is Reason.CLOCK)
        subjects = {need.origin.read for need in needs if need.counted}
        for leak in self._overdue(needs):
            need = leak.timings[0].need
            only_multiplies = need.pooled and not need.first and bool(subjects) and leak.read not in subjects
            if leak.rule is rules.NO_UPPER_BOUND and only_multiplies:
                leak.rule = rules.FUTURE_FAN_OUT
            if need.origin.inferred and any(
                home.column == need.origin.column and not home.formula for home in column.value.homes
            ):
                # It is only carried along, perhaps for the record.
                leak.severity = "note"
            if leak.rule is rules.LABEL_IN_FEATURE and column.site:
                leak.site = column.site
            if leak.rule is rules.LATE_COLUMN and leak.read and leak.site.node is joined_at(leak.read).node:
                leak.site = _first_use(leak.read, need.origin.column) or leak.site
            if not (leak.severity == "note" and only_multiplies):
                leak.columns = [column]
                yield leak

    @property
    def _uses_cutoff(self) -> bool:
        """A staging query that never mentions a declared cutoff is bounded where it is used, not here."""
        time = self._verdict.time
        return bool(
            time and (not time.var.fixed or time.var is ORIGIN or self._analysis.evidence.cutoff_votes)
        )

    def _of_rows(self) -> Iterator[Leak]:
        relation = self._verdict.result.relation
        of_label = {(need.origin, need.step) for need in self._label_needs}
        for needs, rule in (
            (relation.rows, rules.FUTURE_SAMPLE_FILTER),
            (relation.copies, rules.FUTURE_FAN_OUT),
        ):
            # Dropping samples that have no label, or joining the label on, is not a leak.
            others = frozenset(need for need in needs if (need.origin, need.step) not in of_label)
            for leak in self._overdue(others) if self._uses_cutoff else ():
                if leak.severity != "note":
                    is_unchecked = leak.rule is rules.UNCHECKED_QUERY
                    yield Leak(
                        leak.rule if is_unchecked else rule,
                        leak.severity,
                        leak.site,
                        self._verdict,
                        leak.timings,
                    )

    def _thresholds(self) -> Iterator[Leak]:
        """A label that only compares features with constants can be read off those features."""
        for label in self._labels:
            matches = [self._features_equal_to(value) for value in label.value.thresholds or ()]
            if matches and all(matches) and label.site:
                columns = list(dict.fromkeys(column for found in matches for column in found))
                yield Leak(rules.LABEL_IN_FEATURE, "error", label.site, self._verdict, [], columns)

    def _features_equal_to(self, value: Value) -> list[Column]:
        def varying(one: Value) -> set[object]:
            return {
                var.root
                for var in (one.var, one.term.minus)
                if var and not var.fixed and not var.root.anchor and not var.horizon
            }

        wanted = varying(value)
        text = value.site.node.unnest() if value.site and not value.homes else None
        return [
            column
            for column in self._features
            if (wanted and varying(column.value) == wanted)
            or (column.site and column.site.node.unalias().unnest() == text)
        ]

    def _unanchored(self) -> Iterator[Leak]:
        """With no sample time, a window over dates can't be checked; a fixed one is all but surely wrong."""
        analysis = self._analysis
        for column in self._features:
            for need in column.value.needs:
                timing = self._verdict.timing(need)
                bound = timing.fixed_end or timing.fixed_start
                if (
                    need.step
                    and need.step.keyed
                    and self._is_joined_history(need)
                    and self._groups_by_sample_keys
                ):
                    yield Leak(
                        rules.REGROUPED_SAMPLES, "warning", need.step.site, self._verdict, [timing], [column]
                    )
                elif (
                    need.counted
                    and need.origin.reason is Reason.ROW
                    and bound
                    and bound.site
                    and not analysis.is_anchored
                ):
                    is_fixed = all(
                        edge and edge.var is ORIGIN for edge in (timing.fixed_start, timing.fixed_end)
                    )
                    rule = rules.FIXED_WINDOW if is_fixed else rules.NO_SAMPLE_TIME
                    yield Leak(rule, "warning", bound.site, self._verdict, [timing], [column])

    def _is_joined_history(self, need: Need) -> bool:
        read = need.origin.read
        return need.regrouped or (need.counted and read is not None and read.is_dated and not read.is_samples)

    @property
    def _groups_by_sample_keys(self) -> bool:
        homes = (
            home for column in self._verdict.columns for home in column.value.homes if home.read.is_samples
        )
        return any(
            names.is_id(home.column) or home.column in self._analysis.config.samples.keys for home in homes
        )


def _is_about_samples(leak: Leak) -> bool:
    origin = leak.timings[0].need.origin
    return origin.reason is Reason.ROW and origin.read is not None and origin.read.is_samples


def _is_run_stamp(value: Value) -> bool:
    """`now() AS loaded_at` records the run; it isn't a feature."""
    return value.var.root is CLOCK and value.term.minus is None


def _most_telling(leaks: list[Leak]) -> list[Leak]:
    def rank(leak: Leak) -> tuple[int, int]:
        telling = _TELLING.index(leak.rule) if leak.rule in _TELLING else len(_TELLING)
        return -SEVERITIES.index(leak.severity), telling

    best = min(map(rank, leaks))
    return [leak for leak in leaks if rank(leak) == best]


def _first_use(read: Read, name: str) -> Site | None:
    """Where a table's column is first named: in its own SELECT, or else anywhere in the statement."""
    table = read.site.node
    for region in (table.parent_select, table.root()):
        for column in region.find_all(exp.Column, bfs=False) if region else ():
            if column.name.lower() == name:
                return Site(column, read.site.script)
    return None
