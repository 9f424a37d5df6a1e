"""A file of SQL as trees, with the way back from any node to the text as the user wrote it."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct
from sqlglot import exp


class Span(NamedTuple):
    """Character offsets into the file as written; `end` is exclusive."""

    start: int
    end: int


class Problem(Struct, frozen=True):
    """A part of the file that may hold a query and could not be read."""

    span: Span
    message: str


class Script(Struct):
    path: str
    text: str
    dialect: str
    statements: list[exp.Expr]
    problems: list[Problem] = []
    assumptions: list[str] = []

    def span(self, node: exp.Expr) -> Span:
        """Where a node stands. Text that a template generated maps to the tag that made it."""
        found = [n.meta for n in node.walk() if "start" in n.meta]
        if not found:
            return self.span(node.parent) if node.parent else Span(0, 0)
        return Span(min(m["start"] for m in found), max(m["end"] for m in found) + 1)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, from 1."""
        return self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)
