"""What pitlint needs from a SQL engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

if TYPE_CHECKING:
    import pyarrow as pa

Frame: TypeAlias = Any
"""A pandas, Polars or Arrow table."""


class Engine(Protocol):
    """Queries and table names are SQL text in `dialect`. A failure raises `PitlintError`."""

    @property
    def dialect(self) -> str:
        """sqlglot's name for the SQL that the engine speaks."""

    def columns(self, table: str) -> dict[str, str]:
        """A table's columns in order, each with its type as the engine spells it."""

    def fetch(self, query: str) -> pa.Table:
        """A query's rows."""

    def define(self, name: str, query: str, *, materialize: bool = False) -> None:
        """Create or replace a view, or with `materialize` a table, that lasts until `close`.

        `name` is a plain lower-case identifier. Whatever was defined on top of the old one
        may be dropped with it.
        """

    def write(self, query: str, output: str) -> int:
        """Write all of a query's rows to `output`, or nothing, and return how many there were."""

    def close(self) -> None:
        """Drop what `define` made."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
