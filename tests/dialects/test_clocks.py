"""Lint, a spec and replay agree on what reads the clock."""

import duckdb
import pytest

import pitlint
from pitlint.config import Config
from pitlint.engines.duck import DuckEngine
from pitlint.join.spec_syntax import read_expression
from pitlint.replay.backends import DuckBackend
from pitlint.replay.checkpoints import Time
from pitlint.sql.dialects.clocks import CLOCKS, STANDARD_CLOCKS
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.parsing import parse_script
from pitlint.translation import translate_to_run
from tests.sql.readings import meaning

OWN = [(name, *clock) for name, dialect in DIALECTS.items() for clock in dialect.dates.clocks.items()]
STANDARD = [(name, *clock) for name in ("duckdb", "postgres") for clock in STANDARD_CLOCKS.items()]
FROM_THE_CLOCK = [
    ("duckdb", "age(born)"),
    ("duckdb", "ago(interval 3 day) < born"),
    ("postgres", "born < 'today'"),
    ("postgres", "'now'::timestamp"),
    ("spark", "unix_timestamp()"),
    ("sqlite", "date('now')"),
    ("maxcompute", "getdate()"),
]
THEN = Time.of("2001-02-03 04:05:06", "TIMESTAMP")
SHOWN = {"DATE": "2001-02-03", "TIME": "04:05:06", "TIMESTAMP": "2001-02-03 04:05:06"}


def wound_back(stage):
    query = stage.run(stage.statements, {}, THEN)
    assert stage.may_read_clock
    return stage.engine.fetch(query)[0][0].as_py()


@pytest.mark.parametrize(("dialect", "call", "kind"), OWN + STANDARD)
def test_lint_knows_each_point_in_time(dialect, call, kind):
    expected = {"DATE": "day(now)", "TIMESTAMP": "now", "TIME": None}
    assert meaning(call, dialect) == expected[kind.removesuffix("TZ")]


@pytest.mark.parametrize(("dialect", "call"), [each[:2] for each in OWN + STANDARD] + FROM_THE_CLOCK)
def test_a_spec_refuses_each(dialect, call):
    for declared in (dialect, None) if call.rstrip("()") in CLOCKS else (dialect,):
        with pytest.raises(pitlint.PitlintError, match="reads today's clock"):
            read_expression(f"coalesce({call}, x) is null", declared)


@pytest.mark.parametrize(
    "text", ["kind = 'today'", "coalesce(kind, 'now')", "age(a, b)", "now + today", '"sysdate"', "t.sysdate"]
)
def test_a_spec_takes_what_only_looks_like_one(text):
    assert read_expression(text, "duckdb").sql("duckdb").lower() == text


@pytest.mark.parametrize(
    ("dialect", "call", "kind"), [each for each in OWN + STANDARD if DIALECTS[each[0]].values]
)
def test_replay_winds_back_each(dialect, call, kind):
    sql = f"select cast({call} as char(40)) as x"
    if dialect != "duckdb":
        sql = translate_to_run(parse_script(sql, dialect=dialect))
    with DuckEngine(Config(), {}) as engine:
        assert SHOWN[kind.removesuffix("TZ")] in wound_back(DuckBackend(engine, Config(), sql))


def test_the_list_has_every_clock_of_duckdb():
    listed = duckdb.sql(
        """SELECT function_name, return_type FROM duckdb_functions()
        WHERE function_type = 'scalar' AND len(parameters) = 0 AND regexp_matches(return_type, 'TIME|DATE')"""
    ).fetchall()
    found = {f"{name}()": kind.replace(" WITH TIME ZONE", "TZ") for name, kind in listed}
    assert found == DIALECTS["duckdb"].dates.clocks
