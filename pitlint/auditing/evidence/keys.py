"""The columns that rows could have been grouped by, and rows that follow each other within one key."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from pitlint.auditing.arrays import Floats, Ints, spread
from pitlint.auditing.columns import FeatureColumn
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.workers import in_parallel

_MOST_KEYS = 24
_SORTED_ROWS = 200_000
_PAIRS = 4000
_FEWEST_PAIRS = 20


class Key(NamedTuple):
    name: str
    before: Ints
    after: Ints
    """With `before`, pairs of rows that share the key and are neighbours in time, or else in the table."""


def find_keys(data: Dataset) -> list[Key]:
    """The group first, then ids, categories and whole numbers."""
    candidates = [column for column in data.columns.values() if _could_be_key(data, column)]
    candidates.sort(key=lambda column: (column.kind != "key", column.ordered))
    names = [*filter(None, [data.roles.group]), *(column.name for column in candidates[:_MOST_KEYS])]
    return list(filter(None, in_parallel(partial(_read_key, data), names, len(data))))


def key_codes(data: Dataset, name: str) -> Ints:
    """Each row's key, or -1."""
    if name == data.roles.group and data.rows.groups is not None:
        return data.rows.groups
    column = data.columns[name]
    return pd.factorize(column.values())[0] if column.codes is None else column.codes


def steps_within(key: Key, values: Floats) -> Floats:
    """How a column moves from one row of a key to the next. NaN where either is missing."""
    with np.errstate(invalid="ignore"):
        return values[key.after] - values[key.before]


def is_constant_within(key: Key, values: Floats) -> bool:
    """Judged against unrelated rows, since a column of mostly zeros is nearly constant within anything."""
    steps = steps_within(key, values)
    known = ~np.isnan(steps)
    rows = values[key.after[known]]
    unrelated = np.count_nonzero(rows != np.random.default_rng(0).permutation(rows))
    return bool(unrelated >= _FEWEST_PAIRS and np.count_nonzero(steps[known]) <= 0.01 * unrelated)


def _could_be_key(data: Dataset, column: FeatureColumn) -> bool:
    """Text that repeats, or whole numbers that do, such as a postcode."""
    if not column.ordered:
        return column.kind in ("category", "key")
    values = data.sample.values[column.name]
    values = values[np.isfinite(values)]
    return not (values % 1).any() and 4 < len(np.unique(values)) <= len(values) / 2


def _read_key(data: Dataset, name: str) -> Key | None:
    codes = key_codes(data, name)
    stride = 1 + len(codes) // _SORTED_ROWS
    rows = np.flatnonzero((codes >= 0) & (codes % stride == 0))[:_SORTED_ROWS]
    if data.rows.times is not None:
        rows = rows[np.argsort(data.rows.times[rows], kind="stable")]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    pairs = np.flatnonzero(codes[rows[1:]] == codes[rows[:-1]])
    pairs = pairs[spread(len(pairs), _PAIRS)]
    return Key(name, rows[pairs], rows[pairs + 1]) if len(pairs) >= _FEWEST_PAIRS else None
