"""Which rows a name or a join stands for."""

import pytest

import pitlint

CONFIG = {
    "samples": {"table": "samples", "id": "id", "keys": ["k"], "time": "t"},
    "tables": {"orders": {"time": "ts"}},
}
PEERS = "SELECT s.id, count(p.id) AS f FROM samples s JOIN samples p ON {} GROUP BY 1"
PER_SAMPLE = """WITH c AS (SELECT s.k, s.t, s.v, count(o.ts) AS n FROM samples s
    LEFT JOIN orders o ON o.k = s.k AND o.ts < s.t GROUP BY s.id, s.k, s.t, s.v) """


def leaks(sql, **settings):
    findings = pitlint.lint(text=sql, dialect="duckdb", config=CONFIG | settings).findings
    return [column for finding in findings for column in finding.columns]


@pytest.mark.parametrize("file", ["read_parquet('orders.parquet')", "'orders.parquet'", "'data/orders.csv'"])
def test_a_cte_does_not_hide_a_file_with_its_name_for_a_stem(file):
    sql = "WITH orders AS (SELECT 1 AS k) SELECT s.id, (SELECT count(*) FROM {} o) AS f FROM samples s"
    assert leaks(sql.format(file)) == ["f"]
    assert leaks(sql.format("orders")) == []


@pytest.mark.parametrize(
    "sql",
    [
        PEERS.format("p.t = s.t"),
        PEERS.format("p.t <= s.t"),
        PEERS.format("p.t = s.t AND p.shop_id = s.shop_id"),
        PEERS.format("p.t = s.t").replace("s.id", "s.k, s.t") + ", 2",
        "SELECT s.id, (SELECT count(*) FROM samples p WHERE p.t = s.t) AS f FROM samples s",
    ],
)
def test_a_strict_bound_hides_the_other_samples_of_the_same_time(sql):
    assert leaks(sql, bound="<") == ["f"]
    assert leaks(sql, bound="<=") == []


@pytest.mark.parametrize(
    "sql",
    [
        PEERS.format("p.id = s.id"),
        PER_SAMPLE + "SELECT s.id, c.n, c.v FROM samples s JOIN c USING (k, t)",
        PER_SAMPLE
        + "SELECT s.id, max(c.n), sum(c.v) FROM samples s JOIN c ON c.k = s.k AND c.t = s.t GROUP BY 1",
    ],
)
def test_a_sample_that_is_joined_back_is_still_itself(sql):
    assert leaks(sql, bound="<") == []
