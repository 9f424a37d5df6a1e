"""The dialects, and the signs by which a file shows which one it is in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache

from sqlglot import Dialect, exp

from pitlint.errors import PitlintError, did_you_mean
from pitlint.sql.dates.arguments import Call
from pitlint.sql.dates.units import read_interval

DIALECTS = (
    "duckdb", "postgres", "snowflake", "spark", "bigquery", "mysql", "sqlite", "trino", "tsql",
    "hive", "maxcompute", "redshift", "databricks", "presto", "athena",
)  # fmt: skip
_GUESSED = DIALECTS[: DIALECTS.index("databricks")]
_ALIASES = {
    "postgresql": "postgres", "pg": "postgres", "mssql": "tsql", "sqlserver": "tsql", "t-sql": "tsql",
    "synapse": "tsql", "fabric": "tsql", "sparksql": "spark", "pyspark": "spark", "odps": "maxcompute",
    "mariadb": "mysql", "sqlite3": "sqlite", "googlesql": "bigquery",
}  # fmt: skip
_FAMILIES = {"databricks": "spark", "presto": "trino", "athena": "trino"}
_GRAMMARS = {"maxcompute": "spark", "athena": "trino"}
# Syntax that other dialects would accept too, but with another meaning.
_SIGNS = (
    (r"^\s*go\s*$|\bdeclare\s+@|\bselect\s+top\b|\]\.\[|\bdbo\.|\binto\s+#", ("tsql",)),
    (r"`[^`\s.]+\.[^`\s]+`", ("bigquery",)),
    (r"\blifecycle\s+[0-9]", ("maxcompute",)),
    (r"[=<>(]\s*\"(?:[0-9]{4}-[0-9]{2}-|[$@{])|`", ("spark", "bigquery", "mysql", "hive", "maxcompute")),
)
_HIVE = "spark hive maxcompute"
# Where each form of call is at home; `_form` gives the suffixes.
_HOMES = {
    "date_sub/interval": "mysql bigquery",
    "date_sub/plain": _HIVE,
    "datediff/plain": f"{_HIVE} mysql",
    "date_sub/quoted datesub/quoted epoch epoch_ms epoch_us strptime": "duckdb",
    "date_add/interval": "duckdb mysql bigquery postgres",
    "date_add/plain": f"{_HIVE} duckdb",
    "date_add/quoted date_parse to_unixtime from_iso8601_timestamp": "trino",
    "date_diff/quoted": "duckdb trino",
    "dateadd/first datediff/first": "snowflake tsql redshift spark",
    "dateadd/quoted": "snowflake redshift",
    "datediff/quoted": "duckdb snowflake redshift",
    "dateadd/last datediff/last datetrunc/last": "maxcompute",
    "date_diff/last date_trunc/last timestamp_diff/last datetime_diff/last timestamp_trunc/last": "bigquery",
    "timestamp_sub/interval timestamp_add/interval format_date format_timestamp parse_date": "bigquery",
    "timestampdiff/first": "mysql snowflake spark",
    "add_months months_between": f"{_HIVE} snowflake redshift",
    "unix_timestamp": f"{_HIVE} mysql",
    "from_unixtime date_format": f"{_HIVE} mysql trino",
    "curdate str_to_date adddate/plain subdate/plain": "mysql",
    "julianday unixepoch date/modified datetime/modified strftime/modified": "sqlite",
    "getdate": "tsql snowflake redshift maxcompute spark",
    "eomonth datefromparts sysdatetime getutcdate": "tsql",
    "to_char": "postgres snowflake redshift maxcompute spark trino",
    "to_date": f"{_HIVE} postgres snowflake redshift trino",
}
_HOME_OF = {form: frozenset(homes.split()) for forms, homes in _HOMES.items() for form in forms.split()}


def dialect_named(name: str) -> str:
    folded = name.strip().lower()
    folded = _ALIASES.get(folded, folded)
    if folded not in DIALECTS:
        advice = did_you_mean(folded, DIALECTS) or f" Choose one of {', '.join(sorted(DIALECTS))}."
        raise PitlintError(f"`{name}` is not a dialect that pitlint reads.{advice}")
    return folded


@cache
def grammar(dialect: str) -> Dialect:
    """sqlglot's dialect for one of ours."""
    return Dialect.get_or_raise(_GRAMMARS.get(dialect, dialect))


def family(dialect: str) -> str:
    """The dialect whose functions this one shares."""
    return _FAMILIES.get(dialect, dialect)


def form_for(forms: Mapping[str, str], dialect: str) -> str:
    """A dialect's entry, if any, in a table whose keys list dialects; `*` is for the rest."""
    listed = (form for names, form in forms.items() if family(dialect) in names.split())
    return next(listed, forms.get("*", ""))


def likely_dialects(code: str) -> list[str]:
    """Every dialect worth trying, the likeliest first. `code` holds no comments."""
    favoured = next((dialects for sign, dialects in _SIGNS if re.search(sign, code, re.I | re.M)), ())
    return list(dict.fromkeys([*favoured, *_GUESSED]))


def count_foreign(calls: list[exp.Anonymous], dialect: str) -> int:
    """How many of the calls the dialect has no such form of."""
    return sum(dialect not in _homes(Call.of(node, dialect)) for node in calls)


def _homes(call: Call) -> frozenset[str]:
    return _HOME_OF.get(f"{call.name}/{_form(call)}") or _HOME_OF.get(call.name) or frozenset(DIALECTS)


def _form(call: Call) -> str:
    position = call.unit_position()
    if position is not None:
        return "last" if position else "quoted" if call.arguments[0].is_string else "first"
    if call.arguments and read_interval(call.arguments[-1], call.dialect):
        return "interval"
    modifier = re.compile(r"now|start of|unixepoch|[-+]?\S+ (day|month|year|hour|minute|second)")
    return "modified" if any(a.is_string and modifier.match(a.name) for a in call.arguments) else "plain"
