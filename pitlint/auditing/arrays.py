"""The array types that the audit passes around, and the steps from Arrow to them."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]

_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def as_floats(data: pa.ChunkedArray) -> Floats:
    """Numbers as they are, and dates and durations in seconds. Missing is NaN."""
    if pa.types.is_date(data.type):
        data = data.cast(pa.timestamp("ms"))
    if pa.types.is_temporal(data.type):
        ticks = data.cast(pa.int32() if data.type.bit_width == 32 else pa.int64())
        return as_floats(ticks) / _TICKS_PER_SECOND[data.type.unit]
    return np.asarray(data.cast(pa.float64(), safe=False).to_numpy())


def as_codes(data: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each row's place among the sorted distinct values, -1 when missing, and those values."""
    data = undictionary(data)
    if pa.types.is_null(data.type):
        data = data.cast(pa.string())
    levels = pc.unique(data)
    levels = levels.filter(pc.invert(levels.is_null(nan_is_null=True))).sort()
    return pc.index_in(data, value_set=levels).fill_null(-1).to_numpy(), levels


def undictionary(data: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values in a type that every Arrow kernel takes."""
    if pa.types.is_dictionary(data.type):
        data = pa.chunked_array([chunk.cast(_plain(data.type)) for chunk in data.chunks], _plain(data.type))
        data = data.cast(data.type.value_type)
    return data.cast(_plain(data.type))


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _plain(kind.value_type))
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.float32() if pa.types.is_float16(kind) else kind


def spread(count: int, limit: int) -> Ints:
    """At most `limit` positions out of `count`, in order. Random, so that no period in the rows hides any."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(count).choice(count, limit, replace=False, shuffle=False))


def quantile_bins(values: Floats, count: int) -> Ints:
    """Bins of about equal size that never part equal values. Missing is -1."""
    missing = np.isnan(values)
    ordered = np.sort(values[~missing])
    edges = np.unique(ordered[len(ordered) * np.arange(1, count) // count]) if len(ordered) else ordered
    return np.where(missing, -1, np.searchsorted(edges, values, side="right"))
