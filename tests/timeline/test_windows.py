"""The window that a column reads, in forms of SQL that are easy to misread."""

import pytest

import pitlint

CONFIG = {
    "dialect": "duckdb",
    "samples": {"table": "samples", "time": "ts"},
    "tables": {"orders": {"time": "dt"}, "users": {"kind": "static"}},
}


@pytest.mark.parametrize(
    ("tables", "window"),
    [
        ("(samples s JOIN orders o USING (user_id)) x", "(-inf, +inf)"),
        ("(samples s JOIN orders o ON o.dt <= s.ts) x", "(-inf, t]"),
        ("samples s JOIN (users JOIN orders USING (user_id)) x USING (user_id)", "(-inf, +inf)"),
        ("samples s JOIN (users JOIN orders USING (user_id)) x ON x.dt < s.ts", "(-inf, t)"),
        ("samples s JOIN orders x ON x.dt + INTERVAL 1 MONTH <= s.ts + INTERVAL 1 MONTH", "(-inf, t+3d]"),
        ("samples s JOIN orders x ON date_trunc('month', x.dt) + INTERVAL 1 MONTH <= s.ts", "(-inf, t)"),
    ],
)
def test_the_window_of_orders(tables, window):
    report = pitlint.lint(text=f"SELECT x.amount FROM {tables}", config=CONFIG, show_windows=True)
    assert report.files[0].windows[0].windows == (f"orders {window}",)


@pytest.mark.parametrize(("cutoff", "is_clock"), [("now", True), ("today()", True), ("today", False)])
def test_only_a_cutoff_that_is_the_clock_may_read_every_row(cutoff, is_clock):
    sql = "SELECT user_id, SUM(amount) AS spent FROM orders GROUP BY user_id"
    report = pitlint.lint(text=sql, config={**CONFIG, "samples": {"cutoff": cutoff}})
    assert any("spent" in finding.columns for finding in report.findings) != is_clock
