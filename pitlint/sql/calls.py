"""What each date function means.

sqlglot's own nodes for these calls drop or swap arguments outside the dialect they were written for, so
`parse_script` keeps each call named here as an `exp.Anonymous`, with its arguments as they were written.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from pitlint.sql.formats import finest_unit, parse_formatted
from pitlint.sql.readings import (
    Clock,
    Convert,
    Count,
    Difference,
    FromCount,
    Moment,
    Operand,
    Reading,
    Shift,
    Truncate,
    Unit,
)
from pitlint.sql.units import Lengths, bare, number, read_interval, read_length_text, read_unit, whole_number

HIVE_FAMILY = frozenset({"hive", "maxcompute", "spark", "databricks"})
_ELAPSED_DIFFERENCES = frozenset({"spark", "databricks", "trino", "presto", "athena", "mysql"})
_SCALES: dict[int | None, Unit] = {0: "second", 3: "millisecond", 6: "microsecond", 9: "nanosecond"}
_EPOCH_PARTS: dict[str, Unit] = {"epoch": "second", **{f"epoch_{unit}": unit for unit in _SCALES.values()}}
TODAY = Truncate(Clock(), "day")


class Call(NamedTuple):
    name: str
    arguments: list[exp.Expr]
    dialect: str

    @classmethod
    def of(cls, node: exp.Anonymous, dialect: str) -> Call:
        return cls(node.name.lower(), node.expressions, dialect)

    def unit_position(self) -> int | None:
        """Which argument names a unit. A quoted unit wins over a column that is called `day`."""
        if len(self.arguments) < _ARGUMENTS_WITH_UNIT.get(self.name, 99):
            return None
        last = _ARGUMENTS_WITH_UNIT[self.name] - 1
        comes_last = self.dialect in ("bigquery", "maxcompute") or self.name in ("trunc", "last_day")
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
        return self.dialect not in ("spark", "databricks", "tsql") and self.name.startswith(("to_", "try_to"))


def shifted(operand: Operand, lengths: Lengths, sign: int = 1) -> Reading:
    (amount, unit), *rest = lengths
    reading = Shift(operand, amount, unit, sign)
    for amount, unit in rest:
        reading = Shift(reading, amount, unit, sign)
    return reading


def read_part(part: exp.Expr, source: exp.Expr, dialect: str) -> Reading | None:
    """`EXTRACT(part FROM source)`, where that keeps the order of times or of their differences."""
    unit, inner = read_unit(part, dialect), bare(source)
    counted = _EPOCH_PARTS.get(part.name.lower())
    if isinstance(inner, exp.Anonymous) and inner.name.lower() == "age" and inner.expressions:
        whole = counted or (unit if unit == "year" else None)
        return _age(Call.of(inner, dialect), whole) if whole else None
    if counted:
        return Count(source, counted)
    if unit == "day" and isinstance(inner, exp.Sub) and not read_interval(inner.expression, dialect):
        return Difference(inner.this, inner.expression, "day", counts_boundaries=False)
    return Truncate(source, "year") if unit == "year" else None


def formatted(operand: Operand, pattern: str | None, folds_case: bool = False) -> Reading | None:
    if pattern in ("%s", "%J"):
        return Count(operand, "second" if pattern == "%s" else "day")
    unit = finest_unit(pattern, folds_case) if pattern else None
    return unit and (Convert(operand) if unit == "second" else Truncate(operand, unit))


def _add(call: Call, sign: int = 1) -> Reading | None:
    position = call.unit_position()
    if unit := call.unit(position):
        operand, amount = call.arguments[2 if position == 0 else 0], call.arguments[1]
        return _period_start(operand, amount, unit, call.dialect) or Shift(operand, amount, unit, sign)
    if len(call.arguments) != 2:
        return None
    operand, amount = call.arguments
    if lengths := read_interval(amount, call.dialect) or read_length_text(amount):
        return shifted(operand, lengths, sign)
    if isinstance(amount, exp.Interval):
        return None
    return Shift(Truncate(operand, "day") if call.dialect in HIVE_FAMILY else operand, amount, "day", sign)


def _period_start(origin: exp.Expr, amount: exp.Expr, unit: Unit, dialect: str) -> Reading | None:
    """T-SQL's idioms `DATEADD(month, DATEDIFF(month, 0, x), 0)` and `DATEADD(second, n, '1970-01-01')`."""
    if origin.is_string and re.fullmatch("1970-?01-?01( 00:00:00)?", origin.name):
        return FromCount(amount, unit)
    count = read_call(amount, dialect) if isinstance(amount, exp.Anonymous) else None
    if isinstance(count, Difference) and count.unit == unit and count.earlier == origin:
        return Truncate(count.later, unit) if whole_number(origin) == 0 else None
    return None


def _subtract(call: Call) -> Reading | None:
    is_difference = call.dialect == "duckdb" and len(call.arguments) == 3
    return _difference(call) if is_difference else _add(call, -1)


def _add_months(call: Call) -> Reading | None:
    operand, months = call.arguments
    return Shift(Truncate(operand, "day") if call.dialect in HIVE_FAMILY else operand, months, "month")


def _difference(call: Call) -> Reading | None:
    if len(call.arguments) == 2:
        return Difference(call.arguments[0], call.arguments[1], "day", counts_boundaries=True)
    position = call.unit_position()
    if not (unit := call.unit(position)):
        return None
    if position:
        return Difference(call.arguments[0], call.arguments[1], unit, call.name != "timestamp_diff")
    elapsed = call.dialect in _ELAPSED_DIFFERENCES or call.name in ("date_sub", "datesub")
    return Difference(call.arguments[2], call.arguments[1], unit, not elapsed)


def _age(call: Call, unit: Unit = "second") -> Reading:
    later = call.arguments[0] if len(call.arguments) > 1 else TODAY
    return Difference(later, call.arguments[-1], unit, counts_boundaries=False)


def _truncate(call: Call) -> Reading | None:
    position = call.unit_position()
    unit = call.unit(position)
    return unit and Truncate(call.arguments[0 if position else 1], unit)


def _bucket(call: Call) -> Reading | None:
    lengths = read_interval(call.arguments[0], call.dialect) or read_length_text(call.arguments[0])
    if lengths and len(lengths) == 1 and whole_number(lengths[0][0]) == 1 and len(call.arguments) == 2:
        return Truncate(call.arguments[1], lengths[0][1])
    return None


def _last_day(call: Call) -> Reading | None:
    operand: Operand = call.arguments[0]
    unit: Unit | None = "month"
    if len(call.arguments) > 1 and call.name == "eomonth":
        operand = Shift(operand, call.arguments[1], "month")
    elif len(call.arguments) > 1:
        unit = call.unit(1)
    return unit and Shift(Shift(Truncate(operand, unit), number(1), unit), number(1), "day", -1)


def _with_modifiers(arguments: list[exp.Expr]) -> Operand | None:
    """SQLite's time value followed by modifiers."""
    operand: Operand = arguments[0] if arguments else Clock()
    for modifier in arguments[1:]:
        text = modifier.name.strip().lower() if modifier.is_string else ""
        if lengths := read_length_text(modifier):
            operand = shifted(operand, lengths)
        elif text.startswith("start of ") and (unit := read_unit(exp.var(text[9:]), "sqlite")):
            operand = Truncate(operand, unit)
        elif text in ("unixepoch", "julianday"):
            operand = FromCount(operand, "second" if text == "unixepoch" else "day")
        elif text not in ("localtime", "utc", "subsec", "subsecond", "auto"):
            return None
    return operand


def _construct(call: Call) -> Reading | None:
    """`date(...)`, `datetime(...)` and `timestamp(...)`."""
    if call.dialect == "sqlite":
        operand = _with_modifiers(call.arguments)
    elif len(call.arguments) > 2:
        return _from_parts(call)
    elif len(call.arguments) == 2 and (call.text(1) is None or read_length_text(call.arguments[1])):
        return None  # the second argument is no zone or format
    else:
        operand = call.arguments[0]
    if operand is None:
        return None
    return Truncate(operand, "day") if call.name == "date" else Convert(operand)


def _from_parts(call: Call) -> Reading | None:
    parts = [whole_number(argument) for argument in call.arguments]
    if len(parts) == 1 and call.name == "make_timestamp":
        return FromCount(call.arguments[0], "microsecond")
    if None not in parts:
        text = " ".join(f"{part:02}" for part in [*parts, 0, 0, 0][:6])
        return Moment(datetime.strptime(text, "%Y %m %d %H %M %S"), date_only=len(parts) == 3)
    year, month, _ = call.arguments
    if isinstance(year, exp.Anonymous) and year.name.lower() == "year" and parts[2] == 1:
        source = year.expressions[0]
        if month.name.lower() == "month" and month.expressions == [source]:
            return Truncate(source, "month")
        return Truncate(source, "year") if parts[1] == 1 else None
    return None


def _format(call: Call) -> Reading | None:
    if call.dialect == "sqlite":
        operand = _with_modifiers(call.arguments[1:])
        return formatted(operand, call.text(0)) if operand else None
    if len(call.arguments) == 1:
        return Convert(call.arguments[0])
    pattern_first = call.name.startswith("format_") and call.dialect == "bigquery"
    value, pattern = (1, 0) if pattern_first or call.text(1) is None else (0, 1)
    if call.dialect == "mysql" and call.text(pattern) == "%s":
        return None
    return formatted(call.arguments[value], call.text(pattern), call.folds_case)


def _parse(call: Call) -> Reading | None:
    pattern_first = call.name.startswith("parse_") and call.dialect == "bigquery"
    value, pattern = (1, 0) if pattern_first else (0, 1)
    text, layout, operand = call.text(value), call.text(pattern), call.arguments[value]
    if text and layout and (moment := parse_formatted(text, layout, call.folds_case)):
        return moment
    keeps_time = call.dialect in ("hive", "maxcompute") and layout and "mi" in layout.lower()
    if call.name.endswith(("to_date", "parse_date")) and call.name != "str_to_date" and not keeps_time:
        return Truncate(operand, "day")
    return Convert(operand)


def _to_timestamp(call: Call) -> Reading | None:
    if len(call.arguments) == 1 and call.dialect in ("duckdb", "postgres", "redshift"):
        return FromCount(call.arguments[0], "second")
    if len(call.arguments) == 2 and (unit := _SCALES.get(whole_number(call.arguments[1]))):
        return FromCount(call.arguments[0], unit)
    return _parse(call)


def _count(unit: Unit, call: Call) -> Reading | None:
    if call.dialect == "sqlite" or not call.arguments:
        operand = _with_modifiers(call.arguments)
        return Count(operand, unit) if operand else None
    moment = _parse(call)
    return Count(moment if isinstance(moment, Moment) else call.arguments[0], unit)


def _from_count(unit: Unit, call: Call) -> Reading | None:
    instant = FromCount(call.arguments[0], unit)
    has_format = len(call.arguments) > 1 and call.dialect not in ("trino", "presto", "athena")
    return formatted(instant, call.text(1)) if has_format else instant


def _mysql_count(unit: Unit, call: Call) -> Reading | None:
    return Count(Truncate(call.arguments[0], unit), unit) if call.dialect == "mysql" else None


def _convert_zone(call: Call) -> Reading:
    return Convert(call.arguments[-1 if call.name in ("convert_timezone", "timezone") else 0])


_READERS: dict[str, Callable[[Call], Reading | None]] = {
    "date_add dateadd adddate timestamp_add timestampadd datetime_add timeadd": _add,
    "date_sub datesub subdate timestamp_sub datetime_sub date_subtract": _subtract,
    "add_months": _add_months,
    "datediff date_diff datediff_big timestampdiff timestamp_diff datetime_diff": _difference,
    "months_between": lambda call: Difference(call.arguments[0], call.arguments[1], "month", False),
    "age": _age,
    "date_trunc datetrunc timestamp_trunc datetime_trunc trunc": _truncate,
    "time_bucket": _bucket,
    "last_day eomonth last_day_of_month lastday": _last_day,
    "date datetime timestamp": _construct,
    "make_date datefromparts date_from_parts make_timestamp timestamp_from_parts": _from_parts,
    "strftime date_format to_char to_varchar format format_date format_datetime format_timestamp": _format,
    "to_date try_to_date str_to_date strptime try_strptime date_parse parse_date parse_datetime": _parse,
    "parse_timestamp from_iso8601_date from_iso8601_timestamp to_iso8601": _parse,
    "to_timestamp try_to_timestamp to_timestamp_ntz to_timestamp_ltz to_timestamp_tz": _to_timestamp,
    "epoch unix_timestamp to_unix_timestamp unix_seconds unixepoch to_unixtime": partial(_count, "second"),
    "epoch_ms unix_millis": partial(_count, "millisecond"),
    "epoch_us unix_micros": partial(_count, "microsecond"),
    "epoch_ns": partial(_count, "nanosecond"),
    "julianday julian unix_date": partial(_count, "day"),
    "to_days": partial(_mysql_count, "day"),
    "to_seconds": partial(_mysql_count, "second"),
    "from_unixtime timestamp_seconds": partial(_from_count, "second"),
    "timestamp_millis make_timestamp_ms": partial(_from_count, "millisecond"),
    "timestamp_micros": partial(_from_count, "microsecond"),
    "date_from_unix_date from_days": partial(_from_count, "day"),
    "date_part datepart": lambda call: read_part(call.arguments[0], call.arguments[1], call.dialect),
    "year": lambda call: Truncate(call.arguments[0], "year"),
    "month": lambda call: None,
    "convert_timezone convert_tz from_utc_timestamp to_utc_timestamp timezone": _convert_zone,
    "at_timezone with_timezone switchoffset todatetimeoffset": _convert_zone,
    "now getdate getutcdate sysdate sysdatetime sysutcdatetime sysdatetimeoffset systimestamp "
    "utc_timestamp get_current_timestamp clock_timestamp statement_timestamp "
    "transaction_timestamp current_localtimestamp": lambda call: Clock(),
    "today curdate utc_date": lambda call: TODAY,
}
CALLS = {name: reader for names, reader in _READERS.items() for name in names.split()}
_ARGUMENTS_WITH_UNIT = {
    **{name: 3 for name, reader in CALLS.items() if reader in (_add, _subtract, _difference)},
    **{name: 2 for name, reader in CALLS.items() if reader is _truncate},
    **dict.fromkeys(("date_part", "datepart", "last_day"), 2),
}
_OTHER_PARTS = frozenset(
    {*_EPOCH_PARTS, "dow", "dw", "doy", "dayofweek", "dayofweekiso", "dayofyear", "weekday", "isoyear"}
)


def read_call(node: exp.Anonymous, dialect: str) -> Reading | None:
    reader = CALLS.get(node.name.lower())
    try:
        return reader(Call.of(node, dialect)) if reader else None
    except (IndexError, ValueError):  # too few arguments, or no such date: the engine will refuse it too
        return None
