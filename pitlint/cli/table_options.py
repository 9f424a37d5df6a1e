"""Flags that settle what a table file leaves ambiguous. Each has a config key of the same name."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pitlint.config import TableSource


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table (default: worked out from the file)").add_argument
    add("--sheet", metavar="NAME", help="which sheet of a workbook, or table of a DuckDB file")
    add("--encoding", metavar="NAME", help="such as shift_jis")
    add("--delimiter", metavar="CHARACTER")
    add("--header-line", metavar="N", type=int, help="the line that names the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add(
        "--epoch-unit",
        choices=("d", "s", "ms", "us", "ns", "excel"),
        help="what a numeric time column counts",
    )
    add("--nulls", metavar="TEXT", action="append", help="a cell that means NULL (repeatable)")
    add("--text-columns", metavar="COLUMN", action="append", help="keep a column as text (repeatable)")


def table_source(arguments: argparse.Namespace) -> "TableSource":
    from msgspec import convert

    from pitlint.config import TableSource

    given = {key: getattr(arguments, key, None) for key in TableSource.__struct_fields__ if key != "path"}
    return convert({key: value for key, value in given.items() if value is not None}, TableSource)
