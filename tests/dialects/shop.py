"""Lint and fix over a small shop's tables, in any dialect."""

import pitlint

TABLES = {
    "payments": {"time": "paid_at"},
    "scores": {"time": "scored_at"},
    "daily": {"time": "dt", "grain": "day"},
}
SAMPLES = {
    "table": "samples",
    "id": "sample_id",
    "keys": ["user_id"],
    "time": "event_time",
    "label": "label",
    "label_delay": "7d",
}


def joined(feature="SUM(p.amount)", on=""):
    join = "LEFT JOIN payments p ON p.user_id = s.user_id" + (on and f" AND {on}")
    return f"SELECT s.sample_id, {feature} AS f FROM samples s {join} GROUP BY s.sample_id"


def _options(dialect, cutoff):
    config = {"tables": TABLES} if cutoff else {"tables": TABLES, "samples": SAMPLES}
    return {"config": config, "dialect": dialect, "cutoff": cutoff}


def codes(sql, dialect, cutoff=None):
    return [finding.code for finding in pitlint.lint(text=sql, **_options(dialect, cutoff)).findings]


def window(sql, dialect, cutoff=None):
    """The times of the rows that the feature `f` reads, in a query that must be clean."""
    result = pitlint.lint(text=sql, show_windows=True, **_options(dialect, cutoff))
    assert not result.findings
    [[shown]] = [each.windows for each in result.files[0].windows if each.column == "f"]
    return shown.partition(" ")[2]


def fixed(sql, dialect, cutoff=None):
    return pitlint.fix(text=sql, **_options(dialect, cutoff)).text
