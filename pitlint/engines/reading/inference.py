"""Which spelling each text column uses: guessed from its first cells, and checked against all of them."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import duckdb

from pitlint.engines.reading.spellings import TEXT, TextFormat
from pitlint.engines.sandbox import failure

_HEAD_ROWS = 100


class TextColumn(NamedTuple):
    name: str
    cell: str
    """SQL for its text, NULL where it has none."""
    candidates: Sequence[TextFormat]


class Inference:
    """The spellings of some columns of one table, which `shown` names in messages."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, rows: str, shown: str):
        self._connection = connection
        self._rows = rows
        self._shown = shown

    def spellings(
        self, columns: Sequence[TextColumn], *, comma_separated: bool = False
    ) -> list[TextFormat | None]:
        """None for a column without any value. What one column leaves open, the others may settle."""
        fitting = self._fitting(columns)
        followed = {found[0].convention for found in fitting if found and len(found) == 1} - {""}
        pairs = zip(columns, fitting, strict=True)
        return [
            self._chosen(column, found, followed, comma_separated) if found else None
            for column, found in pairs
        ]

    def misfit(self, column: TextColumn) -> str:
        """A value that keeps a column from being read as its first values suggest."""
        first = self._first(column.cell, f"{column.cell} IS NOT NULL")
        guesses = _possible(column, {first})
        nearest = [guess for guess in guesses if guess.convention == guesses[0].convention]
        return (
            self._first(column.cell, " AND ".join(f"NOT {each.fits(column.cell)}" for each in nearest))
            or first
        )

    def _fitting(self, columns: Sequence[TextColumn]) -> list[list[TextFormat] | None]:
        """One pass if the first cells tell the truth, and a second for the columns where they do not."""
        cells = ", ".join(column.cell for column in columns)
        head = self._connection.execute(f"SELECT {cells} FROM ({self._rows}) LIMIT {_HEAD_ROWS}").fetchall()
        possible = [_possible(column, {row[index] for row in head}) for index, column in enumerate(columns)]
        found = self._check({index: (columns[index], _leading(each)) for index, each in enumerate(possible)})
        doubtful = {
            index: (columns[index], each)
            for index, each in enumerate(possible)
            if found[index] not in (None, _leading(each))
        }
        found |= self._check(doubtful) if doubtful else {}
        return [None if each is None else _leading(each) or [TEXT] for each in found.values()]

    def _check(
        self, trials: dict[int, tuple[TextColumn, list[TextFormat]]]
    ) -> dict[int, list[TextFormat] | None]:
        tests = (
            [f"count({column.cell}) > 0", *(f"bool_and({each.fits(column.cell)})" for each in spellings)]
            for column, spellings in trials.values()
        )
        selected = ", ".join(f"[{', '.join(each)}]" for each in tests)
        [answers] = self._connection.execute(f"SELECT {selected} FROM ({self._rows})").fetchall()
        return {
            index: list(compress(spellings, fits)) if has_values else None
            for (index, (_, spellings)), (has_values, *fits) in zip(trials.items(), answers, strict=True)
        }

    def _chosen(
        self, column: TextColumn, rivals: list[TextFormat], followed: set[str], comma_separated: bool
    ) -> TextFormat:
        favoured = [each for each in rivals if each.convention in followed]
        if len(rivals) == 1 or len(favoured) == 1:
            return (favoured or rivals)[0]
        first, *others = (each.value(column.cell) for each in rivals)
        value = self._first(column.cell, " OR ".join(f"{first} <> {other}" for other in others))
        # A file that separates its cells with commas does not group its thousands with points.
        if not value or (comma_separated and rivals[0].kind == "number" and "," not in value):
            return rivals[0]
        key = "decimal" if rivals[0].kind == "number" else "date_format"
        doubt = "has a decimal mark or a thousands separator" if key == "decimal" else "starts with the day"
        choices = " or ".join(f'`{key} = "{each.convention}"`' for each in rivals)
        message = (
            f"Cannot tell whether `{value}` in column `{column.name}` of {self._shown} {doubt}. "
            f"Set {choices} for the table (--{key.replace('_', '-')})."
        )
        # The message is raised only if a query reads the column.
        failing = f"CASE WHEN {{}} IS NULL THEN {rivals[0].template} ELSE {failure(message)} END"
        return rivals[0]._replace(template=failing)

    def _first(self, cell: str, condition: str) -> str:
        query = f"SELECT {cell} FROM ({self._rows}) WHERE {condition or 'false'} LIMIT 1"
        return "".join(value for (value,) in self._connection.execute(query).fetchall())


def _possible(column: TextColumn, cells: set[str | None]) -> list[TextFormat]:
    texts = [cell for cell in cells if cell is not None]
    return [
        spelling
        for spelling in column.candidates
        if all(map(re.compile(spelling.padded, re.ASCII).fullmatch, texts))
    ]


def _leading(spellings: list[TextFormat]) -> list[TextFormat]:
    """The preferred spelling, and the best of each convention that reads the same text in another way."""
    if not spellings or not spellings[0].convention:
        return spellings[:1]
    best: dict[str, TextFormat] = {}
    for each in spellings:
        if each.kind == spellings[0].kind:
            best.setdefault(each.convention, each)
    return list(best.values())
