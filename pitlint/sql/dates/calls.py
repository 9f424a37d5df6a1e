"""What each date function means.

sqlglot's own nodes for these calls drop or swap arguments outside the dialect they were written for, so
`parse_script` keeps each call named here as an `exp.Anonymous`, with its arguments as they were written.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from sqlglot import exp

from pitlint.sql.dates import conversions
from pitlint.sql.dates.arguments import EPOCH_PARTS, Call, shifted
from pitlint.sql.dates.readings import (
    Clock,
    Count,
    Difference,
    FromCount,
    Operand,
    Reading,
    Shift,
    Truncate,
    Unit,
)
from pitlint.sql.dates.units import bare, number, read_interval, read_length_text, read_unit, whole_number

HIVE_FAMILY = frozenset({"hive", "maxcompute", "spark", "databricks"})
_ELAPSED_DIFFERENCES = frozenset({"spark", "databricks", "trino", "presto", "athena", "mysql"})
TODAY = Truncate(Clock(), "day")


def read_part(part: exp.Expr, source: exp.Expr, dialect: str) -> Reading | None:
    """`EXTRACT(part FROM source)`, where that keeps the order of times or of their differences."""
    unit, inner = read_unit(part, dialect), bare(source)
    counted = EPOCH_PARTS.get(part.name.lower())
    if isinstance(inner, exp.Anonymous) and inner.name.lower() == "age" and inner.expressions:
        whole = counted or (unit if unit == "year" else None)
        return _age(Call.of(inner, dialect), whole) if whole else None
    if counted:
        return Count(source, counted)
    if unit == "day" and isinstance(inner, exp.Sub) and not read_interval(inner.expression, dialect):
        return Difference(inner.this, inner.expression, "day", counts_boundaries=False)
    return Truncate(source, "year") if unit == "year" else None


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
    "date datetime timestamp": conversions.construct,
    "make_date datefromparts date_from_parts make_timestamp timestamp_from_parts": conversions.from_parts,
    "strftime date_format to_char to_varchar format": conversions.format_time,
    "format_date format_datetime format_timestamp": conversions.format_time,
    "to_date try_to_date str_to_date strptime try_strptime date_parse": conversions.parse_time,
    "parse_date parse_datetime": conversions.parse_time,
    "parse_timestamp from_iso8601_date from_iso8601_timestamp to_iso8601": conversions.parse_time,
    "to_timestamp try_to_timestamp to_timestamp_ntz": conversions.to_timestamp,
    "to_timestamp_ltz to_timestamp_tz": conversions.to_timestamp,
    "epoch unix_timestamp to_unix_timestamp unix_seconds unixepoch to_unixtime": partial(
        conversions.count, "second"
    ),
    "epoch_ms unix_millis": partial(conversions.count, "millisecond"),
    "epoch_us unix_micros": partial(conversions.count, "microsecond"),
    "epoch_ns": partial(conversions.count, "nanosecond"),
    "julianday julian unix_date": partial(conversions.count, "day"),
    "to_days": partial(conversions.mysql_count, "day"),
    "to_seconds": partial(conversions.mysql_count, "second"),
    "from_unixtime timestamp_seconds": partial(conversions.from_count, "second"),
    "timestamp_millis make_timestamp_ms": partial(conversions.from_count, "millisecond"),
    "timestamp_micros": partial(conversions.from_count, "microsecond"),
    "date_from_unix_date from_days": partial(conversions.from_count, "day"),
    "date_part datepart": lambda call: read_part(call.arguments[0], call.arguments[1], call.dialect),
    "year": lambda call: Truncate(call.arguments[0], "year"),
    "month": lambda call: None,  # kept as written for `from_parts`
    "convert_timezone convert_tz from_utc_timestamp to_utc_timestamp timezone": conversions.convert_zone,
    "at_timezone with_timezone switchoffset todatetimeoffset": conversions.convert_zone,
    "now getdate getutcdate sysdate sysdatetime sysutcdatetime sysdatetimeoffset systimestamp "
    "utc_timestamp get_current_timestamp clock_timestamp statement_timestamp "
    "transaction_timestamp current_localtimestamp": lambda call: Clock(),
    "today curdate utc_date": lambda call: TODAY,
}
CALLS = {name: reader for names, reader in _READERS.items() for name in names.split()}


def read_call(node: exp.Anonymous, dialect: str) -> Reading | None:
    reader = CALLS.get(node.name.lower())
    try:
        return reader(Call.of(node, dialect)) if reader else None
    except (IndexError, ValueError):  # too few arguments, or no such date: the engine will refuse it too
        return None
