"""Shapes that a naive analysis takes exponential time or stack depth on. A leak at the far end must still show."""

import pytest

import pitlint

CONFIG = {
    "dialect": "duckdb",
    "samples": {"table": "samples", "time": "t", "id": "id"},
    "tables": {"orders": {"time": "dt"}},
}
START = (
    "SELECT s.id, s.u, s.t, SUM(o.x) AS x FROM samples s LEFT JOIN orders o ON o.u = s.u {} GROUP BY 1, 2, 3"
)
STEPS = {
    "projections": (500, "SELECT * FROM c{0}"),
    "self-joins": (60, "SELECT a.id, a.u, a.t, a.x + b.x AS x FROM c{0} a JOIN c{0} b ON a.id = b.id"),
    "unions": (60, "SELECT id, u, t, x FROM c{0} UNION ALL SELECT id, u, t, x FROM c{0}"),
    "lookups": (
        200,
        "SELECT s.id, s.u, s.t, s.x + o.x AS x FROM c{0} s ASOF LEFT JOIN orders o ON o.dt <= s.t",
    ),
}


@pytest.mark.parametrize("shape", STEPS)
@pytest.mark.parametrize(("bound", "tainted"), [("AND o.dt <= s.t", set()), ("", {"x"})])
def test_long_chains_of_ctes(shape, bound, tainted):
    length, step = STEPS[shape]
    ctes = [f"c0 AS ({START.format(bound)})", *(f"c{n + 1} AS ({step.format(n)})" for n in range(length))]
    report = pitlint.lint(text=f"WITH {', '.join(ctes)} SELECT id, x FROM c{length}", config=CONFIG)
    assert {column for finding in report.findings for column in finding.columns} == tainted
    assert report.exit_status() == len(tainted)


def test_doubling_without_any_time_bound():
    step = "SELECT a.u, a.x + b.x AS x FROM c{0} a JOIN c{0} b ON a.u = b.u"
    ctes = ["c0 AS (SELECT u, x FROM orders)", *(f"c{n + 1} AS ({step.format(n)})" for n in range(60))]
    query = (
        f"WITH {', '.join(ctes)} SELECT s.id, SUM(x) AS x FROM samples s LEFT JOIN c60 USING (u) GROUP BY 1"
    )
    assert pitlint.lint(text=query, config=CONFIG).findings[0].columns == ("x",)
