"""Splitting a DuckDB script into the steps that prepare its result, and the query that gives it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import duckdb

from pitlint.errors import PitlintError

_NAME = r'(?:"(?:[^"]|"")+"|\w+)(?:\s*\.\s*(?:"(?:[^"]|"")+"|\w+))*'
_CREATE = re.compile(
    rf"CREATE\s+(?:OR\s+REPLACE\s+)?(?:(?:LOCAL\s+)?TEMP(?:ORARY)?\s+)?(?P<kind>TABLE|VIEW|MACRO|FUNCTION|TYPE|SEQUENCE|SCHEMA)"
    rf"\s+(?:IF\s+NOT\s+EXISTS\s+)?(?P<name>{_NAME})(?:\s+AS\b(?P<query>.*))?",
    re.IGNORECASE | re.DOTALL,
)
_CHANGE = re.compile(
    r"\b(?:INSERT\s+(?:OR\s+\w+\s+)?INTO|UPDATE|DELETE\s+FROM|MERGE\s+INTO|TRUNCATE(?:\s+TABLE)?"
    rf"|ALTER\s+(?:TABLE|VIEW))\s+(?P<name>{_NAME})(?:\s+RENAME\s+TO\s+(?P<renamed>{_NAME}))?",
    re.IGNORECASE,
)
_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE_INTO", "ALTER"}
_STEPS = {"CREATE", "DROP", "SET", "VARIABLE_SET", "MULTI", *_CHANGES}
_WITHOUT_EFFECT = {"TRANSACTION", "ANALYZE", "VACUUM", "EXPLAIN", "PRAGMA"}


class Made(NamedTuple):
    kind: str
    name: str


class Program(NamedTuple):
    steps: tuple[str, ...]
    query: str
    made: tuple[Made, ...] = ()
    """What the steps create, to be dropped before they run again."""


def split(connection: duckdb.DuckDBPyConnection, sql: str, is_input: Callable[[str], bool]) -> Program:
    """The result is the last query, or else the table that the script writes last."""
    steps: list[str] = []
    made: list[Made] = []
    query = None
    for statement in connection.extract_statements(sql):
        text, kind = _bare(statement.query), statement.type.name
        created = _CREATE.match(text)
        changed = _CHANGE.search(text) if kind in _CHANGES else None
        if kind == "SELECT" or (kind == "MULTI" and not created and not _CHANGE.match(text)):
            query = text
            continue
        if kind in _WITHOUT_EFFECT or text.upper().startswith("COMMENT"):
            continue
        if kind not in _STEPS:
            raise PitlintError(f"Refusing to run `{_opening(text)}`: pitlint only reads the declared tables.")
        if created:
            made.append(Made(_kind_of(created), created["name"]))
            if made[-1].kind in ("TABLE", "VIEW"):
                query = f"SELECT * FROM {created['name']}"
        elif changed and _plain(changed["name"]) in {_plain(each.name) for each in made}:
            if changed["renamed"]:
                made.append(Made("TABLE", changed["renamed"]))
            query = f"SELECT * FROM {changed['renamed'] or changed['name']}"
        elif changed:
            query = _inserted_rows(text, changed, is_input)
            continue
        steps.append(text)
    if query is None:
        raise PitlintError("The SQL holds no query to run.")
    return _inlined(Program(tuple(steps), query, tuple(made)))


def _inserted_rows(text: str, change: re.Match[str], is_input: Callable[[str], bool]) -> str:
    """A script that fills a table elsewhere has those rows as its result."""
    if not change[0].upper().startswith("INSERT") or is_input(_plain(change["name"])):
        raise PitlintError(
            f"Refusing to run `{_opening(text)}`: a script may only change the tables that it creates."
        )
    listed = re.match(
        r"\s*(?:BY\s+\w+|(\((?!\s*(?:SELECT|WITH|FROM)\b)[^()]*\)))?", text[change.end() :], re.I
    )
    assert listed is not None
    rows = text[change.end() + listed.end() :]
    return f"{text[: change.start()]}SELECT * FROM ({rows}\n) AS inserted{listed[1] or ''}"


def _inlined(program: Program) -> Program:
    """A script that ends by storing its result runs the query itself instead."""
    last = _CREATE.match(program.steps[-1]) if program.steps else None
    if last and last["query"] and program.query == f"SELECT * FROM {last['name']}":
        return Program(program.steps[:-1], last["query"].strip(), program.made[:-1])
    return program


def _kind_of(created: re.Match[str]) -> str:
    kind = created["kind"].upper()
    if kind in ("MACRO", "FUNCTION"):
        return "MACRO TABLE" if re.search(r"\)\s*AS\s+TABLE\b", created.string, re.IGNORECASE) else "MACRO"
    return kind


def _bare(statement: str) -> str:
    """A statement without the comments and semicolons around it."""
    data = statement.encode()  # DuckDB counts bytes.
    tokens = duckdb.tokenize(statement)
    starts = [*(start for start, _ in tokens), len(data)]
    kept = [i for i, (start, kind) in enumerate(tokens) if kind.name != "comment" and data[start] != ord(";")]
    return data[starts[kept[0]] : starts[kept[-1] + 1]].decode().strip()


def _plain(name: str) -> str:
    return re.sub(r'"|\s*(?=\.)|(?<=\.)\s*', "", name).lower().removeprefix("main.").removeprefix("temp.")


def _opening(text: str) -> str:
    return " ".join(text.split()[:4]) + " ..."
