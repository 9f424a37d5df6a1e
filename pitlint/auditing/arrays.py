"""The array types that the audit passes around, and the steps from Arrow to them."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pitlint.durations import DAY

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]

_HUGE = 1e100
"""Anything larger is a stand-in for infinity, and would overflow when squared."""


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def as_floats(data: pa.ChunkedArray) -> Floats:
    """Numbers as they are, and dates and durations in seconds. Missing is NaN."""
    if pa.types.is_interval(data.type):
        return np.concatenate([np.empty(0), *map(_interval_seconds, data.chunks)])
    if pa.types.is_date(data.type):
        data = data.cast(pa.timestamp("ms"))
    if pa.types.is_temporal(data.type):
        ticks = data.cast(pa.int32() if data.type.bit_width == 32 else pa.int64())
        return as_floats(ticks) / int(np.timedelta64(1, "s") // np.timedelta64(1, data.type.unit))
    values: Floats = data.cast(pa.float64(), safe=False).to_numpy()
    huge = np.abs(values) > _HUGE
    return np.where(huge, np.copysign(np.inf, values), values) if huge.any() else values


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
    if isinstance(data.type, pa.BaseExtensionType):
        data = pa.chunked_array([chunk.storage for chunk in data.chunks], data.type.storage_type)
    if pa.types.is_dictionary(data.type):
        kind = _plain(data.type.value_type)
        return pa.chunked_array(
            [chunk.dictionary.cast(kind).take(chunk.indices) for chunk in data.chunks], kind
        )
    return data.cast(_plain(data.type))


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


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return pa.float32() if pa.types.is_float16(kind) else kind


def _interval_seconds(chunk: pa.Array) -> Floats:
    """Arrow casts an interval to nothing, so its months, days and nanoseconds are read from the buffer."""
    parts = np.frombuffer(chunk.buffers()[1], "<i4,<i4,<i8", len(chunk), 16 * chunk.offset)
    seconds = (parts["f0"] * 30.0 + parts["f1"]) * DAY.seconds + parts["f2"] / 1e9
    return np.where(chunk.is_null(), np.nan, seconds)
