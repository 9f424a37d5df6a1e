"""Scripts on an engine that is reached only through the protocol. DuckDB stands in for it."""

import pyarrow as pa
import pytest

from pitlint.config import Config, Table
from pitlint.engines.duck import DuckEngine
from pitlint.engines.portable import run_script
from pitlint.errors import PitlintError

CONFIG = Config(dialect="duckdb", tables={"orders": Table()})


def run(sql):
    with DuckEngine(CONFIG, {"orders": pa.table({"id": [1, 2]})}) as engine:
        return sorted(engine.rows(run_script(engine, sql, "q.sql", CONFIG)))


@pytest.mark.parametrize(
    "sql",
    [
        "WITH orders AS (SELECT id + 1 AS id FROM orders) SELECT orders.id FROM orders",
        "DROP TABLE IF EXISTS m.t; CREATE TABLE m.t (n) AS SELECT id + 1 FROM orders; SELECT t.n FROM m.t",
        "CREATE TABLE t AS SELECT 2 AS n; INSERT INTO t SELECT 3; SELECT n FROM t",
        "CREATE VIEW t AS SELECT 9 AS n; WITH t AS (SELECT id + 1 FROM orders) SELECT * FROM t",
        "INSERT INTO features SELECT id + 1 FROM orders",
        "SELECT 2 AS n INTO t FROM orders UNION SELECT 3; SELECT n FROM t",
        "WITH a AS (SELECT id FROM orders) INSERT INTO t WITH b AS (SELECT id + 1 FROM a) SELECT * FROM b",
    ],
)
def test_scripts(sql):
    assert run(sql) == [(2,), (3,)]


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO orders SELECT 1",
        "UPDATE orders SET id = 1",
        "SELECT 1 UNION SELECT 2 INTO orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    ],
)
def test_writes_are_refused(sql):
    with pytest.raises(PitlintError, match="Refusing"):
        run(sql)
