"""Reading and writing parts of a table: `df[...]`, `df.loc[...]`, `df.column`."""

import ast

from msgspec.structs import replace

from pitlint.training.rows import Rows, Step, narrowed, origins
from pitlint.training.values import Constant, Data, Items, Kind, Mark, Value, as_data, column_names

_ROW_ACCESSORS = ("loc", "iloc", "at", "iat")


def subscript(table: Data, node: ast.Subscript, index: Value) -> Data:
    row_node, row, column = _axes(node, index)
    if row is not None:
        table = replace(table, rows=selected_rows(table, row_node, row))
    return replace(table) if column is None else select_columns(table, column)


def store(table: Data, node: ast.Subscript, index: Value, value: Data) -> None:
    _, row, column = _axes(node, index)
    store_columns(table, column_names(column), value, overwrite=row is None)


def store_columns(table: Data, names: tuple[str, ...], value: Data, *, overwrite: bool = True) -> None:
    kept = {mark for mark in table.marks if not (overwrite and mark.column in names)}
    fits = {mark.fit for mark in value.marks if mark.fit.kind is not Kind.EXTREME}
    table.marks = frozenset(kept | {Mark(fit, name) for fit in fits for name in names or (None,)})
    table.clock = table.clock or (value.clock if value.rows else None)
    table.rows = table.rows or value.rows
    table.columns = ()


def select_columns(table: Data, column: Value) -> Data:
    if names := column_names(column):
        # An imported constant may be a list of any columns.
        certain = isinstance(column, Constant | Items)
        marks = frozenset(mark for mark in table.marks if not certain or mark.column in (None, *names))
        return replace(table, marks=marks, columns=names)
    return replace(table, marks=table.marks | {Mark(fit) for fit in as_data(column).fits(Kind.SUPERVISED)})


def drop_columns(table: Data, names: tuple[str, ...]) -> Data:
    return replace(table, marks=frozenset(mark for mark in table.marks if mark.column not in names))


def selected_rows(table: Data, node: ast.expr, index: Value) -> Rows:
    if isinstance(index, Data) and index.role == "positions" and index.rows:
        if origins(index.rows) == origins(table.rows):
            return index.rows
        return frozenset(lineage + taken[1:] for lineage in table.rows for taken in index.rows)
    condition = index.condition if isinstance(index, Data) else ""
    return narrowed(table.rows, Step(condition or ast.unparse(node)))


def _axes(node: ast.Subscript, index: Value) -> tuple[ast.expr, Value | None, Value | None]:
    """The row selector, as syntax and as a value, and the column selector. None selects everything."""
    if isinstance(node.slice, ast.Tuple) and isinstance(index, Items) and len(index.values) > 1:
        first = node.slice.elts[0]
        return first, None if _is_everything(first) else index.values[0], index.values[1]
    by_row = (
        isinstance(node.slice, ast.Slice)
        or (isinstance(node.value, ast.Attribute) and node.value.attr in _ROW_ACCESSORS)
        or (isinstance(index, Data) and index.role in ("mask", "positions") and bool(index.rows))
    )
    if by_row:
        return node.slice, None if _is_everything(node.slice) else index, None
    return node.slice, None, index


def _is_everything(node: ast.expr) -> bool:
    return ast.unparse(node) in (":", "...", "::-1")
