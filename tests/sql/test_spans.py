import pytest
from sqlglot import exp

from pitlint.sql.parsing import parse_script
from pitlint.sql.script import Span
from pitlint.sql.scripts.clauses import clause_spans, insertion_point

QUERY = """-- 用户\r
with recent as (select * from db.orders o where not (o.dt is null)), b as (select null, 1, null n)
select s.id, cast(x as date) as d, case when a then -1 else null end,
  sum(v) filter (where k in (1, 2)) over (partition by u order by t desc
     rows between unbounded preceding and current row) total, now() - interval 30 day, current_date
from samples as s /* why */
left outer join recent r on r.id = s.id and r.dt between date '2025-01-01' and :cutoff, (select 2) z
where a is not distinct from b and exists (select 1 from q)
group by 1, 2 order by d asc nulls last;"""

WRITTEN = {
    exp.CTE: [
        "recent as (select * from db.orders o where not (o.dt is null))",
        "b as (select null, 1, null n)",
    ],
    exp.Table: ["samples as s", "recent r", "db.orders o"],
    exp.Not: ["not (o.dt is null)"],
    exp.Alias: ["cast(x as date) as d", "null n"],
    exp.Case: ["case when a then -1 else null end"],
    exp.If: ["when a then -1"],
    exp.WindowSpec: ["rows between unbounded preceding and current row"],
    exp.Filter: ["sum(v) filter (where k in (1, 2))"],
    exp.Sub: ["now() - interval 30 day"],
    exp.Interval: ["interval 30 day"],
    exp.CurrentDate: ["current_date"],
    exp.Anonymous: ["now()"],
    exp.From: ["from samples as s"],
    exp.Join: ["left outer join recent r on r.id = s.id and r.dt between date '2025-01-01' and :cutoff"],
    exp.Between: ["r.dt between date '2025-01-01' and :cutoff"],
    exp.Cast: ["date '2025-01-01'"],
    exp.Subquery: ["(select 2) z"],
    exp.Where: ["where a is not distinct from b and exists (select 1 from q)", "where k in (1, 2)"],
    exp.Select: ["select 1 from q", "select null, 1, null n"],
    exp.Group: ["group by 1, 2"],
    exp.Ordered: ["t desc", "d asc nulls last"],
}


@pytest.fixture(scope="module")
def script():
    return parse_script(QUERY, dialect="duckdb")


@pytest.mark.parametrize("kind", WRITTEN, ids=lambda kind: kind.__name__)
def test_spans_are_exact(script, kind):
    assert set(WRITTEN[kind]) <= {script.written(node) for node in script.statements[0].find_all(kind)}


def test_equal_keywords_are_told_apart(script):
    spans = [script.span(node) for node in script.statements[0].find_all(exp.Null)]
    assert [QUERY[start:end] for start, end in set(spans)] == ["null"] * 4


def test_clauses(script):
    clauses = {name: QUERY[a:b] for name, (a, b) in clause_spans(script, script.statements[0]).items()}
    assert list(clauses) == ["WITH", "SELECT", "FROM", "WHERE", "GROUP BY", "ORDER BY"]
    assert clauses["FROM"].startswith("from samples") and clauses["FROM"].endswith("(select 2) z")
    assert clauses["GROUP BY"] == "group by 1, 2"


def test_where_a_missing_clause_goes():
    text = "create table x as select a from t join u using (k) -- note\ngroup by a"
    script = parse_script(text)
    assert text[: insertion_point(script, script.statements[0].expression, "WHERE")].endswith("using (k)")


def test_positions_and_comments():
    text = "{{ config(\n  a='-- no'\n) }}\r\nselect '-- no' {# one #} from t -- two"
    script = parse_script(text)
    assert [(script.position(span.start), words) for span, words in script.comments()] == [
        ((4, 16), "one"),
        ((4, 33), "two"),
    ]
    assert script.position(script.span(script.statements[0].find(exp.Table)).start) == (4, 31)


def test_only_text_that_is_rendered_once_is_editable():
    text = (
        "{% macro m() %}x + y{% endmacro %}select {% for w in [1, 2] %} a > {{ w }}, {% endfor %} {{ m() }} "
        "from {{ ref('t') }} where dt < '{{ ds }}' {% if true %} and b = ${b} {% endif %} and c"
    )
    script = parse_script(text, dialect="duckdb")
    editable = {
        kind: script.is_literal(script.span(script.statements[0].find(kind)))
        for kind in (exp.GT, exp.Add, exp.Where, exp.LT, exp.EQ, exp.From)
    }
    assert [kind for kind in editable if editable[kind]] == [exp.LT, exp.EQ, exp.From]
    assert script.is_literal(Span(len(text), len(text)))
    assert not script.is_literal(Span(text.index("ds"), text.index("ds") + 2))
