"""Ways to part rows into training and test."""

from typing import NamedTuple

import numpy as np

from pitlint.auditing.arrays import Floats, Ints, Mask
from pitlint.auditing.dataset import Dataset, LabelledRows
from pitlint.availability import Stamp
from pitlint.engines.pandas_times import KnownAt

TEST_SHARE = 0.25
UNUSED, TRAIN, TEST = -1, 0, 1
_FOLDS = 4
_CROSS_VALIDATE_UNDER = 4000


class Split(NamedTuple):
    """Each row's part. A number above TEST is a further fold, tested in its turn."""

    parts: Ints

    @classmethod
    def of(cls, train: Mask, test: Mask) -> "Split":
        return cls(np.where(test, TEST, np.where(train, TRAIN, UNUSED)))

    def folds(self) -> list[tuple[Ints, Ints]]:
        used = self.parts != UNUSED
        return [
            (np.flatnonzero(used & (self.parts != fold)), np.flatnonzero(self.parts == fold))
            for fold in range(TEST, self.parts.max() + 1)
        ]

    def without(self, rows: Mask) -> "Split":
        return Split(np.where(rows, UNUSED, self.parts))


def claimed_split(data: Dataset, rows: LabelledRows) -> Split:
    """The user's split, or else the random one that most people would make."""
    return random_split(data, rows) if rows.is_test is None else Split.of(~rows.is_test, rows.is_test)


def random_split(data: Dataset, rows: LabelledRows, *, every_fold: bool = False) -> Split:
    """Even in each class. A small table is cross-validated, since a quarter of it says too little."""
    strata = rows.target.strata()
    shuffled = data.random().permutation(len(strata))
    parts = np.empty(len(strata), np.intp)
    parts[shuffled[np.argsort(strata[shuffled], kind="stable")]] = TEST + np.arange(len(strata)) % _FOLDS
    return Split(
        parts if every_fold or len(strata) < _CROSS_VALIDATE_UNDER else np.where(parts == TEST, TEST, TRAIN)
    )


def time_split(times: Floats, label: Stamp) -> Split:
    """The latest rows against those whose label was known by then. One time never lies on both sides."""
    start = _test_start(times)
    return Split.of(KnownAt.of(times, label).by(start), times >= start)


def _test_start(times: Floats) -> float:
    known = times[~np.isnan(times)]
    later = known[known > known.min()] if len(known) else known
    if not len(later):
        return np.inf
    return float(max(np.quantile(known, 1 - TEST_SHARE, method="higher"), later.min()))


def regrouped(data: Dataset, split: Split, groups: Ints) -> Split:
    """A random split of whole groups, with the rows and the proportions of `split`."""
    draws = data.random().random(groups.max() + 1)[groups]
    used = split.parts != UNUSED
    if split.parts.max() > TEST:
        return Split(TEST + (draws * _FOLDS).astype(np.intp)).without(~used)
    test = draws <= np.quantile(draws[used], np.mean(split.parts[used] == TEST))
    return Split.of(~test, test).without(~used)


def ungrouped(data: Dataset, split: Split, groups: Ints) -> Split:
    """`split` less the rows that put a group on both sides. No row changes side, so time order holds."""
    train, test = split.parts == TRAIN, split.parts == TEST
    returning = test & np.isin(groups, groups[train])
    if returning.sum() <= 0.6 * test.sum():
        return split.without(returning)
    tested = data.random().random(groups.max() + 1)[groups] < 0.5
    return split.without(np.isin(groups, groups[returning]) & np.where(tested, train, test))
