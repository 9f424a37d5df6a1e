"""One table as it stood at a moment."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from pitlint.config import Samples, Table, TableSource
from pitlint.durations import Duration
from pitlint.engines.catalog import source_of
from pitlint.engines.quoting import identifier, literal
from pitlint.replay.checkpoints import Checkpoint, Time
from pitlint.replay.stages import Relation, Stage


class Cause(NamedTuple):
    """One thing that a replay winds back."""

    what: Literal["rows", "columns", "labels", "clock"]
    table: str = ""


CLOCK = Cause("clock")


class Labels:
    """The label columns of a relation. Without `time` they belong to the cutoff, and none is known."""

    def __init__(self, stage: Stage, relation: Relation, time: Time | None, samples: Samples):
        self.columns = [column for label in samples.labels if (column := relation.find(label))]
        self._stage = stage
        self._relation = relation
        self._time = time
        self._delay = samples.label_delay
        self._disguises: dict[str, str] = {}

    def then(self, column: str, checkpoint: Checkpoint) -> str:
        name, time = identifier(column), self._time
        known = "false"
        if time and self._delay:
            ripe = time.plus(Duration.of(self._delay)).compared("<=", checkpoint.moment)
            known = f"{ripe} AND {time.compared('<>', checkpoint.time)}"
        elif time:
            known = time.compared("<", checkpoint.time)
        own = checkpoint.holds(time) if time else "true"
        disguise = f" WHEN {own} THEN {self._disguises[column]}" if column in self._disguises else ""
        return f"CASE WHEN {known} THEN {name}{disguise} END"

    def disguise(self) -> None:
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
                for (text,) in self._stage.rows(f"{query} ORDER BY 1 LIMIT 2")
            ]
            if len(values) == 2:
                one, other = values
                self._disguises[column] = (
                    f"CASE WHEN {name} = {one} THEN {other} WHEN {name} <> {one} THEN {one} END"
                )


class _Late(NamedTuple):
    written: Time | None
    """None for a column that is overwritten in place."""
    until_then: str = "NULL"


class Rewinder:
    """`own_time` names the column by which the table's rows are samples, if they are."""

    def __init__(self, stage: Stage, relation: Relation, own_time: str | None, holds_samples: bool):
        self.relation = relation
        self._stage = stage
        self._source: TableSource = source_of(stage.config, relation.name)
        self.table = stage.config.table(relation.name) or Table()
        self.own_time = stage.time(relation, own_time, self._source) if own_time else None
        self._holds_samples = holds_samples
        self.known = self._known()
        """When each row became known."""
        self._late = self._late_columns()
        self.labels = Labels(stage, relation, self.own_time, stage.config.samples) if holds_samples else None

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be rewound."""
        if self.table.kind == "snapshot":
            return "it is a snapshot, which keeps no history"
        if self.known is None and self.table.kind is None and not self._holds_samples:
            return "nothing says when its rows became known"
        return None

    @property
    def lags(self) -> bool:
        """Whether a sample's own row is not yet known, as an event, at the sample's time."""
        return self.own_time is not None and self.known not in (None, self.own_time)

    @property
    def causes(self) -> list[Cause]:
        name = self.relation.name
        present = {
            Cause("rows", name): self.known,
            Cause("columns", name): self._late,
            Cause("labels", name): self.labels and self.labels.columns,
        }
        return [cause for cause, is_there in present.items() if is_there]

    def then(self, rows: str, checkpoint: Checkpoint, causes: Collection[Cause], *, with_own: bool) -> str:
        """A query for `rows` as they stood. `with_own` keeps the samples being checked, known or not."""
        name = self.relation.name
        values = {column: identifier(column) for column in self.relation.columns}
        if self.labels and Cause("labels", name) in causes:
            values |= {column: self.labels.then(column, checkpoint) for column in self.labels.columns}
        for column, (written, until_then) in self._late.items() if Cause("columns", name) in causes else ():
            known = written.compared("<=", checkpoint.moment) if written else "false"
            values[column] = f"CASE WHEN {known} THEN {values[column]} ELSE {until_then} END"
        selected = ", ".join(f"{value} AS {identifier(column)}" for column, value in values.items())
        if self.known is None or Cause("rows", name) not in causes:
            return f"SELECT {selected} FROM {rows}"
        own = f" OR {checkpoint.holds(self.own_time)}" if with_own and self.own_time and self.lags else ""
        return f"SELECT {selected} FROM {rows} WHERE {self.known.compared('<=', checkpoint.moment)}{own}"

    def _known(self) -> Time | None:
        table = self.table
        if table.kind == "snapshot":
            return None
        if column := table.available_at or table.time:
            return self._settled(column).plus(Duration.of(table.delay))
        if self.own_time and table.kind != "static":
            return (self.own_time.end_of_day() if table.grain == "day" else self.own_time).plus(
                Duration.of(table.delay)
            )
        return None

    def _settled(self, column: str) -> Time:
        """The time in a column, or the end of the day that it names."""
        time, table = self._stage.time(self.relation, column, self._source), self.table
        declared = table.grain == "day" and column in (table.time, table.valid_to)
        return time.end_of_day() if declared or (time.is_date and table.grain != "instant") else time

    def _late_columns(self) -> Mapping[str, _Late]:
        table, find = self.table, self.relation.require
        row_times = {self.relation.find(time) for time in (table.time, table.available_at)}
        late = {}
        for column, written in table.known_at.items():
            late[find(column)] = _Late(None if written == "never" else self._settled(written))
            # The time at which something will be written is no better known than the thing.
            if written != "never" and find(written) not in row_times:
                late.setdefault(find(written), late[find(column)])
        if table.valid_to:
            closed = self._settled(table.valid_to).plus(Duration.of(table.delay))
            late[find(table.valid_to)] = _Late(closed, self._open_end(find(table.valid_to)))
        return late

    def _open_end(self, column: str) -> str:
        """How this table marks a version that is still open: NULL, or a time such as 9999-12-31."""
        name, view = identifier(column), self.relation.view
        time = self._stage.time(self.relation, column, self._source).sql
        latest = f"{time} IS NULL OR {time} = (SELECT max({time}) FROM {view})"
        ends = self._stage.rows(
            f"SELECT CAST({name} AS VARCHAR), count(*) FROM {view} WHERE {latest} GROUP BY 1"
        )
        text, _ = max(ends, key=lambda end: (end[1], end[0] is None), default=(None, 0))
        return "NULL" if text is None else f"CAST({literal(text)} AS {self.relation.columns[column]})"
