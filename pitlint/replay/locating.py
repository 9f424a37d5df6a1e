"""Where an output column stands in the user's file."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from pitlint.config import Config
from pitlint.errors import PitlintError
from pitlint.findings import WHOLE_FILE, Lines, Place
from pitlint.sql.parsing import parse_script
from pitlint.sql.script import Script
from pitlint.sql.structure import query_of


class OutputColumn(NamedTuple):
    name: str
    """What to call the column: an unnamed one goes by its text."""
    place: Place = WHOLE_FILE


class Locator:
    """Parses the file only once there is something to point at."""

    def __init__(self, text: str, path: str, config: Config, outputs: Sequence[str]):
        self._arguments = text, path, config.dialect, config.vars
        self._outputs = outputs

    @cached_property
    def _script(self) -> Script | None:
        try:
            return parse_script(*self._arguments)
        except (PitlintError, RecursionError):
            return None

    def __call__(self, column: str) -> OutputColumn:
        script = self._script
        item = script and script.statements and self._item(script.statements[-1], column)
        if not script or not item:
            return OutputColumn(column)
        span = script.span(item)
        name = column if isinstance(item, exp.Alias | exp.Column) else script.written(item)
        return OutputColumn(name, Lines(script.text).place(*span))

    def _item(self, statement: exp.Expr, column: str) -> exp.Expr | None:
        query = query_of(statement)
        if query is None:
            return None
        if not query.is_star and len(query.selects) == len(self._outputs) and column in self._outputs:
            return query.selects[self._outputs.index(column)]
        return next(
            (alias for alias in query.find_all(exp.Alias) if alias.alias.lower() == column.lower()),
            None,
        )
