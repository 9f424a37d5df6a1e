"""One table as it stood at a moment."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pitlint.availability import Availability, Stamp, label_stamp
from pitlint.config import Samples
from pitlint.engines.catalog import source_of
from pitlint.engines.quoting import identifier, literal
from pitlint.replay.backends import Backend, TypedView
from pitlint.replay.checkpoints import Checkpoint, Time


class LeakSource(NamedTuple):
    """One thing that a replay winds back, and so can blame for a leak."""

    what: Literal["rows", "columns", "labels", "clock"]
    table: str = ""


CLOCK = LeakSource("clock")


class Labels:
    """The label columns of a relation. Without `time` they belong to the cutoff, and none is known."""

    def __init__(self, backend: Backend, relation: TypedView, time: Time | None, samples: Samples):
        self.columns = [column for label in samples.labels if (column := relation.find(label))]
        self._backend = backend
        self._relation = relation
        self._time = time
        self._stamp = label_stamp(backend.config)
        self._flipped: dict[str, str] = {}

    def then(self, column: str, checkpoint: Checkpoint) -> str:
        name, time = identifier(column), self._time
        known = time.has_passed(self._stamp, checkpoint.time) if time else "false"
        checked = checkpoint.holds(time) if time else "true"
        flipped = f" WHEN {checked} THEN {self._flipped[column]}" if column in self._flipped else ""
        return f"CASE WHEN {known} THEN {name}{flipped} END"

    def flip(self) -> None:
        """From now on a sample's own label reads as another value, rather than as NULL.

        A query that keeps only the labelled samples then keeps them, and a use of the value still shows.
        """
        for column in self.columns:
            name, kind = identifier(column), self._relation.columns[column]
            query = (
                f"SELECT DISTINCT CAST({name} AS VARCHAR) FROM {self._relation.view} WHERE {name} IS NOT NULL"
            )
            values = [
                f"CAST({literal(text)} AS {kind})"
                for (text,) in self._backend.rows(f"{query} ORDER BY 1 LIMIT 2")
            ]
            if len(values) == 2:
                one, other = values
                self._flipped[column] = (
                    f"CASE WHEN {name} = {one} THEN {other} WHEN {name} <> {one} THEN {one} END"
                )


class Rewinder:
    """`sample_time` names the column by which the table's rows are samples, if they are."""

    def __init__(self, backend: Backend, relation: TypedView, sample_time: str | None, holds_samples: bool):
        self.relation = relation
        self._backend = backend
        self._holds_samples = holds_samples
        stored = source_of(backend.config, relation.name)
        declared = Availability(backend.config, relation.name, sample_time)
        self._times = {
            column.lower(): backend.time(relation, column, stored)
            for column in filter(
                None, (sample_time, *(declared.time_columns if declared.has_history else ()))
            )
        }
        dates = [column for column, time in self._times.items() if time.is_date]
        self.availability = known = Availability(backend.config, relation.name, sample_time, dates)
        self.table = known.table
        self.sample_time = self._times[sample_time.lower()] if sample_time else None
        self._rows = known.rows if known.has_history else ()
        self.lags = sample_time is not None and any(
            stamp._replace(column=stamp.column.lower()) != Stamp(sample_time.lower()) for stamp in self._rows
        )
        """Whether a sample's own row may not yet be known, as an event, at the sample's time."""
        self._late = {
            relation.require(column): stamp for column, stamp in known.late.items() if known.has_history
        }
        self._unwritten = dict.fromkeys(self._late, "NULL")
        if known.version_end and self._late:
            end = relation.require(known.version_end.column)
            self._unwritten[end] = self._open_end(end)
        self.labels = (
            Labels(backend, relation, self.sample_time, backend.config.samples) if holds_samples else None
        )

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be rewound."""
        if not self.availability.has_history:
            return "it is a snapshot, which keeps no history"
        if not (self._rows or self.availability.is_timeless or self._holds_samples):
            return "nothing says when its rows became known"
        return None

    @property
    def sources(self) -> list[LeakSource]:
        name = self.relation.name
        present = {
            LeakSource("rows", name): self._rows,
            LeakSource("columns", name): self._late,
            LeakSource("labels", name): self.labels and self.labels.columns,
        }
        return [source for source, is_there in present.items() if is_there]

    def then(
        self, rows: str, checkpoint: Checkpoint, sources: Collection[LeakSource], *, with_checked: bool
    ) -> str:
        """A query for `rows` as they stood. `with_checked` keeps the samples being checked, known or not."""
        name = self.relation.name
        values = {column: identifier(column) for column in self.relation.columns}
        if self.labels and LeakSource("labels", name) in sources:
            values |= {column: self.labels.then(column, checkpoint) for column in self.labels.columns}
        for column, stamp in self._late.items() if LeakSource("columns", name) in sources else ():
            known = self._is_known(stamp, checkpoint) if stamp else "false"
            values[column] = f"CASE WHEN {known} THEN {values[column]} ELSE {self._unwritten[column]} END"
        selected = ", ".join(f"{value} AS {identifier(column)}" for column, value in values.items())
        if not self._rows or LeakSource("rows", name) not in sources:
            return f"SELECT {selected} FROM {rows}"
        known = " AND ".join(self._is_known(stamp, checkpoint) for stamp in self._rows)
        checked = (
            f" OR {checkpoint.holds(self.sample_time)}"
            if with_checked and self.sample_time and self.lags
            else ""
        )
        return f"SELECT {selected} FROM {rows} WHERE {known}{checked}"

    def _is_known(self, stamp: Stamp, checkpoint: Checkpoint) -> str:
        return self._times[stamp.column.lower()].has_passed(stamp, checkpoint.moment)

    def _open_end(self, column: str) -> str:
        """How this table marks a version that is still open: NULL, or a time such as 9999-12-31."""
        name, view = identifier(column), self.relation.view
        time = self._times[column.lower()].sql
        latest = f"{time} IS NULL OR {time} = (SELECT max({time}) FROM {view})"
        ends = self._backend.rows(
            f"SELECT CAST({name} AS VARCHAR), count(*) FROM {view} WHERE {latest} GROUP BY 1"
        )
        text, _ = max(ends, key=lambda end: (end[1], end[0] is None), default=(None, 0))
        return "NULL" if text is None else f"CAST({literal(text)} AS {self.relation.columns[column]})"
