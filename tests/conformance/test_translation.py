"""Translated queries give what the originals give on DuckDB."""

import tomllib
from pathlib import Path

import pytest
import sqlglot

import pitlint
from pitlint.config import Config
from pitlint.engines.portable import run_script
from pitlint.engines.remote import connect
from pitlint.sql.parsing import parse_script
from pitlint.translation import translate
from tests.conformance import oracle
from tests.conformance.test_generated import on_duckdb
from tests.replay import shop

FIXTURES = Path(__file__).parents[2] / "fixtures"
SHOP = tomllib.loads((FIXTURES / "queries" / "shop.toml").read_text())
TRAPS = tomllib.loads((FIXTURES / "conformance" / "translations.toml").read_text())
QUERIES = TRAPS | {
    name: {"sql": case.get("fixed", case["sql"])}
    for name, case in SHOP.items()
    if "fixed" in case or name.startswith("ok-")
}


def translated(sql, source, target):
    return translate(parse_script(sql, "query.sql", source), target)


def in_target(name, target):
    """The query's translation; None once it has been refused for the expected reason."""
    case = QUERIES[name]
    if reason := case.get("refused", {}).get(target):
        with pytest.raises(pitlint.PitlintError, match=reason):
            translated(case["sql"], case.get("dialect", "duckdb"), target)
        return None
    return translated(case["sql"], case.get("dialect", "duckdb"), target)


def differences(sql, found):
    """From what DuckDB gives for `sql`, in any order. Numbers may differ in type."""

    def rows(table):
        plain = [
            {
                name: float(value) if hasattr(value, "as_integer_ratio") else value
                for name, value in row.items()
            }
            for row in table.to_pylist()
        ]
        return sorted(plain, key=lambda row: [oracle.order(value) for value in row.values()])

    wanted = rows(on_duckdb(sql, shop.tables(), "UTC"))
    assert wanted
    return oracle.differences(wanted, found.from_pylist(rows(found)))


def reference(name):
    return QUERIES[name].get("same_as", QUERIES[name]["sql"])


def on_engine(remote, sql):
    """One query runs exactly as it was written. A script's tables are made temporary."""
    if remote.dialect == "trino":
        return remote.fetch(sql)
    config = Config(dialect=remote.dialect)
    with connect(remote.engine, config) as engine:
        return engine.fetch(run_script(engine, sql, "query.sql", config) if ";" in sql else sql)


@pytest.mark.engines
@pytest.mark.parametrize("name", QUERIES)
def test_on_engine(stocked, name):
    if sql := in_target(name, stocked.dialect):
        assert differences(reference(name), on_engine(stocked, sql)) == []


@pytest.mark.engines
@pytest.mark.parametrize("name", [name for name, case in QUERIES.items() if ";" not in case["sql"]])
def test_on_trino(trino, name):
    trino.load(shop.tables())
    if sql := in_target(name, "trino"):
        assert differences(reference(name), trino.fetch(sql)) == []


@pytest.mark.parametrize("name", [name for name, case in TRAPS.items() if "dialect" in case])
def test_into_duckdb(name):
    assert differences(reference(name), on_duckdb(in_target(name, "duckdb"), shop.tables(), "UTC")) == []


@pytest.mark.parametrize("target", ["bigquery", "snowflake"])
def test_dialects_that_cannot_run_match_their_golden_files(target, golden):
    results = {name: in_target(name, target) for name in QUERIES}
    for sql in filter(None, results.values()):
        assert sqlglot.parse_one(sql, read=target).named_selects
    golden(f"translations.{target}.sql", "\n".join(f"-- {n}\n{results[n]};\n" for n in TRAPS if results[n]))


@pytest.mark.parametrize(
    ("sql", "source", "target", "message"),
    [
        ("SELECT a,\n  hash(a) FROM t", "duckdb", "spark", "query.sql:2: .*`HASH`"),
        ("SELECT approx_count_distinct(a) FROM t", "duckdb", "trino", "APPROX"),
        ("SELECT first(a ORDER BY b) FROM t", "duckdb", "spark", "FIRST"),
        ("SELECT a / b FROM t", "postgres", "spark", "Cast one side"),
        ("SELECT * EXCLUDE (a) FROM t", "duckdb", "postgres", "List the columns"),
        ("SELECT date_diff('week', a, b) FROM t", "duckdb", "spark", "Count days"),
        (
            "SELECT sum(a) OVER (ORDER BY b RANGE INTERVAL 1 MONTH PRECEDING) FROM t",
            "duckdb",
            "bigquery",
            "months",
        ),
        (
            "SELECT a FROM t ASOF JOIN u ON k = j AND t.b >= u.b",
            "duckdb",
            "spark",
            "name each column's table",
        ),
        ("SELECT a" + " / b" * 30 + " FROM t", "duckdb", "postgres", "limit of 1 MB"),
        ("SELECT count(DISTINCT a) OVER (ORDER BY b) FROM t", "duckdb", "trino", "no DISTINCT"),
        ("SELECT count(DISTINCT a) OVER (ORDER BY b) FROM t", "duckdb", "bigquery", "no DISTINCT"),
        ("SELECT count(DISTINCT a) OVER (ORDER BY b) FROM t", "duckdb", "snowflake", "no DISTINCT"),
        ("SELECT a - INTERVAL 1 MICROSECOND FROM t", "duckdb", "trino", "no microseconds"),
        ("SELECT *, u.k FROM t JOIN u USING (k)", "duckdb", "trino", "Join with ON"),
        ("SELECT substring(a, b) FROM t", "snowflake", "duckdb", "start below 1"),
        ("SELECT a::numeric FROM t", "postgres", "spark", "no type"),
        ("SELECT max(a, 3) FROM t", "duckdb", "spark", "these arguments"),
        ("SELECT a FROM t AT (OFFSET => -60)", "snowflake", "postgres", "time travel"),
        ("SELECT a FROM t BEFORE (STATEMENT => 'x')", "snowflake", "duckdb", "time travel"),
        ("SELECT a FROM t AT (VERSION => 1)", "duckdb", "spark", "time travel"),
        ("SELECT a FROM t FOR SYSTEM_TIME AS OF '2025-01-01'", "bigquery", "postgres", "time travel"),
        ("SELECT a FROM t VERSION AS OF 3", "spark", "snowflake", "time travel"),
        ("SELECT a FROM t FOR VERSION AS OF 3", "trino", "duckdb", "time travel"),
        ("SELECT a * 1.0 / b FROM t", "trino", "spark", "rounds decimals"),
        ("DELETE FROM t; SELECT a FROM t", "duckdb", "spark", "only queries"),
        ("SELECT a FROM t", "duckdb", "mysql", "no exact way"),
    ],
)
def test_what_cannot_be_exact_is_refused(sql, source, target, message):
    with pytest.raises(pitlint.PitlintError, match=message):
        translated(sql, source, target)


def test_the_opening_comments_stay_and_name_the_new_dialect():
    sql = translated("-- Spend.\n-- pitlint: dialect=duckdb time=ts\nSELECT 1", "duckdb", "trino")
    assert sql.startswith("-- Spend.\n-- pitlint: dialect=trino time=ts\nSELECT")


def test_the_same_dialect_keeps_the_text():
    assert translated("select  1 -- one", "databricks", "spark") == "select  1 -- one"
