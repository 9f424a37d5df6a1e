"""Time units and intervals, in every spelling."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import TypeAlias

from sqlglot import exp

from pitlint.sql.dates.synonyms import common_call
from pitlint.sql.dialects.record import Unit
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.holes import HOLE, hole_in, masked_text

Lengths: TypeAlias = tuple[tuple[exp.Expr, Unit], ...]

_SPELLINGS: dict[Unit, str] = {
    "nanosecond": "ns nsec nanosec",
    "microsecond": "us usec microsec mcs",
    "millisecond": "ms msec millisec millis",
    "second": "s ss sec secs",
    "minute": "m mi n min mins",
    "hour": "h hh hr hrs hh24",
    "day": "d dd ddd",
    "week": "w wk wks ww isoweek iso_week iw",
    "month": "mm mo mon mons",
    "quarter": "q qq qtr qtrs",
    "year": "y yy yyyy yr yrs",
}
_UNITS = {word: unit for unit, short in _SPELLINGS.items() for word in (unit, f"{unit}s", *short.split())}
_LENGTH = re.compile(
    rf"\s*([-+]?)\s*([0-9]{{1,18}}(?:\.[0-9]{{1,9}})?|{HOLE.pattern})\s*([a-z_]+)[\s,]*", re.I
)
_CLOCK_LENGTH = re.compile(
    r"\s*(-?)(?:([0-9]{1,9}) )?([0-9]{1,9}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?\s*"
)
_CLOCK_UNITS: tuple[Unit, ...] = ("day", "hour", "minute", "second")
INTERVAL_CALLS = frozenset(
    {"make_interval", "make_dt_interval", "to_interval", *(f"to_{unit}s" for unit in _SPELLINGS)}
)


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def number(value: int | Decimal) -> exp.Expr:
    """A literal, negated where it is below zero, as the parser would give it."""
    literal = exp.Literal(this=str(abs(value)), is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def whole_number(node: exp.Expr | None) -> int | None:
    is_whole = isinstance(node, exp.Literal) and re.fullmatch("[0-9]{1,18}", node.name)
    return int(node.name) if node and is_whole else None


def read_unit(node: exp.Expr | None, dialect: str) -> Unit | None:
    if isinstance(node, exp.Anonymous | exp.Week | exp.WeekStart):  # BigQuery's WEEK(MONDAY)
        return "week" if not isinstance(node, exp.Anonymous) or node.name.lower() == "week" else None
    if isinstance(node, exp.Literal | exp.Var) or (isinstance(node, exp.Column) and not node.table):
        return DIALECTS[dialect].dates.units.get(word := node.name.lower()) or _UNITS.get(word)
    return None


def read_interval(node: exp.Expr, dialect: str) -> Lengths | None:
    """The amounts and units that add up to an interval; None if the node is not one."""
    node = bare(node)
    if isinstance(node, exp.Interval):
        return _read_interval_literal(node, dialect)
    if isinstance(node, exp.Cast):
        is_interval = node.to.this == exp.DType.INTERVAL or isinstance(node.to.this, exp.Interval)
        return read_length_text(node.this) if is_interval else None
    if isinstance(node, exp.Neg):
        return _negated(read_interval(node.this, dialect))
    if isinstance(node, exp.Mul):
        return _read_product(node, dialect)
    if isinstance(node, exp.Add | exp.Sub):
        right = read_interval(node.expression, dialect)
        right = _negated(right) if isinstance(node, exp.Sub) else right
        left = right and read_interval(node.this, dialect)
        return left + right if left and right else None
    if isinstance(node, exp.Anonymous):
        return _read_interval_call(node, dialect)
    return None


def read_length_text(node: exp.Expr) -> Lengths | None:
    """Text such as '1 day 2 hours', '-{n} days', or '-' || n || ' days'."""
    node = bare(node)
    if isinstance(node, exp.DPipe | exp.Concat):
        return _read_concatenation(node)
    if not node.is_string:
        return None
    text, position = masked_text(node), 0
    lengths: list[tuple[exp.Expr, Unit]] = []
    while (match := _LENGTH.match(text, position)) and match[3].lower() in _UNITS:
        amount = hole_in(node, match[2]) if HOLE.match(match[2]) else number(Decimal(match[2]))
        lengths.append((exp.Neg(this=amount) if match[1] == "-" else amount, _UNITS[match[3].lower()]))
        position = match.end()
    if clock := _CLOCK_LENGTH.fullmatch(text, position):
        fields = zip(clock.groups()[1:], _CLOCK_UNITS, strict=True)
        lengths += [(number(Decimal(clock[1] + field)), unit) for field, unit in fields if field]
    elif position < len(text):
        return None
    return tuple(lengths) or None


def _read_interval_literal(node: exp.Interval, dialect: str) -> Lengths | None:
    amount, unit_node = node.this, node.args.get("unit")
    if amount is None:
        return None
    if unit_node is None:
        return read_length_text(amount)
    if isinstance(unit_node, exp.IntervalSpan):  # '1 02:00:00' DAY TO SECOND
        return read_length_text(amount) if read_unit(unit_node.this, dialect) in ("day", "hour") else None
    # sqlglot reads the unit and precision of `'100' DAY(3)` as a call.
    unit = read_unit(unit_node, dialect) or _UNITS.get(unit_node.key)
    if unit is None:
        return None
    if not amount.is_string:
        return ((amount, unit),)
    spelled = amount.copy()
    spelled.meta["masked"] = f"{masked_text(amount)} {unit}"
    return read_length_text(spelled)


def _read_product(node: exp.Mul, dialect: str) -> Lengths | None:
    for interval, factor in ((node.expression, node.this), (node.this, node.expression)):
        if lengths := read_interval(interval, dialect):
            return tuple(
                (factor if whole_number(amount) == 1 else _product(factor, amount), unit)
                for amount, unit in lengths
            )
    return None


def _product(factor: exp.Expr, amount: exp.Expr) -> exp.Expr:
    return exp.Mul(this=factor.copy(), expression=amount.copy())


def _negated(lengths: Lengths | None) -> Lengths | None:
    return lengths and tuple((exp.Neg(this=amount.copy()), unit) for amount, unit in lengths)


def _read_concatenation(node: exp.Expr) -> Lengths | None:
    parts = list(node.expressions if isinstance(node, exp.Concat) else node.flatten())
    sign = parts.pop(0).name.strip() if parts[0].is_string else "+"
    if len(parts) != 2 or sign not in ("+", "-") or not parts[1].is_string:
        return None
    unit = _UNITS.get(parts[1].name.strip().lower())
    amount = parts[0].this if isinstance(parts[0], exp.Cast) else parts[0]
    lengths = ((amount, unit),) if unit else None
    return _negated(lengths) if sign == "-" else lengths


def _read_interval_call(call: exp.Anonymous, dialect: str) -> Lengths | None:
    name, arguments = common_call(call, dialect)
    if name not in INTERVAL_CALLS:
        return None
    if name == "to_interval":
        named = read_unit(arguments[1], dialect) if len(arguments) == 2 else None
        return ((arguments[0], named),) if named else None
    if name.startswith("to_"):
        return ((arguments[0], _UNITS[name[3:]]),) if len(arguments) == 1 else None
    order = _CLOCK_UNITS if name == "make_dt_interval" else DIALECTS[dialect].dates.interval_fields
    lengths = []
    for argument, unit in zip(arguments, order, strict=False):
        if isinstance(argument, exp.Kwarg | exp.PropertyEQ):
            argument, unit = argument.expression, _UNITS.get(argument.this.name.lower(), unit)
        if whole_number(argument) != 0:
            lengths.append((argument, unit))
    return tuple(lengths) or None
