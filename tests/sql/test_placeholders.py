import pytest
from sqlglot import exp

from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.parsing import fill, parse_script

SPELLINGS = [
    "${day}", "'${day}'", "'${hivevar:day}'", "'${bdp.system.day}'", "{day}", "'{day}'", "'{day:%Y%m%d}'",
    "{{ day }}", "'{{ day }}'", "'{{ dag_run.conf['day'] }}'", "'{{ var(\"day\") }}'", "'{{ day | ds }}'",
    ":day", ":'day'", "@day", '"@day"', "$day", "'$day'", "%day", "'%day'", "%(day)s", "#{day}",
]  # fmt: skip


def names(script):
    assert not script.problems
    return [node.name for tree in script.statements for node in tree.find_all(exp.Placeholder, bfs=False)]


@pytest.mark.parametrize("written", SPELLINGS)
def test_a_placeholder_keeps_its_name_and_place(written):
    for dialect in DIALECTS:
        script = parse_script(f"select a from t where dt < {written} and b = 1", dialect=dialect)
        assert names(script) == ["day"], dialect
        assert script.written(script.statements[0].find(exp.LT)) == f"dt < {written}"


@pytest.mark.parametrize("written", [written for written in SPELLINGS if written != "{{ day }}"])
def test_a_value_fills_it_unless_it_is_kept(written):
    text, values = f"select a from t where dt < {written}", {"day": "2025-01-31"}
    filled = parse_script(text, dialect="spark", variables=values)
    assert filled.statements[0].find(exp.LT).expression == exp.Literal.string("2025-01-31")
    kept = parse_script(text, dialect="spark", variables=values, keep=["day"])
    assert (names(kept), kept.values) == (["day"], values)


def test_positional_placeholders_are_numbered():
    assert names(parse_script("select ? from t where a = ? and b < %s and c = $1")) == ["?1", "?2", "?3", "1"]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "a %b, a%b, a % b, a::date, j ? 'k', r[1:n], a @> b, '{{1,2},{3,4}}', '{}'"),
        ("duckdb", "a like '%day', strftime(x, '%d'), 'a@b.c', '12:30', '\\d{4}', {'k':v} /* :x ? */"),
        ("snowflake", "v:field, v:a.b::date, $1"),
        ("mysql", "@@version, 'it\\'s :x' # it's :y\n"),
    ],
)
def test_look_alikes_are_left_alone(dialect, sql):
    assert names(parse_script(f"select {sql} from t", dialect=dialect)) == []


@pytest.mark.parametrize(
    "table", ["db_${env}.t", "@table", "t_{n}d", "t_{{ set }}", "t_%as-of_%span", "{p}.{d}.t"]
)
def test_names_stay_as_written(table):
    script = parse_script(f"select label_{{n}}d from {table}", dialect="spark")
    (query,) = script.statements
    assert ".".join(part.name for part in query.find(exp.Table).parts) == table
    assert query.named_selects == ["label_{n}d"]


@pytest.mark.parametrize(
    "text", ["select a from t {where}", "select a from t where a and ({rest})", "{query}"]
)
def test_a_placeholder_for_a_clause_is_a_problem(text):
    (problem,) = parse_script(text).problems
    assert "--var" in problem.message
    assert text[problem.span.start] == "{"


def test_fill_quotes_parameters_and_names_what_is_missing():
    filled = fill("select :a, '${b}', :c from t_{b}", "q.sql", "duckdb", {"a": "o'clock", "b": 7})
    assert filled == ("select 'o''clock', '7', :c from t_7", ("c",))


def test_a_string_that_may_be_plain_text_is_not_missing():
    text = "select regexp_matches(a, '\\p{L}') from t where b = '@home' and c = '{}' and dt <= '$day'"
    assert fill(text, "q.sql", "duckdb", {}) == (text, ("day",))


def test_a_placeholder_in_the_select_list_is_named():
    (assumption,) = parse_script("select k, {columns} from t", dialect="duckdb").assumptions
    assert "{columns}" in assumption
