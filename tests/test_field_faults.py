"""Ways in which as-of joins have failed the users of other tools."""

import subprocess
import sys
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
MANY_LOOKUPS = """
import sys
import numpy as np, pyarrow as pa, pitlint

rows, names = np.arange(100_000), [f"t{index}" for index in range(int(sys.argv[1]))]
events = pa.table({"k": rows % 1000, "at": rows.astype("datetime64[s]"), "v": rows})
spec = {
    "samples": {"table": "samples", "time": "at", "keys": ["k"]},
    "tables": {name: {"time": "at"} for name in names},
    "features": [{"table": name, "latest": ["v"]} for name in names],
}
built = pa.table(pitlint.build(spec, tables=dict.fromkeys(["samples", *names], events)))
assert all(built[f"{name}_v"].equals(built["v"]) for name in names)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def run(sql):
    with duckdb.connect() as connection:
        for name, table in TABLES.items():
            connection.register(name, table)
        return connection.sql(sql).order("sample_id").to_arrow_table()


def test_a_generated_asof_join_has_only_equalities_and_one_inequality():
    """Field fault 18: an OR in the condition lost a match."""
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
    """Field fault 19: a filter that was pushed into the join changed the match."""
    leaky = f"""
        SELECT s.sample_id, p.tier FROM samples s
        ASOF JOIN {plans} p ON p.user_id = s.user_id AND p.changed_at <= TIMESTAMP '2025-01-31' {afterwards}
    """
    fixed = pitlint.fix(text=leaky, config=CONFIG, dialect="duckdb").text
    assert run(fixed)["sample_id"].to_pylist() == matched
    built = pa.table(pitlint.build(fixed, config=CONFIG, dialect="duckdb", tables=TABLES))
    assert sorted(built["sample_id"].to_pylist()) == matched


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_does_not_multiply_with_the_number_of_lookups(tmp_path):
    """Field fault 20: many as-of joins in one query took 12 to 80 times the memory."""

    def peak(sources):
        command = [sys.executable, "-c", MANY_LOOKUPS, str(sources)]
        return int(subprocess.check_output(command, cwd=tmp_path, timeout=120))

    assert peak(24) < 2.5 * peak(1)
