import json
import os
import subprocess

import pytest
from sqlglot import exp

from pitlint.sql.parsing import parse_script
from tests.sql.readings import show


def rendered(text, **options):
    script = parse_script(text, dialect="duckdb", **options)
    assert script.problems == []
    return " ".join(" ".join(step.sql for step in script.steps).split())


@pytest.mark.parametrize(
    "text",
    [
        "select {% for w in ws -%}\n  a_{{ w }}  {{- ',' if not loop.last }} {% endfor %} from t",
        "{% set c %}a, {{ ws[0] }}{% endset %}select {{ c | upper }} {# x #} from t",
        "{% macro f(x, y=2) -%} {{ x }} + {{ y }} {%- endmacro %} select {{ f('a') }} from t",
        "select {% if ws | length > 5 %} a {% elif ws %} b {% else %} c {% endif +%} from t",
        "select '{% raw %}{% x %}{% endraw %}', {{ '}}' | length }}, {{ {'a': {'b': 1}}['a']['b'] }} from t",
        "select {{ '%s_%03d' % ('a', 1) }}, {{ 'b{}'.format(2) }}, {{ ws | join('+') }} from t",
    ],
)
def test_rendering_agrees_with_plain_jinja(text):
    from jinja2 import Template

    assert rendered(text, variables={"ws": [7, 30]}) == " ".join(Template(text).render(ws=[7, 30]).split())


def test_dbt_functions():
    text = (
        "{{ config(meta={'a': {'b': {'c': 1}}}, x=1) }}"
        "select {{ var('n', 3) }} from {{ ref('a') }}, {{ source('s', 'b') }},"
        " {{ this }} {% if is_incremental() %} where new {% endif %}"
    )
    assert rendered(text, path="model.sql") == "select 3 from a, s.b, model"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("'{{ macros.ds_add(cut, -7) }}'", ":cut - 7 day"),
        ("'{{ (cut + macros.timedelta(hours=1)).strftime('%F') }}'", ":cut + 3600 second"),
        ("'{{ var('cut', '2025-01-01') }}'", ":cut"),
        ("{% set cut = '2025-01-01' %}'{{ cut }}'", ":cut"),
        ("{{ dbt.dateadd('day', 2, var('cut')) }}", ":cut + (2) day"),
    ],
)
def test_the_cutoff_keeps_its_identity(value, expected):
    script = parse_script(f"select a from t where dt < {value}", dialect="duckdb", keep=["cut"])
    assert show(script.statements[0].find(exp.LT).expression, "duckdb") == expected


def test_a_branch_on_an_unknown_is_named():
    script = parse_script("select a {% if n > 0 %}, b {% endif %} from t", dialect="duckdb")
    assert "--var n=" in script.assumptions[0]


def test_columns_that_a_query_would_list_are_not_skipped():
    text = (
        "{% set kinds = run_query('select k from t').columns[0].values() if execute else [] %}"
        "select {{ dbt_utils.star(from=ref('t'), except=['a']) }}"
        "{% for kind in kinds %}, max(k = '{{ kind }}') over () {% endfor %} from t"
    )
    assert rendered(text) == "select * except (a), max(k = '{{ kind }}') over () from t"


def test_a_loop_over_an_unknown_is_read_once():
    text = "select {% for c in values_of('t') %} sum(k = '{{ c }}') as {{ c }}_n {% endfor %} from t"
    script = parse_script(text, dialect="duckdb")
    assert (script.problems, script.statements[0].named_selects) == ([], ["{{ c }}_n"])


def test_an_unknown_macro_on_columns_is_an_opaque_call():
    script = parse_script("select {{ dollars('o.cents') }} as d from o", dialect="duckdb")
    call = script.statements[0].expressions[0].this
    assert (call.meta["opaque"], call.sql(), script.problems) == (True, "DOLLARS(o.cents)", [])


@pytest.mark.parametrize(
    "text",
    [
        "{{ m('a') }}",
        "select a from t where {{ m('dt') }}",
        "select a from t join u on t.k = u.k and not {{ m('dt') }}",
        "select a from {{ m('t') }}",
        "select a from t {{ m('dt') }}",
        "with w as ({{ m('t') }}) select a from w",
        "select {{ m() }} as a from t",
        "select {{ m(ref('u'), 'a') }} as a from t",
    ],
)
def test_an_unknown_macro_that_may_hide_a_query_is_a_problem(text):
    (problem,) = parse_script(text).problems
    assert "`m`" in problem.message
    assert text[problem.span.start :].startswith("{{ m(")


@pytest.mark.parametrize("tag", ["{% if %}", "{{ 1 // 0 }}", "{{ ''.__class__ }}", "{% include 'no.sql' %}"])
def test_a_template_error_is_a_problem_on_its_line(tag):
    script = parse_script(f"select 1\n{{# a #}}\n{tag}\nfrom t")
    assert [script.position(problem.span.start)[0] for problem in script.problems] == [3]


def test_includes_stay_inside_the_project(tmp_path):
    project = tmp_path / "project"
    (project / "sql").mkdir(parents=True)
    (project / "pitlint.toml").touch()
    (project / "part.sql").write_text("select {{ 1 + 1 }}")
    (tmp_path / "outside.sql").write_text("select 3")
    (project / "link.sql").symlink_to(tmp_path / "outside.sql")
    path = str(project / "sql" / "q.sql")
    assert rendered("{% include 'part.sql' %}", path=path) == "select 2"
    for name in ("../../outside.sql", "link.sql", tmp_path / "outside.sql"):
        assert (
            "not a file in this project"
            in parse_script(f"{{% include '{name}' %}}", path).problems[0].message
        )


MODEL = """select {{ plus('a') }} as b
from {{ ref('orders') }}
where dt < '{{ var("cutoff") }}'
"""
INTROSPECTIVE = """select a
from {{ ref('orders') }}
where {{ dbt.position("'x'", "'xy'") }} = 1 and {{ dbt.cast_bool_to_text('true') }}
  and dt < '{{ var("cutoff") }}'
order by a
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nvars: {cutoff: '2025-01-31', shop: {step: 2}}",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: ':memory:'}}}",
        "macros/plus.sql": "{% macro plus(x) %}{{ return(adapter.dispatch('plus')(x)) }}{% endmacro %}"
        "{% macro duckdb__plus(x) %}{{ x }} + {{ var('step') }}{% endmacro %}",
        "models/orders.sql": "select 1 as a, date '2025-01-01' as dt",
        "models/features.sql": MODEL,
        "models/hard.sql": INTROSPECTIVE,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_dbt_project_gives_dialect_vars_and_macros(project):
    script = parse_script(MODEL, str(project / "models/features.sql"), keep=["cutoff"])
    assert script.statements[0].sql() == "SELECT a + 2 AS b FROM orders WHERE dt < :cutoff"
    assert (script.dialect, script.assumptions, script.values) == ("duckdb", [], {"cutoff": "2025-01-31"})


def check_compiled_sql_is_used_until_stale(project):
    path = str(project / "models/hard.sql")
    script = parse_script(INTROSPECTIVE, path, keep=["cutoff"])
    assert script.problems == []
    assert script.statements[0].find(exp.LT).expression == exp.Placeholder(this="cutoff")
    assert script.written(script.statements[0].args["order"]) == "order by a"
    assert parse_script(INTROSPECTIVE + "limit 1", path).problems
    later = (project / "target/manifest.json").stat().st_mtime + 10
    os.utime(project / "macros/plus.sql", (later, later))
    assert parse_script(INTROSPECTIVE, path).problems


def test_compiled_sql_stands_in_for_missing_macros(project):
    node = {
        "package_name": "shop",
        "original_file_path": "models/hard.sql",
        "raw_code": INTROSPECTIVE.strip(),
        "compiled_code": "select a\nfrom orders\nwhere true\n  and dt < '2025-01-31'\norder by a",
    }
    (project / "target").mkdir()
    (project / "target/manifest.json").write_text(json.dumps({"nodes": {"model.shop.hard": node}}))
    check_compiled_sql_is_used_until_stale(project)


@pytest.mark.tools
def test_with_real_dbt(project):
    environment = {**os.environ, "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    subprocess.run(["dbt", "compile", "--no-version-check"], cwd=project, env=environment, check=True)
    compiled = (project / "target/compiled/shop/models/features.sql").read_text()
    ours = rendered(MODEL, path=str(project / "models/features.sql"))
    assert ours == " ".join(compiled.replace('"memory"."main"."orders"', "orders").split())
    check_compiled_sql_is_used_until_stale(project)
