"""Small scripts and rule pages, each with its findings marked in comments."""

import re
from pathlib import Path

import pytest

from pitlint.catalogue import codes_for, pages
from pitlint.training import check_code, review_code

ROOT = Path(__file__).parents[2]
PRELUDE = """\
import numpy as np
import pandas as pd
from sklearn.model_selection import *
df = pd.read_csv("table.csv")
X, y = df.drop(columns="y"), df["y"]
"""
CASES = dict(
    block.split("\n", 1) for block in (ROOT / "fixtures/training/cases.txt").read_text().split("\n=== ")[1:]
)


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    code = PRELUDE + CASES[name]
    marked = {
        number: mark
        for number, line in enumerate(code.splitlines(), 1)
        if (mark := re.search(r"# (PIT\d+) ?(\w*)$", line))
    }
    findings, trains = review_code(code, "train.py")
    assert trains
    assert [(one.line, one.code) for one in findings] == [(line, mark[1]) for line, mark in marked.items()]
    for finding in findings:
        assert finding.severity in (marked[finding.line][2] or "warning error")


@pytest.mark.parametrize("rule", sorted(codes_for("PIT3")))
def test_page(rule):
    sections = dict(section.split("\n", 1) for section in pages()[rule].text.split("\n## ")[1:])
    for heading in ("Leaky", "Fixed", "Look-alikes that pass"):
        examples = re.findall(r"```python\n(.*?)```", sections[heading], re.DOTALL)
        assert examples
        for code in examples:
            leaks = [number for number, line in enumerate(code.splitlines(), 1) if line.endswith("# leaks")]
            assert bool(leaks) == (heading == "Leaky")
            assert [(one.line, one.code) for one in check_code(code, "a.py")] == [(n, rule) for n in leaks]
