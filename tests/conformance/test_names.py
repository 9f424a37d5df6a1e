"""Names of columns and of time zones that an engine would take for something else."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest
import sqlglot

import pitlint
from pitlint.sql.dialects.spelling import quote_identifier, reserved
from pitlint.sql.dialects.targets import TARGETS
from tests.conformance.test_generated import on_duckdb
from tests.conformance.test_translation import on_engine, translated

KEYWORDS = {
    "postgres": "SELECT word FROM pg_get_keywords()",
    "spark": "SELECT lower(keyword) FROM sql_keywords()",
}


def named_after(words, dialect):
    """A query that gives each word as a name, and reads it back."""
    names = [quote_identifier(word, dialect) for word in words]
    return f"SELECT {', '.join(names)} FROM (SELECT {', '.join(f'1 AS {name}' for name in names)}) AS t"


def test_duckdbs_keywords_can_be_names():
    words = on_duckdb("SELECT keyword_name FROM duckdb_keywords()", {})[0].to_pylist()
    assert on_duckdb(named_after(words, "duckdb"), {}).to_pylist() == [dict.fromkeys(words, 1)]


@pytest.mark.engines
@pytest.mark.parametrize("name", ["postgres", "spark", "trino"])
def test_keywords_can_be_names(request, name):
    engine = request.getfixturevalue(name)
    words = {word for target in TARGETS for word in reserved(target)}
    if name in KEYWORDS:
        words.update(on_engine(engine, KEYWORDS[name])[0].to_pylist())
    assert on_engine(engine, named_after(words, name)).to_pylist() == [dict.fromkeys(words, 1)]


def test_a_reserved_name_is_quoted_in_the_case_that_snowflake_gives_it():
    sql = translated('SELECT current, t."connect", amount FROM t', "duckdb", "snowflake")
    assert sqlglot.transpile(sql, read="snowflake") == ['SELECT "CURRENT", t."CONNECT", amount FROM t']
    spec = {
        "samples": {"table": "labels", "time": "at_time", "keys": ["connect"]},
        "tables": {"meters": {"time": "read_at"}},
        "features": [{"table": "meters", "column": "current", "aggregates": ["sum"], "windows": ["7d"]}],
    }
    sql = pitlint.generate(spec, dialect="snowflake")
    names = sqlglot.parse_one(sql, read="snowflake").find_all(sqlglot.exp.Identifier)
    assert {n.sql() for n in names if n.name.lower() in ("current", "connect")} == {'"CURRENT"', '"CONNECT"'}


@pytest.mark.engines
@pytest.mark.parametrize(
    ("zone", "summer_offset"), [("CET", 2), ("EET", 3), ("WET", 1), ("MET", 2), ("EST", -5)]
)
def test_a_zone_named_like_an_abbreviation_keeps_its_summer_time(postgres, zone, summer_offset):
    events = [datetime(2025, 7, 1, hour - summer_offset, 30, tzinfo=UTC) for hour in (11, 12)]
    tables = {
        "samples": pa.table({"k": [1], "ts": [datetime(2025, 7, 1, 12)]}),
        "events": pa.table({"k": [1, 1], "ts": events}),
    }
    spec = {
        "timezone": zone,
        "samples": {"table": "samples", "time": "ts", "keys": ["k"]},
        "tables": {"events": {"time": "ts"}},
        "features": [{"table": "events", "windows": ["1d"]}],
    }
    postgres.load(tables)
    sql = pitlint.generate(spec, tables=tables, dialect="postgres")
    assert on_engine(postgres, sql)["events_count_1d"].to_pylist() == [1]
