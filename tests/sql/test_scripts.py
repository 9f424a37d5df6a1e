from pathlib import Path

import pytest
from sqlglot import exp

from pitlint.errors import PitlintError
from pitlint.sql.parsing import parse_script

# Each script reads the tables a, b and c, in that order.
FILES = sorted((Path(__file__).parents[2] / "fixtures/sql/scripts").glob("*.sql"))
SCRIPTS = [(file.name.partition(".")[0], file.read_text()) for file in FILES]


@pytest.mark.parametrize(("dialect", "text"), SCRIPTS, ids=[file.stem for file in FILES])
def test_every_query_of_a_script_is_found(dialect, text):
    script = parse_script(text, dialect=dialect)
    assert script.problems == []
    tables = [table for tree in script.statements for table in tree.find_all(exp.Table)]
    read = [script.written(table) for table in tables if table.name in ("a", "b", "c")]
    assert list(dict.fromkeys(read)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "bad",
    [
        "selec a",
        "select from t",
        "select a from t join u on",
        "select (a from t",
        "create table t as select a b c from u",
        "execute immediate q",
        "select " + "(" * 300 + "1" + ")" * 300,
        "select " + "case when a then " * 2000 + "1" + " end" * 2000,
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_statement_is_reported_and_hides_no_other(bad):
    script = parse_script(f"select 1 from a;\n{bad};\nselect 2 from b", dialect="spark")
    assert len(script.statements) == 2
    assert [script.position(problem.span.start)[0] for problem in script.problems] == [2]


def test_an_unclosed_string_spares_what_comes_before():
    script = parse_script("select 1 from a;\nselect 'oops from b", dialect="duckdb")
    assert len(script.statements) == 1
    assert script.position(script.problems[0].span.start) == (2, 8)


@pytest.mark.parametrize(
    ("dialect", "setting", "use"),
    [
        ("tsql", "declare @n int = 1, @Cut date = '2025-01-31'", "@cut"),
        ("tsql", "declare @Cut date; select @cut = '2025-01-31'", "@CUT"),
        ("mysql", "set @Cut := '2025-01-31'", "@Cut"),
        ("mysql", "select '2025-01-31' into @Cut", "@Cut"),
        ("bigquery", "declare other, Cut date default '2025-01-31'", "cut"),
        ("hive", "set hivevar:Cut=2025-01-31", "'${hivevar:Cut}'"),
        ("duckdb", "set variable Cut = '2025-01-31'", "getvariable('Cut')"),
        ("snowflake", "set Cut = '2025-01-31'", "$Cut"),
    ],
)
def test_script_variables(dialect, setting, use):
    script = parse_script(f"{setting};\nselect x from t where dt < {use}", dialect=dialect)
    (query,) = script.statements
    assert query.find(exp.LT).expression == exp.Placeholder(this="Cut")
    assert script.definitions["Cut"] == exp.Literal.string("2025-01-31")


def test_a_variable_that_moves_has_no_definition():
    text = "declare d date default '2025-01-01'; declare e default (select max(dt) from t); set d = d + 1"
    definitions = parse_script(text, dialect="bigquery").definitions
    assert {name: value.sql() for name, value in definitions.items()} == {"e": "(SELECT MAX(dt) FROM t)"}


@pytest.mark.parametrize(
    ("dialect", "routine"),
    [
        (
            "postgres",
            "create function f(d date) returns int as $$ select 1 from t where dt < d $$ language sql",
        ),
        ("mysql", "create procedure p(in d date) begin if d then select 1 from t where dt < d; end if; end"),
        ("duckdb", "create macro f(d) as table select 1 from t where dt < d"),
    ],
)
def test_a_parameter_is_a_placeholder_only_inside_its_routine(dialect, routine):
    script = parse_script(f"{routine}; select 1 from t where dt < d", dialect=dialect)
    bounds = [tree.find(exp.LT).expression for tree in script.statements]
    assert bounds == [exp.Placeholder(this="d"), exp.column("d")]
    assert [script.written(tree.args["where"]) for tree in script.statements] == ["where dt < d"] * 2


def test_steps_hold_every_statement_for_a_runner():
    script = parse_script("drop table t; select date_add(:a, 1), :b", dialect="duckdb", variables={"a": 1})
    assert [(step.sql, step.unfilled) for step in script.steps] == [
        ("drop table t", ()),
        ("select date_add(1, 1), :b", ("b",)),
    ]


@pytest.mark.parametrize(
    ("sql", "dialect"),
    [
        ("a from o, s where user_id = ? and dt between date_sub(s.event_time, 30) and s.event_time", "spark"),
        ("date_diff(a, b, day) from t", "bigquery"),
        ("date(a, '-7 day') from t", "sqlite"),
        ("dateadd(a, -7, 'dd') from t", "maxcompute"),
        ("top 1 [a] from t", "tsql"),
        ("date_add('day', 1, a) from t", "trino"),
        ("a from t", "duckdb"),
    ],
)
def test_the_dialect_is_guessed_and_named(sql, dialect):
    script = parse_script(f"select {sql}")
    assert (script.dialect, script.problems) == (dialect, [])
    (assumption,) = script.assumptions
    assert dialect in assumption


def test_two_readings_in_time_get_a_message():
    assert "spark" in parse_script("select datediff(day, a, b) from t").assumptions[1]


def test_an_unknown_dialect_gets_a_suggestion():
    with pytest.raises(PitlintError, match="snowflake"):
        parse_script("select 1", dialect="snowflak")
