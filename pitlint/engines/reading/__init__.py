"""The one reader of tables, for every command."""

from pitlint.engines.reading.reader import read_table

__all__ = ["read_table"]
