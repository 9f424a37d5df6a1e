"""What a table's name in a query refers to."""

from pitlint.sql.structure import cte_of, dotted, rename

__all__ = ["cte_of", "dotted", "rename"]
