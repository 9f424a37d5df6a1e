"""Files whose column types differ, as one table in which no value changes."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import duckdb
from duckdb.sqltypes import DuckDBPyType

from pitlint.engines.columns import has_zone
from pitlint.engines.quoting import identifier
from pitlint.engines.sandbox import failure

_NESTED = ("struct", "list", "array", "map")


class Part(NamedTuple):
    """Files that have the same columns."""

    rows: str
    file: Path
    """The one that stands for them in messages."""


class _Column(NamedTuple):
    part: Part
    name: str
    type: DuckDBPyType


def union(connection: duckdb.DuckDBPyConnection, parts: Sequence[Part]) -> str:
    """Columns are matched by name, in any letter case. One that has no exact type fails when it is read."""
    if len(parts) == 1:
        return parts[0].rows
    by_name: dict[str, list[_Column]] = {}
    for part in parts:
        relation = connection.sql(part.rows)
        for name, kind in zip(relation.columns, relation.types, strict=True):
            by_name.setdefault(name.lower(), []).append(_Column(part, name, kind))
    selected: dict[Part, list[str]] = {part: [] for part in parts}
    for columns in by_name.values():
        for column, value in zip(columns, _values(connection, columns), strict=True):
            selected[column.part].append(f"{value} AS {identifier(columns[0].name)}")
    return " UNION ALL BY NAME ".join(
        f"SELECT {', '.join(values)} FROM ({part.rows})" for part, values in selected.items()
    )


def _values(connection: duckdb.DuckDBPyConnection, columns: list[_Column]) -> list[str]:
    """SQL for each part's column in the type that they share."""
    name = identifier(columns[0].name)
    if len({str(column.type) for column in columns}) == 1:
        return [name] * len(columns)
    # A writer picks any type for a column without values.
    filled = [column for column in columns if _has_row(connection, column, f"{name} IS NOT NULL")]
    examples = list({str(column.type): column for column in reversed(filled or columns[:1])}.values())
    clash = next((pair for pair in combinations(examples, 2) if _differ_in_meaning(*pair)), None)
    if not clash:
        nulls = ", ".join(f"CAST(NULL AS {column.type})" for column in examples)
        [widest] = connection.sql(f"SELECT coalesce({nulls})").types
        wider = ["DOUBLE"] if widest.id == "float" else []
        for kind in dict.fromkeys(map(str, [widest, *wider, *(column.type for column in examples)])):
            if not any(_changes(connection, column, kind) for column in filled):
                return [f"CAST({name if column in filled else 'NULL'} AS {kind})" for column in columns]
        changed = next(column for column in filled if _changes(connection, column, str(widest)))
        clash = changed, next(column for column in examples if column.type != changed.type)
    one, other = sorted(clash, key=columns.index)
    message = (
        f"Column `{one.name}` is {one.type} in {one.part.file} but {other.type} in {other.part.file}, "
        "and no type holds both without changing a value or its meaning. Write them with one type."
    )
    return [f"CAST({failure(message)} AS {one.type})"] * len(columns)


def _changes(connection: duckdb.DuckDBPyConnection, column: _Column, kind: str) -> bool:
    name = identifier(column.name)
    back = f"TRY_CAST(TRY_CAST({name} AS {kind}) AS {column.type})"
    return str(column.type) != kind and _has_row(connection, column, f"{back} IS DISTINCT FROM {name}")


def _has_row(connection: duckdb.DuckDBPyConnection, column: _Column, condition: str) -> bool:
    return bool(
        connection.execute(f"SELECT 1 FROM ({column.part.rows}) WHERE {condition} LIMIT 1").fetchall()
    )


def _differ_in_meaning(one: _Column, other: _Column) -> bool:
    meanings = dict(_meanings(one.type))
    return any(meanings.get(field, meaning) != meaning for field, meaning in _meanings(other.type))


def _meanings(kind: DuckDBPyType, field: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """What a type and its fields stand for, whatever their width. A date is a whole day, not a time."""
    name = str(kind)
    if kind.id in _NESTED:
        yield field, kind.id
        for child, inner in kind.children:
            if isinstance(inner, DuckDBPyType):
                yield from _meanings(inner, (*field, child.lower()))
    elif kind.id in ("float", "double", "decimal") or kind.id.endswith(("int", "integer")):
        yield field, "number"
    elif name.startswith("TIMESTAMP"):
        yield field, "instant" if has_zone(name) else "local time"
    elif kind.id != "null":
        yield field, name
