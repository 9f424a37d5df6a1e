"""The SQL that opens each module of the analysis concludes what its comments say."""

import ast
import re
import textwrap
from pathlib import Path

import pytest

import pitlint
from pitlint import timeline

ROOT = Path(timeline.__file__).parent
CONFIG = {
    "dialect": "duckdb",
    "samples": {"table": "samples", "id": "id", "keys": ["user_id"], "time": "ts", "label": "label"},
    "tables": {
        "orders": {"time": "ts", "known_at": {"rating": "rated_at"}},
        "payments": {"time": "ts", "available_at": "loaded_at"},
        "daily": {"time": "dt", "grain": "day"},
        "tiers": {"time": "valid_from", "valid_to": "valid_to", "keys": ["user_id"]},
        "users": {"kind": "static", "keys": ["user_id"]},
    },
}
NO_CONFIG = "-- with no config"
CONCLUSION = re.compile(r"^-- (?!pitlint:)(\S+): (.*)$", re.MULTILINE)

EXAMPLES = [
    pytest.param(textwrap.dedent(paragraph), id=str(path.relative_to(ROOT)))
    for path in sorted(ROOT.rglob("*.py"))
    for paragraph in (ast.get_docstring(ast.parse(path.read_text())) or "").split("\n\n")
    if paragraph.startswith("    ") or CONCLUSION.search(paragraph)
]


def conclusions(sql):
    config = {"dialect": "duckdb"} if sql.startswith(NO_CONFIG) else CONFIG
    report = pitlint.lint(text=sql, config=config, show_windows=True)
    (file,) = report.files
    assert file.status != "unanalysed"
    leaking = {column for finding in report.findings for column in finding.columns}
    return [
        *((window.column, ", ".join(window.windows)) for window in file.windows),
        *(("assumed", sentence) for sentence in file.assumptions),
        ("leaks", ", ".join(sorted(leaking)) or "none"),
    ]


@pytest.mark.parametrize("sql", EXAMPLES)
def test_an_example_concludes_what_it_says(sql):
    stated, found = CONCLUSION.findall(sql), conclusions(sql)
    assert stated
    assert [line for line in stated if line not in found] == [], found
