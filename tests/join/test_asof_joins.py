"""As-of joins keep their matches: engines lose some to an OR, or to a filter that is moved into the join."""

from datetime import datetime

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import pitlint

CONFIG = {
    "samples": {"table": "samples", "time": "event_time", "keys": ["user_id"]},
    "tables": {"plans": {"time": "changed_at"}},
}
TABLES = {
    "samples": pa.table(
        {"sample_id": [1, 2, 3], "user_id": [7] * 3, "event_time": [datetime(2025, 1, d) for d in (2, 4, 9)]}
    ),
    "plans": pa.table(
        {
            "user_id": [7] * 4,
            "changed_at": [datetime(2025, 1, day) for day in (1, 3, 5, 20)],
            "tier": ["gold", "free", "trial", "gold"],
        }
    ),
}


def run(sql):
    with duckdb.connect() as connection:
        for name, table in TABLES.items():
            connection.register(name, table)
        return connection.sql(sql).order("sample_id").to_arrow_table()


def test_a_generated_asof_join_has_only_equalities_and_one_inequality():
    lookup = {
        "table": "plans",
        "latest": ["tier"],
        "where": "tier = 'gold' OR tier = 'free'",
        "max_age": "3d",
    }
    sql = pitlint.generate({**CONFIG, "features": [lookup]}, dialect="duckdb", tables=TABLES)
    [join] = [join for join in sqlglot.parse_one(sql, "duckdb").find_all(exp.Join) if join.method == "ASOF"]
    assert [type(condition) for condition in join.args["on"].flatten()] in (
        [exp.EQ, exp.GTE],
        [exp.EQ, exp.LTE],
    )
    assert run(sql)["plans_tier"].to_pylist() == ["gold", "free", None]


@pytest.mark.parametrize(
    ("plans", "afterwards", "matched"),
    [
        ("plans", "WHERE p.tier = 'gold'", [1]),
        ("(SELECT * FROM plans WHERE tier = 'gold')", "", [1, 2, 3]),
    ],
    ids=["after", "before"],
)
def test_a_filter_stays_on_its_side_of_an_asof_join(plans, afterwards, matched):
    leaky = f"""
        SELECT s.sample_id, p.tier FROM samples s
        ASOF JOIN {plans} p ON p.user_id = s.user_id AND p.changed_at <= TIMESTAMP '2025-01-31' {afterwards}
    """
    fixed = pitlint.fix(text=leaky, config=CONFIG, dialect="duckdb").text
    assert run(fixed)["sample_id"].to_pylist() == matched
    built = pa.table(pitlint.build(fixed, config=CONFIG, dialect="duckdb", tables=TABLES))
    assert sorted(built["sample_id"].to_pylist()) == matched
