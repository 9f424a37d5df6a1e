import pytest
from sqlglot import exp

from pitlint.errors import PitlintError
from pitlint.sql.parsing import parse_script

SCRIPTS = [
    ("duckdb", "select x from a\nselect x from b\nwith w as (select 1) select x from c"),
    ("duckdb", "select x from a\nunion all\nselect x from a;; -- done\nfrom b; copy (select x from c) to 'f'"),
    ("hive", "drop table if exists t\ncreate table t as\nselect x from a\ndrop table u\nselect x from b\nselect x from c"),
    ("hive", "add jar x.jar; set hive.exec.parallel=true; from a insert overwrite table t select x\ninsert into u select y;"
             "create table t lifecycle 7 as select x from b; create table u with w as (select 1) select x from c"),
    ("spark", "cache table t as select x from a\n-- COMMAND ----------\nselect x from b\n-- COMMAND ----------\n"
              "insert overwrite table t partition (d='${d}') select x from c"),
    ("postgres", "\\timing\nbegin; create table t as select x from a distributed by (x); create index i on t (x);"
                 "create function f(d date) returns void language plpgsql as $$ declare n int := 0; m date; begin "
                 "if n > 0 then insert into t select x from b; end if; end; $$; "
                 "do $b$ begin execute format('create table %I as select x from c', n); end $b$; commit;"),
    ("bigquery", "begin select x from a; loop if d > e then leave; end if; insert t select x from b; end loop; end;"
                 'execute immediate """select x from c where y = @y""" using 1 as y'),
    ("bigquery", "for r in (select x from a) do select x from b; end for; export data options (uri='u') as select x from c"),
    ("mysql", "delimiter $$\ncreate procedure p(in d date) begin replace into t select x from a; "
              "while d < e do select x from b; end while; end$$\ndelimiter ;\nselect x from c"),
    ("snowflake", "create procedure p() returns int language sql as $$ begin create table t as select x from a; "
                  "return 1; end; $$; execute immediate 'select x from b'; create view v as select x from c"),
    ("tsql", "set nocount on\ngo\nif object_id('t') is not null drop table t\nselect x into #t from a\ngo\n"
             "create proc p @d date as begin if @d > 0 begin update t set x = case when y = 1 then 2\nelse 3\nend from b end "
             "else print 'no' declare @q nvarchar(max) = 'select x ' set @q += 'from c where y = ''z''' exec(@q) end\ngo"),
]  # fmt: skip


@pytest.mark.parametrize(("dialect", "text"), SCRIPTS)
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
    """field fault 33"""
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
