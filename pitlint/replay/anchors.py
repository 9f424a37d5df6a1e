"""What the predictions are made for: a table of samples, or one cutoff."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, pairwise

from pitlint.availability import prediction_offset
from pitlint.engines.quoting import identifier, literal
from pitlint.errors import PitlintError
from pitlint.replay.backends import Backend, TypedView
from pitlint.replay.checkpoints import Checkpoint, Time

CHECKPOINT, SAMPLE_TIME = "pitlint_checkpoint", "pitlint_time"
"""Two columns that a replay adds to the output."""
_MOST_LISTED_IDS = 5000


class ReplayAnchor(ABC):
    times: int
    """How many distinct sample times there are."""
    samples: int
    untimed: int = 0
    """Samples without a time, which no replay can check."""
    is_counter: bool

    @abstractmethod
    def checkpoints(self, count: int, seed: int, neighbours: int) -> list[Checkpoint]:
        """A spread over the sample times. Each may take in the `neighbours` samples before its own."""

    @abstractmethod
    def rows_at(self, query: str, checkpoints: Sequence[Checkpoint]) -> str:
        """The rows of an engine's query that the checkpoints check, with the two added columns."""


class Cutoff(ReplayAnchor):
    times = 1
    samples = 0

    def __init__(self, backend: Backend, time: Time, text: str):
        self._backend = backend
        self._time = time
        self._text = text
        self.is_counter = time.is_counter

    def checkpoints(self, count: int, seed: int, neighbours: int) -> list[Checkpoint]:
        return [Checkpoint(0, self._time, self._time.plus(prediction_offset(self._backend.config)))]

    def rows_at(self, query: str, checkpoints: Sequence[Checkpoint]) -> str:
        return _around(self._backend, query, f"0 AS {CHECKPOINT}, {literal(self._text)} AS {SAMPLE_TIME}", "")


class SampleTable(ReplayAnchor):
    """Output rows are told apart by the sample's id, or by a column that carries its time."""

    def __init__(self, backend: Backend, relation: TypedView, time: Time):
        self._backend = backend
        self.relation = relation
        self.time = time
        self.is_counter = time.is_counter
        self._id: tuple[str, str] | None = None
        self._carrier = time
        self._checked = ""
        self._listed: dict[int, list[str]] = {}
        self._times = backend.keep(f"""
            SELECT row_number() OVER (ORDER BY {SAMPLE_TIME}) AS place, {SAMPLE_TIME}, count(*) AS samples
            FROM (SELECT {time.sql} AS {SAMPLE_TIME} FROM {relation.view}) AS timed
            WHERE {SAMPLE_TIME} IS NOT NULL GROUP BY {SAMPLE_TIME}
        """)
        [(self.times, timed)] = backend.rows(f"SELECT count(*), sum(samples) FROM {self._times}")
        if not self.times:
            raise PitlintError(f"`{relation.name}` has no sample with a time, so there is nothing to replay.")
        self.samples = backend.count(relation.view)
        self.untimed = self.samples - int(timed)

    @property
    def has_id(self) -> bool:
        return self._id is not None

    def match_by_id(self, column: str, output: str) -> bool:
        """Use an id, if each one has a single time."""
        name = identifier(column)
        unsound = f"{name} IS NULL OR min({self.time.sql}) <> max({self.time.sql})"
        if not self._backend.rows(
            f"SELECT 1 FROM {self.relation.view} GROUP BY {name} HAVING {unsound} LIMIT 1"
        ):
            self._id = column, output
        return self._id is not None

    def match_by_time(self, column: str, output: str) -> None:
        self._carrier = self.time._replace(sql=self.time.sql.replace(identifier(column), identifier(output)))

    def checkpoints(self, count: int, seed: int, neighbours: int) -> list[Checkpoint]:
        spans = _spread(self.times, count, seed, reach=neighbours * self.times // self.samples)
        wanted = " OR ".join(f"place BETWEEN {span.start - 1} AND {span[-1]}" for span in spans)
        query = f"SELECT place, CAST({SAMPLE_TIME} AS VARCHAR), samples FROM {self._times}"
        rows = self._backend.rows(query if count >= self.times else f"{query} WHERE {wanted}")
        times = {place: Time.of(text, self.time.type) for place, text, _ in rows}
        sizes = {place: size for place, _, size in rows}
        offset = prediction_offset(self._backend.config)
        checkpoints = [
            Checkpoint(
                number,
                times[span[-1]],
                times[span[-1]].plus(offset),
                times.get(span.start - 1),
                len(span),
                sum(sizes[place] for place in span),
            )
            for number, span in enumerate(spans)
        ]
        if self._id:
            self._note_ids(self._id[0], checkpoints)
        return checkpoints

    def rows_at(self, query: str, checkpoints: Sequence[Checkpoint]) -> str:
        if not self._id:
            added = _numbered(self._carrier, checkpoints)
            return _around(self._backend, query, added, f"WHERE {held(self._carrier, checkpoints)}")
        output_id = f"pitlint_output.{identifier(self._id[1])}"
        numbers = ", ".join(str(checkpoint.number) for checkpoint in checkpoints)
        clauses = f"JOIN {self._checked} ON {output_id} = pitlint_id WHERE {CHECKPOINT} IN ({numbers})"
        if self._listed:
            # The join says the same, but an engine pushes only a list of constants down to the samples.
            ids = ", ".join(chain.from_iterable(self._listed[each.number] for each in checkpoints))
            clauses += f" AND {output_id} IN ({ids})"
        return _around(self._backend, query, f"{CHECKPOINT}, {SAMPLE_TIME}", clauses)

    def _note_ids(self, column: str, checkpoints: Sequence[Checkpoint]) -> None:
        self._checked = self._backend.keep(f"""
            SELECT DISTINCT {identifier(column)} AS pitlint_id, {_numbered(self.time, checkpoints)}
            FROM {self.relation.view} WHERE {held(self.time, checkpoints)}
        """)
        self._listed = {}
        if len(checkpoints) < self.times and sum(each.samples for each in checkpoints) <= _MOST_LISTED_IDS:
            kind = self.relation.columns[column]
            for number, text in self._backend.rows(
                f"SELECT {CHECKPOINT}, CAST(pitlint_id AS VARCHAR) FROM {self._checked}"
            ):
                self._listed.setdefault(number, []).append(f"CAST({literal(text)} AS {kind})")


def held(time: Time, checkpoints: Sequence[Checkpoint]) -> str:
    """The condition for the samples that the checkpoints check."""
    joined = [checkpoints[0]]
    for checkpoint in checkpoints[1:]:
        follows = checkpoint.after == joined[-1].time
        joined.append(checkpoint._replace(after=joined.pop().after) if follows else checkpoint)
    return " OR ".join(checkpoint.holds(time) for checkpoint in joined)


def _numbered(time: Time, checkpoints: Sequence[Checkpoint]) -> str:
    cases = " ".join(f"WHEN {time.compared('<=', each.time)} THEN {each.number}" for each in checkpoints)
    return f"CASE {cases} END AS {CHECKPOINT}, CAST({time.sql} AS VARCHAR) AS {SAMPLE_TIME}"


def _around(backend: Backend, query: str, added: str, clauses: str) -> str:
    outer = backend.native_sql(
        f"SELECT pitlint_output.*, {added} FROM pitlint_query AS pitlint_output {clauses}"
    )
    return outer.replace("pitlint_query", f"({query}\n)", 1)


def _spread(total: int, count: int, seed: int, reach: int) -> list[range]:
    """Places from 1: one in each of `count` equal stretches, with up to `reach` before it."""
    count = min(count, total)
    chance = random.Random(seed)
    starts = [1 + total * index // count for index in range(count + 1)]
    lasts = [chance.randrange(start, stop) for start, stop in pairwise(starts)]
    return [range(max(before + 1, last - reach), last + 1) for before, last in pairwise([0, *lasts])]
