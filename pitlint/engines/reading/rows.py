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

    def query(self, as_stored: Collection[str] = ()) -> str:
        times = [
            f"{each.time} AS {identifier(name)}" for name, each in self.coded.items() if name not in as_stored
        ]
        return f"SELECT * REPLACE ({', '.join(times)}) FROM ({self.stored})" if times else self.stored
