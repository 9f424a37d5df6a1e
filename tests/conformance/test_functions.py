"""Every function, operator and cast that carries over gives its own engine's values on every other."""

import itertools
import re
import tomllib
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import pitlint
from pitlint.sql.parsing import parse_script
from pitlint.translation import casts, refusals, translate_to_run, translate_value
from tests.conformance import oracle
from tests.conformance.test_generated import on_duckdb
from tests.conformance.test_translation import on_engine, translated

GROUPS = tomllib.loads((Path(__file__).parents[2] / "fixtures/conformance/functions.toml").read_text())[
    "cases"
]
ENGINES = ["duckdb", "postgres", "spark", "trino"]
WORDS = {"double": "double", "text": "varchar", "timestamp": "timestamp(6)"}
OWN_WORDS = {
    "postgres": {"double": "double precision"},
    "spark": {"text": "string", "timestamp": "timestamp_ntz"},
}
WINDOWS = {"all": "PARTITION BY part", "ordered": "PARTITION BY part ORDER BY id"}
NUMBERS = [None, "0", "0.5", "1.5", "2.5", "-0.5", "-2.5", "1.005", "0.285", "2.675", "-7.25", "100", "0.125"]
TEXTS = [None, "", "hello", " hé l😀 ", "\ta\xa0", "Straße İ", "a\\b", "a_b", "\u2003o\n"]
TIMES = [
    None,
    "2025-01-31 23:59:59.999999",
    "2024-03-31 00:00:00",
    "2025-02-01 00:00:00",
    "2024-02-29 12:30:01.0004",
]
WHOLE = [None, -9, -5, -2, -1, 0, 1, 2, 9]
TYPES = {
    "x": "DOUBLE",
    "d": "DECIMAL(9, 3)",
    "n": "INT",
    "k": "INT",
    "s": "TEXT",
    "t": "TIMESTAMP",
    "b": "BOOLEAN",
}


def edges():
    rows = list(itertools.product(TEXTS, WHOLE, [None, -3, 0, 2, 9]))

    def cycled(values, read):
        return [value and read(value) for value, _ in zip(itertools.cycle(values), rows)]

    texts, ns, ks = zip(*rows, strict=True)
    columns = {
        "id": range(len(rows)),
        # One part holds only NULL, one a single value, and one the same value twice.
        "part": [{0: 0, 1: 1, 2: 2, 15: 2}.get(row, 3 + row // 7) for row in range(len(rows))],
        "x": cycled(NUMBERS, float),
        "d": pa.array(cycled(NUMBERS, Decimal), pa.decimal128(9, 3)),
        "n": pa.array(ns, pa.int32()),
        "k": pa.array(ks, pa.int32()),
        "s": texts,
        "t": cycled(TIMES, datetime.fromisoformat),
        "b": cycled([None, True, False, True], bool),
    }
    return {"edges": pa.table(columns)}


TABLES = edges()
_at_home = {}


def cases(source, target=None):
    """Those that `source` can run and `target` takes."""
    words = WORDS | WINDOWS | OWN_WORDS.get(source, {})
    return {
        sql.format(**words): group
        for group in GROUPS
        for sql in group["sql"]
        if source in group.get("from", ENGINES) and target not in group.get("refused", ())
    }


def query(expressions):
    return f"SELECT id, {', '.join(f'{sql} AS c{n}' for n, sql in enumerate(expressions))} FROM edges"


@pytest.fixture
def run(request):
    """Runs a query on the named engine, in UTC. Gives its columns, but for `id`, by which they are sorted."""

    def fetch(name, sql):
        if name == "duckdb":
            return on_duckdb(sql, TABLES, "UTC")
        engine = request.getfixturevalue(name)
        engine.load(TABLES)
        return on_engine(engine, sql)

    return lambda name, sql: list(fetch(name, sql).sort_by("id").to_pydict().values())[1:]


def at_home(run, source, chosen):
    """What the source's own engine gives. It runs all of its cases once."""
    if source not in _at_home:
        _at_home[source] = dict(zip(cases(source), run(source, query(cases(source))), strict=True))
    return [_at_home[source][sql] for sql in chosen]


def plain(value):
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return float(value) if hasattr(value, "as_integer_ratio") else value


def differences(expressions, wanted, found):
    """The first row in which each expression differs."""
    rows, first = TABLES["edges"].to_pylist(), {}
    for sql, ours, theirs in zip(expressions, wanted, found, strict=True):
        for row, one, other in zip(rows, ours, theirs, strict=True):
            if not oracle.same(plain(one), plain(other)):
                read = {name: row[name] for name in re.findall(r"\w+", sql) if name in row}
                first[sql] = f"{other!r} instead of {one!r} for {read}"
                break
    return first


@pytest.mark.engines
@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(ENGINES, 2)))
def test_translated(run, source, target):
    sql = query(chosen := cases(source, target))
    assert (
        differences(chosen, at_home(run, source, chosen), run(target, translated(sql, source, target))) == {}
    )


@pytest.mark.engines
@pytest.mark.parametrize("source", ENGINES[1:])
def test_run_on_duckdb(run, source):
    sql = query(chosen := cases(source))
    here = translate_to_run(parse_script(sql, "query.sql", source))
    assert differences(chosen, at_home(run, source, chosen), run("duckdb", here)) == {}


def in_a_spec(sql, target):
    tree = sqlglot.parse_one(sql, read="duckdb")
    return translate_value(
        tree, target, lambda name: (name, exp.DataType.build(TYPES[name], dialect="duckdb"))
    )


@pytest.mark.engines
@pytest.mark.parametrize("target", ENGINES[1:])
def test_in_a_spec_where_types_are_known(run, target):
    chosen = [sql for sql, group in cases("duckdb", target).items() if not group.get("over_rows")]
    there = query(in_a_spec(sql, target) for sql in chosen)
    assert differences(chosen, at_home(run, "duckdb", chosen), run(target, there)) == {}


def test_every_function_operator_and_type_has_a_case():
    trees = (sqlglot.parse_one(query(cases(source)), read=source) for source in ENGINES)
    nodes = [node for tree in trees for node in tree.walk()]
    listed = {(kind, count) for kind, counts in refusals.ARITIES.items() for count in counts}
    assert listed - {(type(node), refusals.arity(node)) for node in nodes} == set()
    cast = {node.to.this for node in nodes if isinstance(node, exp.Cast)}
    assert casts.TYPES - cast == {exp.DType.DATETIME}  # BigQuery's name for a timestamp without a zone.


@pytest.mark.parametrize("target", [*ENGINES, "bigquery", "snowflake"])
def test_only_the_stated_cases_are_refused(target):
    for source in set(ENGINES) - {target}:
        taken = cases(source, target)
        assert sqlglot.parse_one(translated(query(taken), source, target), read=target).named_selects
        for sql in cases(source).keys() - taken.keys():
            with pytest.raises(pitlint.PitlintError, match="cannot write this"):
                translated(query([sql]), source, target)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("md5(s)", "`MD5`"),
        ("regexp_matches(s, 'a')", "REGEXP"),
        ("n << 2", "SHIFT"),
        ("s SIMILAR TO 'a'", "MATCH"),
        ("s COLLATE nocase", "COLLATE"),
        ("log(x, 8)", "base of a logarithm"),
        ("round(x, n)", "digits as a number"),
        ("replace(s, '', 'a')", "empty text"),
        ("strftime(t, '%a %U')", "format"),
        ("cast(x AS varchar)", "same text"),
        ("cast(t AS varchar)", "same text"),
        ("concat(s, cast(x AS double))", "same text"),
        ("cast(s AS uuid)", "no type"),
        ("try_cast(s AS integer)", "TRY_CAST"),
        ("t AT TIME ZONE 'CET'", "AT TIME ZONE"),
    ],
)
def test_the_rest_is_refused_in_a_query_and_in_a_spec(sql, reason):
    with pytest.raises(pitlint.PitlintError, match=reason):
        translated(query([sql]), "duckdb", "spark")
    spec = {
        "samples": {"table": "edges", "time": "t", "keys": ["id"]},
        "features": [{"name": "derived", "expression": sql}],
    }
    with pytest.raises(pitlint.PitlintError, match=reason):
        pitlint.generate(spec, tables=TABLES, dialect="spark")
