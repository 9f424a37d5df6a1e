"""A `Stamp` applied to arrays of times, for the audit and the scikit-learn components."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitlint.availability import Stamp
from pitlint.durations import Duration

TimeArray: TypeAlias = NDArray[Any]
"""Moments in UTC, or numbers. To a `Duration`, numbers are seconds since 1970."""


class KnownAt(NamedTuple):
    """When each of some rows becomes known."""

    times: TimeArray
    strict: bool

    @classmethod
    def of(cls, times: TimeArray, stamp: Stamp) -> "KnownAt":
        return cls(shifted(times, stamp.lag), stamp.strict)

    def by(self, moment: Any) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = self.times < moment if self.strict else self.times <= moment
        return known


def shifted(times: TimeArray, lag: Duration) -> TimeArray:
    """Months are counted from each time: a month after 31 January is 28 February."""
    if not lag:
        return times
    if times.dtype.kind == "M":
        return (pd.DatetimeIndex(times) + pd.DateOffset(months=lag.months, seconds=lag.seconds)).to_numpy()
    whole = np.floor(times).astype("datetime64[s]")
    moved: TimeArray = times + (shifted(whole, lag) - whole) / np.timedelta64(1, "s")
    return moved
