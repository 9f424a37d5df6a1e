"""A table's columns: listing them, finding them in any letter case, and reading their DuckDB types."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


def described(connection: duckdb.DuckDBPyConnection, query: str) -> list[tuple[str, str]]:
    """The names and types of a query's columns, without running it."""
    return [(name, kind) for name, kind, *_ in connection.execute(f"DESCRIBE {query}\n").fetchall()]


def spelling_in(columns: Collection[str], name: str | None) -> str | None:
    """How the columns spell a name, if they have it. An exact match comes first."""
    return name if name in columns else next(iter(columns_among(columns, [name])), None)


def columns_among(columns: Iterable[str], names: Iterable[str | None]) -> list[str]:
    """The columns that have one of the names, in their own order and spelling."""
    folded = {name.lower() for name in names if name}
    return [column for column in columns if column.lower() in folded]


def has_zone(kind: str) -> bool:
    return "TZ" in kind or "ZONE" in kind


def has_nanoseconds(kind: str) -> bool:
    return kind.endswith("_NS")
