"""Whoever follows a finding's help gets a query that lints clean."""

import re

import pytest

import pitlint

SAMPLES = {"table": "samples", "id": "id", "keys": ["k"], "time": "t", "label": "y", "label_delay": "7d"}
TOTAL = """SELECT samples.id, sum({value}) AS f FROM samples
    LEFT JOIN e ON e.k = samples.k AND {condition} GROUP BY samples.id"""
TABLES = [
    {"time": "ts"},
    {"time": "ts", "delay": "2h"},
    {"time": "ts", "grain": "day", "delay": "1mo"},
    {"time": "ts", "available_at": "loaded", "delay": "2h"},
    {"time": "ts", "available_at": "loaded", "dates": ["loaded"]},
    {"time": "ts", "available_at": "loaded", "grain": "day"},
]


@pytest.fixture(
    params=[
        ("duckdb", "<=", None),
        ("postgres", "<", "3h"),
        ("oracle", "<", None),
        ("clickhouse", "<=", "3h"),
    ]
)
def advice(request):
    """For each finding in a query, the SQL that its help gives."""
    dialect, bound, offset = request.param

    def advice(sql, table):
        config = {"bound": bound, "samples": {**SAMPLES, "offset": offset}, "tables": {"e": table}}
        findings = pitlint.lint(text=sql, config=config, dialect=dialect).findings
        return [" AND ".join(re.findall(r"`([^`]* [<>]=? [^`]*)`", finding.help)) for finding in findings]

    return advice


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "written", ["1 = 1", "e.ts <= samples.t + INTERVAL '4' HOUR", "e.ts < DATE '2025-01-01'"]
)
def test_a_bound_on_rows(advice, table, written):
    conditions = advice(TOTAL.format(value="e.v", condition=written), table)
    assert conditions
    for condition in conditions:
        assert advice(TOTAL.format(value="e.v", condition=condition), table) == []


@pytest.mark.parametrize("table", TABLES)
def test_a_late_column(advice, table):
    table = {**table, "known_at": {"w": "written"}}
    condition, *_ = advice(TOTAL.format(value="e.v", condition="1 = 1"), table)
    [value] = advice(TOTAL.format(value="e.w", condition=condition), table)
    assert advice(TOTAL.format(value=value, condition=condition), table) == []


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("written", ["e.ended IS NULL", "e.is_current = 1"])
def test_the_end_of_a_version(advice, table, written):
    table = {**table, "valid_to": "ended"}
    [condition] = advice(TOTAL.format(value="e.v", condition=written), table)
    assert "e.ended IS NULL OR e.ended >" in condition
    assert advice(TOTAL.format(value="e.v", condition=condition), table) == []


def test_the_labels_of_earlier_samples(advice):
    sql = TOTAL.replace("JOIN e ON e.k", "JOIN samples earlier ON earlier.k")
    [condition] = advice(sql.format(value="earlier.y", condition="earlier.t < samples.t"), {})
    assert advice(sql.format(value="earlier.y", condition=condition), {}) == []
