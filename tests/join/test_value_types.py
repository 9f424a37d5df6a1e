"""Values and keys of every type are equal, ordered and kept as in DuckDB."""

import duckdb
import pytest

import pitlint
from pitlint.api.build import read_request, run

SWEPT = {
    "INTERVAL": "'1 day', '24 hours', '1 month', '30 days', '40 days', '50 hours', '1 month -29 days'",
    "DOUBLE": "'0.0', '-0.0', 'nan', '-nan', 'inf', '-inf'",
    "TIMETZ": "'12:00:00+01', '11:00:00+00', '10:00:00-05', '23:00:00+09'",
    "ENUM('z', 'INTERVAL', 'a')": "'INTERVAL', 'a', 'z'",
    "UUID": "'ffffffff-0000-0000-0000-000000000000', '00000000-0000-0000-0000-000000000001'",
    "UHUGEINT": f"'{2**128 - 1}', '{2**127 - 1}', '1'",
    "BIGNUM": f"'-1', '{10**50}', '1'",
    "BIT": "'0101', '101', '1', '00', '000000001', '10'",
    "DOUBLE[]": "'[0.0]', '[-0.0]', '[nan]', '[1, NULL]', '[1, 2]', '[]'",
    "STRUCT(a INT, b TEXT)": "'{a: 1, b: NULL}', '{a: 1, b: x}', '{a: NULL, b: NULL}', '{a: 0, b: z}'",
}
OTHERS = {
    "INTERVAL[]": "'[1 day]', '[24 hours]', '[1 hour]'",
    "STRUCT(a TIMETZ)": """'{a: "12:00:00+01"}', '{a: "11:30:00+00"}'""",
    "VARIANT": "1::VARIANT, 1.0::VARIANT, 2::VARIANT",
}
LATEST = (
    "SELECT t, (SELECT e.t FROM e WHERE e.zero <= s.t ORDER BY e.zero DESC, e.v {}, e.t LIMIT 1) FROM e s"
)
QUERIES = [
    "SELECT s.t, count(DISTINCT e.v), min(e.v), max(e.v) FROM e s LEFT JOIN e ON e.t <= s.t GROUP BY 1",
    "SELECT s.t, count(e.v), arg_max(e.v, e.t) FROM e s LEFT JOIN e ON e.v = s.v AND e.t <= s.t GROUP BY 1",
    "SELECT s.t, e.v FROM e s ASOF LEFT JOIN e ON e.t < s.t",
    LATEST.format("DESC"),
    LATEST.format("ASC"),
]


def events(kind, values):
    return (
        f"SELECT t, 0 AS zero, CAST(v AS {kind}) AS v FROM unnest([{values}, NULL]) WITH ORDINALITY u(v, t)"
    )


def compare(script, query, **config):
    """DuckDB itself compares the rows, since Arrow loses some types. Returns whether it was lifted."""
    unlifted = f"SELECT * FROM query('{query}')"
    differing = f"(({query}) EXCEPT ALL {unlifted}) UNION ALL ({unlifted} EXCEPT ALL ({query}))"
    check = f"{script};\nSELECT count(*) FROM ({differing})"
    outcome = run(read_request(check, {"config": {"dialect": "duckdb", **config}}), None)
    assert outcome.table[0].to_pylist() == [0], (query, outcome.plans)
    return any(" feature" in plan and "left to DuckDB" not in plan for plan in outcome.plans)


@pytest.mark.parametrize("kind", SWEPT | OTHERS)
def test_lifted_values(kind):
    script = f"CREATE TABLE e AS {events(kind, (SWEPT | OTHERS)[kind])}"
    lifted = [compare(script, query) for query in QUERIES]
    assert all(lifted) == (kind in SWEPT)


def test_a_key_of_the_events_keeps_its_own_spelling():
    query = """SELECT s.t, CAST(e.v AS TEXT) AS v, count(*) FROM (SELECT 1 AS t, INTERVAL 1 DAY AS v) s
        JOIN (SELECT 1 AS t, INTERVAL 24 HOUR AS v) e ON e.v = s.v AND e.t <= s.t GROUP BY s.t, e.v"""
    assert pitlint.build(query, dialect="duckdb", allow_leaks=True)["v"].to_pylist() == ["24:00:00"]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("kind", ["VIEW", "TABLE"])
def test_a_collation_that_the_query_does_not_show(tmp_path, kind, stored):
    rows = "(VALUES (1, 'a'), (2, 'A'), (3, 'B')) u(t, v)"
    script = f"CREATE {kind} e AS SELECT t, v COLLATE NOCASE AS v FROM {rows}"
    if stored:
        with duckdb.connect(tmp_path / "shop.duckdb") as connection:
            connection.execute(script)
        assert not compare("SELECT 1", QUERIES[0], database=str(tmp_path / "shop.duckdb"))
    else:
        assert not compare(script, QUERIES[0])


def test_a_spec_counts_equal_intervals_once(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("""CREATE TABLE e AS SELECT TIMESTAMP '2025-01-01' AS t, v, [v] AS listed
            FROM unnest([INTERVAL 1 DAY, INTERVAL 24 HOUR, INTERVAL 1 HOUR]) u(v)""")

    def distinct(column):
        feature = {
            "table": "e",
            "on": [],
            "column": column,
            "aggregates": ["count_distinct"],
            "windows": ["all"],
        }
        spec = {"samples": {"table": "e", "time": "t"}, "tables": {"e": {"time": "t"}}, "features": [feature]}
        return pitlint.build(spec | {"database": str(tmp_path / "shop.duckdb")}).columns[-1].to_pylist()

    assert distinct("v") == [2, 2, 2]
    with pytest.raises(pitlint.PitlintError, match=r"cannot compare values of type INTERVAL\[\]"):
        distinct("listed")
