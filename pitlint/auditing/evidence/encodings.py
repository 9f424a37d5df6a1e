"""Label means that include the row's own label, or labels of the test rows.

An honest rate knows a key's true mean at best. One computed from these very rows also follows their luck:
it fits each key's mean label more closely than sampling noise allows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtr, ndtr

from pitlint.auditing.arrays import Floats, Ints, Mask
from pitlint.auditing.columns import FeatureColumn
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.evidence.keys import Key, is_constant_within, key_codes, steps_within
from pitlint.findings import Finding, Rule

LABEL_MEAN = Rule("PIT203", "label-mean-column", "target-encoding")

_CHANCE = 1e-9
_CLOSE = 0.4
"""An honest rate leaves all of the sampling noise unexplained; a leaky one, less than this share."""
_FEWEST_KEYS = 3
_FEWEST_MOVES = 25
_MOST_OUTCOMES = 10
_REMEDY = (
    "Encode inside the pipeline with scikit-learn's TargetEncoder, which works out of fold, "
    "or with pitlint.PastTargetEncoder for timed rows."
)


class _Means(NamedTuple):
    """One entry for each key."""

    rows: Floats
    label: Floats
    value: Floats
    noise: float
    """The label's variance within a key."""

    @property
    def prior(self) -> float:
        return float(np.average(self.label, weights=self.rows))


def label_mean(
    data: Dataset, column: FeatureColumn, keys: Sequence[Key], contaminated: Ints
) -> Iterator[Finding]:
    """The `contaminated` rows are copies or made up, and may have been added after the mean was taken."""
    if column.kind != "number" or len(np.unique(data.sample.values[column.name])) < _FEWEST_KEYS:
        return
    views = [column.values()]
    if len(contaminated):
        views.append(views[0].copy())
        views[1][contaminated] = np.nan
    others = [key for key in keys if key.name != column.name]
    for values in views:
        if how := next(_explanations(data, values, others), None):
            yield LABEL_MEAN.finding("error", data.path, f"`{column.name}` is {how}.", _REMEDY, [column.name])
            return


def _explanations(data: Dataset, values: Floats, keys: Sequence[Key]) -> Iterator[str]:
    label = f"`{data.rows.target.name}`"
    constant = [key for key in keys if is_constant_within(key, values)]
    groupings = [(f"each `{key.name}`", key_codes(data, key.name)) for key in constant]
    if _could_be_mean(data, values[data.sample.positions]):
        groupings.append(("some key", pd.factorize(values)[0]))
    for outcome, _ in zip(data.rows.target.outcomes(), range(_MOST_OUTCOMES), strict=False):
        for name, codes in groupings:
            for rows, included in _row_sets(data):
                means = _means(codes, values, outcome, rows)
                if means and (_follows_luck(means) or (name == "some key" and _is_shrunken_mean(means))):
                    yield f"the mean of {label} over {name}, {included} included"
        for key in keys:
            if key not in constant and _leaves_one_out(key, values, outcome):
                yield f"a leave-one-out mean of {label} over each `{key.name}`, which reveals the row's label"
            if (
                key not in constant
                and data.rows.target.classes
                and _moves_with_own_label(key, values, outcome)
            ):
                yield f"a running mean of {label} over each `{key.name}`, the row's own label included"


def _could_be_mean(data: Dataset, sampled: Floats) -> bool:
    """Whether values repeat and lie in the label's range, so that they may stand for a dropped key."""
    target, known = data.rows.target, sampled[np.isfinite(sampled)]
    low, high = (0, 1) if target.classes else (target.values.min(), target.values.max())
    return bool(
        len(known) and low <= known.min() <= known.max() <= high and len(np.unique(known)) <= 0.7 * len(known)
    )


def _row_sets(data: Dataset) -> Iterator[tuple[Mask, str]]:
    is_test = data.rows.is_test
    yield np.ones(len(data), bool), "the row's own label" + ("" if is_test is None else " and the test rows")
    if is_test is not None:
        yield ~is_test, "each training row's own label"


def _means(codes: Ints, values: Floats, outcome: Floats, rows: Mask) -> _Means | None:
    rows = rows & (codes >= 0) & np.isfinite(values)
    codes, outcome = codes[rows], outcome[rows]
    counts = np.bincount(codes).astype(float)
    seen = counts > 0
    if not _FEWEST_KEYS <= seen.sum() <= len(codes) - _FEWEST_MOVES:
        return None
    label, value = (np.bincount(codes, column) / counts.clip(min=1) for column in (outcome, values[rows]))
    if np.mean((values[rows] - value[codes]) ** 2) > 0.01 * values[rows].var():
        return None
    noise = float(np.sum((outcome - label[codes]) ** 2) / (len(codes) - seen.sum()))
    return _Means(counts[seen], label[seen], value[seen], noise) if noise > 1e-9 * outcome.var() else None


def _misfit(means: _Means, *terms: Floats) -> float:
    """What a weighted linear fit leaves of the label means, in units of their sampling noise."""
    weights = np.sqrt(means.rows / means.noise)
    design = np.column_stack([np.ones(len(weights)), *terms]) * weights[:, None]
    fitted = design @ np.linalg.lstsq(design, means.label * weights)[0]
    return float(np.sum((means.label * weights - fitted) ** 2))


def _follows_luck(means: _Means) -> bool:
    keys = len(means.rows)
    if not np.ptp(means.value) or _is_even(means):
        return False
    plain = float(np.sum(means.rows * (means.label - means.value) ** 2) / means.noise)
    # Undoing any smoothing (s + m * prior) / (n + m), and any rescaling, is linear in these terms.
    value = (means.value - means.value.mean()) / means.value.std()
    terms = [1 / means.rows, value, value / means.rows]
    terms += [value**2, value**3] if keys > 15 else []  # log odds
    smoothed = _misfit(means, *terms)
    fits = ((plain, keys), (smoothed, keys - 1 - len(terms)))
    too_close = any(
        misfit < _CLOSE * free and chdtr(free, misfit) < _CHANCE for misfit, free in fits if free > 0
    )
    return too_close and smoothed < _CLOSE * _misfit(means, 1 / means.rows)


def _is_even(means: _Means) -> bool:
    """Whether the keys show no luck to follow, as with three on each podium. The largest few have no vote."""
    voting = np.argsort(means.rows, kind="stable")[: max(8, len(means.rows) - 8)]
    smaller = _Means(means.rows[voting], means.label[voting], means.value[voting], means.noise)
    return _misfit(smaller, 1 / smaller.rows) < 0.3 * (len(voting) - 2)


def _is_shrunken_mean(means: _Means) -> bool:
    """Whether each value lies between the overall mean and its rows' mean, where luck would push many out."""
    lead, own = means.value - means.prior, means.label - means.prior
    outside = (own - lead) * np.sign(lead) < -0.01 * np.median(np.abs(lead))
    slope = max(1.0, float(np.sum(means.rows * lead * own) / (np.sum(means.rows * lead**2) or 1)))
    expected = float(np.sum(ndtr(-(slope - 1) * np.abs(lead) * np.sqrt(means.rows / means.noise))))
    return bool(
        expected >= 8 and outside.sum() <= 0.03 * expected and np.average(outside, weights=means.rows) < 0.1
    )


def _leaves_one_out(key: Key, values: Floats, outcome: Floats) -> bool:
    """Within a key, the value falls exactly when the label rises, and otherwise stays."""
    moves, changes = np.sign(steps_within(key, values)), np.sign(steps_within(key, outcome))
    known = ~np.isnan(moves)
    changed, same = known & (changes != 0), known & (changes == 0)
    if changed.sum() < _FEWEST_MOVES or len(np.unique(values[key.after])) < _FEWEST_MOVES:
        return False
    if (
        same.sum() < _FEWEST_MOVES
        and np.corrcoef(np.nan_to_num(values[key.after]), outcome[key.after])[0, 1] < -0.5
    ):
        return False  # a plain proxy for a numeric label
    return bool(
        np.mean(moves[changed] == -changes[changed]) >= 0.99 and np.sum(moves[same] != 0) <= 0.01 * same.sum()
    )


def _moves_with_own_label(key: Key, values: Floats, outcome: Floats) -> bool:
    """Where the label changes, a mean of the past follows the previous label; a leaky one, its own."""
    moves, changes = np.nan_to_num(np.sign(steps_within(key, values))), steps_within(key, outcome)
    both_move = (moves != 0) & (changes != 0)
    if both_move.sum() < _FEWEST_MOVES or np.mean(moves[both_move] == changes[both_move]) < 0.99:
        return False
    # A plain proxy does that too, but jitters while the label stays.
    steady = (moves != 0) & (changes == 0)
    return bool(
        steady.sum() >= _FEWEST_MOVES and np.mean((moves > 0)[steady] == outcome[key.after][steady]) >= 0.97
    )
