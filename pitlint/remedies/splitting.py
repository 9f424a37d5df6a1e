"""Cross-validation that trains on the past and tests on what came next."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator

from pitlint.engines.pandas_times import TimeArray
from pitlint.remedies.inputs import Bound, Delay, InputError, as_frame, as_times, column, labels_known_at

Positions = NDArray[np.intp]


class TimeSplit(BaseCrossValidator):  # type: ignore[misc]
    """Growing training periods, each tested on the period that follows. Rows may come in any order.

    The rows are cut into `n_splits + 1` periods of about equal size; rows with one time stay together.

    time: a column of X, or one time for each row.
    gap: how long before a test period its training rows end, such as "30d". Use the label's delay.
    group: a column of X, in place of the `groups` argument. An entity that is tested is left out of training.
    bound: as in the config. With "<", a row exactly `gap` before a test period is left out too.
    """

    __metadata_request__split = {"groups": True}

    def __init__(
        self,
        time: str | ArrayLike,
        n_splits: int = 5,
        *,
        gap: Delay = 0,
        group: str | None = None,
        bound: Bound = "<=",
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 1:
            raise InputError(f"n_splits must be a whole number from 1 up, not {n_splits!r}.")
        self.time = time
        self.n_splits = n_splits
        self.gap = gap
        self.group = group
        self.bound = bound

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # noqa: N803
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Positions, Positions]]:  # noqa: N803
        times = as_times(_per_row(X, self.time))
        groups = groups if self.group is None else self.group
        entities = None if groups is None else pd.factorize(pd.Series(_per_row(X, groups)))[0]
        known = labels_known_at(times, self.gap, self.bound)
        starts = _period_starts(times, self.n_splits)
        period = np.searchsorted(starts, times, side="right")
        for fold, start in enumerate(starts, 1):
            test = period == fold
            train = known.by(start)
            if not train.any():
                raise InputError(
                    f"A gap of {self.gap} leaves fold {fold} no training rows. Use fewer splits."
                )
            if entities is not None:
                train &= (entities < 0) | ~np.isin(entities, entities[test])  # a missing group is nobody's
                if not train.any():
                    raise InputError(f"Every group that fold {fold} would train on is also in its test rows.")
            yield np.flatnonzero(train), np.flatnonzero(test)


def _per_row(table: Any, given: Any) -> Any:
    if isinstance(given, str):
        return column(as_frame(table), given)
    rows = table.shape[0] if hasattr(table, "shape") else len(table)
    if len(given) != rows:
        raise InputError(
            f"There are {rows} rows, but {len(given)} times or groups. Name a column of X instead."
        )
    return given


def _period_starts(times: TimeArray, count: int) -> TimeArray:
    """The first time of each of `count` test periods; none is empty, however the rows bunch up."""
    distinct, sizes = np.unique(times, return_counts=True)
    if len(distinct) <= count:
        raise InputError(f"{count} splits need {count + 1} different times, and there are {len(distinct)}.")
    middles = np.cumsum(sizes) - sizes / 2
    starts = [0]
    for periods_left in range(count, 0, -1):
        done = sizes[: starts[-1]].sum()
        nearest = int(np.searchsorted(middles, done + (len(times) - done) / (periods_left + 1)))
        starts.append(min(max(nearest, starts[-1] + 1), len(distinct) - periods_left))
    return distinct[starts[1:]]
