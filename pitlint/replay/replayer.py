"""Running a script on the full data, and on the data as it stood."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from pitlint.engines.quoting import identifier
from pitlint.replay.anchors import Anchor
from pitlint.replay.checkpoints import Checkpoint
from pitlint.replay.rewinding import CLOCK, Cause, Labels, Rewinder
from pitlint.replay.stages import Stage

OWN_VIEW = "pitlint_own_{}"
LABEL_MARKER = "pitlint_label_{}_"


class Inputs(NamedTuple):
    """The rows to start from, for each table: all of them, or those that the checked samples need."""

    views: Mapping[str, str]
    only_checked: str | None = None
    """The sample table, if each replay can do without the other samples."""


class Replayer(NamedTuple):
    stage: Stage
    anchor: Anchor
    statements: Sequence[str]
    rewinders: Mapping[str, Rewinder]
    own_views: Mapping[str, str]
    """For a table that is read both as samples and as events, the view that gives the samples."""
    defined_labels: Labels | None
    """The labels of samples that the script itself defines."""
    outputs: Sequence[str]

    @property
    def causes(self) -> list[Cause]:
        causes = [cause for rewinder in self.rewinders.values() for cause in rewinder.causes]
        causes += [Cause("labels")] if self.defined_labels else []
        return [*causes, CLOCK] if self.stage.may_read_clock and not self.anchor.is_counter else causes

    def today(self, inputs: Inputs, checkpoints: Sequence[Checkpoint]) -> pa.Table:
        """The checked rows as the script builds them now."""
        return self._run(inputs._replace(only_checked=None), checkpoints, ())

    def then(self, inputs: Inputs, checkpoint: Checkpoint, causes: Collection[Cause]) -> pa.Table:
        """One checkpoint's rows, with `causes` wound back to its moment."""
        return self._run(inputs, [checkpoint], causes)

    def disguise_labels(self) -> None:
        for labels in (self.defined_labels, *(rewinder.labels for rewinder in self.rewinders.values())):
            if labels:
                labels.disguise()

    def _run(self, inputs: Inputs, checkpoints: Sequence[Checkpoint], causes: Collection[Cause]) -> pa.Table:
        stage, checkpoint = self.stage, checkpoints[0]
        shown = {}
        for name, rewinder in self.rewinders.items():
            rows = inputs.views[name]
            if name == inputs.only_checked and rewinder.own_time:
                rows = f"(SELECT * FROM {rows} WHERE {checkpoint.holds(rewinder.own_time)}) AS checked"
            shown[name] = rewinder.then(rows, checkpoint, causes, with_own=name not in self.own_views)
            if name in self.own_views:
                own = rewinder.then(rows, checkpoint, causes, with_own=True)
                stage.engine.define(self.own_views[name], stage.own_sql(own))
        statements = [self._with_labels(statement, checkpoint, causes) for statement in self.statements]
        query = stage.run(statements, shown, checkpoint.moment if CLOCK in causes else None)
        return stage.engine.fetch(self.anchor.rows_at(query, checkpoints))

    def _with_labels(self, statement: str, checkpoint: Checkpoint, causes: Collection[Cause]) -> str:
        labels = self.defined_labels
        for number, column in enumerate(labels.columns if labels else ()):
            value = (
                labels.then(column, checkpoint)
                if labels and Cause("labels") in causes
                else identifier(column)
            )
            statement = statement.replace(LABEL_MARKER.format(number), self.stage.own_sql(value))
        return statement
