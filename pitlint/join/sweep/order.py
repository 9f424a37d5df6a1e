"""Sorting and searching by key and time at once."""

from collections.abc import Iterable, Iterator

import numpy as np

from pitlint.join.sweep.arrays import Array, Ints, is_sorted

_DIGIT_BITS = 16


class Ruler:
    """Packs (key code, time) into one integer that keeps their order. Codes count from 0, below `keys`."""

    def __init__(self, codes: Array, ticks: Ints, keys: int) -> None:
        self._unit, self._distinct = 1, None
        room = 2**62 // max(keys, 1)
        if _span(ticks) >= room and not (ticks % 1000).any():
            self._unit, ticks = 1000, ticks // 1000
        if _span(ticks) >= room:
            order = np.argsort(ticks)
            self._distinct = ticks[order]
            ticks = np.empty_like(ticks)
            ticks[order] = self._distinct.searchsorted(self._distinct, "right")
        self._least, self._most = (int(ticks.min()), int(ticks.max())) if len(ticks) else (0, 0)
        self._stride = self._most - self._least + 2
        self.marks: Ints = self._pack(codes, ticks - self._least)

    def count_through(self, codes: Array, ticks: Ints) -> Ints:
        """For each pair, how many of the (sorted) marks are at or before it."""
        if self._unit > 1:
            ticks = ticks // self._unit
        if self._distinct is not None:
            ticks = self._distinct.searchsorted(ticks, "right")
        offsets = ticks.clip(self._least - 1, self._most) - self._least
        return self.marks.searchsorted(self._pack(codes, offsets), "right")

    def _pack(self, codes: Array, offsets: Ints) -> Ints:
        offsets += np.multiply(codes, self._stride, dtype=np.int64)
        return offsets


def sort_order(codes: Array, ticks: Ints, keys: int) -> Ints:
    """The order by code, then time. Logs mostly come in time order, which leaves only the codes."""
    if is_sorted(ticks):
        return radix_order(codes, keys)
    marks = Ruler(codes, ticks, keys).marks
    dropped = max(0, int(marks.max()).bit_length() - 2 * _DIGIT_BITS)
    rough = radix_order(marks >> dropped, 1 << 2 * _DIGIT_BITS)
    # A stable sort merges runs, so it is quick on what is almost in order.
    return rough.take(marks.take(rough).argsort(kind="stable"))


def radix_order(values: Array, bound: int) -> Ints:
    """A stable order of integers below `bound`. NumPy sorts 16-bit digits in linear time."""
    order = values.astype(np.uint8 if bound <= 256 else np.uint16).argsort(kind="stable")
    for shift in range(_DIGIT_BITS, (bound - 1).bit_length(), _DIGIT_BITS):
        digits = (values >> shift).astype(np.uint16).take(order)
        order = order.take(digits.argsort(kind="stable"))
    return order


def rises_within_keys(codes: Array, ticks: Ints) -> bool:
    return bool(((ticks[1:] >= ticks[:-1]) | (codes[1:] != codes[:-1])).all())


def rising_chains(codes: Array, series: Iterable[Ints], keys: int) -> Iterator[Ints]:
    """Split samples into subsequences along which every series only rises within a key.

    One is usual. Months need a few, because 31 March 01:00 goes back further than 30 March 23:00.
    """
    marks = [Ruler(codes, ticks, keys).marks for ticks in series if not rises_within_keys(codes, ticks)]
    rest = np.arange(len(codes))
    while True:
        rising = np.ones(len(rest), np.bool_)
        for left in (mark[rest] for mark in marks):
            rising &= left == np.maximum.accumulate(left)
        yield rest[rising]
        if not len(rest := rest[~rising]):
            return


def _span(ticks: Ints) -> int:
    return int(ticks.max()) - int(ticks.min()) + 2 if len(ticks) else 0
