import sqlite3
from datetime import UTC, datetime

import duckdb
import pytest

from pitlint.durations import DAY, MONTH, Duration
from pitlint.sql.dialects import spelling
from pitlint.sql.dialects.registry import DIALECTS
from tests.dialects.shop import joined, window
from tests.sql.readings import expression, meaning

ODD_TEXTS = [
    "order",
    "at",
    "two words",
    'a"b',
    "a`b",
    "a]b",
    "it's",
    "back\\slash",
    "用户",
    "1st",
    "x; drop table t",
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_what_is_written_reads_back(dialect):
    for text, sign, expected in [
        ("30d", -1, "- 30 day"),
        ("90m", 1, "+ 90 minute"),
        ("6mo", -1, "- 6 month"),
    ]:
        assert meaning(spelling.shift("x", Duration.parse(text), sign, dialect), dialect) == f"x {expected}"
    assert meaning(spelling.to_date("x", dialect), dialect) == "day(x)"
    assert meaning(spelling.to_yyyymmdd("x", dialect, as_number=True), dialect) in ("day(x)", "day(day(x))")
    days = spelling.shift_days("x", -3, dialect)
    assert days == "x - 3" or meaning(days, dialect) in ("x - 3 day", "day(x) - 3 day", "day(x - 3 day)")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_epoch_counts_seconds(dialect):
    paid, now = (spelling.to_epoch(time, dialect) for time in ("p.paid_at", "s.event_time"))
    assert window(joined(on=f"{paid} <= {now} - 3600"), dialect) in ("(-inf, t-1h]", "(-inf, t-3599s)")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_and_strings_stay_text(dialect):
    assert spelling.quote_identifier("event_time", dialect) == "event_time"
    for text in ODD_TEXTS:
        assert expression(spelling.quote_identifier(text, dialect), dialect).name == text
        assert expression(spelling.string_literal(text, dialect), dialect).name == text


@pytest.mark.parametrize(
    ("dialect", "engine", "prefix"), [("duckdb", duckdb, "timestamp"), ("sqlite", sqlite3, "")]
)
def test_engines_agree(dialect, engine, prefix):
    x = f"{prefix} '2025-03-15 09:30:00'"
    expected = {
        spelling.shift(x, MONTH.plus(DAY), -1, dialect): "2025-02-14 09:30:00",
        spelling.shift_days(spelling.to_date(x, dialect), -15, dialect): "2025-02-28",
        spelling.to_yyyymmdd(x, dialect): "20250315",
        spelling.to_epoch(x, dialect): int(datetime(2025, 3, 15, 9, 30, tzinfo=UTC).timestamp()),
        **{
            f"{spelling.string_literal(t, dialect)} {spelling.quote_identifier(t, dialect)}": t
            for t in ODD_TEXTS
        },
    }
    (row,) = engine.connect(":memory:").execute(f"select {', '.join(expected)}").fetchall()
    assert [str(value).removesuffix(".0") for value in row] == list(map(str, expected.values()))


def test_a_compound_operand_gets_brackets():
    assert spelling.shift_days("a || b", 1, "duckdb") == "(a || b) + 1"
    assert spelling.shift_days("coalesce(s.a, b)", 1, "duckdb") == "coalesce(s.a, b) + 1"
