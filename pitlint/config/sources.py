"""Where a table's data lies, and how to read what the file leaves ambiguous."""

from typing import ClassVar, Literal

from msgspec import Struct


class TableSource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    path: str | None = None
    """A file, folder or glob. Relative to the config in the file; absolute once loaded."""
    sheet: str | None = None
    """Which sheet of a workbook, or table of a DuckDB file."""
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    """The line that names the columns, from 1."""
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    """A strptime format, such as `%d/%m/%Y`."""
    epoch_unit: Literal["d", "s", "ms", "us", "ns", "excel"] | None = None
    """What a time column that holds numbers counts since 1970; `excel` is a spreadsheet's day number."""
    nulls: tuple[str, ...] | None = None
    """The cells that mean NULL, in place of the usual spellings. An empty cell always does."""
    text_columns: tuple[str, ...] = ()
    """Columns to keep as text, whatever they look like."""
    refuses_strays: ClassVar[bool] = True
    """Whether numbers or dates with a few other cells among them are an error, rather than text."""
