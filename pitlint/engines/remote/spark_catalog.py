"""Which tables and folders a Spark query reads. Plans are read as text, which Spark Connect gives too."""

import re
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

_TABLE = re.compile(r"^[ :+|-]*SubqueryAlias (.+\..+)$", re.MULTILINE)
_SCANNED = re.compile(r"\(\d+ paths\)\[(.*?)\](?=,? \w+:|$)", re.MULTILINE)
_SCHEME = re.compile(r"^(\w{2,}?)(?:(?<=s3)[an])?:/+")


class Sources(NamedTuple):
    tables: list[str]
    """The full names of the catalog's tables and views, the outermost first."""
    places: set[PurePath]


def sources_of(session: Any, query: str) -> Sources:
    """Through views, subqueries and caches."""
    plan = session.sql(f"EXPLAIN EXTENDED SELECT * FROM ({query}\n)").first()[0]
    tables = list(dict.fromkeys(_TABLE.findall(plan)))
    # A comma may part two paths or lie within one.
    paths = [path for listed in _SCANNED.findall(plan) for path in re.split(r", (?=\w+:/)", listed)]
    paths += [path for table in tables for path in _locations(session, table)]
    return Sources([table.lower() for table in tables], set(map(place, paths)))


def place(location: str) -> PurePath:
    """One spelling for each location. Those on this machine are a `Path`."""
    scheme = _SCHEME.match(location)
    if scheme and scheme[1] != "file":
        return PurePosixPath(scheme[1], location[scheme.end() :])
    return Path(location.removeprefix("file:")).expanduser().resolve()


def _locations(session: Any, table: str) -> list[str]:
    if not session.catalog.tableExists(table):
        return []
    rows = [row[:2] for row in session.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()]
    # The columns come first, and one of them may be called Location.
    return [value for name, value in rows if name == "Location" and "/" in value]
