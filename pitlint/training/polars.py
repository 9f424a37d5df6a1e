"""Polars expressions, which name their columns first and meet their table later."""

from msgspec.structs import replace

from pitlint.training.indexing import store_columns
from pitlint.training.rows import new_rows
from pitlint.training.values import Data, FitMark, Items, Kind, PythonCall, Value, as_data, column_names

_TABLE_TO_COME = new_rows()


def column(name: Value | None) -> Data:
    return Data(rows=_TABLE_TO_COME, columns=column_names(name))


def method(subject: Data, call: PythonCall) -> Data | None:
    match call.name:
        case "alias":
            return replace(subject, columns=column_names(call.argument(0)))
        case "over":
            grouped = {
                FitMark(fit._replace(kind=Kind.GROUP_STATISTIC)) for fit in subject.fits(Kind.STATISTIC)
            }
            return replace(subject, marks=frozenset(grouped))
        case "with_columns":
            return _with_columns(replace(subject), call)
    return None


def _with_columns(table: Data, call: PythonCall) -> Data:
    listed = [
        one for given in call.arguments for one in (given.values if isinstance(given, Items) else [given])
    ]
    named = [replace(as_data(value), columns=(name,)) for name, value in call.options.items()]
    for expression in (*map(as_data, listed), *named):
        fits = (mark.fit for mark in expression.marks)
        marks = frozenset(
            FitMark(fit._replace(rows=table.rows) if fit.rows == _TABLE_TO_COME else fit) for fit in fits
        )
        store_columns(table, expression.columns, replace(expression, marks=marks), overwrite=False)
    return table
