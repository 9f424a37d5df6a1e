"""What the files of a folder show about its tables."""

from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, field

from pitlint.config import same_table
from pitlint.engines.columns import spelling_in
from pitlint.errors import no_column

Kind = Literal["date", "timestamp", "other"]


class SurveyedTable(Struct, kw_only=True):
    """One table."""

    name: str
    path: Path | None = None
    columns: dict[str, Kind] = {}
    used_as_time: Counter[str] = field(default_factory=Counter)
    """How many queries use each column as the table's time."""
    read_error: str = ""
    """Why its data could not be read."""

    def spelled(self, column: str) -> str:
        return spelling_in(self.columns, column) or column

    def require(self, column: str) -> None:
        """Refuse a column that the table is known to lack."""
        if self.columns and self.spelled(column) not in self.columns:
            raise no_column(f"`{self.name}`", column, self.columns)


class SampleSettings(NamedTuple):
    table: str | None = None
    time: str | None = None
    cutoff: str | None = None


class Survey(Struct):
    tables: list[SurveyedTable] = []
    anchors: dict[Path, SampleSettings] = {}
    dialects: dict[Path, str] = {}
    database: Path | None = None

    def find(self, name: str) -> SurveyedTable | None:
        return next((table for table in self.tables if same_table(table.name, name)), None)

    def table(self, name: str) -> SurveyedTable:
        if not (table := self.find(name)):
            self.tables.append(table := SurveyedTable(name=name))
        return table
