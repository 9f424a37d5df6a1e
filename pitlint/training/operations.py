"""What pandas and NumPy operations do to rows, and which of them learn from rows."""

import ast
from collections.abc import Callable

from msgspec.structs import replace

from pitlint.names import is_birth, is_time
from pitlint.training import polars
from pitlint.training import vocabulary as words
from pitlint.training.indexing import drop_columns, select_columns, selected_rows, store_columns
from pitlint.training.rows import (
    NO_ROWS,
    Rows,
    RowSelection,
    SplitCall,
    TimeOrder,
    narrowed,
    new_rows,
    other_side,
    stacked,
)
from pitlint.training.values import (
    Data,
    Fit,
    FitMark,
    Imported,
    Items,
    Kind,
    PythonCall,
    PythonConstant,
    PythonFunction,
    Value,
    as_data,
    column_names,
    combined,
    element,
    literal,
)

Apply = Callable[[PythonFunction, list[Value]], Value]


def function(call: PythonCall) -> Data:
    """An imported function. Many, such as `np.mean(x)`, mean the same as the method of that name."""
    first = call.argument(0, "objs", "data", "X", "x", "a", "left")
    rest = call._replace(arguments=call.arguments[1:])
    if call.name in words.STACKING | words.SIDE_BY_SIDE and isinstance(first, Items):
        return _concatenate([as_data(part) for part in first.values], rest)
    if call.name == "col":
        return polars.column(first)
    if call.name.startswith(("read_", "scan_")):
        dates = call.options.get("parse_dates")
        return Data(
            rows=new_rows(), clock=_parsed(call.node, column_names(dates)) if literal(dates) else None
        )
    if call.name in words.POSITIONS or (call.name == "where" and len(call.arguments) == 1):
        source = as_data(first)
        if source.marks and not source.rows:
            return source  # an order of columns, not of rows
        rows = selected_rows(source, call.node, source) if source.rows else new_rows()
        return Data(rows=rows, role="positions")
    table = as_data(first)
    if call.name in words.SHAPE:
        return Data()
    if table.rows and (result := _shared(table, rest)):
        return result
    result = combined(call.inputs)
    return result if result.rows or result.marks else replace(result, rows=new_rows())


def method(table: Data, call: PythonCall, apply: Apply) -> Data:
    given = call.argument(0, "func", "arg")
    if isinstance(given, PythonFunction):
        return _applied(table, call, given, apply)
    if isinstance(given, Imported) and call.name in ("apply", "transform", "pipe") and table.role != "groups":
        return _shared(table, call._replace(name=given.name, arguments=[])) or replace(table)
    if table.role == "groups" and (result := _grouped(table, call)):
        return result
    if table.role == "window":
        return _learned(replace(table, role="values"), Kind.RUNNING_STATISTIC, call, table)
    if call.name == "assign":
        result = replace(table)
        for name, value in call.options.items():
            column = apply(value, [result]) if isinstance(value, PythonFunction) else value
            store_columns(result, (name,), as_data(column))
        return result
    return (
        polars.method(table, call)
        or _shared(table, call)
        or _row_selection(table, call)
        or _reshaping(table, call)
    )


def attribute(table: Data, name: str) -> Data:
    if name in words.SHAPE:
        return Data()
    if name == "index":
        return Data(rows=table.rows, role="positions") if table.rows else table
    if name in words.SAME_VALUES or name in ("str", "dt", "cat", "T"):
        return table if name in ("loc", "iloc", "at", "iat") else replace(table)
    return select_columns(table, PythonConstant(name))


def arithmetic(left: Value, operator: ast.operator, right: Value) -> Data:
    result = combined([left, right])
    if isinstance(operator, ast.Div) and result.rows:
        result.marks |= _as_statistics(as_data(right), Kind.EXTREME)
    return result


def _shared(table: Data, call: PythonCall) -> Data | None:
    """Operations that are spelled both as functions and as methods."""
    name = call.name
    if name in words.SAME_VALUES:
        return replace(table, tool=None)
    if name in words.STATISTICS | words.EXTREMES:
        if not table.rows or _is_row_wise(call):
            return replace(table, columns=())
        return _learned(
            element(table), Kind.EXTREME if name in words.EXTREMES else Kind.STATISTIC, call, table
        )
    if name in words.FITTING_FUNCTIONS and not _is_row_wise(call):
        return _learned(table, Kind.TRANSFORM, call, table)
    if name in ("to_datetime", "DatetimeIndex"):
        return replace(table, clock=table.clock or _parsed(call.node, table.columns))
    if name in ("resample", "sample") and _draws_copies(call):
        return _learned(table, Kind.SUPERVISED, call, table)
    if name in ("merge", "join", "merge_asof"):
        return replace(
            table, marks=table.marks | as_data(call.argument(0, "right", "other")).marks, columns=()
        )
    if name in ("corr", "corrwith"):
        return _learned(
            Data(), Kind.CORRELATION, call, replace(table, columns=as_data(call.argument(0)).columns)
        )
    if name == "pivot_table":
        values = column_names(call.options.get("values"))
        return _learned(Data(rows=new_rows()), Kind.GROUP_STATISTIC, call, replace(table, columns=values))
    return None


def _row_selection(table: Data, call: PythonCall) -> Data | None:
    first = call.argument(0, "labels", "index")
    by_position = isinstance(first, Data) and first.role == "positions"
    if call.name == "take" and first is not None:
        return replace(table, rows=selected_rows(table, call.node, first))
    if call.name == "sample" and literal(call.options.get("frac")) == 1:
        return replace(table)
    if call.name == "sample" and "frac" in call.options:
        split = SplitCall(node=call.node, name="sample", shuffled=True, clock=table.clock, discarded=True)
        share = literal(call.options["frac"])
        return replace(
            table, rows=narrowed(table.rows, RowSelection(split, isinstance(share, float) and share < 0.5))
        )
    if call.name == "drop" and by_position and (rest := _rest_of_sample(as_data(first).rows)):
        return replace(table, rows=rest)
    if call.name in ("sample", "head", "tail", "query", "filter") or (call.name == "drop" and by_position):
        text = ", ".join(map(ast.unparse, [*call.node.args, *call.node.keywords]))
        return replace(table, rows=narrowed(table.rows, RowSelection(f"{call.name}({text})")))
    return None


def _rest_of_sample(sample: Rows) -> Rows:
    """Keeping the rows that a random sample left makes that sample one side of a split."""
    split = next((lineage[-1].key for lineage in sample), None)
    if not isinstance(split, SplitCall):
        return NO_ROWS
    split.discarded = False
    return other_side(sample)


def _reshaping(table: Data, call: PythonCall) -> Data:
    name, first = call.name, call.argument(0, "columns", "labels", "by", "keys", "value", "items")
    names = column_names(first)
    if name in words.SHAPE:
        return Data()
    if name in ("drop", "drop_columns"):
        return drop_columns(table, names)
    if name in ("pop", "get", "select") and first is not None:
        return select_columns(table, first)
    if name in ("groupby", "group_by", "resample"):
        return replace(table, role="groups")
    if name in words.WINDOWS | words.LAGS:
        return _along_time(table, call)
    if name in ("sort_values", "set_index", "sort"):
        timed = next((column for column in names if is_time(column) and not is_birth(column)), None)
        clock = TimeOrder(call.node, f"the rows are ordered by `{timed}`") if timed else None
        return replace(table, clock=table.clock or clock)
    if name == "rename":
        return replace(table, marks=frozenset(_renamed(mark, first) for mark in table.marks))
    if name in ("append", "union") and as_data(first).rows:
        return _concatenate([table, as_data(first)], call._replace(arguments=[]))
    result = combined([table, *call.inputs])
    if name in words.FILLS:
        result.marks |= _as_statistics(as_data(first), Kind.EXTREME, Kind.GROUP_STATISTIC)
    if name in ("div", "divide", "truediv"):
        result.marks |= _as_statistics(as_data(first), Kind.EXTREME)
    if name in words.CONDITIONS:
        return replace(result, role="mask", text=ast.unparse(call.node))
    return result


def _grouped(groups: Data, call: PythonCall) -> Data | None:
    table = replace(groups, role="values")
    given = "".join(column_names(call.argument(0, "func")))
    how = given.rpartition(".")[2] if call.name == "transform" else call.name
    # An aggregate is a new table, with one row a group, until it is mapped back.
    result = table if call.name == "transform" else replace(table, rows=new_rows(), clock=None)
    if how in words.STATISTICS | words.EXTREMES | words.GROUP_TOTALS:
        read = replace(table, columns=_aggregated_columns(call) or table.columns)
        return _learned(result, Kind.GROUP_STATISTIC, call, read)
    return result if how in words.GROUP_COUNTS or call.name == "transform" else None


def _aggregated_columns(call: PythonCall) -> tuple[str, ...]:
    """The inputs of `agg({"y": "mean"})` and of `agg(rate=("y", "mean"))`."""
    pairs = [pair.values[0] for pair in call.options.values() if isinstance(pair, Items) and pair.values]
    mapping = call.argument(0)
    return column_names(Items([*pairs, *((isinstance(mapping, Items) and mapping.keys) or ())]))


def _along_time(table: Data, call: PythonCall) -> Data:
    result = replace(
        table, clock=table.clock or TimeOrder(call.node, f"`{call.name}` reads neighbouring rows")
    )
    if call.name in words.WINDOWS:
        excludes_own_row = table.role == "past" or literal(call.options.get("closed")) in ("left", "neither")
        return replace(result, role="past" if excludes_own_row else "window")
    lagged = (Kind.RUNNING_STATISTIC, Kind.GROUP_STATISTIC)
    marks = frozenset(mark for mark in table.marks if mark.fit.kind not in lagged)
    return replace(result, marks=marks, columns=(), role="past")


def _applied(table: Data, call: PythonCall, given: PythonFunction, apply: Apply) -> Data:
    if call.name == "pipe":
        return as_data(apply(given, [table, *call.arguments[1:]]))
    by_group = table.role == "groups"
    one_at_a_time = call.name in ("map", "applymap") or len(table.columns) == 1 or _is_row_wise(call)
    result = as_data(apply(given, [table if by_group or not one_at_a_time else element(table)]))
    return replace(combined([table, result]), clock=table.clock or result.clock, columns=table.columns)


def _concatenate(parts: list[Data], call: PythonCall) -> Data:
    result = combined(parts)
    if call.name in words.SIDE_BY_SIDE or _is_row_wise(call):
        shaped = next((part for part in parts if part.rows and part.marks), result)
        return replace(result, rows=shaped.rows)
    return replace(result, rows=stacked(part.rows for part in parts))


def _learned(result: Data, kind: Kind, call: PythonCall, source: Data) -> Data:
    if source.role == "past" and kind in (Kind.STATISTIC, Kind.EXTREME):
        return replace(source)  # the aggregate of a window that ends before its row
    fit = Fit(kind, call.node, f"{call.name}()", source.rows, source.columns)
    return replace(result, marks=result.marks | {FitMark(fit)})


def _as_statistics(data: Data, *kinds: Kind) -> set[FitMark]:
    return {FitMark(fit._replace(kind=Kind.STATISTIC)) for fit in data.fits(*kinds)}


def _renamed(mark: FitMark, mapping: Value | None) -> FitMark:
    if isinstance(mapping, Items) and mapping.keys and PythonConstant(mark.column) in mapping.keys:
        names = column_names(mapping.values[mapping.keys.index(PythonConstant(mark.column))])
        return FitMark(mark.fit, names[0] if names else None)
    return mark


def _parsed(node: ast.expr, names: tuple[str, ...]) -> TimeOrder | None:
    events = [name for name in names if not is_birth(name)]
    if names and not events:
        return None
    return TimeOrder(node, f"`{events[0]}` is parsed as a date" if events else "a column is parsed as a date")


def _is_row_wise(call: PythonCall) -> bool:
    takes_axis_first = call.name in (words.STATISTICS | words.EXTREMES | words.STACKING) and not (
        "quantile" in call.name or "percentile" in call.name
    )
    axis = call.argument(0 if takes_axis_first else None, "axis", "dim")
    axes = axis.values if isinstance(axis, Items) else [axis]
    return not any(literal(one) in (None, 0, "index") for one in axes)


def _draws_copies(call: PythonCall) -> bool:
    """Oversampling by hand. `sklearn.utils.resample` draws with replacement unless told not to."""
    by_default = call.name == "resample" and "n_samples" in call.options
    return literal(call.options.get("replace"), by_default) is True
