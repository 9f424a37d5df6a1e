"""Date arithmetic, names and strings as each dialect writes them. Operands and results are SQL text."""

from __future__ import annotations

import re

from sqlglot import exp

from pitlint.durations import DAY, HOUR, MINUTE, Duration
from pitlint.sql.dialects.registry import form_for, grammar

_SHIFTS = {
    "duckdb spark mysql bigquery": "{atom} {sign} INTERVAL {count} {UNIT}",
    "hive trino": "{atom} {sign} INTERVAL '{count}' {UNIT}",
    "postgres": "{atom} {sign} INTERVAL '{count} {units}'",
    "snowflake redshift tsql": "DATEADD({unit}, {signed}, {x})",
    "sqlite": "datetime({x}, '{sign}{count} {units}')",
    "maxcompute": "DATEADD({x}, {signed}, '{code}')",
}
_DAY_SHIFTS = {
    "duckdb postgres": "{atom} {sign} {count}",
    "spark hive": "DATE_{VERB}({x}, {count})",
    "bigquery mysql": "DATE_{VERB}({x}, INTERVAL {count} DAY)",
    "sqlite": "date({x}, '{sign}{count} {units}')",
}
_DATES = {"bigquery mysql": "DATE({x})", "sqlite": "date({x})", "spark hive": "TO_DATE({x})"}
_EPOCHS = {
    "duckdb": "EPOCH({x})",
    "postgres redshift": "EXTRACT(EPOCH FROM {x})",
    "snowflake": "DATE_PART(epoch_second, {x})",
    "spark hive maxcompute mysql": "UNIX_TIMESTAMP({x})",
    "bigquery": "UNIX_SECONDS({x})",
    "trino": "TO_UNIXTIME({x})",
    "sqlite": "CAST(strftime('%s', {x}) AS INTEGER)",
    "tsql": "DATEDIFF_BIG(second, '1970-01-01', {x})",
}
_COMPACT_DATES = {
    "duckdb": "STRFTIME({x}, '%Y%m%d')",
    "postgres redshift snowflake": "TO_CHAR({x}, 'YYYYMMDD')",
    "maxcompute": "TO_CHAR({x}, 'yyyymmdd')",
    "spark hive": "DATE_FORMAT({x}, 'yyyyMMdd')",
    "mysql trino": "DATE_FORMAT({x}, '%Y%m%d')",
    "bigquery": "FORMAT_DATE('%Y%m%d', DATE({x}))",
    "sqlite": "strftime('%Y%m%d', {x})",
    "tsql": "CONVERT(char(8), {x}, 112)",
}
_WHOLE_NUMBERS = {"bigquery": "INT64", "mysql": "SIGNED"}
_MAXCOMPUTE_UNITS = {"year": "yyyy", "month": "mm", "day": "dd", "hour": "hh", "minute": "mi", "second": "ss"}
_SECOND_UNITS = ((DAY.seconds, "day"), (HOUR.seconds, "hour"), (MINUTE.seconds, "minute"), (1, "second"))
_ATOM = re.compile(r"""(?:[\w.:@$?]|"[^"]*"|`[^`]*`|\[[^\]]*\]|\(\)|\{+[^{}]*\}+| [-+] INTERVAL \S+ \w+)+""")
_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
# Reserved in some engine, though sqlglot's tokenizer takes them for names.
_RESERVED = frozenset({
    "analyse", "at", "both", "by", "cast", "check", "current_user", "do", "file", "grant", "group", "groups",
    "key", "leading", "new", "of", "offset", "old", "option", "order", "placing", "primary", "rank", "role",
    "symmetric", "to", "trailing", "user", "variadic",
})  # fmt: skip


def shift(sql: str, duration: Duration, sign: int, dialect: str) -> str:
    """A timestamp moved by a duration, keeping its time of day."""
    if months := duration.months:
        count, unit = (months // 12, "year") if months % 12 == 0 else (months, "month")
        if dialect == "bigquery":  # which cannot add months to a TIMESTAMP
            sql = f"TIMESTAMP({_shifted(_SHIFTS, f'DATETIME({sql})', sign * count, unit, dialect)})"
        else:
            sql = _shifted(_SHIFTS, sql, sign * count, unit, dialect)
    if seconds := duration.seconds:
        size, unit = next((size, unit) for size, unit in _SECOND_UNITS if seconds % size == 0)
        sql = _shifted(_SHIFTS, sql, sign * seconds // size, unit, dialect)
    return sql


def shift_days(sql: str, days: int, dialect: str) -> str:
    """A DATE moved by a number of days, which may be negative."""
    forms = _DAY_SHIFTS if form_for(_DAY_SHIFTS, dialect) else _SHIFTS
    return _shifted(forms, sql, days, "day", dialect) if days else sql


def to_date(sql: str, dialect: str) -> str:
    return (form_for(_DATES, dialect) or "CAST({x} AS DATE)").format(x=sql)


def to_epoch(sql: str, dialect: str) -> str:
    """Seconds since 1970."""
    return form_for(_EPOCHS, dialect).format(x=sql)


def to_yyyymmdd(sql: str, dialect: str, as_number: bool = False) -> str:
    text = form_for(_COMPACT_DATES, dialect).format(x=sql)
    return f"CAST({text} AS {_WHOLE_NUMBERS.get(dialect, 'INT')})" if as_number else text


def quote_identifier(name: str, dialect: str) -> str:
    """The name, in quotes only if it would not be read as a name without them."""
    rules = grammar(dialect)
    is_keyword = name.upper() in rules.tokenizer_class.KEYWORDS or name.lower() in _RESERVED
    is_type = name.lower() in ("date", "time", "timestamp", "text", "year", "datetime")
    is_plain = _PLAIN_NAME.fullmatch(name) and (is_type or not is_keyword)
    return exp.Identifier(this=name, quoted=not is_plain).sql(rules)


def string_literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(grammar(dialect))


def _shifted(forms: dict[str, str], sql: str, signed: int, unit: str, dialect: str) -> str:
    return form_for(forms, dialect).format(
        x=sql,
        atom=sql if _is_atom(sql) else f"({sql})",
        signed=signed,
        sign="-" if signed < 0 else "+",
        VERB="SUB" if signed < 0 else "ADD",
        count=abs(signed),
        unit=unit,
        UNIT=unit.upper(),
        units=unit if abs(signed) == 1 else f"{unit}s",
        code=_MAXCOMPUTE_UNITS[unit],
    )


def _is_atom(sql: str) -> bool:
    """Whether `sql + x` adds to all of it."""
    outline, removed = re.sub("'[^']*'", "_", sql), 1
    while removed:
        outline, removed = re.subn(r"\([^()]*\)", "_", outline)
    return bool(_ATOM.fullmatch(outline))
