"""Columns that were scaled or filled with statistics of the training and test rows together."""

from collections.abc import Iterator, Mapping

import numpy as np

from pitlint.auditing.arrays import Floats, Mask
from pitlint.auditing.columns import FeatureColumn
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.phrases import listing
from pitlint.findings import Finding, Rule

SHARED_STATISTICS = Rule("PIT205", "shared-statistics", "preprocessing")

_CLOSER_BY = 100
"""How many times nearer to the whole table's statistic than chance would put it."""


def preparation(data: Dataset, column: FeatureColumn) -> str | None:
    """How the column was prepared with the test rows in view, if it was."""
    sampled = data.sample.values[column.name]
    sampled = sampled[np.isfinite(sampled)]
    distinct, counts = np.unique(sampled, return_counts=True)
    if column.kind != "number" or len(distinct) < 3:
        return None
    spike = counts.max() >= 5 and counts.max() >= 3 * np.partition(counts, -2)[-2] and len(distinct) > 20
    if not spike and not (abs(sampled.mean()) < 1 and sampled.std() < 2):
        return None
    values = column.values()
    known = np.isfinite(values)
    train = None if data.rows.is_test is None else ~data.rows.is_test[known]
    if train is not None and train.sum() < 2:
        return None
    filled = _filling(values[known], distinct[counts.argmax()], train) if spike else None
    return filled or _scaling(values[known], train)


def shared_statistics(data: Dataset, preparations: Mapping[str, str | None]) -> Iterator[Finding]:
    for how in dict.fromkeys(filter(None, preparations.values())):
        names = [name for name in preparations if preparations[name] == how]
        yield SHARED_STATISTICS.finding(
            "note",
            data.path,
            f"{listing(names)}: {how} of the whole table, test rows included. This leak is usually small.",
            "Fit scalers and imputers on the training rows only, inside a Pipeline.",
            names,
        )


def _scaling(values: Floats, train: Mask | None) -> str | None:
    tolerance = 1 / np.sqrt(len(values)) / _CLOSER_BY
    if abs(values.mean()) < tolerance and min(abs(values.std(ddof=d) - 1) for d in (0, 1)) < tolerance:
        if train is None or abs(values[train].mean()) > 3 * abs(values.mean()):
            return "scaled by the mean and deviation"
    elif train is not None and values.min() == 0 and abs(values.max() - 1) < 1e-12:
        # A rate also runs from 0 to 1, but reaches its ends more than once.
        ends = [values == end for end in (values.min(), values.max())]
        if all(end.sum() == 1 for end in ends) and not all(train[end].any() for end in ends):
            return "scaled by the minimum and maximum"
    return None


def _filling(values: Floats, filler: float, train: Mask | None) -> str | None:
    others = values != filler
    if train is not None and not (others & train).any():
        return None
    tolerance = values[others].std() / np.sqrt(others.sum()) / _CLOSER_BY
    for name, statistic in (("mean", np.mean), ("median", np.median)):
        miss = abs(statistic(values[others]) - filler)
        if miss <= tolerance and (
            train is None or abs(statistic(values[others & train]) - filler) > 10 * miss
        ):
            return f"filled with the {name}"
    return None
