"""Native SQL for each dialect, from a plan."""

from pitlint.join.emit.dbt import emit_model
from pitlint.join.emit.schema import describer
from pitlint.join.emit.writer import emit_sql

__all__ = ["describer", "emit_model", "emit_sql"]
