"""Tables, times and delays as callers pass them."""

from collections.abc import Hashable
from datetime import timedelta
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from pitlint.availability import label_stamp, sample_stamp
from pitlint.config import Config
from pitlint.durations import Duration
from pitlint.engines.pandas_times import KnownAt, TimeArray, shifted
from pitlint.errors import PitlintError, did_you_mean

Delay: TypeAlias = str | timedelta | float
Bound: TypeAlias = Literal["<=", "<"]


class InputError(PitlintError, ValueError):
    """A ValueError too, as scikit-learn expects of an estimator."""


def as_frame(table: Any) -> pd.DataFrame:
    return pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)


def column(frame: pd.DataFrame, name: Hashable) -> "pd.Series[Any]":
    if name not in frame.columns:
        raise InputError(f"There is no column `{name}`.{did_you_mean(str(name), map(str, frame.columns))}")
    return frame[name]


def as_times(values: Any) -> TimeArray:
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


def labels_known_at(times: TimeArray, delay: Delay, bound: Bound) -> KnownAt:
    """When the label of the row at each time is known."""
    if bound not in get_args(Bound):
        raise InputError(f'bound must be "<=" or "<", not {bound!r}.')
    config = Config(bound=bound)
    lag = Duration.parse(delay) if isinstance(delay, str) else delay
    if not lag:
        later = times
    elif (times.dtype.kind == "M") != isinstance(lag, Duration | timedelta):
        raise InputError(
            f"`{delay}` cannot be added to these times. Dates take a duration such as 7d; "
            "times that are numbers take a number in their own unit."
        )
    elif isinstance(lag, Duration):
        later = shifted(times, lag)
    else:
        later = times + (pd.Timedelta(lag).to_timedelta64() if isinstance(lag, timedelta) else lag)
    if (later < times).any():
        raise InputError(f"`{delay}` is negative, which would let the future in.")
    # A config cannot spell every delay, so it is added above. One that is lost to rounding counts as none.
    return KnownAt.of(later, sample_stamp(config) if (later > times).all() else label_stamp(config))
