"""Between Arrow and NumPy through their buffers. Arrow's own converters import pandas, which takes 0.2 s."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]
Ints = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]


def is_plain(kind: pa.DataType) -> bool:
    """Whether each value is one machine number, ordered as the values are."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date
    return any(test(kind) for test in tests)


def numbers(array: pa.Array) -> Array:
    """A view of a plain array's values. What stands under a NULL is arbitrary."""
    kind = array.type
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    values = np.frombuffer(array.buffers()[1] or b"", f"{letter}{kind.byte_width}", array.offset + len(array))
    return values[array.offset :]


def present(array: pa.Array) -> Mask:
    if not array.null_count or array.null_count == len(array):
        return np.full(len(array), not array.null_count)
    skipped, start = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[0], np.uint8, offset=skipped)
    return np.unpackbits(packed, count=start + len(array), bitorder="little")[start:].view(np.bool_)


def filled(array: pa.Array, fill: int) -> Array:
    return np.where(present(array), numbers(array), fill) if array.null_count else numbers(array)


def arrow(values: Array, valid: Mask | None = None, kind: pa.DataType | None = None) -> pa.Array:
    buffers = [bitmap(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(kind or pa.from_numpy_dtype(values.dtype), len(values), buffers)


def bitmap(valid: Mask | None) -> pa.Buffer | None:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))


def take(array: pa.Array, rows: Ints, valid: Mask | None = None) -> pa.Array:
    """NULL where `valid` is false. NumPy is quicker on plain values, and needs no `pyarrow.compute`."""
    if not (is_plain(array.type) and len(array)):
        return array.take(arrow(rows, valid))
    if array.null_count:
        valid = present(array).take(rows) & (True if valid is None else valid)
    return arrow(numbers(array).take(rows), valid, array.type)


def take_rows(batch: pa.RecordBatch, rows: Ints) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([take(column, rows) for column in batch.columns], schema=batch.schema)


def whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def dense_ranks(array: pa.Array, *, ordered: bool = True) -> Ints:
    """Equal numbers for equal values, from 1, and 0 for NULL. Without `ordered`, in no particular order."""
    if pa.types.is_floating(array.type):
        # Arrow tells the two zeros apart, and NaNs of different sign.
        values = numbers(array)
        array = arrow(np.where(np.isnan(values), np.nan, values + 0), present(array))
    encoded = array.dictionary_encode()
    ranks = np.arange(len(encoded.dictionary) + 1)
    if ordered:
        import pyarrow.compute as pc

        ranks[numbers(pc.sort_indices(encoded.dictionary)).view(np.int64) + 1] = np.arange(1, len(ranks))
    return ranks.take(filled(encoded.indices, -1) + 1)


def running_count(flags: Array) -> Ints:
    """How many come before each position, the end included."""
    counts = np.zeros(len(flags) + 1, np.int64)
    np.cumsum(flags, out=counts[1:])
    return counts


def inverse(order: Ints) -> Ints:
    positions = np.empty(len(order), np.int64)
    positions[order] = np.arange(len(order))
    return positions


def is_sorted(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


class Stream:
    """A table as DuckDB can scan it without importing `pyarrow.dataset`, and so pandas."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__()
