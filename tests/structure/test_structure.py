"""What a tree's shape says, against what DuckDB does with the same SQL."""

from random import Random

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from pitlint.sql.structure import (
    conjuncts,
    cte_of,
    flat_conjuncts,
    from_items,
    hoist_joins,
    joins_of,
    table_name,
)


def parse(sql):
    return sqlglot.parse_one(sql, read="duckdb")


def some_join(rng, names):
    if len(names) == 1:
        return rng.choice(["{0}", "(SELECT * FROM {0}) AS {0}"]).format(names[0])
    cut = rng.randrange(1, len(names))
    left, right = some_join(rng, names[:cut]), some_join(rng, names[cut:])
    left = f"({left})" if cut > 1 and rng.random() < 0.5 else left
    right = f"({right})" if len(names) - cut > 1 else right
    return f"{left} {rng.choice(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN {right} ON {names[0]}.x = {names[cut]}.x"


@pytest.mark.parametrize("seed", range(30))
def test_hoisting_keeps_the_items_the_joins_and_the_rows(seed):
    rng, names = Random(seed), "abcd"[: 2 + seed % 3]
    joined = rng.choice(["{}", "({})"]).format(some_join(rng, names))
    sql = rng.choice(["SELECT * FROM {}", "FROM {} SELECT *", "FROM {}"]).format(joined)
    written, hoisted = parse(sql), hoist_joins(parse(sql))
    for tree in (written, hoisted):
        assert "".join(item.alias_or_name for item, _ in from_items(tree)) == names
    assert joins_of(written) == hoisted.args["joins"]
    with duckdb.connect() as connection:
        for name in names:
            connection.execute(f"CREATE TABLE {name} AS SELECT unnest({rng.sample(range(5), 3)}) AS x")
        before, after = (
            connection.sql(text).order("ALL").fetchall() for text in (sql, hoisted.sql("duckdb"))
        )
    assert before == after


@pytest.mark.parametrize(
    "sql",
    [
        "FROM t AS asked",
        "WITH T AS (SELECT 1) FROM t AS asked",
        "WITH t AS (SELECT 1) FROM main.t AS asked",
        "WITH t AS (FROM t AS asked) FROM t",
        "WITH t AS (SELECT 1), u AS (FROM t AS asked) FROM u",
        "WITH u AS (FROM t AS asked), t AS (SELECT 1) FROM u",
        "WITH t AS (SELECT 1) FROM (WITH t AS (SELECT 2) FROM t AS asked)",
        "WITH t AS (SELECT 1) FROM (WITH t AS (FROM t AS asked) FROM t)",
        "WITH u AS (WITH t AS (SELECT 1) FROM t) FROM t AS asked",
        "WITH t AS (SELECT 1) SELECT 5 WHERE false UNION ALL FROM t AS asked",
        "WITH RECURSIVE t AS (FROM t AS asked) FROM t",
        "WITH RECURSIVE u AS (FROM t AS asked), t AS (SELECT 1) FROM u",
        "WITH RECURSIVE t AS (FROM t AS asked UNION FROM t) FROM t",
        "WITH RECURSIVE t AS (SELECT 1 UNION FROM t AS asked) FROM t",
    ],
)
def test_a_name_means_the_cte_that_duckdb_reads(sql):
    """The table holds 0, and each CTE a number of its own."""
    [asked] = (table for table in parse(sql).find_all(exp.Table) if table.alias == "asked")
    cte = cte_of(asked, forward=False)
    with duckdb.connect() as connection:
        rows = connection.execute(f"CREATE TABLE t AS SELECT 0; {sql}").fetchall()
    assert rows == [(int(cte.find(exp.Literal).name) if cte else 0,)]


def test_postgres_lets_a_recursive_with_read_a_later_cte():
    tree = parse("WITH RECURSIVE u AS (SELECT * FROM t), t AS (SELECT 1) SELECT 1")
    assert cte_of(tree.find(exp.Table)) is tree.ctes[1]


def test_conjuncts_with_and_without_their_brackets():
    where = parse("SELECT 1 WHERE a AND ((b AND true) AND (c OR d AND e))").args["where"]
    assert [part.sql() for part in conjuncts(where)] == ["a", "((b AND TRUE) AND (c OR d AND e))"]
    assert [part.sql() for part in flat_conjuncts(where, None)] == ["a", "b", "c OR d AND e"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ('Shop."Orders"', "shop.orders"),
        ("'data/Orders.csv.gz'", "orders"),
        ("read_parquet('data/orders/*.parquet')", "orders"),
    ],
)
def test_what_the_config_calls_a_table(written, name):
    assert table_name(parse(f"FROM {written}").find(exp.Table)) == name
