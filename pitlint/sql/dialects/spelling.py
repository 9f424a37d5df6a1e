"""Date arithmetic, names and strings as each dialect writes them. Operands and results are SQL text."""

from __future__ import annotations

import re
from functools import cache

from sqlglot import exp

from pitlint.durations import UNITS, Duration
from pitlint.sql.dialects.registry import DIALECTS, grammar

_SECOND_UNITS = [(UNITS[unit].seconds, unit) for unit in ("day", "hour", "minute", "second")]
_ATOM = r"""(?:[\w.:@$?]|"[^"]*"|`[^`]*`|\[[^\]]*\]|\(\)|\{+[^{}]*\}+| [-+] INTERVAL \S+ \w+)+"""
# Reserved everywhere.
_RESERVED = """all and as between by case cast create cross distinct else end except false for from full
    group having in inner intersect into is join left like natural not null on or order outer right select
    table then true union using when where with"""
# Reserved in some engine whose record has no list, though sqlglot's tokenizer takes them for names.
_DOUBTFUL = frozenset({
    "analyse", "at", "both", "check", "current_user", "do", "file", "grant", "groups", "key", "leading",
    "new", "of", "offset", "old", "option", "placing", "primary", "rank", "role", "symmetric", "to",
    "trailing", "user", "variadic",
})  # fmt: skip


def shift(sql: str, duration: Duration, sign: int, dialect: str, *, days: bool = True) -> str:
    """A timestamp moved by a duration. Without `days`, by hours, which no change of clocks stretches."""
    forms = DIALECTS[dialect].spelling
    if months := sign * duration.months:
        count, unit = (months // 12, "year") if months % 12 == 0 else (months, "month")
        sql = _edited(forms.month_shift or forms.shift, sql, count, unit, dialect, months=months)
    if seconds := sign * duration.seconds:
        sql = _edited(forms.shift, sql, *in_largest_unit(seconds, days), dialect)
    return sql


def shift_days(sql: str, days: int, dialect: str) -> str:
    """A DATE moved by a number of days, which may be negative."""
    forms = DIALECTS[dialect].spelling
    return _edited(forms.day_shift or forms.shift, sql, days, "day", dialect) if days else sql


def in_largest_unit(seconds: int, days: bool = True) -> tuple[int, str]:
    return next((seconds // size, unit) for size, unit in _SECOND_UNITS[not days :] if seconds % size == 0)


def interval(count: int | str, unit: str, dialect: str, plural: bool = False) -> str:
    return DIALECTS[dialect].spelling.interval.format(**_length(count, unit, dialect, plural))


def shifted(
    form: str,
    x: str,
    sign: int,
    count: int | str,
    unit: str,
    dialect: str,
    plural: bool = False,
    **more: object,
) -> str:
    """A record's template for a shift, filled in. `count` has no sign, and may be SQL."""
    return form.format(
        x=x,
        sign="-" if sign < 0 else "+",
        VERB="SUB" if sign < 0 else "ADD",
        signed=f"-{count}" if sign < 0 else count,
        interval=interval(count, unit, dialect, plural),
        one=interval(1, unit, dialect),
        **_length(count, unit, dialect, plural),
        **more,
    )


def is_infix(form: str) -> bool:
    """Whether a template puts an operator after `{x}`."""
    return form.startswith("{x}")


def to_date(sql: str, dialect: str) -> str:
    return DIALECTS[dialect].spelling.date.format(x=sql)


def to_epoch(sql: str, dialect: str) -> str:
    """Seconds since 1970."""
    return DIALECTS[dialect].spelling.epoch.format(x=sql)


def to_yyyymmdd(sql: str, dialect: str, as_number: bool = False) -> str:
    forms = DIALECTS[dialect].spelling
    text = forms.yyyymmdd.format(x=sql)
    return f"CAST({text} AS {forms.integer})" if as_number else text


@cache
def reserved(dialect: str) -> frozenset[str]:
    return frozenset(f"{_RESERVED} {DIALECTS[dialect].syntax.reserved}".split())


def quote_identifier(name: str, dialect: str) -> str:
    """The name, in quotes only if it would not be read as a name without them."""
    rules = grammar(dialect)
    is_keyword = name.upper() in rules.tokenizer_class.KEYWORDS or name.lower() in _DOUBTFUL
    is_type = name.lower() in ("date", "time", "timestamp", "text", "year", "datetime")
    is_plain = name.isascii() and name.isidentifier() and (is_type or not is_keyword)
    return exp.Identifier(this=name, quoted=not is_plain or name.lower() in reserved(dialect)).sql(rules)


def string_literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(grammar(dialect))


def _edited(form: str, sql: str, count: int, unit: str, dialect: str, **more: object) -> str:
    """A shift of a user's own text, as a person would write it."""
    x = f"({sql})" if is_infix(form) and not _is_atom(sql) else sql
    return shifted(form, x, count, abs(count), unit, dialect, plural=abs(count) != 1, **more)


def _length(count: int | str, unit: str, dialect: str, plural: bool) -> dict[str, object]:
    name = DIALECTS[dialect].spelling.unit_names.get(unit, unit)
    return {"count": count, "unit": name, "UNIT": name.upper(), "units": f"{name}s" if plural else name}


def _is_atom(sql: str) -> bool:
    """Whether `sql + x` adds to all of it."""
    outline, removed = re.sub("'[^']*'", "_", sql), 1
    while removed:
        outline, removed = re.subn(r"\([^()]*\)", "_", outline)
    return bool(re.fullmatch(_ATOM, outline))
