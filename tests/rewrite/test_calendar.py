"""Delays and offsets where days and months have no one length."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

import pitlint
from tests.oracle.history import History

COUNT = "SELECT s.id, count(e.ts) AS n FROM samples s LEFT JOIN e ON e.u = s.u{} GROUP BY 1"
LABELS = [
    "SELECT id, (SELECT count(label) FROM samples p WHERE p.u = s.u) AS n FROM samples s",
    "SELECT id, count(label) OVER (PARTITION BY u) AS n FROM samples",
]
SPRING = datetime(2025, 3, 7, tzinfo=UTC)
"""New York's clocks go forward two days later."""


def every(step, start, count):
    return [start + step * at for at in range(count)]


def project(times, events, table=None, timezone="UTC", **samples):
    config = {
        "dialect": "duckdb",
        "timezone": timezone,
        "samples": {"table": "samples", "id": "id", "keys": ["u"], "time": "t", "label": "label", **samples},
        "tables": {"e": {"time": "ts", **(table or {})}},
    }
    ones = [1] * len(times)
    tables = {
        "samples": pa.table({"id": range(len(times)), "u": ones, "t": times, "label": ones}),
        "e": pa.table({"u": [1] * len(events), "ts": events}),
    }
    return config, History(config, tables)


def check(sql, config, history):
    result = pitlint.fix(text=sql, config=config)
    assert (result.status, result.left) == ("clean", [])
    assert history.run(result.text) == history.replayed(sql)


@pytest.mark.parametrize(("delay", "offset"), [("1d", None), (None, "1d"), ("2d", "1d")])
def test_a_day_of_delay_or_offset_is_24_hours_when_the_clocks_change(delay, offset):
    times, events = every(timedelta(hours=12), SPRING, 8), every(timedelta(hours=1), SPRING, 130)
    table, samples = {"delay": delay} if delay else {}, {"offset": offset} if offset else {}
    check(COUNT.format(""), *project(times, events, table, "America/New_York", **samples))


@pytest.mark.parametrize("sql", LABELS)
def test_a_day_of_label_delay_is_24_hours_when_the_clocks_change(sql):
    times = [SPRING + timedelta(hours=hours) for hours in (36, 37, 59, 60)]
    check(sql, *project(times, times, None, "America/New_York", label_delay="1d"))


def test_a_window_keeps_its_width_in_days():
    config, _ = project([SPRING], [SPRING], None, "America/New_York", offset="1d")
    sql = COUNT.format(" AND e.ts BETWEEN '2025-01-01' AND '2025-01-31'")
    end = "s.t + INTERVAL 24 HOUR"
    window = f" AND e.ts BETWEEN {end} - INTERVAL 30 DAY AND {end}"
    assert pitlint.fix(text=sql, config=config).text == COUNT.format(window)


def test_the_offset_comes_before_a_delay_of_months():
    times = [datetime(2025, 2, 27), datetime(2025, 3, 30)]
    events = every(timedelta(days=1), datetime(2025, 1, 20), 50)
    check(COUNT.format(""), *project(times, events, {"delay": "1mo"}, offset="2d"))


@pytest.mark.parametrize(("label_delay", "offset"), [("1mo", "2d"), ("2d", "1mo")])
def test_the_offset_has_no_part_in_when_a_label_is_known(label_delay, offset):
    times = [datetime(2025, 1, 27), datetime(2025, 1, 28), datetime(2025, 1, 29), datetime(2025, 2, 27)]
    check(LABELS[0], *project(times, times, label_delay=label_delay, offset=offset))
