"""The dialects by name."""

from functools import cache
from importlib import import_module

import sqlglot

from pitlint.errors import PitlintError, did_you_mean
from pitlint.sql.dialects.record import Dialect

# In the order in which they are tried on a file that declares none.
_FILES = (
    "duckdb",
    "postgres",
    "snowflake",
    "spark",
    "bigquery",
    "mysql",
    "sqlite",
    "trino",
    "tsql",
    "hive",
    "maxcompute",
    "redshift",
    "databricks",
    "presto",
    "athena",
    "oracle",
    "clickhouse",
)
DIALECTS: dict[str, Dialect] = {name: import_module(f"{__package__}.{name}").DIALECT for name in _FILES}
_NAMES = {alias: name for name, dialect in DIALECTS.items() for alias in (name, *dialect.aliases)}


def dialect_named(name: str) -> str:
    folded = name.strip().lower()
    if folded not in _NAMES:
        advice = did_you_mean(folded, DIALECTS) or f" Choose one of {', '.join(sorted(DIALECTS))}."
        raise PitlintError(f"`{name}` is not a dialect that pitlint reads.{advice}")
    return _NAMES[folded]


@cache
def grammar(dialect: str) -> sqlglot.Dialect:
    """sqlglot's dialect for one of ours."""
    return sqlglot.Dialect.get_or_raise(DIALECTS[dialect].grammar or dialect)
