"""One scan from start to end: read and partition the rows, then measure them block by block."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from pitlint.engines.duck import DuckEngine
from pitlint.errors import PitlintError
from pitlint.join.aggregates import AGGREGATES
from pitlint.join.plan import Aggregation
from pitlint.join.sweep.arrays import Ints, arrow
from pitlint.join.sweep.block import SAMPLE_WEIGHT, BlockResult, ScanJob, measure_block
from pitlint.join.sweep.hot import HotBlock
from pitlint.join.sweep.keys import Coding
from pitlint.join.sweep.partition import BINS, Partitioner, Partitions
from pitlint.join.sweep.resources import Resources
from pitlint.join.sweep.ticks import Calendar, TickArray

_SMALL_BATCHES = 80
_BUNDLE_BYTES = 24_000_000
_BLOCK_ROWS = 2**17
"""Small enough for a block's arrays to stay in the processor's cache."""


class Pass:
    def __init__(
        self, engine: DuckEngine, job: ScanJob, coding: Coding, calendar: Calendar, resources: Resources
    ):
        self._engine, self._job, self._coding = engine, job, coding
        self._calendar, self._resources = calendar, resources
        self._partitioner = Partitioner(job, coding.keys, coding.first_key)
        self.partitions = Partitions(engine.scratch / "partitions.arrow", resources.for_partitions)

    def read(self, tick: Callable[[], object]) -> None:
        try:
            with self._resources.reading(self._engine, wide=self._job.scan.is_wide):
                for rows, offsets in self._resources.map(self._partition, self._bundles()):
                    self.partitions.put(rows, offsets)
                    tick()
            self.partitions.close()
        except OSError as error:
            raise PitlintError(f"Cannot set rows aside in {self._engine.scratch.parent}: {error}") from error

    def measure(self) -> Iterator[BlockResult]:
        room = self._resources.for_blocks / self._bytes_per_row()
        shared = room / self._resources.threads
        # Python's own work on a block grows with the features, so wide plans take larger blocks.
        blocks = list(self._blocks(min(_BLOCK_ROWS * (1 + len(self._job.wanted) // 30), shared)))
        for parts in self._resources.map(self._measure, (b for b in blocks if self._size(b) <= shared)):
            yield from parts
        for bins in (bins for bins in blocks if self._size(bins) > shared):
            yield from HotBlock(self._job, self.partitions, bins, room).measure(
                self._partitioner.samples(bins)
            )
        self.partitions.clear()

    def _bundles(self) -> Iterator[list[pa.RecordBatch]]:
        """Every block takes a piece of every bundle, so a long table must come in larger ones."""
        room = min(self._resources.for_blocks / (8 * self._resources.threads), _BUNDLE_BYTES)
        query, wide = self._job.scan.query(self._coding.sql, self._coding.join), self._job.scan.is_wide
        bundle: list[pa.RecordBatch] = []
        size = 0
        for number, rows in enumerate(self._resources.stream(self._engine, query, wide=wide)):
            bundle.append(rows)
            size += rows.get_total_buffer_size()
            if (number < _SMALL_BATCHES and not wide) or size > room:
                yield bundle
                bundle, size = [], 0
        if bundle:
            yield bundle

    def _partition(self, bundle: list[pa.RecordBatch]) -> tuple[pa.RecordBatch, Ints]:
        rows = pa.concat_batches(bundle) if len(bundle) > 1 else bundle[0]
        for name in self._job.scan.unzoned:
            scale = self._job.scan.scales[name]
            times = self._calendar.with_zone(TickArray.of(rows[name], scale._replace(zoned=False)))
            rows = rows.set_column(
                rows.schema.get_field_index(name), name, arrow(times.ticks(scale), times.valid)
            )
        return self._partitioner.partition(rows)

    def _measure(self, bins: range) -> list[BlockResult]:
        return measure_block(self._job, self._partitioner.samples(bins), self.partitions.get(bins))

    def _blocks(self, most: float) -> Iterator[range]:
        """Runs of bins that are together no larger than `most`, unless one alone is."""
        sizes = [self._size(range(number, number + 1)) for number in range(BINS)]
        start = size = 0
        for end, following in enumerate(sizes):
            if size and following and size + following > most:
                yield range(start, end)
                start, size = end, 0
            size += following
        yield range(start, BINS)

    def _size(self, bins: range) -> int:
        return self.partitions.rows(bins) + SAMPLE_WEIGHT * len(self._partitioner.samples(bins))

    def _bytes_per_row(self) -> float:
        """Working memory: the stored row twice, the sort, and the trees that some aggregates build."""
        scan = self._job.scan
        features = (wanted.feature for wanted in scan.wanted)
        holistic = any(isinstance(f, Aggregation) and AGGREGATES[f.function].holistic for f in features)
        stored = self.partitions.bytes / max(1, self.partitions.rows())
        return 2 * stored + 40 + 160 * holistic + 100 * (len(scan.scales) > 1)
