"""A table as SQL, with its time columns either as times or as the file stores them."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from pitlint.engines.quoting import identifier

Coding = Literal["iso", "date", "yyyymmdd", "epoch"]


class CodedTime(NamedTuple):
    """A column of numbers or text that stand for times."""

    coding: Coding
    time: str
    """SQL for the time, over the stored column."""


class TableQuery(NamedTuple):
    stored: str
    coded: Mapping[str, CodedTime] = {}

    def replacing(self, values: Mapping[str, str]) -> "TableQuery":
        """The same rows, with SQL for some of the stored columns."""
        return self._replace(stored=_replaced(self.stored, values))

    def query(self, as_stored: Collection[str] = ()) -> str:
        times = {name: each.time for name, each in self.coded.items() if name not in as_stored}
        return _replaced(self.stored, times)


def _replaced(rows: str, values: Mapping[str, str]) -> str:
    listed = ", ".join(f"{value} AS {identifier(name)}" for name, value in values.items())
    return f"SELECT * REPLACE ({listed}) FROM ({rows})" if values else rows
