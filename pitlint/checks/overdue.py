"""From a value's late needs to the few that tell its story: one for each table."""

from typing import NamedTuple

from pitlint.checks import rules
from pitlint.checks.causes import Cause, cause_of, joined_at
from pitlint.checks.certainty import severity_of
from pitlint.findings import SEVERITIES, Severity
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Needs, Origin, Reason
from pitlint.timeline.algebra.terms import CLOCK
from pitlint.timeline.verdict import Timing, Verdict

# When one table taints a column in several ways, the first of these names it best.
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


class Overdue(NamedTuple):
    timing: Timing
    cause: Cause
    severity: Severity

    @property
    def is_about_samples(self) -> bool:
        origin = self.timing.need.origin
        return origin.reason is Reason.ROW and origin.read is not None and origin.read.is_samples


class Judge:
    def __init__(self, analysis: Analysis, verdict: Verdict, label_origins: set[Origin]) -> None:
        self._analysis, self._verdict, self._label_origins = analysis, verdict, label_origins
        self._judged: dict[Timing, Overdue] = {}

    def overdue(self, needs: Needs) -> list[Overdue]:
        by_table: dict[object, list[Overdue]] = {}
        for timing in self._late(needs):
            if timing not in self._judged:
                self._judged[timing] = self._judge(timing)
            by_table.setdefault(timing.need.origin.read or timing.need.origin, []).append(
                self._judged[timing]
            )
        found = [one for group in by_table.values() for one in _most_telling(group)]
        # Where samples are pooled together with their events, the events are the story.
        told = {one.timing.need.step for one in found if not one.is_about_samples and one.severity != "note"}
        return [one for one in found if not (one.is_about_samples and one.timing.need.step in told - {None})]

    def _late(self, needs: Needs) -> list[Timing]:
        late = self._verdict.overdue(needs)
        reasons = {(timing.need.origin.reason, timing.need.origin.read) for timing in late}
        # A row that has arrived is known, whatever time it speaks of.
        arrived = {need.origin.read for need in needs if need.origin.reason is Reason.LOAD}
        arrived -= {read for reason, read in reasons if reason is Reason.LOAD}

        counts_others = any(
            need.counted and need.origin.read and not need.origin.read.is_samples for need in needs
        )

        def matters(timing: Timing) -> bool:
            origin = timing.need.origin
            if (counts_others or not timing.need.counted) and _is_the_sample_time(timing):
                # A strict bound hides the rows of that time, but not the time that they are held against.
                return False
            if origin.reason is Reason.LABEL:
                # A column that was only named like the label, and is not what the output calls so, is none.
                return origin.read is not None or origin in self._label_origins
            starts_at_clock = timing.fixed_start is not None and timing.fixed_start.var is CLOCK
            is_told = starts_at_clock and (Reason.CLOCK, None) in reasons
            return origin.reason is not Reason.ROW or not (origin.read in arrived or is_told)

        return list(filter(matters, late + self._labels_with_no_delay(needs)))

    def _labels_with_no_delay(self, needs: Needs) -> list[Timing]:
        if self._analysis.config.samples.label_delay:
            return []
        labels = (self._verdict.timing(need) for need in needs if need.origin.reason is Reason.LABEL)
        return sorted((timing for timing in labels if timing.in_time), key=Timing.order)

    def _judge(self, timing: Timing) -> Overdue:
        analysis, need = self._analysis, timing.need
        cause, read = cause_of(timing), need.origin.read
        severity = "warning" if timing.in_time else severity_of(analysis, self._verdict, timing, cause)
        if read and need.origin.reason is Reason.ROW and not read.is_dated and not read.is_samples:
            is_doubt = severity == "note" and cause.rule is not rules.UNFINISHED_PERIOD
            is_timeless = cause.rule is rules.NO_UPPER_BOUND and not analysis.evidence.time_uses.get(
                read.name
            )
            if is_doubt or is_timeless:
                cause = Cause(rules.UNDATED_TABLE, joined_at(read))
        return Overdue(timing, cause, severity)


def _is_the_sample_time(timing: Timing) -> bool:
    origin, edges = timing.need.origin, (timing.start, timing.end)
    is_a_sample = origin.reason is Reason.ROW and origin.read is not None and origin.read.is_samples
    return is_a_sample and all(edge and not edge.offset.most for edge in edges)


def _most_telling(group: list[Overdue]) -> list[Overdue]:
    def rank(one: Overdue) -> tuple[int, int]:
        rule = one.cause.rule
        return -SEVERITIES.index(one.severity), _TELLING.index(rule) if rule in _TELLING else len(_TELLING)

    best = min(map(rank, group))
    return [one for one in group if rank(one) == best]
