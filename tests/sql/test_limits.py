"""Hostile input: quick refusals under a cap on memory and time, and seeded fuzzing."""

import json
import random
import resource
import subprocess
import sys
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from pitlint.durations import Duration
from pitlint.errors import PitlintError
from pitlint.sql.dates.meaning import read_time
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.parsing import parse_script
from tests.sql.test_scripts import SCRIPTS
from tests.sql.test_spans import QUERY

BOMBS = [
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{% macro m() %}{% for a in range(99999) %}" + "x" * 99_999 + "{% endfor %}{% endmacro %}{{ m() }}",
    "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
    "{% for a in range(99999) %}" + "x" * 999 + "{% endfor %}",
    "{{ 'x' * 10 ** 10 }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ 'x' | center(10000000000) }}",
    "{{ 'x'.ljust(10000000000) }}",
    "{{ '%10000000000d' % 1 }}",
    "{{ '{:10000000000}'.format(1) }}",
    "{{ ('x' * 99999).replace('x', 'y' * 99999) }}",
    "{{ range(99999) | join('y' * 99999) }}",
    "{% set a = 'xx' %}" + "{% set a = a ~ a %}" * 60,
    "{% set a = 'xx' %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}",
    "select 1;" * 20_001,
    "select " + "(" * 100_000,
    "select 1 from t " + "join t " * 40 + "on (",
    "declare @a varchar = 'select a '" + " set @a = @a + @a" * 60 + " exec(@a)",
]
READ_EACH = """
import json, sys
from pitlint.sql.parsing import parse_script
scripts = (parse_script(text, dialect="tsql") for text in json.load(sys.stdin))
print(json.dumps([[problem.message for problem in script.problems] for script in scripts]))
"""
NOISE = [*"()'\"`;,?{}[]\\\n\0", "--", "/*", "{{", "}}", "{% if x %}", "${", ":x", "@x", "%s", "$$", "\ufdd0"]
NOISE += ["end", "begin", "select", "with", "as", "set", "declare", "exec", "create", "case", "\ngo\n"]


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def test_bombs_are_refused_within_a_cap():
    command = [sys.executable, "-c", READ_EACH]
    run = subprocess.run(command, input=json.dumps(BOMBS), text=True, capture_output=True, preexec_fn=cap)
    assert run.returncode == 0, run.stderr
    for bomb, messages in zip(BOMBS, json.loads(run.stdout), strict=True):
        assert messages, bomb[:80]
        assert "limit" in messages[0] or "{" not in bomb, bomb[:80]


def damaged(text, chance):
    words = text.split(" ")
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(words) + 1)
        words[at : at + chance.choice([0, 0, 1, 3, 99])] = [chance.choice(NOISE + words)]
    return " ".join(words)


def test_damaged_scripts_never_crash(rounds=400, seed=0):
    chance = random.Random(seed)
    for _ in range(rounds):
        dialect, text = chance.choice([*SCRIPTS, (chance.choice(list(DIALECTS)), QUERY)])
        text = damaged(text, chance)
        script = parse_script(text, dialect=dialect)
        nodes = [node for tree in script.statements for node in tree.walk()]
        for node in nodes:
            read_time(node, dialect)
        spans = [script.span(node) for node in chance.sample(nodes, min(len(nodes), 4))]
        spans += [found.span for found in (*script.problems, *script.steps, *script.comments())]
        assert all(0 <= start <= end <= len(text) for start, end in spans), text


def condition(chance, depth):
    if depth == 0:
        operands = [
            "a",
            "t.b",
            "-1",
            "null",
            ":p",
            "'${d}'",
            "'{{ ds }}'",
            "f(a, 'x)')",
            "now()",
            "(a + 1)",
            "a::date",
        ]
        return f"{chance.choice(operands)} {chance.choice(['<', '>='])} {chance.choice(operands)}"
    gap = chance.choice([" ", "\r\n", " /* ( */ ", " -- it's\n"])
    layout = chance.choice(["{}{gap}and {}", "({}{gap}or {})", "not ({} or{gap}{})"])
    return layout.format(condition(chance, depth - 1), condition(chance, depth - 1), gap=gap)


def test_an_edit_at_a_span_changes_that_node_only():
    chance = random.Random(0)
    for _ in range(150):
        text = f"select k from t join u on {condition(chance, 1)} where {condition(chance, 2)} group by k"
        script = parse_script(text, dialect="duckdb")
        (query,) = script.statements
        node = chance.choice(list(query.find_all(exp.LT, exp.GTE, exp.Not, exp.Or)))
        start, end = span = script.span(node)
        assert script.is_literal(span), text
        node.replace(exp.column("edited"))
        assert parse_script(f"{text[:start]}edited{text[end:]}", dialect="duckdb").statements == [query], text


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text(max_size=8) | st.from_regex(r"-?\d{0,15} ?[smhdwyoM]{0,2}", fullmatch=True))
def test_a_duration_is_refused_or_survives_printing(text):
    with suppress(PitlintError):
        duration = Duration.parse(text)
        assert Duration.parse(str(duration)) == duration
