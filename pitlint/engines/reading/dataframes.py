"""Data frames as Arrow tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pitlint.engines.base import Frame
from pitlint.errors import PitlintError

if TYPE_CHECKING:
    import pyarrow as pa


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
    except (pa.ArrowException, TypeError, ValueError) as error:
        reason = "; ".join(map(str, error.args))
        raise PitlintError(f"Cannot read the {type(frame).__name__} given as `{name}`: {reason}") from error
