"""What a date or time expression means, whichever dialect spelled it."""

from __future__ import annotations

from datetime import datetime
from typing import TypeAlias

from msgspec import Struct
from sqlglot import exp

from pitlint.sql.dialects.record import Unit


class Clock(Struct, frozen=True):
    """The wall clock. `current_date` reads as `Truncate(Clock(), "day")`."""


class Moment(Struct, frozen=True):
    """A literal date or time, without a zone."""

    value: datetime
    date_only: bool


class Shift(Struct, frozen=True):
    """`operand + sign * amount` units. The amount may be any expression, a placeholder too."""

    operand: Operand
    amount: exp.Expr
    unit: Unit
    sign: int = 1


class Truncate(Struct, frozen=True):
    """The start of the operand's period: `date_trunc`, a cast to DATE, a `yyyymmdd` format, `YEAR()`."""

    operand: Operand
    unit: Unit
    is_timestamp: bool = False
    """Whether it is one in every engine, and not a date, a number or text."""


class Convert(Struct, frozen=True):
    """The same instant in another type or spelling."""

    operand: Operand


class Count(Struct, frozen=True):
    """The number of units since a fixed origin: `epoch`, `unix_timestamp`, `julianday`."""

    operand: Operand
    unit: Unit


class FromCount(Struct, frozen=True):
    """The instant that a number of units since a fixed origin stands for: `from_unixtime`."""

    operand: Operand
    unit: Unit


class Difference(Struct, frozen=True):
    """`later - earlier` in whole units: boundaries crossed, or else full units elapsed (toward zero)."""

    later: Operand
    earlier: Operand
    unit: Unit
    counts_boundaries: bool


Reading: TypeAlias = Clock | Moment | Shift | Truncate | Convert | Count | FromCount | Difference
Operand: TypeAlias = Reading | exp.Expr
