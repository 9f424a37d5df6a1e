"""What every part of one analysis shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from sqlglot import exp

from pitlint import names
from pitlint.config import Config, same_table
from pitlint.durations import DAY, Duration
from pitlint.sql.script import Script
from pitlint.timeline.algebra.facts import Edge, Site
from pitlint.timeline.algebra.relations import Relation, Value
from pitlint.timeline.algebra.terms import Term
from pitlint.timeline.infer.evidence import Evidence

if TYPE_CHECKING:
    from pitlint.timeline.scope import Scope


class Anchor(NamedTuple):
    """Where the prediction time comes from: a sample table's column, or one cutoff for the whole run."""

    table: str | None = None
    time: str | None = None
    cutoff: str | None = None
    inferred: bool = False

    def names_table(self, name: str) -> bool:
        return bool(self.table and self.time and same_table(self.table, name))


class Definition(Struct, eq=False):
    """A CTE, view or table that a query defines."""

    relation: Relation
    reads: int = 0


class Context(Struct, eq=False):
    config: Config
    anchor: Anchor
    evidence: Evidence
    script: Script
    """The file being read, which changes while a table is followed upstream."""
    # Expressions hold queries and queries hold expressions; these two tie the knot.
    evaluate: Callable[[Scope, exp.Expr], Value]
    query: Callable[[Scope, exp.Expr], Relation]
    defined: Callable[[str, exp.Expr], Definition | None]
    """Finds a table that an earlier statement or another file creates."""
    schemas: dict[str, dict[str, bool]] = {}
    """From DDL: each table's columns, and whether they are DATEs."""
    expanding: set[str] = set()
    """The functions whose bodies are being read."""
    parameters: dict[str, Value] = {}
    cutoff: Term | None = None
    edges: list[Edge] = []
    """Facts about the cutoff, which hold everywhere."""
    sketch: bool = False
    """Only evidence is wanted, so tables need nothing, which saves most of the work."""
    missing_time: Site | None = None
    """A sample table that turned out not to have the time column."""

    def site(self, node: exp.Expr) -> Site:
        return Site(node, self.script)

    def guessed_grain(self, table: str, column: str) -> Duration | None:
        """A sample time that is named like a date is one, unless the query cuts it to a date somewhere."""
        evidence = self.evidence
        if not names.is_date(column) or column == "dt" or (table, column) in evidence.truncated:
            return None
        evidence.taken_as_dates.add((table, column))
        return DAY

    def is_cutoff_column(self, name: str) -> bool:
        """Whether a column of this name holds the cutoff; not if a placeholder has the name too."""
        if name != (self.anchor.cutoff or "").lower():
            return False
        placeholders = (node for tree in self.script.statements for node in tree.find_all(exp.Placeholder))
        holes = self.script.source.holes.values()
        return name not in {hole.name.lower() for hole in holes} | {
            node.name.lower() for node in placeholders
        }

    def is_label(self, name: str) -> bool:
        return any(name == label.lower() for label in self.config.samples.labels)
