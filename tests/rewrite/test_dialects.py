"""Other dialects, other spellings of time, and queries for one entity. SQLite runs for real."""

import sqlite3
from contextlib import closing

import pytest

import pitlint
from tests.oracle.history import TODAY, as_rows
from tests.rewrite import shop
from tests.rewrite.cases import CASES

JOIN = """SELECT s.sample_id, COUNT(o.dt) AS n FROM samples s
LEFT JOIN orders o ON o.user_id = s.user_id AND {} GROUP BY 1"""
JANUARY = "o.dt BETWEEN '2025-01-01' AND '2025-01-31'"
LAST_30_DAYS = JOIN.format("o.dt >= s.event_time - INTERVAL 30 DAY")
ONE_USER = "SELECT COUNT(*) FROM orders WHERE user_id = ? AND dt BETWEEN '2025-01-01' AND '2025-01-31'"
PORTABLE = """
    left-join-using inner-join comma-join scalar-subqueries exists in-subquery day-grain-unbounded
    load-time-unbounded union-of-events window-in-where guard-inside-a-window half-open-days star-over-using
    enriched-from-a-dimension read-twice whole-table-statistics row-number-then-filter order-by-limit
    join-on-max-time current-version-in-a-cte undelivered partition-total label-mean-by-window
    label-mean-beside-a-count inner-join-with-a-lookup
""".split()


@pytest.fixture(scope="module")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        for name, rows in shop.tables().items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            values = [[str(v) if hasattr(v, "year") else v for v in row.values()] for row in rows]
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", values)
        yield database


def rows_of(cursor):
    return as_rows([column[0] for column in cursor.description], cursor.fetchall())


def as_text(rows):
    return [{name: str(v) if hasattr(v, "year") else v for name, v in row.items()} for row in rows]


@pytest.mark.parametrize("name", PORTABLE)
def test_sqlite_runs_its_fix(sqlite, name):
    [case] = [case for case in CASES if case.name == name]
    result = shop.fix(case.sql, dialect="sqlite")
    assert result.left == []
    assert rows_of(sqlite.execute(result.text)) == as_text(shop.replayed(case.reference))


def test_the_clock_in_sqlite(sqlite):
    fixed = shop.fix(
        JOIN.format("o.dt BETWEEN datetime('now', '-30 days') AND datetime('now')"), dialect="sqlite"
    )
    assert rows_of(sqlite.execute(fixed.text)) == shop.replayed(LAST_30_DAYS)


def test_to_translates_the_fix():
    sql = JOIN.format("o.dt >= DATEADD(day, -30, CURRENT_TIMESTAMP())")
    assert shop.run(shop.fix(sql, dialect="snowflake", to="duckdb").text) == shop.replayed(LAST_30_DAYS)


def test_an_unknown_target_is_bad_usage():
    with pytest.raises(pitlint.PitlintError, match="sparc"):
        shop.fix(JOIN.format(JANUARY), to="sparc")


@pytest.mark.parametrize(
    ("dialect", "start"),
    [
        ("spark", "s.event_time - INTERVAL 30 DAY"),
        ("hive", "s.event_time - INTERVAL '30' DAY"),
        ("postgres", "s.event_time - INTERVAL '30 days'"),
        ("snowflake", "DATEADD(day, -30, s.event_time)"),
        ("tsql", "DATEADD(day, -30, s.event_time)"),
        ("maxcompute", "DATEADD(s.event_time, -30, 'dd')"),
    ],
)
def test_the_window_is_in_the_authors_dialect(dialect, start):
    fixed = shop.fix(JOIN.format(JANUARY), dialect=dialect).text
    assert fixed == JOIN.format(f"o.dt BETWEEN {start} AND s.event_time")


def test_without_filter_a_guard_is_a_case():
    sql = """
        SELECT s.sample_id, COUNT(DISTINCT o.channel) AS channels, MAX_BY(o.amount, o.dt) AS last,
               MAX(CASE WHEN o.dt > s.event_time THEN 1 ELSE 0 END) AS label
        FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id AND o.amount <> 7.5 GROUP BY 1
    """
    fixed = shop.fix(sql, dialect="snowflake").text
    assert "FILTER" not in fixed
    assert shop.run(fixed) == shop.replayed(sql)


@pytest.mark.parametrize(
    ("stored", "condition", "meant"),
    [
        ("epoch(dt)", "o.dt BETWEEN 1735689600 AND 1738281600", "o.dt >= now() - INTERVAL 30 DAY"),
        ("epoch_ms(dt)", "o.dt BETWEEN 1735689600000 AND 1738281600000", "o.dt >= now() - INTERVAL 30 DAY"),
        ("epoch(dt)", "o.dt >= epoch(s.event_time) - 86400 * 30", "o.dt >= now() - INTERVAL 30 DAY"),
        (
            "epoch_ms(dt)",
            "epoch_ms(o.dt) >= s.event_time - INTERVAL 30 DAY",
            "o.dt >= now() - INTERVAL 30 DAY",
        ),
        (
            "strftime(dt, '%Y%m%d')::INT",
            "o.dt BETWEEN 20250101 AND 20250107",
            "current_date - o.dt::DATE BETWEEN 1 AND 7",
        ),
        ("strftime(dt, '%Y%m%d')", "o.dt >= '20241220'", "o.dt >= '2024-12-20' AND o.dt < current_date"),
    ],
)
def test_times_stored_as_numbers_or_text(stored, condition, meant):
    result = shop.fix(JOIN.format(condition))
    view = f"WITH orders AS (SELECT user_id, {stored} AS dt FROM main.orders) "
    assert result.left == []
    assert shop.run(view + result.text) == shop.replayed(JOIN.format(meant))


def test_an_offset_moves_the_end_of_the_window():
    fixed = shop.fix(JOIN.format(JANUARY), offset="1d").text
    assert fixed == JOIN.format(
        "o.dt BETWEEN s.event_time - INTERVAL 29 DAY AND s.event_time + INTERVAL 1 DAY"
    )


def test_one_entity_gets_a_named_parameter(sqlite):
    fixed = pitlint.fix(text=ONE_USER.replace("?", ":user_id"), dialect="sqlite", cutoff=":event_time").text
    samples = ({**sample, "event_time": str(sample["event_time"])} for sample in shop.tables()["samples"])
    counts = [sqlite.execute(fixed, sample).fetchone()[0] for sample in samples]
    assert counts == [row["n"] for row in shop.replayed(LAST_30_DAYS)]


def test_one_entity_never_gets_a_new_positional_parameter():
    assert pitlint.fix(text=ONE_USER, cutoff=":event_time").text.count("?") == 1
    assert not pitlint.fix(text=ONE_USER, cutoff="?").changed


def test_one_entity_needs_a_cutoff_or_samples():
    [left] = pitlint.fix(text=ONE_USER).left
    assert "--cutoff" in left.reason


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_one_entity_becomes_a_join_with_the_samples(sqlite, dialect):
    result = pitlint.fix(text=ONE_USER, dialect=dialect, samples="samples", time="event_time")
    rows = shop.run(result.text) if dialect == "duckdb" else rows_of(sqlite.execute(result.text))
    assert result.status == "clean"
    assert [row["orders_count"] for row in rows] == [row["n"] for row in shop.replayed(LAST_30_DAYS)]


def test_a_cutoff_in_a_cte_bounds_the_other_tables():
    sql = """
        WITH run AS (SELECT TIMESTAMP '2025-02-01' AS cutoff),
        spend AS (SELECT user_id, SUM(amount) AS spend FROM orders, run WHERE dt <= cutoff GROUP BY 1),
        paid AS (SELECT user_id, SUM(amount) AS paid FROM payments GROUP BY 1)
        SELECT * FROM spend LEFT JOIN paid USING (user_id)
    """
    assert shop.run(shop.fix(sql, cutoff="cutoff").text) == shop.run(sql, TODAY.replace(month=2, day=1))
