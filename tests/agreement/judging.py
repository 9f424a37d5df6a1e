"""Lint and fix, held against replay, which shares no reasoning with either."""

from typing import NamedTuple

import pitlint
from pitlint.linting.linter import lint_text
from tests.agreement.rewinding import ROWS, history
from tests.agreement.tables import CONFIG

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


def replayed(sql, seed):
    return history(seed).leaks(sql, history(seed).result(sql))


def judge(sql, seed):
    past = history(seed)
    before = past.result(sql)
    flagged, proven = linted(sql), past.leaks(sql, before)
    faults = [f"lint calls {name} clean, and replay shows a leak" for name in sorted(proven - flagged)]
    result = pitlint.fix(text=sql, config=CONFIG) if flagged else None
    if result is None or not result.changed:
        return Judgement(flagged, proven, None, flagged, faults)
    after, left = past.result(result.text), linted(result.text)
    faults += [
        f"after the fix, replay shows a leak in {name}"
        for name in sorted(past.leaks(result.text, after) - left)
    ]
    faults += [f"the fix taints {name}" for name in sorted(left - flagged)]
    if list(before) != list(after) or any(before[name] != after[name] for name in before.keys() - flagged):
        faults.append("the fix changes the rows, the columns or a clean column's values")
    if left and pitlint.fix(text=result.text, config=CONFIG).changed:
        faults.append("fixing twice changes the query")
    return Judgement(flagged, proven, result.text, left, faults)
