"""What the rewritten text looks like."""

import json

import pytest

from tests.rewrite import shop

UNBOUNDED = "SELECT s.sample_id, COUNT(o.dt) AS n FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id"


def test_only_the_window_changes():
    sql = """\
select s.sample_id ,  COUNT(o.dt) n /* 30 days: '2025-01-01' */
  from samples s left join orders o
    on o.user_id = s.user_id and o.dt between {} and {}   -- January
 group by 1"""
    fixed = shop.fix(sql.format("'2025-01-01'", "'2025-01-31'")).text
    assert fixed == sql.format("s.event_time - interval 30 day", "s.event_time")


def test_a_dbt_model_keeps_its_case_layout_comments_and_refs():
    before = """\
with totals as (

    select
        user_id,
        count(*) as n -- lifetime
    from {{ ref('orders') }}
    group by 1

)

select samples.sample_id, totals.n
from {{ ref('samples') }} as samples
left join totals
    on samples.user_id = totals.user_id -- by user
"""
    after = """\
with totals as (

    select
        o.user_id,
        count(*) as n, -- lifetime
        s.event_time
    from (select distinct user_id, event_time from {{ ref('samples') }}) as s
    join {{ ref('orders') }} as o on o.user_id = s.user_id and o.dt <= s.event_time
    group by 1, 3

)

select samples.sample_id, totals.n
from {{ ref('samples') }} as samples
left join totals
    on samples.user_id = totals.user_id -- by user
    and totals.event_time = samples.event_time
"""
    assert shop.fix(before).text == after


def test_leading_commas_and_tabs_are_followed():
    sql = "WITH t AS (\n\tSELECT user_id\n\t, COUNT(*) AS n\n\tFROM orders\n\tGROUP BY user_id\n)\n"
    fixed = shop.fix(f"{sql}SELECT sample_id, n FROM samples LEFT JOIN t USING (user_id)").text
    assert "\n\t, COUNT(*) AS n\n\t, s.event_time\n\tFROM (" in fixed
    assert "\n\tJOIN orders ON " in fixed


def test_a_later_sample_cte_moves_up_with_its_comment_and_its_input():
    sql = """\
WITH totals AS (SELECT user_id, SUM(amount) AS paid FROM payments GROUP BY 1),
raw AS (SELECT * FROM samples),
-- one row for each prediction
spine AS (SELECT sample_id, user_id, event_time FROM raw)
SELECT sample_id, paid FROM spine LEFT JOIN totals USING (user_id)
"""
    fixed = shop.fix(sql, samples="spine").text
    assert fixed.startswith("WITH raw AS (SELECT * FROM samples),\n-- one row for each prediction\nspine AS")
    assert shop.run(fixed) == shop.replayed(sql)


def test_a_template_loop_gets_a_suggestion_and_no_edit():
    sql = """\
select s.sample_id,
{% for days in [7, 30] %}
    count(*) filter (where o.dt > now() - interval {{ days }} day) as n_{{ days }},
{% endfor %}
from samples s left join orders o on o.user_id = s.user_id and o.dt <= s.event_time
group by 1
"""
    result = shop.fix(sql)
    [left] = result.left
    assert not result.changed
    assert "template" in left.reason
    assert "+    count(*) filter (where o.dt > s.event_time - interval {{ days }} day)" in left.suggestion


def test_a_template_value_is_not_overwritten():
    sql = f"{UNBOUNDED} AND o.dt BETWEEN '{{{{ start }}}}' AND '{{{{ end }}}}' GROUP BY 1"
    result = shop.fix(sql, vars={"start": "2025-01-01", "end": "2025-01-31"})
    assert not result.changed
    assert "BETWEEN s.event_time - INTERVAL 30 DAY AND s.event_time" in result.left[0].suggestion


def test_positional_parameters_keep_their_order():
    sql = f"{UNBOUNDED} WHERE s.merchant_id = ? AND o.channel = ? GROUP BY 1"
    result = shop.fix(sql)
    assert not result.changed
    assert "positional" in result.left[0].reason


@pytest.mark.parametrize(
    "code",
    [
        'query = """\n{sql}\nGROUP BY 1"""',
        'query = f"{sql} GROUP BY 1"',
        "query = ('{sql} '\n         'GROUP BY 1')",
    ],
)
def test_sql_in_python_strings_is_fixed_in_place(code):
    result = shop.fix(code.format(sql=UNBOUNDED), path="features.py")
    scope = {}
    exec(result.text, scope)
    assert shop.run(scope["query"]) == shop.replayed(f"{UNBOUNDED} GROUP BY 1")


def test_a_fix_that_would_end_a_python_string_is_not_made():
    code = f"query = '{UNBOUNDED.replace('orders', 'clicks').replace('dt', 'amount')} GROUP BY 1'"
    result = shop.fix(code, path="features.py", dialect="postgres")
    assert not result.changed
    assert result.left[0].reason


def test_a_notebook_stays_a_notebook():
    cell = {"cell_type": "code", "source": ['query = """\n', f"{UNBOUNDED}\n", 'GROUP BY 1"""']}
    result = shop.fix(json.dumps({"cells": [cell], "nbformat": 4}, indent=1), path="features.ipynb")
    assert json.loads(result.text)["cells"][0]["source"][1] == f"{UNBOUNDED} AND o.dt <= s.event_time\n"
