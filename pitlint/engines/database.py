"""DuckDB files, attached read-only."""

from pathlib import Path
from typing import NamedTuple

import duckdb

from pitlint.engines.quoting import identifier, literal
from pitlint.errors import PitlintError


class Member(NamedTuple):
    """A table or view of an attached file."""

    catalog: str
    schema: str
    name: str
    is_view: bool

    @property
    def dotted(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def query(self) -> str:
        return f"SELECT * FROM {identifier(self.catalog, self.schema, self.name)}"


def attach(connection: duckdb.DuckDBPyConnection, path: Path) -> list[Member]:
    """What the file holds, newest first."""
    if not path.is_file():
        raise PitlintError(f"Cannot read {path}: no such file.")
    catalog = f"pitlint_file_{path.stat().st_ino}"
    try:
        connection.execute(f"ATTACH IF NOT EXISTS {literal(str(path))} AS {catalog} (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        raise PitlintError(f"Cannot open {path} as a DuckDB file: {error}") from error
    rows = connection.execute(f"""
        SELECT * EXCLUDE (oid) FROM (
            SELECT database_name, schema_name, table_name, false, table_oid AS oid FROM duckdb_tables()
            UNION ALL
            SELECT database_name, schema_name, view_name, true, view_oid FROM duckdb_views()
            WHERE NOT internal
        ) WHERE database_name = '{catalog}' ORDER BY oid DESC
    """)
    return [Member(*row) for row in rows.fetchall()]


def find(members: list[Member], name: str) -> Member | None:
    """The member that a dotted name means: in its schema, else in `main`, else the only one so called."""
    *qualifiers, last = name.lower().split(".")
    namesakes = {member.schema.lower(): member for member in members if member.name.lower() == last}
    only = next(iter(namesakes.values())) if len(namesakes) == 1 else None
    return namesakes.get(qualifiers[-1] if qualifiers else "main") or namesakes.get("main") or only
