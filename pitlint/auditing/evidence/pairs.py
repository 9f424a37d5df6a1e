"""Two harmless columns whose difference or ratio gives the label away."""

from collections.abc import Callable, Iterator, Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pitlint.auditing.arrays import Floats, Ints, spread
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.results import Feature
from pitlint.auditing.strength import beats_chance, binned_auc
from pitlint.findings import Finding, Rule

TELLING_PAIR = Rule("PIT211", "telling-pair", "proxy")

_SCREENING_PAIRS = 400
_SHORTLIST = 12
_MOST_COLUMNS = 500
_CERTAIN = 0.99
_SYNERGY = 1.6
"""How many times what two independent signals add up to, in units of separation."""


class _Formula(NamedTuple):
    layout: str
    apply: Callable[[Floats, Floats], Floats]
    is_difference: bool = False
    only_when_certain: bool = False
    """Honest effects add and multiply, so those count only when they all but equal the label."""


_FORMULAS = (
    _Formula("`{}` - `{}`", np.subtract, is_difference=True),
    _Formula("`{}` / `{}`", np.divide),
    _Formula("`{1}` / `{0}`", lambda one, other: other / one),
    _Formula("abs(`{}` - `{}`)", lambda one, other: np.abs(one - other), is_difference=True),
    _Formula("`{}` + `{}`", np.add, only_when_certain=True),
    _Formula("`{}` * `{}`", np.multiply, only_when_certain=True),
)


def telling_pairs(data: Dataset, features: Sequence[Feature]) -> Iterator[Finding]:
    alone = {f.name: f.auc for f in features if f.kind in ("number", "date") and f.auc < _CERTAIN}
    alone = dict(list(alone.items())[:_MOST_COLUMNS])
    values = {name: data.sample.values[name] for name in alone}
    dates = {name for name in alone if data.columns[name].kind == "date"}
    if data.roles.time and data.dated and dates and data.sample.rows.times is not None:
        values[data.roles.time], alone[data.roles.time] = data.sample.rows.times, 0.5
        dates.add(data.roles.time)
    named: set[str] = set()
    with np.errstate(all="ignore"):
        scored = [
            (_auc(data, formula.apply(values[one], values[other])), formula, one, other)
            for formula, one, other in _shortlist(data, values, dates)
        ]
    for auc, formula, one, other in sorted(scored, key=lambda entry: -round(entry[0], 3)):
        blamed = [name for name in (one, other) if name in data.columns and not data.note_for(name)]
        if (
            not blamed
            or named.intersection(blamed)
            or not _gives_away(data, auc, formula, alone[one], alone[other])
        ):
            continue
        if beats_chance(data.sample.rows.target, auc, len(_FORMULAS) * len(values) ** 2):
            named.update(blamed)
            yield TELLING_PAIR.finding(
                "warning",
                data.path,
                f"{formula.layout.format(one, other)} reaches AUC {auc:.3f}, "
                f"though neither passes {max(alone[one], alone[other]):.3f} alone.",
                "One of the two is probably written after the outcome. Drop that one, "
                "and say when the other is written under [audit.notes].",
                blamed,
            )


def _shortlist(data: Dataset, values: dict[str, Floats], dates: set[str]) -> list[tuple[_Formula, str, str]]:
    """Screen every pair of columns by how it orders a few hundred pairs of rows with different labels."""
    names = list(values)
    if len(names) < 2:
        return []
    low, high = (np.array([values[name][rows] for name in names]) for rows in _contrasts(data))
    is_date = np.array([name in dates for name in names])
    found = []
    for first, name in enumerate(names[:-1]):
        rest = slice(first + 1, None)
        for place, formula in enumerate(_FORMULAS):
            signs = np.sign(formula.apply(high[first], high[rest]) - formula.apply(low[first], low[rest]))
            known = np.count_nonzero(~np.isnan(signs), axis=1)
            lean = np.abs(np.nansum(signs, axis=1)) / known.clip(min=_SCREENING_PAIRS / 4)
            fits = (
                is_date[rest] == is_date[first] if formula.is_difference else ~is_date[rest] & ~is_date[first]
            )
            floor = 0.95 if formula.only_when_certain else 0.6
            found += [(-lean[i], place, name, names[rest][i]) for i in np.flatnonzero(fits & (lean > floor))]
    # A strong column shines through every pair that it is in, so rank by what the pair adds.
    single = dict(zip(names, np.abs(np.nansum(np.sign(high - low), axis=1)) / _SCREENING_PAIRS, strict=True))
    found.sort(key=lambda entry: (1.01 + entry[0]) / (1.01 - max(single[entry[2]], single[entry[3]])))
    return [(_FORMULAS[place], one, other) for _, place, one, other in found[:_SHORTLIST]]


def _contrasts(data: Dataset) -> tuple[Ints, Ints]:
    """Pairs of rows, the first of each with the lower label."""
    target, random = data.sample.rows.target, data.random()
    if target.task == "binary":
        low, high = (random.choice(np.flatnonzero(target.values == c), _SCREENING_PAIRS) for c in (0, 1))
        return low, high
    one, other = random.integers(len(target.values), size=(2, 20 * _SCREENING_PAIRS))
    rising = np.flatnonzero(target.values[one] < target.values[other])
    rising = rising[spread(len(rising), _SCREENING_PAIRS)]
    return one[rising], other[rising]


def _auc(data: Dataset, combined: Floats) -> float:
    target, known = data.sample.rows.target, ~np.isnan(combined)
    if target.task == "multiclass":
        return binned_auc(data, combined)
    return target.take(known).ordering(combined[known]) if known.mean() >= 0.5 else 0.5


def _gives_away(data: Dataset, auc: float, formula: _Formula, one: float, other: float) -> bool:
    if auc >= _CERTAIN:
        return 1 - max(one, other) >= 4 * (1 - auc) + _CERTAIN / 100
    if formula.only_when_certain or auc < data.settings.max_feature_auc or max(one, other) >= auc:
        return False
    surely = auc - 2 * data.sample.rows.target.error(auc)
    return bool(ndtri(surely) >= _SYNERGY * hypot(ndtri(one), ndtri(other)))
