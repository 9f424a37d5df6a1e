"""Data frames as Arrow tables."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from pitlint.config import TableSource
from pitlint.engines.base import Frame
from pitlint.engines.reading.rows import TableQuery
from pitlint.errors import PitlintError

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa


def read_frame(
    connection: duckdb.DuckDBPyConnection, frame: Frame, source: TableSource, name: str, view: str
) -> TableQuery:
    """Register a frame as `view`. A column of mixed types matters only to a query that reads it."""
    rows = TableQuery(f"SELECT * FROM {view}")
    is_pandas = type(frame).__module__.partition(".")[0] == "pandas" and frame.ndim == 2
    mixed = [label for label, column in frame.items() if _is_mixed(column)] if is_pandas else []
    if not mixed:
        connection.register(view, to_arrow(frame, name))
        return rows
    from pitlint.engines.reading.mixed import unmixed

    frame = frame.copy(deep=False)
    for label in mixed:
        frame[label] = frame[label].map(str, na_action="ignore")
    connection.register(view, to_arrow(frame, name))
    return unmixed(connection, rows, list(map(str, mixed)), source, f"`{name}`")


def _is_mixed(column: Frame) -> bool:
    import pyarrow as pa
    from pandas.api.types import infer_dtype

    if column.dtype != object or (kind := infer_dtype(column)) in ("string", "boolean", "datetime"):
        return False
    if kind == "date":
        # Arrow would drop the time of day from the datetimes among dates.
        return any(issubclass(each, datetime) for each in set(map(type, column.dropna())))
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return True
    return False


def to_arrow(frame: Frame, name: str) -> pa.Table:
    import pyarrow as pa

    library = type(frame).__module__.partition(".")[0]
    try:
        if isinstance(frame, pa.Table):
            return frame
        if library == "polars":
            return frame.lazy().collect().to_arrow()
        if library == "pandas" and frame.ndim == 2:
            # A named index is data, such as the time of each row; a nameless one only numbers the rows.
            named = [level for level in frame.index.names if level is not None and level not in frame.columns]
            return pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)
        return pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        reason = "; ".join(map(str, error.args))
        raise PitlintError(f"Cannot read the {type(frame).__name__} given as `{name}`: {reason}") from error
