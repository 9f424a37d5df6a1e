"""A block with a key so busy that its rows do not fit in memory."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pitlint.errors import PitlintError
from pitlint.join.sweep.arrays import Ints, numbers, take, take_rows
from pitlint.join.sweep.block import SAMPLE_WEIGHT, BlockResult, ScanJob, joined, measure_block
from pitlint.join.sweep.merging import Merged, can_merge, partials
from pitlint.join.sweep.order import sort_order
from pitlint.join.sweep.partition import Partitions, reach
from pitlint.join.sweep.ticks import INFINITY, NEVER

_SAMPLED_ROWS = 200_000


class HotBlock:
    """Halves the samples by time until the rows in their reach fit.

    That cannot help a window which itself holds too many rows. Those rows are measured period by period.
    """

    def __init__(self, job: ScanJob, partitions: Partitions, bins: range, room: float) -> None:
        self._job, self._partitions, self._bins, self._room = job, partitions, bins, room
        self._stride = stride = partitions.rows(bins) // _SAMPLED_ROWS + 1
        placing = ["code", *filter(None, [job.scan.time])]
        self._sampled_rows = partitions.get(
            bins, lambda rows: take_rows(rows.select(placing), np.arange(0, len(rows), stride))
        )

    def measure(self, samples: Ints) -> Iterator[BlockResult]:
        codes = self._job.codes[samples]
        return self._measure(samples[sort_order(codes, self._job.now.micros[samples], int(codes.max()) + 1)])

    def _measure(self, samples: Ints) -> Iterator[BlockResult]:
        job, weight = self._job, SAMPLE_WEIGHT * len(samples)
        widest = self._estimate(samples[-1:])
        if self._estimate(samples) + weight <= self._room:
            yield from measure_block(job, samples, self._partitions.get(self._bins, self._in_reach(samples)))
        elif len(samples) == 1 or (widest > self._room / 2 and weight < self._room / 2):
            yield self._by_period(samples, widest)
        else:
            # The later half comes first, so that a whole past that cannot fit is refused before any work.
            for half in reversed(np.array_split(samples, 2)):
                yield from self._measure(half)

    def _by_period(self, samples: Ints, widest: int) -> BlockResult:
        job = self._job
        if not job.scan.time or not all(map(can_merge, job.wanted)):
            raise PitlintError(
                f"One window holds about {widest:,} rows, more than the memory limit allows for a median, "
                "a distinct count or the like. Raise the limit, or use a shorter window."
            )
        ticks = np.sort(numbers(self._in_reach(samples)(self._sampled_rows)[job.scan.time]))
        step = max(1, int(self._room / 2 / self._stride))
        cuts = [-NEVER, *np.unique(ticks[step::step]).tolist(), NEVER + 1]
        job = job._replace(wanted=[one for wanted in job.wanted for one in partials(wanted)])
        features, pairs, late = [Merged(wanted) for wanted in self._job.wanted], 0, False
        with np.errstate(all="ignore"):
            for start, end in pairwise(cuts):
                rows = self._partitions.get(self._bins, partial(self._within, samples, start, end - 1))
                parts = measure_block(job, samples, rows)
                pairs, late = pairs + sum(part.pairs for part in parts), late or parts[0].late
                measured, columns = joined(parts)
                order = measured.argsort(kind="stable")
                in_order = (take(column, order) for column in columns)
                for feature in features:
                    feature.add(in_order)
            results = [column for feature in features for column in feature.results()]
        return BlockResult(np.sort(samples), results, pairs, widest, late)

    def _estimate(self, samples: Ints) -> int:
        return len(self._in_reach(samples)(self._sampled_rows)) * self._stride

    def _in_reach(self, samples: Ints) -> partial[pa.RecordBatch]:
        starts, ends = reach(self._job, samples)
        return partial(self._within, samples, starts.min(), ends.max())

    def _within(self, samples: Ints, start: int, end: int, rows: pa.RecordBatch) -> pa.RecordBatch:
        codes, (first, last) = numbers(rows["code"]), self._job.codes[samples[[0, -1]]]
        inside = (first <= codes) & (codes <= last)
        if self._job.scan.time:
            ticks = numbers(rows[self._job.scan.time])
            inside &= (start <= ticks) & (ticks <= (NEVER if end >= INFINITY else end))
        return take_rows(rows, np.flatnonzero(inside))
