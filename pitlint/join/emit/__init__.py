"""Native SQL for each dialect, from a plan or from a query."""

from pitlint.join.emit.dbt import emit_model
from pitlint.join.emit.schema import describer
from pitlint.join.emit.scripts import native_sql
from pitlint.join.emit.translation import translate
from pitlint.join.emit.writer import emit_sql

__all__ = ["describer", "emit_model", "emit_sql", "native_sql", "translate"]
