"""With no config: inferred anchors and time columns, other dialects, scripts."""

import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

import pitlint

CASES = tomllib.loads((Path(__file__).parents[2] / "fixtures/queries/undeclared.toml").read_text())


@pytest.mark.parametrize("name", CASES)
def test_rules_and_columns(name):
    case = CASES[name]
    report = pitlint.lint(text=case["sql"], config={}, **case.get("options", {}))
    found = defaultdict(list)
    for finding in report.findings:
        if finding.severity != "note":
            found[finding.name] += finding.columns
    assert found == case.get("rules", {})
