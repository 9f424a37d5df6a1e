"""Field fault 7: generated SQL against the oracle, on every engine that can be run."""

import duckdb
import pytest

import pitlint
from pitlint.config import resolve_config
from pitlint.engines.remote import connect
from tests.conformance.cases import CASES

PORTABLE = [name for name, case in CASES.items() if not case.nanoseconds]


def on_duckdb(sql, tables, timezone="Asia/Kolkata"):
    """With nothing of pitlint's around it, in a session whose zone is not the config's."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(f"SET TimeZone = '{timezone}'")
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(sql).to_arrow_table()


@pytest.mark.parametrize("name", CASES)
def test_duckdb(name):
    case = CASES[name]
    assert case.differences(on_duckdb(pitlint.generate(case.spec, tables=case.tables), case.tables)) == []


@pytest.mark.parametrize("name", ["edges", "day-grain", "dated-samples", "zoned-spring", "naive-spring"])
def test_duckdb_without_types(name):
    case = CASES[name]
    found = on_duckdb(pitlint.generate(case.spec), case.tables, case.spec.get("timezone", "UTC"))
    assert case.differences(found) == []


@pytest.mark.engines
@pytest.mark.parametrize("name", PORTABLE)
def test_engine(remote, name):
    case = CASES[name]
    remote.load(case.tables)
    sql = pitlint.generate(case.spec, engine=remote.engine)
    with connect(remote.engine, resolve_config(None, {"config": {"timezone": "Asia/Kolkata"}})) as engine:
        assert case.differences(engine.fetch(sql)) == []
