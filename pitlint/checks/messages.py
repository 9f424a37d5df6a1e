"""What each rule says: the consequence, a few words under the cause, and what to do."""

import shlex
from collections.abc import Callable
from typing import NamedTuple

from pitlint.checks import rules
from pitlint.checks.leak import Leak
from pitlint.findings import Rule
from pitlint.timeline import Analysis
from pitlint.timeline.algebra.dependencies import Reason
from pitlint.timeline.algebra.terms import ORIGIN, literal_text
from pitlint.timeline.display import signed, window_text


class Wording(NamedTuple):
    message: str
    label: str
    help: str


class _Story:
    """The names that a leak's wording uses."""

    def __init__(self, analysis: Analysis, leak: Leak) -> None:
        self.analysis, self.leak = analysis, leak
        self.timing = leak.timings[0] if leak.timings else None
        read, anchor = leak.read, analysis.anchor
        self.table = read.name if read else "the table"
        self.time = f"{self.table}.{analysis.table_times.get(self.table) or '<time>'}"
        self.column = self.timing.need.origin.column if self.timing else ""
        self.anchor = anchor.cutoff or f"{anchor.table}.{anchor.time}"
        self.bound = f"`{self.time} {analysis.config.bound} {self.anchor}`"
        self.window = window_text(self.timing) if self.timing else ""
        self.overshoot = signed(self.timing.end.offset).lstrip("+") if self.timing and self.timing.end else ""


def next_command(analysis: Analysis, leak: Leak | None, command: str = "lint") -> str:
    """The command that supplies the missing sample time, with whatever the SQL suggests filled in."""
    start = f"pitlint {command} {shlex.quote(analysis.script.path)}"
    end = leak.timings[0].fixed_end if leak else None
    if command == "fix":
        return f"`{start} --cutoff :event_time` for one entity, or `{start} --samples TABLE --time COLUMN`"
    cutoff = shlex.quote(literal_text(end.offset)) if end and end.var is ORIGIN else "NAME_OR_DATE"
    return f"`{start} --samples TABLE --time COLUMN`, or for one prediction time `{start} --cutoff {cutoff}`"


def _fixed_window(story: _Story) -> Wording:
    anchored = story.leak.verdict.time is not None
    command = next_command(story.analysis, story.leak, "fix")
    return Wording(
        f"Every sample reads `{story.table}` over the same dates, {story.window}, "
        "so early samples see later rows",
        "the same for every sample",
        f"End the window at the sample time: {story.bound}. `pitlint fix` rewrites it."
        if anchored
        else f"Say when the prediction is made, and get the fix: run {command}.",
    )


def _no_upper_bound(story: _Story) -> Wording:
    return Wording(
        f"Nothing stops `{story.table}` at the sample time, so later rows are read",
        "no upper bound holds for every row",
        f"Add {story.bound}, outside any OR.",
    )


def _future_bound(story: _Story) -> Wording:
    reach = (
        f"up to {story.overshoot} after"
        if story.overshoot.strip("?")
        else "after"
        if story.overshoot
        else "at"
    )
    return Wording(
        f"`{story.table}` is read {reach} the sample time",
        "ends too late",
        f"End it {'at' if story.analysis.config.bound == '<=' else 'before'} `{story.anchor}`. "
        "If this is the label, name it with `--label`; if the prediction is made later, "
        "say so with `--offset`.",
    )


def _wall_clock(story: _Story) -> Wording:
    return Wording(
        "The wall clock is the day the table is built, not the day of the sample",
        "later than every sample",
        f"Use `{story.anchor}` in its place.",
    )


def _aggregated_before_join(story: _Story) -> Wording:
    return Wording(
        f"`{story.table}` is totalled over all time before it meets the samples",
        "includes rows after the sample",
        f"Join the samples first, with {story.bound}, and group by the sample.",
    )


def _regrouped_samples(story: _Story) -> Wording:
    return Wording(
        "Rows that were bounded for different samples are pooled, so early samples see what later ones read",
        "mixes sample times",
        f"Add `{story.anchor}` to these keys, and to the join that brings the result back.",
    )


def _future_fan_out(story: _Story) -> Wording:
    what = "the rows that are added up" if story.leak.columns else "samples"
    return Wording(
        f"Later rows of `{story.table}` multiply {what}",
        "repeats each row once for every match, later ones too",
        f"Add {story.bound}, or aggregate each table in its own subquery.",
    )


def _whole_table_statistic(story: _Story) -> Wording:
    return Wording(
        "A statistic is taken over rows of all times, later ones included",
        "covers the future too",
        "Take it over earlier rows only (ORDER BY time, with a trailing frame), within one sample time, "
        "or fit it on the training rows in the model's pipeline.",
    )


def _forward_window(story: _Story) -> Wording:
    return Wording(
        "This window reaches rows that come later in time",
        "looks ahead",
        "Order by ascending time, and end the frame at CURRENT ROW or before.",
    )


def _forward_asof(story: _Story) -> Wording:
    return Wording(
        f"This ASOF join takes the next row of `{story.table}`, not the last one",
        "looks ahead",
        f"Turn the comparison round: {story.bound}.",
    )


def _latest_row_ever(story: _Story) -> Wording:
    return Wording(
        f"This picks the latest row of `{story.table}` ever, which is usually later than the sample",
        "chooses among later rows too",
        f"Pick the latest row with {story.bound}, for each sample.",
    )


def _current_version(story: _Story) -> Wording:
    return Wording(
        f"This takes today's version of `{story.table}`, not the one that was valid at the sample time",
        "valid now, not then",
        f"Join on {story.bound} and `({story.column} IS NULL OR {story.column} > {story.anchor})`.",
    )


def _unfinished_period(story: _Story) -> Wording:
    return Wording(
        f"`{story.table}` is read to the end of a period that is not over at the sample time",
        "includes the sample's own day, hour or month",
        "Stop at the last finished period (`<` on the truncated times), or compare the exact times.",
    )


def _not_yet_loaded(story: _Story) -> Wording:
    declared = story.leak.read.declared if story.leak.read else None
    arrival = f"{story.table}.{declared.available_at}" if declared and declared.available_at else story.time
    delay = f" + {declared.delay}" if declared and declared.delay else ""
    return Wording(
        f"Rows of `{story.table}` are read that had happened, but had not arrived, by the sample time",
        "ignores when rows arrive",
        f"Add `{arrival}{delay} <= {story.anchor}`.",
    )


def _late_column(story: _Story) -> Wording:
    declared = story.leak.read.declared.known_at if story.leak.read else {}
    known = {column.lower(): time for column, time in declared.items()}.get(story.column, story.column)
    is_guess = story.timing is not None and story.timing.need.origin.inferred
    return Wording(
        f"`{story.table}.{story.column}` {'seems to be' if is_guess else 'is'} written after its row, "
        "so its value may come from after the sample",
        "not known yet",
        "It is overwritten in place; read it from a history table instead."
        if known == "never"
        else f"Read it as `CASE WHEN {known} <= {story.anchor} THEN {story.column} END`.",
    )


def _snapshot_table(story: _Story) -> Wording:
    return Wording(
        f"`{story.table}` holds today's state, which past samples could not have seen",
        "has no history",
        "Use dated copies of it, joined as of the sample time, or leave these features out.",
    )


def _label_in_feature(story: _Story) -> Wording:
    if story.timing is None:
        return Wording(
            "The label is a threshold on a feature, so the model only has to find the threshold",
            "decided by a feature",
            "Work out the features before a cutoff and the label after it, or drop the feature.",
        )
    if story.timing.need.origin.reason is Reason.ROW:
        return Wording(
            f"Features add up `{story.table}` to the end of the data, through the label's own period",
            "includes the label's period",
            "Work out the features before a cutoff, and the label after it.",
        )
    return Wording(
        f"A feature is computed from its own sample's label, `{story.column}`",
        "reads the label",
        "Remove it. If it is another label, name it with `--label`.",
    )


def _target_encoding(story: _Story) -> Wording:
    return Wording(
        f"The label `{story.column}` is pooled over rows that include this sample, or later ones",
        "includes labels not known yet",
        "Use only the labels of earlier samples whose `label_delay` has passed.",
    )


def _unripe_label(story: _Story) -> Wording:
    delay = story.analysis.config.samples.label_delay
    if delay is None:
        return Wording(
            f"Earlier samples' `{story.column}` is used, and no `label_delay` says how soon it is known",
            "assumes that a label is known at once",
            "Set `samples.label_delay` in the config (`0s` if labels really are known at once).",
        )
    return Wording(
        f"Earlier samples' `{story.column}` is used before it is known, which takes {delay}",
        "includes labels that are not ripe",
        f"Take labels only from samples that are at least {delay} older.",
    )


def _future_sample_filter(story: _Story) -> Wording:
    return Wording(
        f"Samples are kept or dropped on what `{story.table}` says after their time",
        "decides which samples there are",
        f"Choose samples on what was known then ({story.bound}), or use a LEFT JOIN.",
    )


def _undated_table(story: _Story) -> Wording:
    verb = (
        "is aggregated with no bound on time"
        if story.leak.severity != "note"
        else "is taken to be unchanging"
    )
    return Wording(
        f"`{story.table}` {verb}; nothing says when its rows became known",
        "not declared",
        f'Under `[tables."{story.table}"]`, give its `time`, or `kind = "static"` or `"snapshot"`.',
    )


def _no_sample_time(story: _Story) -> Wording:
    return Wording(
        f"`{story.table}` is aggregated over {story.window}, with no sample time to check that against",
        "relative to which prediction time?",
        f"Run {next_command(story.analysis, story.leak)}.",
    )


def _unchecked_query(story: _Story) -> Wording:
    return Wording(
        "This part of the query can't be analysed, so what it reads is unknown",
        "not understood",
        "Check the query by running it: `pitlint verify`.",
    )


_WORDINGS: dict[Rule, Callable[[_Story], Wording]] = {
    rules.FIXED_WINDOW: _fixed_window,
    rules.NO_UPPER_BOUND: _no_upper_bound,
    rules.FUTURE_BOUND: _future_bound,
    rules.WALL_CLOCK: _wall_clock,
    rules.AGGREGATED_BEFORE_JOIN: _aggregated_before_join,
    rules.REGROUPED_SAMPLES: _regrouped_samples,
    rules.FUTURE_FAN_OUT: _future_fan_out,
    rules.WHOLE_TABLE_STATISTIC: _whole_table_statistic,
    rules.FORWARD_WINDOW: _forward_window,
    rules.FORWARD_ASOF: _forward_asof,
    rules.LATEST_ROW_EVER: _latest_row_ever,
    rules.CURRENT_VERSION: _current_version,
    rules.UNFINISHED_PERIOD: _unfinished_period,
    rules.NOT_YET_LOADED: _not_yet_loaded,
    rules.LATE_COLUMN: _late_column,
    rules.SNAPSHOT_TABLE: _snapshot_table,
    rules.LABEL_IN_FEATURE: _label_in_feature,
    rules.TARGET_ENCODING: _target_encoding,
    rules.UNRIPE_LABEL: _unripe_label,
    rules.FUTURE_SAMPLE_FILTER: _future_sample_filter,
    rules.UNDATED_TABLE: _undated_table,
    rules.NO_SAMPLE_TIME: _no_sample_time,
    rules.UNCHECKED_QUERY: _unchecked_query,
}


def wording(analysis: Analysis, leak: Leak) -> Wording:
    story = _Story(analysis, leak)
    found = _WORDINGS[leak.rule](story)
    return found._replace(message=found.message + _inference(story))


def _inference(story: _Story) -> str:
    """A warning names the inference that it rests on."""
    leak, read = story.leak, story.leak.read
    if leak.severity != "warning" or leak.rule in (
        rules.UNDATED_TABLE,
        rules.NO_SAMPLE_TIME,
        rules.LABEL_IN_FEATURE,
    ):
        return ""
    if leak.verdict.time is None:
        return " (assuming that samples have different times)"
    guesses = [f"`{story.anchor}` is the sample time"] if story.analysis.anchor.inferred else []
    if read and not read.is_dated and not read.is_samples and leak.rule is not rules.LATE_COLUMN:
        has_time = story.analysis.table_times.get(read.name)
        guesses.append(
            f"`{story.time}` dates its rows" if has_time else f"`{read.name}` gains rows over time"
        )
    return f" (assuming that {' and '.join(guesses)})" if guesses else ""
