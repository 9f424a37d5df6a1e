"""The scan of a statement's text finds the table that its tree has."""

from itertools import product

import pytest
import sqlglot
from sqlglot import exp

from pitlint.sql.structure import dotted, is_temporary, query_of, stored_as
from pitlint.sql.write_scan import defined_tables, plain_name, write_at

NAMES = {
    "duckdb": ["Totals", 'shop."My ""own"" totals"', "a . b . übersicht", "table_values"],
    "postgres": ["t$1", '"Shop".totals'],
    "snowflake": ["DB.SHOP.TOTALS"],
    "spark": ["`shop`.`my totals`"],
    "bigquery": ["`my-project.shop.totals`"],
    "tsql": ["[dbo].[My Totals]"],
}
EVERYWHERE = [
    "CREATE TABLE {name} AS {query}",
    "create\n  view {name} (a) as {query}",
    "INSERT INTO {name} {query}",
    "INSERT INTO {name} (a) {query}",
    "INSERT INTO {name} (a) VALUES (1)",
    "CREATE TABLE {name} (a INT)",
    "DELETE FROM {name} WHERE a IN ({query})",
    "UPDATE {name} SET a = ({query})",
    "MERGE INTO {name} USING ({query}) AS s ON 1 = 1 WHEN MATCHED THEN DELETE",
    "DROP TABLE {name}",
    "-- CREATE TABLE {name} AS\n{query}",
    "/* INSERT INTO {name}\n*/ {query}",
    "SELECT * FROM {name}",
]
OWN_FORMS = {
    "duckdb": [
        "CREATE OR REPLACE TABLE {name} AS FROM orders",
        "CREATE TABLE IF NOT EXISTS {name} AS ({query})",
        "CREATE OR REPLACE TEMP VIEW {name} AS {query}",
        "INSERT OR IGNORE INTO {name} BY NAME {query}",
        "WITH w AS (SELECT 1) INSERT INTO {name} {query}",
    ],
    "postgres": [
        "CREATE MATERIALIZED VIEW {name} AS {query}",
        "CREATE UNLOGGED TABLE {name} AS {query}",
        "CREATE TEMPORARY TABLE {name} AS {query}",
        "SELECT a INTO {name} FROM orders",
        "SELECT a INTO {name} FROM orders UNION SELECT 1",
        "SELECT a INTO TEMP {name} FROM orders",
    ],
    "snowflake": [
        "CREATE OR REPLACE TRANSIENT TABLE {name} AS {query}",
        "CREATE SECURE VIEW {name} AS {query}",
        "CREATE VOLATILE TABLE {name} AS {query}",
        "INSERT OVERWRITE INTO {name} {query}",
        "COPY INTO {name} FROM @files",
    ],
    "spark": [
        "INSERT OVERWRITE TABLE {name} PARTITION (d = '1') {query}",
        "CREATE TABLE {name} USING parquet AS {query}",
        "CREATE GLOBAL TEMPORARY VIEW {name} AS {query}",
        "CACHE TABLE {name} AS {query}",
    ],
    "bigquery": ["CREATE TABLE {name} PARTITION BY d AS {query}", "INSERT {name} {query}"],
    "tsql": [
        "CREATE OR ALTER VIEW {name} AS {query}",
        "SELECT a INTO {name} FROM orders",
        "SELECT a INTO #totals FROM orders",
        "INSERT INTO #totals {query}",
    ],
}
QUERIES = ["SELECT a FROM orders", "WITH o AS (SELECT a FROM orders) SELECT a FROM o UNION ALL SELECT 2"]


def statements(dialect):
    for form, name, query in product([*EVERYWHERE, *OWN_FORMS[dialect]], NAMES[dialect], QUERIES):
        text = form.format(name=name, query=query)
        yield text, sqlglot.parse_one(text, read=dialect)


@pytest.mark.parametrize("dialect", NAMES)
def test_the_tables_that_a_script_defines(dialect):
    texts, expected = [], []
    for text, tree in statements(dialect):
        table = stored_as(tree) if query_of(tree) and not is_temporary(tree) else None
        names = [dotted(table)] if table else []
        assert defined_tables(text) == names, text
        texts.append(text)
        expected += names
    assert expected
    assert defined_tables(";\n".join(texts)) == expected


def test_what_a_duckdb_statement_writes():
    for text, tree in statements("duckdb"):
        write = write_at(text, text.find("INSERT") if text.startswith("WITH") else 0)
        writes = isinstance(tree, exp.Create | exp.DML)
        expected = (tree.key.upper(), dotted(tree.this.find(exp.Table))) if writes else None
        assert (write and (write.verb, plain_name(write.name))) == expected, text
