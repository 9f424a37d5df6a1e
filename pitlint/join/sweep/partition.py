"""Sorting a table's rows into cache-sized blocks of keys as they are read, in memory or on disk."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pitlint.join.sweep.arrays import Array, Ints, arrow, numbers, running_count, take_rows
from pitlint.join.sweep.block import ScanJob
from pitlint.join.sweep.order import radix_order
from pitlint.join.sweep.ticks import NEVER

Keep = Callable[[pa.RecordBatch], pa.RecordBatch]
BINS = 256
_PERIODS = 255


class Partitioner:
    """Assigns keys to bins with equal numbers of samples, and drops the rows that no window reaches."""

    def __init__(self, job: ScanJob, keys: int, first_key: int) -> None:
        """A row's code counts from `first_key`. The last code is for NULL keys, and matches nothing."""
        self._time, self._no_key, self._first_key = job.scan.time, keys - 1, first_key
        before = running_count(np.bincount(job.codes, minlength=keys))[:-1]
        bins = (before * BINS // (len(job.codes) + 1)).astype(np.uint8)
        self._samples, self._offsets = _by_bin(bins.take(job.codes))
        starts, ends = reach(job, slice(None))
        real = ends[abs(ends) < 2**62]
        self._origin, self._last = (int(real.min()), int(real.max())) if len(real) else (0, 0)
        self._shift = ((self._last - self._origin) // _PERIODS).bit_length()
        # Per key: its bin, and the first and last period that its windows touch.
        first, last = np.full(keys, _PERIODS, np.uint8), np.zeros(keys, np.uint8)
        np.minimum.at(first, job.codes, self._period(starts))
        np.maximum.at(last, job.codes, self._period(ends))
        first[self._no_key], last[self._no_key] = _PERIODS, 0
        self._facts = bins | first.astype(np.uint32) << 8 | last.astype(np.uint32) << 16

    def samples(self, bins: range) -> Ints:
        return self._samples[self._offsets[bins.start] : self._offsets[bins.stop]]

    def partition(self, rows: pa.RecordBatch) -> tuple[pa.RecordBatch, Ints]:
        """The rows worth keeping, by bin, and where each bin starts."""
        # Read as unsigned, a negative code is too large as well.
        codes = numbers(rows["code"]) - self._first_key
        np.minimum(codes.view(np.uint64), self._no_key, out=codes.view(np.uint64))
        facts = self._facts.take(codes)
        bins, first, last = ((facts >> shift).astype(np.uint8) for shift in (0, 8, 16))
        period = self._period(numbers(rows[self._time])) if self._time else first
        kept = np.flatnonzero((first <= period) & (period <= last))
        order, offsets = _by_bin(bins.take(kept))
        chosen = kept.take(order)
        rest = take_rows(rows.select(range(1, rows.num_columns)), chosen)
        return rest.add_column(0, "code", arrow(codes.take(chosen).astype(np.int32))), offsets

    def _period(self, ticks: Ints) -> Array:
        period = ticks.clip(self._origin, self._last)
        period -= self._origin
        period >>= self._shift
        return period.astype(np.uint8)


def reach(job: ScanJob, samples: Ints | slice) -> tuple[Ints, Ints]:
    """For each sample, a first and a last time outside which none of its features sees a row."""
    size = len(job.codes[samples])
    starts, ends = np.full(size, NEVER), np.full(size, -NEVER)
    for limits in {wanted.limits for wanted in job.wanted}:
        on_time = {limit.is_upper: job.edges[limit] for limit in limits if limit.column == job.scan.time}
        lower, upper = on_time.get(False), on_time.get(True)
        np.minimum(starts, lower.base[samples] + lower.offset if lower else -NEVER, out=starts)
        np.maximum(ends, upper.base[samples] + upper.offset if upper else NEVER, out=ends)
    return starts, ends


class Partitions:
    """Partitioned batches. Once they outgrow `room` bytes, the rest go to `file`."""

    def __init__(self, file: Path, room: float) -> None:
        self._file, self._room = file, room
        self._held: list[pa.RecordBatch] = []
        self._offsets: list[list[int]] = []
        self._writer: pa.RecordBatchFileWriter | None = None
        self._sizes = np.zeros(BINS, np.int64)
        self.bytes = 0

    @property
    def spilled(self) -> bool:
        return self._writer is not None

    def put(self, rows: pa.RecordBatch, offsets: Ints) -> None:
        self._offsets.append(offsets.tolist())
        self._sizes += np.diff(offsets)
        self.bytes += rows.get_total_buffer_size()
        if self.bytes <= self._room or not self._held:
            self._held.append(rows)
            return
        self._writer = self._writer or pa.ipc.new_file(str(self._file), rows.schema)
        self._writer.write_batch(rows)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def get(self, bins: range, keep: Keep | None = None) -> pa.RecordBatch:
        return pa.concat_batches(list(self._pieces(bins, keep)))

    def rows(self, bins: range = range(BINS)) -> int:
        return int(self._sizes[bins.start : bins.stop].sum())

    def clear(self) -> None:
        self._held.clear()
        self._file.unlink(missing_ok=True)

    def _pieces(self, bins: range, keep: Keep | None) -> Iterator[pa.RecordBatch]:
        for number, (rows, offsets) in enumerate(zip(self._batches(), self._offsets, strict=True)):
            piece = rows.slice(offsets[bins.start], offsets[bins.stop] - offsets[bins.start])
            if keep:
                yield keep(piece)
            else:
                # A copy lets go of the mapped file, whose pages would otherwise count as ours.
                yield piece if number < len(self._held) else pa.concat_batches([piece])

    def _batches(self) -> Iterator[pa.RecordBatch]:
        yield from self._held
        spilled = len(self._offsets) - len(self._held)
        for start in range(0, spilled, 16):
            with pa.memory_map(str(self._file)) as mapped:
                reader = pa.ipc.open_file(mapped)
                yield from map(reader.get_batch, range(start, min(start + 16, spilled)))


def _by_bin(bins: Array) -> tuple[Ints, Ints]:
    order = radix_order(bins, BINS)
    return order, np.append(bins.searchsorted(np.arange(BINS, dtype=np.uint8), sorter=order), len(bins))
