"""Tables, times and delays as callers pass them."""

from collections.abc import Hashable
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitlint.durations import Duration
from pitlint.errors import PitlintError, did_you_mean

Delay: TypeAlias = str | timedelta | float
Times: TypeAlias = NDArray[Any]
"""Numbers, or moments in UTC."""


class InputError(PitlintError, ValueError):
    """A ValueError too, as scikit-learn expects of an estimator."""


def as_frame(table: Any) -> pd.DataFrame:
    return pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)


def column(frame: pd.DataFrame, name: Hashable) -> "pd.Series[Any]":
    if name not in frame.columns:
        raise InputError(f"There is no column `{name}`.{did_you_mean(str(name), map(str, frame.columns))}")
    return frame[name]


def as_times(values: Any) -> Times:
    times = pd.Series(values).infer_objects()
    if not pd.api.types.is_numeric_dtype(times):
        try:
            times = pd.to_datetime(times, utc=True, format="ISO8601").dt.tz_localize(None)
        except (TypeError, ValueError) as error:
            raise InputError(
                "The times are not dates, numbers or ISO 8601 text. Convert them with pandas.to_datetime."
            ) from error
    if missing := times.isna().sum():
        raise InputError(f"The time is missing (NaN) in {missing} of {len(times)} rows. Drop or date them.")
    return np.asarray(times)


def after(times: Times, delay: Delay) -> Times:
    """Each time, `delay` later."""
    step = Duration.parse(delay) if isinstance(delay, str) else delay
    if not step:
        return times
    if (times.dtype.kind == "M") != isinstance(step, Duration | timedelta):
        raise InputError(
            f"`{delay}` cannot be added to these times. Dates take a duration such as 7d; "
            "times that are numbers take a number in their own unit."
        )
    later: Times
    if isinstance(step, Duration):
        later = (pd.DatetimeIndex(times) + pd.DateOffset(months=step.months, seconds=step.seconds)).to_numpy()
    else:
        later = times + (pd.Timedelta(step).to_timedelta64() if isinstance(step, timedelta) else step)
    if (later < times).any():
        raise InputError(f"`{delay}` is negative, which would let the future in.")
    return later
