"""Which table a statement writes, read from its text. `structure.stored_as` reads the same from a tree.

    CREATE OR REPLACE TEMP VIEW shop."Totals" AS SELECT ...     -- CREATE, VIEW, shop."Totals"
    DELETE FROM totals WHERE ...                                -- DELETE, TABLE, totals

This is for where there is no tree: among thousands of files, and in DuckDB SQL that sqlglot cannot parse.
"""

import re
from typing import NamedTuple

_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE
_PART = r"""(?:[\w$]++ | (?:"[^"\n]*+")++ | `[^`\n]++` | \[[^\]\n]++\])"""
_NAME = rf"{_PART} (?:\s*+\.\s*+{_PART})*+"
_CREATE = r"""create \s+ (?:or\s+(?:replace|alter)\s+)?
    (?:(?:materialized|external|transient|dynamic|secure|unlogged|recursive|unique)\s+)*"""
_TEMPORARY = r"(?:(?:local|global)\s+)? (?:temp|temporary) \s+"
_IF_EXISTS = r"(?:if\s+(?:not\s+)?exists\s+)?"
_INSERT = r"insert \s+ (?:or\s+\w+\s+)? (?:(?:into|overwrite)\s+)++ (?:table\s+)?+"
_COLUMNS = r"\s*+ (?:\([^()]*+\)\s*+)?"
_DEFINITION = rf"""--[^\n]*+ | /\*.*?(?:\*/|\Z) | \b(?=[cdim]) (?:
        (?:merge|copy|data) \s+ into                          # not the INTO of a SELECT
      | (?: {_CREATE} (?:table|view) \s+ {_IF_EXISTS} | {_INSERT}
          | insert \s+ (?={_NAME} {_COLUMNS} \b(?:select|with)\b) | into \s+ (?={_NAME} \s++ from\b)
        ) ({_NAME}) (?!{_COLUMNS} values\b) (?=[^;]{{0,20000}}?\b(?:select|from)\b)
    )"""
_WRITE = rf"""(?=(?P<verb>\w+))
    (?: (?: {_CREATE} (?:{_TEMPORARY} (?:recursive\s+)?)? | alter\s+ )
        (?P<kind>table|view|macro|function|type|sequence|schema|index) \b\s* {_IF_EXISTS}
      | {_INSERT} | (?:update | delete\s+from | merge\s+into | truncate(?:\s+table\b)?) \b\s* )
    (?P<name>{_NAME} | '[^']*')
    (?: \s*\bas\b\s* (?P<query>.*) | \s*\brename\s+to\b\s* (?P<renamed>{_NAME}) )?"""


class Write(NamedTuple):
    verb: str
    """In upper case, as is `kind`."""
    kind: str
    name: str
    """As it is written."""
    end: int
    """The offset after the name."""
    query_start: int | None
    """The offset of what follows `name AS`."""
    renamed: str | None


def write_at(code: str, start: int = 0) -> Write | None:
    """What the statement that begins at `start` creates or changes. Its opening may hold no comment."""
    found = re.compile(_WRITE, _FLAGS).match(code, start)
    if found is None:
        return None
    verb, kind = found["verb"].upper(), (found["kind"] or "TABLE").upper()
    query_start = found.start("query") if found["query"] else None
    return Write(verb, kind, found["name"], found.end("name"), query_start, found["renamed"])


def defined_tables(text: str) -> list[str]:
    """The dotted names of the tables that a script fills from a query, except for temporary ones."""
    return [plain_name(name) for name in re.findall(_DEFINITION, text, _FLAGS) if name]


def plain_name(written: str) -> str:
    """As `structure.dotted` gives it: in lower case, without quotes."""
    parts = re.findall(_PART, written, _FLAGS)
    return ".".join(part[1:-1].replace('""', '"') if part[0] in '"`[' else part for part in parts).lower()
