"""Uses of a column as a number or text that DuckDB would also accept of a time, with another meaning."""

import re
from collections.abc import Iterable
from contextlib import suppress

import sqlglot
from sqlglot import exp

from pitlint.engines.reading.rows import Coding

_ALL: tuple[Coding, ...] = ("yyyymmdd", "epoch", "date")
_SAME_VALUE = (
    exp.Paren,
    exp.Min,
    exp.Max,
    exp.Coalesce,
    exp.Greatest,
    exp.Least,
    exp.Filter,
    exp.Window,
    exp.Lag,
    exp.Lead,
)
_AS_TEXT = (exp.DPipe, exp.Concat, exp.ConcatWs, exp.StrToTime, exp.StrToDate, exp.Like)
_ISO = re.compile(r"\d{4}-\d\d?-\d\d?.*|-?infinity")


def used_as_stored(statements: Iterable[str]) -> set[tuple[str, Coding]]:
    """Lower-case column names, each with the codings under which its use is one of the stored value."""
    uses: set[tuple[str, Coding]] = set()
    origins: list[tuple[str, str]] = []
    for statement in statements:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            for column in sqlglot.parse_one(statement, read="duckdb").find_all(exp.Column):
                value: exp.Expr = column
                while isinstance(value.parent, _SAME_VALUE) and value.arg_key in ("this", "expressions"):
                    value = value.parent
                if isinstance(value.parent, exp.Alias):
                    origins.append((value.parent.alias.lower(), column.name.lower()))
                uses |= {(column.name.lower(), coding) for coding in _codings(value)}
    while (
        inherited := {(name, coding) for alias, name in origins for coding in _ALL if (alias, coding) in uses}
        - uses
    ):
        uses |= inherited
    return uses


def cast_to_time(statements: Iterable[str]) -> set[str]:
    """Lower-case column names. DuckDB binds such a cast of a number, and fails only on the first row."""
    names: set[str] = set()
    for statement in statements:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            for cast in sqlglot.parse_one(statement, read="duckdb").find_all(exp.Cast):
                if isinstance(cast.this, exp.Column) and cast.to.is_type(*exp.DataType.TEMPORAL_TYPES):
                    names.add(cast.this.name.lower())
    return names


def _codings(value: exp.Expr) -> tuple[Coding, ...]:
    parent = value.parent
    if parent is None:
        return ()
    others = [child for child in parent.iter_expressions() if child is not value]
    if isinstance(parent, exp.Cast):
        return () if parent.to.is_type(*exp.DataType.TEMPORAL_TYPES) else _ALL
    if isinstance(parent, exp.Add | exp.Sub):
        # Arithmetic on 20250131 is only ever meant as arithmetic on the date.
        return () if any(other.find(exp.Interval) for other in others) else ("epoch",)
    compared = isinstance(parent, exp.Predicate) and any(map(_is_no_time, others))
    return _ALL if compared or isinstance(parent, _AS_TEXT) else ()


def _is_no_time(operand: exp.Expr) -> bool:
    if operand.is_string:
        return not _ISO.fullmatch(operand.name)
    return operand.is_number or isinstance(operand, exp.TimeToStr)
