"""Values that only one class ever has, such as a field that is filled in only after the outcome."""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from pitlint.auditing.arrays import Floats, Mask
from pitlint.auditing.columns import FeatureColumn
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.phrases import note_advice, percent
from pitlint.findings import Finding, Rule

ONE_CLASS_VALUE = Rule("PIT209", "one-class-value", "proxy")

_MOST_VALUES = 50
_FEWEST_ROWS = 8
_CHANCE = 1e-4
# An honest feature can make a class far likelier, so purity must be surprising even at these odds ratios.
_HONEST_ODDS = 4
_HONEST_ODDS_AT_EXTREMES = 12


class _Test(NamedTuple):
    """The rows that hold `value`, or with `negated` any other. NaN stands for missing."""

    value: float
    negated: bool = False
    on_a_scale: bool = False
    """Whether the value is one step of a measurement, whose far end may honestly be pure."""

    def rows(self, values: Floats) -> Mask:
        missing = np.isnan(values)
        if np.isnan(self.value):
            return ~missing if self.negated else missing
        holds: Mask = values == self.value
        return ~holds & ~missing if self.negated else holds

    def describe(self, column: FeatureColumn) -> str:
        if np.isnan(self.value):
            return "filled" if self.negated else "missing"
        return ("not " if self.negated else "") + column.show(self.value)


def one_class_value(data: Dataset, column: FeatureColumn) -> Iterator[Finding]:
    target = data.rows.target
    if target.task == "regression" or data.note_for(column.name):
        return
    sampled = data.sample.values[column.name]
    pure = [
        test
        for test in _tests(column, sampled)
        if _is_pure(data.sample.rows.target.values[test.rows(sampled)])
    ]
    values = column.values() if pure else sampled
    surprise, test = max(((_surprise(data, test, values), test) for test in pure), default=(0, None))
    if test and surprise > -log(_CHANCE / len(data.columns)):
        classes = target.values[test.rows(values)]
        share = float(np.mean(target.values == classes[0]))
        yield ONE_CLASS_VALUE.finding(
            "warning",
            data.path,
            f"All {len(classes):,} rows where `{column.name}` is {test.describe(column)} have "
            f"{target.name} = {target.classes[int(classes[0])]}, against {percent(share)} of the table.",
            note_advice(column.name),
            [column.name],
        )


def _tests(column: FeatureColumn, values: Floats) -> Iterator[_Test]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() < len(values):
        yield from (_Test(np.nan), _Test(np.nan, negated=True))
    if not len(counts):
        return
    if counts.max() >= counts.sum() / 2:
        yield _Test(distinct[counts.argmax()], negated=True)
    if len(distinct) <= _MOST_VALUES:
        yield from (_Test(value, on_a_scale=column.ordered and len(distinct) > 2) for value in distinct)
    elif column.kind in ("number", "date") and counts.max() >= 10 * np.partition(counts, -2)[-2]:
        yield _Test(distinct[counts.argmax()])  # a filler such as 0 or 9999-12-31


def _is_pure(classes: Floats) -> bool:
    return bool(len(classes) and classes.min() == classes.max())


def _surprise(data: Dataset, test: _Test, values: Floats) -> float:
    """Minus the log of the chance that an honest but strong feature leaves these rows so pure."""
    labels, rows = data.rows.target.values, test.rows(values)
    classes = labels[rows]
    if len(classes) < _FEWEST_ROWS or not _is_pure(classes):
        return 0
    share = float(np.mean(labels == classes[0]))
    if test.on_a_scale:
        share = max(share, _share_beside(test.value, values, labels == classes[0]))
    expected = test.on_a_scale or (share > 1 / 3 and not np.isnan(test.value))
    odds_against = (1 - share) / share / (_HONEST_ODDS_AT_EXTREMES if expected else _HONEST_ODDS)
    independent = len(classes) if data.rows.groups is None else len(np.unique(data.rows.groups[rows]))
    return independent * log(1 + odds_against)


def _share_beside(value: float, values: Floats, in_class: Mask) -> float:
    """The class's lower share at the next steps down and up. An honest scale nears purity gradually."""
    below, above = values[values < value], values[values > value]
    beside = [pick(side) for pick, side in ((np.max, below), (np.min, above)) if len(side)]
    return min(float(in_class[values == step].mean()) for step in beside)
