"""Running a script on the full data, and on the data as it stood."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from pitlint.engines.quoting import identifier
from pitlint.replay.anchors import ReplayAnchor
from pitlint.replay.backends import Backend
from pitlint.replay.checkpoints import Checkpoint
from pitlint.replay.rewinding import CLOCK, Labels, LeakSource, Rewinder

SAMPLE_VIEW = "pitlint_samples_{}"
LABEL_MARKER = "pitlint_label_{}_"


class Inputs(NamedTuple):
    """The rows to start from, for each table: all of them, or those that the checked samples need."""

    views: Mapping[str, str]
    only_checked: str | None = None
    """The sample table, if each replay can do without the other samples."""


class Replayer(NamedTuple):
    backend: Backend
    anchor: ReplayAnchor
    statements: Sequence[str]
    rewinders: Mapping[str, Rewinder]
    sample_views: Mapping[str, str]
    """For a table that is read both as samples and as events, the view that gives the samples."""
    defined_labels: Labels | None
    """The labels of samples that the script itself defines."""
    outputs: Sequence[str]

    @property
    def sources(self) -> list[LeakSource]:
        sources = [source for rewinder in self.rewinders.values() for source in rewinder.sources]
        sources += [LeakSource("labels")] if self.defined_labels else []
        return [*sources, CLOCK] if self.backend.may_read_clock and not self.anchor.is_counter else sources

    def today(self, inputs: Inputs, checkpoints: Sequence[Checkpoint]) -> pa.Table:
        """The checked rows as the script builds them now."""
        return self._run(inputs._replace(only_checked=None), checkpoints, ())

    def then(self, inputs: Inputs, checkpoint: Checkpoint, sources: Collection[LeakSource]) -> pa.Table:
        """One checkpoint's rows, with `sources` wound back to its moment."""
        return self._run(inputs, [checkpoint], sources)

    def flip_labels(self) -> None:
        for labels in (self.defined_labels, *(rewinder.labels for rewinder in self.rewinders.values())):
            if labels:
                labels.flip()

    def _run(
        self, inputs: Inputs, checkpoints: Sequence[Checkpoint], sources: Collection[LeakSource]
    ) -> pa.Table:
        backend, checkpoint = self.backend, checkpoints[0]
        shown = {}
        for name, rewinder in self.rewinders.items():
            rows = inputs.views[name]
            if name == inputs.only_checked and rewinder.sample_time:
                rows = f"(SELECT * FROM {rows} WHERE {checkpoint.holds(rewinder.sample_time)}) AS checked"
            shown[name] = rewinder.then(rows, checkpoint, sources, with_checked=name not in self.sample_views)
            if name in self.sample_views:
                samples = rewinder.then(rows, checkpoint, sources, with_checked=True)
                backend.engine.define(self.sample_views[name], backend.native_sql(samples))
        statements = [self._with_labels(statement, checkpoint, sources) for statement in self.statements]
        query = backend.run(statements, shown, checkpoint.moment if CLOCK in sources else None)
        return backend.engine.fetch(self.anchor.rows_at(query, checkpoints))

    def _with_labels(self, statement: str, checkpoint: Checkpoint, sources: Collection[LeakSource]) -> str:
        labels = self.defined_labels
        for number, column in enumerate(labels.columns if labels else ()):
            value = (
                labels.then(column, checkpoint)
                if labels and LeakSource("labels") in sources
                else identifier(column)
            )
            statement = statement.replace(LABEL_MARKER.format(number), self.backend.native_sql(value))
        return statement
