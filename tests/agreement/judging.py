"""Lint and fix, held against replay, which shares no reasoning with either."""

from functools import cache
from typing import NamedTuple

import pitlint
from pitlint.linting.linter import lint_text
from tests.agreement.tables import CONFIG, SETTINGS, tables
from tests.oracle.history import ROWS, History

SEEDS = range(40)


class Judgement(NamedTuple):
    flagged: frozenset
    proven: frozenset
    fixed: str | None
    """What fix made of the query, if it changed it."""
    left: frozenset
    """What lint still flags after the fix."""
    faults: list


def named_columns(findings):
    return frozenset(name for f in findings if f.severity != "note" for name in f.columns or [ROWS])


def linted(sql):
    found = lint_text(sql, None, {"config": CONFIG})
    assert found.file.status != "unanalysed", found.findings
    return named_columns(found.findings)


@cache
def history(seed):
    return History(SETTINGS, tables(seed))


def replayed(sql, seed):
    return history(seed).leaks(sql)


def columns(sql, seed):
    """Each column's values by sample, with the rows themselves as one more column."""
    rows = history(seed).run(sql)
    names = [ROWS, *(rows[0] if rows else ())]
    return {name: [(row["sample_id"], row.get(name)) for row in rows] for name in names}


def judge(sql, seed):
    before = columns(sql, seed)
    flagged, proven = linted(sql), replayed(sql, seed)
    faults = [f"lint calls {name} clean, and replay shows a leak" for name in sorted(proven - flagged)]
    result = pitlint.fix(text=sql, config=CONFIG) if flagged else None
    if result is None or not result.changed:
        return Judgement(flagged, proven, None, flagged, faults)
    after, left = columns(result.text, seed), linted(result.text)
    faults += [
        f"after the fix, replay shows a leak in {name}" for name in sorted(replayed(result.text, seed) - left)
    ]
    faults += [f"the fix taints {name}" for name in sorted(left - flagged)]
    if list(before) != list(after) or any(before[name] != after[name] for name in before.keys() - flagged):
        faults.append("the fix changes the rows, the columns or a clean column's values")
    if left and pitlint.fix(text=result.text, config=CONFIG).changed:
        faults.append("fixing twice changes the query")
    return Judgement(flagged, proven, result.text, left, faults)
