"""Finding the SQL in Python files and notebooks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pitlint.python.source import Cell, read_python
from pitlint.python.strings import Found, find_strings
from pitlint.sourcemap import Mapped, Part, Problem, quotation

_SQL_HEADER = re.compile(r"\s*(?:%%[^\n]*?(?:\n|(?=\bselect\b)|$)|%sql)", re.I)
_SQL_LINE = re.compile(r"^[ \t]*(?:\w+ *= *)?%sql +(?:\w+ *<< *)?((?:[^\n\\]|\\.)*)", re.M | re.S)
_DATABRICKS_CELL = re.compile(r"^# MAGIC +%sql\b.*(?:\n# MAGIC.*)*", re.M)
_DATABRICKS_LINE = re.compile(r"# MAGIC(?: +%sql)? ?(.*\n?)")
_OPENING = re.compile(
    r"(?:\s++|\(|--[^\n]*+|/\*.*?\*/|\{[%#].*?[%#]\})*+"
    r"(select\b|with\s+(?:recursive\s+)?\S+\s*(?:as\s*(?:\(|not\b|materialized\b)|\()"
    r"|create\s+(?:\w+\s+){0,4}(?:table|view)\b|insert\s+(?:into|overwrite|or)\b|merge\s+into\b|cache\s+table\b"
    r"|(?:drop\s+(?:table|view)|declare|set|use|update|delete\s+from|begin|copy)\b)",
    re.I | re.S,
)
_SQL_CONTEXT = re.compile(r"sql|query|execute|stmt|statement", re.I)
_SQL_GRAMMAR = re.compile(r"\bgroup\s+by\b|\bover\s*\(|\b(?:where|on)\s+[\w.()]+\s*(?:[=<>]|between\b)", re.I)
_SQL_PUNCTUATION = re.compile(r"[*=<>]|\w[(_]|\w\.\w")


class Embedded(NamedTuple):
    code: Mapped
    is_certain: bool
    """False for a string that may be prose: it counts as SQL only if it parses."""


def may_hold_sql(text: str) -> bool:
    """A quick test that spares most Python files from being parsed."""
    return re.search(r"(?i)select(?:[\s*(\\]|['\"]\s*[+,\n])", text) is not None


def embedded_sql(text: str, path: str) -> tuple[list[Embedded], list[Problem]]:
    """The SQL in a `.py` or `.ipynb` file in the order written, and the code that could not be searched."""
    if not may_hold_sql(text):
        return [], []
    found: list[Embedded] = []
    problems: list[Problem] = []
    for cell in read_python(text, path).cells:
        code = cell.code
        header = _SQL_HEADER.match(code.text)
        if cell.language == "sql" and (header or not code.text.lstrip().startswith("%")):
            found.append(
                Embedded(quotation(code, [Part(header.end() if header else 0, len(code.text))]), True)
            )
        elif cell.language == "python" and may_hold_sql(code.text):
            try:
                found += _in_python(cell)
            except (SyntaxError, ValueError, RecursionError) as error:
                reason = f": {error.msg}" if isinstance(error, SyntaxError) else ""
                problems += _unsearched(code, f"the code around it is not valid Python{reason}")
        elif cell.magic and cell.language != "prose":
            problems += _unsearched(code, f"it is in a `{cell.magic}` cell")
    return sorted(found, key=lambda sql: sql.code.origin(0, 1)), problems


def _in_python(cell: Cell) -> Iterator[Embedded]:
    code = cell.code
    for block in _DATABRICKS_CELL.finditer(code.text):
        lines = _DATABRICKS_LINE.finditer(code.text, *block.span())
        yield Embedded(quotation(code, [Part(*line.span(1)) for line in lines]), True)
    for line in _SQL_LINE.finditer(code.text):
        if _OPENING.match(line[1]):
            yield Embedded(quotation(code, [Part(*line.span(1))]), True)
    for string in find_strings(cell):
        if (is_certain := _is_sql(string)) is not None:
            yield Embedded(string.code, is_certain)


def _is_sql(string: Found) -> bool | None:
    """True for SQL, False for what may be, None for prose."""
    text = string.code.text
    opening = _OPENING.match(text)
    if not opening or not re.search(r"\bfrom\b", text, re.I) or not re.search(r"\bselect\b", text, re.I):
        return None
    if opening[1].isupper() and "FROM" in text and _SQL_PUNCTUATION.search(text):
        return True
    if text.rstrip().endswith((".", "?", "!", ":")) and not re.search(r"[=<>]\s*\?\s*$", text):
        return None
    if _SQL_GRAMMAR.search(text):
        return True
    if _SQL_CONTEXT.search(string.context):
        return bool(_SQL_PUNCTUATION.search(text))
    return False if _SQL_PUNCTUATION.search(text) or opening[1].isupper() else None


def _unsearched(code: Mapped, reason: str) -> list[Problem]:
    query = re.search(r"(?is)\bselect\s.{1,2000}?\sfrom\s", code.text)
    message = f"This SQL was not read, because {reason}."
    return [Problem(code.origin(query.start(), query.start() + 6), message)] if query else []
