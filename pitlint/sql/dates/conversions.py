"""The calls that turn a time into text or a number, and back."""

from __future__ import annotations

import re
from datetime import datetime

from sqlglot import exp

from pitlint.sql.dates.arguments import SCALES, DateCall, shifted
from pitlint.sql.dates.formats import finest_unit, parse_formatted
from pitlint.sql.dates.readings import Clock, Convert, Count, FromCount, Moment, Operand, Reading, Truncate
from pitlint.sql.dates.units import read_length_text, read_unit, whole_number
from pitlint.sql.dialects.record import Unit


def _formatted(operand: Operand, pattern: str | None, folds_case: bool = False) -> Reading | None:
    if pattern in ("%s", "%J"):
        return Count(operand, "second" if pattern == "%s" else "day")
    unit = finest_unit(pattern, folds_case) if pattern else None
    return unit and (Convert(operand) if unit == "second" else Truncate(operand, unit))


def _with_modifiers(arguments: list[exp.Expr], dialect: str) -> Operand | None:
    """SQLite's time value followed by modifiers."""
    operand: Operand = arguments[0] if arguments else Clock()
    for modifier in arguments[1:]:
        text = modifier.name.strip().lower() if modifier.is_string else ""
        if lengths := read_length_text(modifier):
            operand = shifted(operand, lengths)
        elif text.startswith("start of ") and (unit := read_unit(exp.var(text[9:]), dialect)):
            operand = Truncate(operand, unit)
        elif text in ("unixepoch", "julianday"):
            operand = FromCount(operand, "second" if text == "unixepoch" else "day")
        elif text not in ("localtime", "utc", "subsec", "subsecond", "auto"):
            return None
    return operand


def construct(call: DateCall) -> Reading | None:
    """`date(...)`, `datetime(...)` and `timestamp(...)`."""
    if call.rules.modifiers:
        operand = _with_modifiers(call.arguments, call.dialect)
    elif len(call.arguments) > 2:
        return from_parts(call)
    elif len(call.arguments) == 2 and (call.text(1) is None or read_length_text(call.arguments[1])):
        return None  # the second argument is no zone or format
    else:
        operand = call.arguments[0]
    if operand is None:
        return None
    return Truncate(operand, "day") if call.name == "date" else Convert(operand)


def from_parts(call: DateCall) -> Reading | None:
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


def format_time(call: DateCall) -> Reading | None:
    if call.rules.modifiers:
        operand = _with_modifiers(call.arguments[1:], call.dialect)
        return _formatted(operand, call.text(0)) if operand else None
    if len(call.arguments) == 1:
        return Convert(call.arguments[0])
    value, pattern = (1, 0) if call.text(1) is None else (0, 1)
    if not call.rules.formats_epoch and call.text(pattern) == "%s":
        return None
    return _formatted(call.arguments[value], call.text(pattern), call.folds_case)


def parse_time(call: DateCall) -> Reading | None:
    text, layout, operand = call.text(0), call.text(1), call.arguments[0]
    if text and layout and (moment := parse_formatted(text, layout, call.folds_case)):
        return moment
    keeps_time = call.rules.to_date_keeps_time and layout and re.search("(?i)mi|hh24", layout)
    if call.name.endswith(("to_date", "parse_date")) and call.name != "str_to_date" and not keeps_time:
        return Truncate(operand, "day")
    return Convert(operand)


def to_timestamp(call: DateCall) -> Reading | None:
    if len(call.arguments) == 2 and (unit := SCALES.get(whole_number(call.arguments[1]))):
        return FromCount(call.arguments[0], unit)
    return parse_time(call)


def count(unit: Unit, call: DateCall) -> Reading | None:
    if call.rules.modifiers or not call.arguments:
        operand = _with_modifiers(call.arguments, call.dialect)
        return Count(operand, unit) if operand else None
    moment = parse_time(call)
    return Count(moment if isinstance(moment, Moment) else call.arguments[0], unit)


def from_count(unit: Unit, call: DateCall) -> Reading | None:
    instant = FromCount(call.arguments[0], unit)
    return _formatted(instant, call.text(1)) if len(call.arguments) > 1 else instant


def period_number(call: DateCall) -> Reading | None:
    """A number that grows by one with each period, or that is written like 202501."""
    unit = call.unit(0)
    return unit and Count(Truncate(call.arguments[1], unit), unit)


def convert_zone(call: DateCall) -> Reading:
    return Convert(call.arguments[-1 if call.name in ("convert_timezone", "timezone") else 0])
