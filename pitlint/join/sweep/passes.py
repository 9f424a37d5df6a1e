"""One scan from start to end: read and shelve the rows, then measure them block by block."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pitlint.engines.duck import DuckEngine
from pitlint.engines.sandbox import explained
from pitlint.errors import PitlintError
from pitlint.join.aggregates import AGGREGATES
from pitlint.join.plan import Aggregation
from pitlint.join.sweep.arrays import Ints, arrow, numbers, present
from pitlint.join.sweep.block import Job, Part, measure_block
from pitlint.join.sweep.keys import Coding
from pitlint.join.sweep.order import sort_order
from pitlint.join.sweep.resources import Resources
from pitlint.join.sweep.shelf import BINS, Keep, Shelf, Sieve, reach
from pitlint.join.sweep.times import INFINITY, Calendar, Times

_BATCH_ROWS = 2**18
_BLOCK_ROWS = 2**17
"""Small enough for a block's arrays to stay in the processor's cache."""


class _Block(NamedTuple):
    samples: Ints
    bins: range
    keep: Keep | None = None


class Pass:
    def __init__(
        self, engine: DuckEngine, job: Job, coding: Coding, calendar: Calendar, resources: Resources
    ):
        self._engine, self._job, self._coding = engine, job, coding
        self._calendar, self._resources = calendar, resources
        self._sieve = Sieve(job, coding.keys, coding.first_key)
        self.shelf = Shelf(engine.scratch / "shelf.arrow", resources.for_shelf)

    def read(self, tick: Callable[[], object]) -> None:
        try:
            for rows, offsets in self._resources.map(self._sift, self._batches()):
                self.shelf.put(rows, offsets)
                tick()
            self.shelf.seal()
        except OSError as error:
            raise PitlintError(f"Cannot set rows aside in {self._engine.scratch.parent}: {error}") from error

    def measure(self) -> Iterator[Part]:
        room = self._resources.for_blocks / self._bytes_per_row()
        shared = room / self._resources.threads
        blocks = list(self._blocks(min(_BLOCK_ROWS, shared)))
        small = [block for block in blocks if self._rows(block) <= shared]
        for parts in self._resources.map(self._measure, small):
            yield from parts
        for block in blocks:
            for piece in self._slices(block, room) if self._rows(block) > shared else ():
                yield from self._measure(piece)
        self.shelf.clear()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        query = self._job.scan.query(self._coding.sql, self._coding.join)
        with explained():
            reader = self._engine.connection.sql(query).to_arrow_reader(_BATCH_ROWS)
            yield pa.RecordBatch.from_arrays(
                [pa.nulls(0, f.type) for f in reader.schema], schema=reader.schema
            )
            try:
                yield from reader
            except (OSError, pa.ArrowException) as error:
                if "INTERRUPT" in str(error):
                    raise KeyboardInterrupt from error
                raise PitlintError(f"DuckDB: {str(error).splitlines()[0]}") from error

    def _sift(self, rows: pa.RecordBatch) -> tuple[pa.RecordBatch, Ints]:
        for name, scale in self._job.scan.scales.items():
            clock = rows[name]
            if name in self._job.scan.unzoned:
                ticks = self._calendar.with_zone(Times.of(clock, scale._replace(zoned=False))).ticks(scale)
            else:
                ticks = numbers(clock).clip(-INFINITY, INFINITY)
            ticked = arrow(ticks, present(clock) if clock.null_count else None)
            rows = rows.set_column(rows.schema.get_field_index(name), name, ticked)
        return self._sieve.sift(rows)

    def _measure(self, block: _Block) -> list[Part]:
        return measure_block(self._job, block.samples, self.shelf.get(block.bins, block.keep))

    def _blocks(self, rows: float) -> Iterator[_Block]:
        offsets, start, size = self._sieve.offsets, 0, 0
        sizes = self.shelf.sizes + 2 * np.diff(offsets)
        for end in range(1, BINS + 1):
            size += sizes[end - 1]
            if end == BINS or (size and sizes[end] and size + sizes[end] > rows):
                yield _Block(self._sieve.samples[offsets[start] : offsets[end]], range(start, end))
                start, size = end, 0

    def _rows(self, block: _Block) -> int:
        return int(self.shelf.sizes[block.bins.start : block.bins.stop].sum())

    def _slices(self, block: _Block, room: float) -> Iterator[_Block]:
        """Halve a busy key's samples by time until the rows that each half can reach fit in memory."""
        job, rows = self._job, self._rows(block)
        if block.keep:
            rows = self.shelf.count(block.bins, block.keep)
        if rows <= room:
            yield block
            return
        if len(block.samples) == 1:
            needed = (rows / room * self._resources.memory + 3e8) / 1e9
            raise PitlintError(
                f"One sample sees {rows:,} rows of `{job.scan.source.table}`, more than the memory limit "
                f"allows. Raise it to {np.ceil(needed):.0f}GB, or use a shorter window."
            )
        order = sort_order(job.codes[block.samples], job.now.micros[block.samples], self._coding.keys)
        # The later half comes first, so that a whole past that cannot fit is refused before any work.
        for half in reversed(np.array_split(block.samples[order], 2)):
            starts, ends = reach(job, half)
            keep = partial(self._within, job.codes[half[[0, -1]]], starts.min(), ends.max())
            yield from self._slices(_Block(half, block.bins, keep), room)

    def _within(self, keys: Ints, start: int, end: int, rows: pa.RecordBatch) -> pa.RecordBatch:
        codes = numbers(rows["code"])
        inside = (keys[0] <= codes) & (codes <= keys[1])
        if self._job.scan.time:
            ticks = numbers(rows[self._job.scan.time])
            inside &= (start <= ticks) & (ticks <= end)
        return rows.take(arrow(np.flatnonzero(inside)))

    def _bytes_per_row(self) -> float:
        """Working memory: the stored row twice, the sort, and the trees that some aggregates build."""
        scan = self._job.scan
        features = (wanted.feature for wanted in scan.wanted)
        holistic = any(isinstance(f, Aggregation) and AGGREGATES[f.function].holistic for f in features)
        stored = self.shelf.bytes / max(1, int(self.shelf.sizes.sum()))
        return 2 * stored + 40 + 160 * holistic + 100 * (len(scan.scales) > 1)
