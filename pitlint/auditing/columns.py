"""What kind of thing each column holds, and its values as numbers."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from pitlint import names
from pitlint.auditing.amounts import read_amounts
from pitlint.auditing.arrays import (
    Floats,
    Ints,
    as_codes,
    as_floats,
    is_date,
    is_number,
    spread,
    undictionary,
)

Kind = Literal["number", "date", "category", "key", "id", "text"]

MODEL_LEVELS = 100
"""A category's rarer values are one level to the probe."""
_GLANCE_ROWS = 100_000


class FeatureColumn(Struct, frozen=True):
    """Numbers stay in Arrow until they are asked for, so that a large table is never held twice."""

    name: str
    kind: Kind
    data: pa.ChunkedArray
    kept: Ints | None
    """The rows of `data` that the audit covers, when that is not all of them."""
    codes: Ints | None = None
    levels: pa.Array | None = None

    @property
    def ordered(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def modelled(self) -> bool:
        return self.kind in ("number", "date", "category")

    def values(self, rows: Ints | slice = slice(None)) -> Floats:
        """Missing is NaN. What is not a number stands as its place in sorted order."""
        if self.codes is not None:
            return np.where(self.codes[rows] < 0, np.nan, self.codes[rows])
        if isinstance(rows, slice) and self.kept is None:
            return as_floats(self.data[rows])
        return as_floats(self.data.take(rows if self.kept is None else self.kept[rows]))

    def show(self, value: float) -> str:
        if self.levels is not None:
            return f"`{self.levels[int(value)]}`"
        return show_time(value) if self.kind == "date" else f"{value:.10g}"


def read_column(
    name: str, data: pa.ChunkedArray, kept: Ints | None, *, identifies: bool
) -> FeatureColumn | str:
    """The column, or the reason why it cannot be measured. `identifies` is true of a declared id or key."""
    data = undictionary(data)
    if pa.types.is_nested(data.type):
        return "holds lists or records"
    missing = pc.sum(data.is_null(nan_is_null=True)).as_py()
    if missing == len(data):
        return "empty"
    glance = data.take(spread(len(data), _GLANCE_ROWS))
    if not missing and pc.count_distinct(glance).as_py() == 1 and pc.count_distinct(data).as_py() == 1:
        return "constant"
    named = identifies or names.is_surely_id(name)
    if is_date(data.type):
        return FeatureColumn(name, "date", data, kept)
    if pa.types.is_temporal(data.type) or (is_number(data.type) and not _is_identifier(data, glance, named)):
        return FeatureColumn(name, "number", data, kept)
    codes, levels = as_codes(data)
    kind = _discrete_kind(codes, levels, identifies)
    if kind != "category" and not named and (amounts := read_amounts(data)) is not None:
        return read_column(name, amounts, kept, identifies=False)
    return FeatureColumn(name, kind, data, kept, codes if kept is None else codes[kept], levels)


def show_time(seconds: float) -> str:
    return str(np.datetime64(int(seconds // 1), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _is_identifier(data: pa.ChunkedArray, glance: pa.ChunkedArray, named: bool) -> bool:
    """Whole numbers that are named as an id, or that just count the rows."""
    values = as_floats(glance)
    values = values[np.isfinite(values)]
    if not len(values) or (values % 1).any():
        return False
    return named or bool(len(np.unique(values)) == len(glance) and np.ptp(values) < 1.5 * len(data))


def _discrete_kind(codes: Ints, levels: pa.Array, identifies: bool) -> Kind:
    counts = np.sort(np.bincount(codes[codes >= 0]))
    filled = counts.sum()
    repeated = counts[counts >= 5]
    if not identifies and repeated[-MODEL_LEVELS:].sum() >= filled / 2:
        return "category"
    if pa.types.is_string(levels.type) or pa.types.is_large_string(levels.type):
        spaces = pc.count_substring(levels[:1000], " ").to_numpy()
        if len(levels) > filled / 2 and np.median(spaces) >= 2:
            return "text"
    return "id" if len(levels) >= 0.9 * filled else "key"
