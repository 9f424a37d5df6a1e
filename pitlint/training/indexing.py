"""Reading and writing parts of a table: `df[...]`, `df.loc[...]`, `df.column`."""

import ast
import re

from msgspec.structs import replace

from pitlint.training.rows import Rows, RowSelection, narrowed, origins
from pitlint.training.values import Data, FitMark, Items, Kind, PythonConstant, Value, as_data, column_names

_ORDERING = re.compile(r"(.+) ([<>])=? (.+)")
_ROW_ACCESSORS = ("loc", "iloc", "at", "iat")


def subscript(table: Data, node: ast.Subscript, index: Value) -> Data:
    row_node, row, column = _axes(table, node, index)
    if row is not None:
        table = replace(table, rows=selected_rows(table, row_node, row))
    return replace(table) if column is None else select_columns(table, column)


def store(table: Data, node: ast.Subscript, index: Value, value: Data) -> None:
    _, row, column = _axes(table, node, index)
    store_columns(table, _certain_names(column), value, overwrite=row is None)


def store_columns(table: Data, names: tuple[str, ...], value: Data, *, overwrite: bool = True) -> None:
    kept = {mark for mark in table.marks if not (overwrite and mark.column in names)}
    fits = {mark.fit for mark in value.marks if mark.fit.kind is not Kind.EXTREME}
    table.marks = frozenset(kept | {FitMark(fit, name) for fit in fits for name in names or (None,)})
    table.clock = table.clock or (value.clock if value.rows else None)
    table.rows = table.rows or value.rows
    table.columns = ()


def select_columns(table: Data, column: Value) -> Data:
    names, certain = column_names(column), _certain_names(column)
    marks = {_about(mark, names) for mark in table.marks if not certain or mark.column in (None, *certain)}
    chosen = {FitMark(fit) for fit in as_data(column).fits(Kind.SUPERVISED, Kind.CORRELATION)}
    text = f"{table.text}.{names[0]}" if table.text and names else ""
    return replace(table, marks=frozenset(marks | chosen), columns=names or table.columns, text=text)


def drop_columns(table: Data, names: tuple[str, ...]) -> Data:
    return replace(table, marks=frozenset(mark for mark in table.marks if mark.column not in names))


def selected_rows(table: Data, node: ast.expr, index: Value) -> Rows:
    if isinstance(index, Data) and index.role == "positions" and index.rows:
        if origins(index.rows) == origins(table.rows):
            return index.rows
        return frozenset(lineage + taken[1:] for lineage in table.rows for taken in index.rows)
    if isinstance(node, ast.Slice) and not node.step and bool(node.lower) != bool(node.upper):
        return narrowed(
            table.rows, RowSelection(ast.unparse(node).strip(":") + " rows", held_out=bool(node.lower))
        )
    text = index.text if isinstance(index, Data) and index.role == "mask" else ast.unparse(node)
    if cut := _ORDERING.fullmatch(text):
        return narrowed(table.rows, RowSelection(f"{cut[1]} at {cut[3]}", held_out=cut[2] == ">"))
    return narrowed(table.rows, RowSelection(text))


def _certain_names(column: Value | None) -> tuple[str, ...]:
    """Names that are written out. A parameter or an imported constant may list any columns."""
    items = column.values if isinstance(column, Items) else [column]
    return column_names(column) if all(isinstance(item, PythonConstant) for item in items) else ()


def _about(mark: FitMark, names: tuple[str, ...]) -> FitMark:
    """In `groups.mean()["y"]` and `df.corr()["y"]`, only the subscript says which column is meant."""
    is_summary = mark.fit.kind in (Kind.GROUP_STATISTIC, Kind.CORRELATION)
    is_open = is_summary and not mark.fit.columns and mark.column is None
    return FitMark(mark.fit._replace(columns=names)) if is_open else mark


def _axes(table: Data, node: ast.Subscript, index: Value) -> tuple[ast.expr, Value | None, Value | None]:
    """The row selector, as syntax and as a value, and the column selector. None selects everything."""
    if isinstance(node.slice, ast.Tuple) and isinstance(index, Items) and len(index.values) > 1:
        first = node.slice.elts[0]
        return first, None if _is_everything(first) else index.values[0], index.values[1]
    by_row = (
        isinstance(node.slice, ast.Slice)
        or (isinstance(node.value, ast.Attribute) and node.value.attr in _ROW_ACCESSORS)
        or (isinstance(index, Data) and index.role in ("mask", "positions") and bool(index.rows))
        or (isinstance(index, Data) and index.rows == table.rows and len(index.columns) == 1)  # a flag column
    )
    if by_row:
        return node.slice, None if _is_everything(node.slice) else index, None
    return node.slice, None, index


def _is_everything(node: ast.expr) -> bool:
    return ast.unparse(node) in (":", "...", "::-1")
