"""What is true of a dialect is in its record, and nowhere else."""

import ast
from pathlib import Path

import pytest

import pitlint
from pitlint.sql.dialects.registry import DIALECTS, dialect_named
from pitlint.sql.dialects.targets import TARGETS
from pitlint.sql.parsing import parse_script
from tests.sql.readings import meaning

PACKAGE = Path(pitlint.__file__).parent
ASK_THE_RECORD = (
    "sql/**/*.py",
    "timeline/**/*.py",
    "checks/**/*.py",
    "rewrite/**/*.py",
    "translation/*.py",
    "join/emit/*.py",
    "join/spec_syntax.py",
    "engines/portable.py",
    "replay/*backend*.py",
)
OWN_CALLS = [(name, call) for name, dialect in DIALECTS.items() for call in dialect.dates.calls]


def test_no_other_code_names_a_dialect():
    """DuckDB is the dialect that pitlint works in."""
    others = set(DIALECTS) - {"duckdb"}
    files = [path for pattern in ASK_THE_RECORD for path in PACKAGE.glob(pattern)]
    named = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in files
        if not (path.parent.name == "dialects" and path.stem in (*DIALECTS, "registry"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if (words := set(node.value.split())) & others and words <= {*DIALECTS, "*"}
    ]
    assert len(files) > 50
    assert named == []


def test_every_record_is_listed_under_its_own_name():
    records = (PACKAGE / "sql/dialects").glob("*.py")
    assert {path.stem for path in records if "\nDIALECT = " in path.read_text()} == set(DIALECTS)
    for name, dialect in DIALECTS.items():
        assert {dialect_named(alias.upper()) for alias in (name, *dialect.aliases)} == {name}


def test_a_target_says_what_its_sql_means():
    for target in TARGETS.values():
        assert DIALECTS[target.name].target is target
        assert DIALECTS[target.name].values


@pytest.mark.parametrize(("dialect", "call"), OWN_CALLS)
def test_a_call_without_its_arguments_is_not_read(dialect, call):
    assert meaning(f"{call.partition('/')[0]}()", dialect) is None


@pytest.mark.parametrize(
    ("sql", "dialect"),
    [
        ("select top 5 a from dbo.t", "tsql"),
        ("select a from `project.dbo.t`", "bigquery"),
        ("create table u lifecycle 7 as select `a` from t", "maxcompute"),
        ("select `a` from t", "spark"),
        ("select date_sub(x, interval 1 day), curdate() from t", "mysql"),
        ("select date_add('day', 1, x) from t", "trino"),
        ("select date(x, '-1 day') from t", "sqlite"),
    ],
)
def test_a_file_shows_its_dialect(sql, dialect):
    assert parse_script(sql).dialect == dialect


def test_a_pattern_match_is_not_called_clean():
    matched = """SELECT * FROM payments MATCH_RECOGNIZE (PARTITION BY user_id ORDER BY paid_at
        MEASURES FINAL LAST(amount) AS x ALL ROWS PER MATCH PATTERN (a+) DEFINE a AS amount > 1)"""
    [problem] = parse_script(matched, dialect="snowflake").problems
    assert "cannot tell which rows MATCH_RECOGNIZE reads" in problem.message
