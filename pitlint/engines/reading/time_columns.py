"""Time columns that hold text, `yyyymmdd` or epoch numbers."""

import re
from typing import Any

import duckdb

from pitlint.config import TableSource
from pitlint.durations import DAY
from pitlint.engines.quoting import identifier
from pitlint.engines.reading import spellings
from pitlint.engines.reading.inference import Inference, TextColumn
from pitlint.engines.reading.rows import CodedTime
from pitlint.engines.sandbox import failure
from pitlint.errors import PitlintError

NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*")
_HEAD_ROWS = 100
_DIGITS = r"-?\d+(?:\.\d*)?"
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_CENTURIES = ("18", "19", "20", "21", "99")
# Each unit from 1973 on: a smaller number is more likely a day or step counter than a time.
_EPOCH_FROM = {"ns": 1e17, "us": 1e14, "ms": 1e11, "s": 1e8}
_MICROSECONDS = {"s": 1_000_000, "ms": 1000, "us": 1}
_EXCEL_1970 = 25569


class TimeColumn:
    """One column that is declared to hold times."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, rows: str, name: str, shown: str):
        self._connection = connection
        self._rows = rows
        self._name = name
        self._shown = shown

    def coding(self, kind: str, source: TableSource, timezone: str) -> CodedTime | None:
        """How to read it, given its DuckDB type. None if it needs no reading, or only counts steps."""
        column = identifier(self._name)
        if NUMERIC.fullmatch(kind):
            return self._of_numbers(column, source, timezone)
        if kind == '"NULL"':
            return CodedTime("iso", "CAST(NULL AS TIMESTAMP)")
        if kind != "VARCHAR" and not kind.startswith("ENUM"):
            return None
        cell = f"nullif(trim(CAST({column} AS VARCHAR)), '')"
        digits = spellings.TextFormat("number", _DIGITS, "TRY_CAST({} AS DECIMAL(28, 9))")
        text = TextColumn(self._name, cell, [*spellings.times(source.date_format), digits])
        inference = Inference(self._connection, self._rows, self._shown)
        [spelling] = inference.spellings([text])
        if spelling is None:
            return CodedTime("iso", f"CAST({cell} AS TIMESTAMP)")
        if time := spelling.as_time(cell):
            return time
        if spelling is digits:
            return self._of_numbers(digits.value(cell), source, timezone)
        # Not raised here: the SQL may read the text itself, with a format of its own.
        return CodedTime("date", f"CAST({failure(self._not_a_time(inference.misfit(text)))} AS TIMESTAMP)")

    def _of_numbers(self, number: str, source: TableSource, timezone: str) -> CodedTime | None:
        head = self._values(f"CAST({number} AS DOUBLE)", f"isfinite(CAST({number} AS DOUBLE))", _HEAD_ROWS)
        if not head:
            return CodedTime("epoch", "CAST(NULL AS TIMESTAMP)")
        typical = sorted(head)[len(head) // 2]
        if not source.epoch_unit and (compact := self._compact(number, f"{typical:.0f}")):
            return compact
        unit = source.epoch_unit or self._unit(number)
        if unit is None:
            return None
        if unit in ("d", "excel"):
            days = f"({number} - {_EXCEL_1970})" if unit == "excel" else number
            time = f"make_timestamp(CAST(round({days} * {DAY.seconds}.0) AS BIGINT) * 1000000)"
            has_clock = self._values(number, f"{number} % 1 <> 0", 1)
            return CodedTime("epoch", time if has_clock else f"CAST({time} AS DATE)")
        if unit == "ns":
            time = f"make_timestamp_ns(CAST({number} AS BIGINT))"
        else:
            scaled = f"{number} * CAST({_MICROSECONDS[unit]} AS BIGINT)"
            time = f"make_timestamp(CAST({scaled} AS BIGINT))"
        return CodedTime("epoch", time if timezone == "UTC" else f"timezone('UTC', {time})")

    def _unit(self, number: str) -> str | None:
        """The one that the size of every value suggests. Zero is the same moment in each."""
        sized = f"{number} <> 0 AND isfinite({number})"
        query = f"SELECT min({number}), max({number}) FROM ({self._rows}) WHERE {sized}"
        [(low, high)] = self._connection.execute(query).fetchall()
        if _unit_of(low) != _unit_of(high):
            raise PitlintError(
                f"Column `{self._name}` of {self._shown} holds both `{low:.0f}` and `{high:.0f}`, "
                "which seem to count time in different units. "
                "Mend them, or set `epoch_unit` (--epoch-unit) if one unit holds for all."
            )
        return _unit_of(high)

    def _compact(self, number: str, typical: str) -> CodedTime | None:
        """Digits such as 20250131 or 2025013109."""
        if len(typical) not in _COMPACT or not typical.startswith(_CENTURIES):
            return None
        digits = f"CAST(CAST(nullif({number}, 0) AS BIGINT) AS VARCHAR)"
        time = f"try_strptime({digits}, '{_COMPACT[len(typical)]}')"
        fits = f"{time} IS NOT NULL AND length({digits}) = {len(typical)}"
        wrong = self._values(digits, f"{digits} IS NOT NULL AND NOT ({fits})", 1)
        if not wrong:
            return CodedTime("yyyymmdd", time if len(typical) > 8 else f"CAST({time} AS DATE)")
        # Epoch numbers are as long as these, and a few of them spell a date by chance.
        head = self._values(fits, f"{digits} IS NOT NULL", _HEAD_ROWS)
        if len(typical) > 8 and sum(head) * 2 <= len(head):
            return None
        raise PitlintError(f'{self._not_a_time(wrong[0])} If it counts seconds, set `epoch_unit = "s"`.')

    def _values(self, value: str, condition: str, limit: int) -> list[Any]:
        query = f"SELECT {value} FROM ({self._rows}) WHERE {condition} LIMIT {limit}"
        return [value for (value,) in self._connection.execute(query).fetchall()]

    def _not_a_time(self, value: str) -> str:
        return (
            f"Cannot read `{value}` in column `{self._name}` of {self._shown} as a time. "
            "Mend it, or give its spelling as `date_format` (--date-format) or `nulls` (--nulls)."
        )


def _unit_of(number: float | None) -> str | None:
    return next((unit for unit, least in _EPOCH_FROM.items() if (number or 0) >= least), None)
