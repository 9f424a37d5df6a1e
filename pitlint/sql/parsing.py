"""Text to statements."""

from collections.abc import Mapping
from typing import Any

import sqlglot

from pitlint.sql.holes import Holes
from pitlint.sql.script import Script
from pitlint.sql.trees import finish, keep_calls_as_written


def parse_script(
    text: str, path: str = "<text>", dialect: str | None = None, variables: Mapping[str, Any] | None = None
) -> Script:
    dialect = dialect or "duckdb"
    reader = sqlglot.Dialect.get_or_raise("hive" if dialect == "maxcompute" else dialect)
    tokens = reader.tokenize(text)
    keep_calls_as_written(tokens)
    trees = [finish(tree, dialect, Holes()) for tree in reader.parser().parse(tokens, text) if tree]
    return Script(path, text, dialect, trees)
