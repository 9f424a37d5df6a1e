"""Where a table's data lies, and how to read what the file leaves ambiguous."""

from msgspec import Struct


class TableSource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    path: str | None = None
    """Relative to the config in the file; absolute once loaded."""
