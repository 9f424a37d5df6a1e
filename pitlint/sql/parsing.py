"""Text to statements."""

from collections.abc import Mapping
from typing import Any

import sqlglot

from pitlint.sql.script import Script


def parse_script(
    text: str, path: str = "<text>", dialect: str | None = None, variables: Mapping[str, Any] | None = None
) -> Script:
    dialect = dialect or "duckdb"
    return Script(path, text, dialect, [tree for tree in sqlglot.parse(text, read=dialect) if tree])
