"""A date function's arguments, and which of them names a unit."""

from __future__ import annotations

import math
from typing import NamedTuple

from sqlglot import exp

from pitlint.sql.dates.readings import Operand, Reading, Shift
from pitlint.sql.dates.synonyms import common_call
from pitlint.sql.dates.units import Lengths, read_unit
from pitlint.sql.dialects.record import Dates, Unit
from pitlint.sql.dialects.registry import DIALECTS

SCALES: dict[int | None, Unit] = {0: "second", 3: "millisecond", 6: "microsecond", 9: "nanosecond"}
EPOCH_PARTS: dict[str, Unit] = {"epoch": "second", **{f"epoch_{unit}": unit for unit in SCALES.values()}}
_OTHER_PARTS = frozenset(
    {*EPOCH_PARTS, "dow", "dw", "doy", "dayofweek", "dayofweekiso", "dayofyear", "weekday", "isoyear"}
)
ADDITIONS = "date_add dateadd adddate timestamp_add timestampadd datetime_add timeadd"
SUBTRACTIONS = "date_sub datesub subdate timestamp_sub datetime_sub date_subtract"
DIFFERENCES = "datediff date_diff datediff_big timestampdiff timestamp_diff datetime_diff"
TRUNCATIONS = "date_trunc datetrunc timestamp_trunc datetime_trunc trunc"
_ARGUMENTS_WITH_UNIT = {
    **dict.fromkeys(f"{ADDITIONS} {SUBTRACTIONS} {DIFFERENCES}".split(), 3),
    **dict.fromkeys(f"{TRUNCATIONS} date_part datepart last_day".split(), 2),
}


class DateCall(NamedTuple):
    name: str
    arguments: list[exp.Expr]
    dialect: str

    @classmethod
    def of(cls, node: exp.Anonymous, dialect: str) -> DateCall:
        return cls(*common_call(node, dialect), dialect)

    @property
    def rules(self) -> Dates:
        return DIALECTS[self.dialect].dates

    def unit_position(self) -> int | None:
        """Which argument names a unit. A quoted unit wins over a column that is called `day`."""
        if len(self.arguments) < _ARGUMENTS_WITH_UNIT.get(self.name, math.inf):
            return None
        last = _ARGUMENTS_WITH_UNIT[self.name] - 1
        comes_last = self.rules.unit_comes_last or self.name in ("trunc", "last_day")
        order = (last, 0) if comes_last else (0, last)
        found = [at for at in order if self.unit(at) or self.arguments[at].name.lower() in _OTHER_PARTS]
        return min(found, key=lambda at: not self.arguments[at].is_string, default=None)

    def unit(self, position: int | None) -> Unit | None:
        return None if position is None else read_unit(self.arguments[position], self.dialect)

    def text(self, position: int) -> str | None:
        is_text = position < len(self.arguments) and self.arguments[position].is_string
        return self.arguments[position].name if is_text else None

    @property
    def folds_case(self) -> bool:
        return self.rules.formats_ignore_case and self.name.startswith(("to_", "try_to"))


def shifted(operand: Operand, lengths: Lengths, sign: int = 1) -> Reading:
    (amount, unit), *rest = lengths
    reading = Shift(operand, amount, unit, sign)
    for amount, unit in rest:
        reading = Shift(reading, amount, unit, sign)
    return reading
