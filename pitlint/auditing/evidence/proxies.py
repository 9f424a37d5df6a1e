"""Columns that predict too well: alone, as the model's one support, or by mere order."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pitlint.auditing import rules
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.probe import Probe, Trial
from pitlint.auditing.results import Feature, Gate
from pitlint.auditing.splits import random_split
from pitlint.auditing.strength import beats_chance, binned_auc
from pitlint.auditing.wording import listing, note_advice
from pitlint.findings import Finding

_CROWD = 5
"""With this many strong features, the label may simply be easy."""
_CERTAIN = 0.99
_TOO_GOOD = 0.9
_LARGE_LOSS = 0.1
_TELLING_ORDER = 0.6


def strong_features(data: Dataset, features: Sequence[Feature]) -> list[Feature]:
    """Those that fail the `single-feature` gate."""
    return [
        feature
        for feature in features
        if feature.auc >= data.settings.max_feature_auc
        and not feature.note
        and beats_chance(data.rows.target, feature.auc, len(features))
    ]


def single_feature_gate(data: Dataset, features: Sequence[Feature]) -> Gate:
    limit = data.settings.max_feature_auc
    strong = strong_features(data, features)
    unnoted = [feature for feature in features if not feature.note]
    noted = sum(feature.auc >= limit for feature in features if feature.note)
    if strong:
        detail = (
            f"{listing([f'{f.name} {f.auc:.3f}' for f in strong], quote=False)} alone; the limit is {limit}"
        )
    elif unnoted:
        detail = f"the strongest is {unnoted[0].name} at {unnoted[0].auc:.3f}"
        detail += ", which so few rows could give by chance" if unnoted[0].auc >= limit else ""
    else:
        detail = "every feature has a note"
    return Gate(
        name="single-feature",
        status="fail" if strong else "pass",
        detail=detail + (f"; {noted} waived by a note" if noted else ""),
        figures={"max_auc": features[0].auc, "limit": limit, "over_limit": len(strong), "waived": noted},
        columns=tuple(feature.name for feature in strong),
    )


def strong_findings(data: Dataset, features: Sequence[Feature], probe: Probe) -> Iterator[Finding]:
    strong = [feature for feature in strong_features(data, features) if feature.kind != "id"]
    ordinary: list[Feature] = []
    if len(strong) >= _CROWD:
        rest = probe.fit(random_split(data, data.sample.rows), [feature.name for feature in strong])
        reach = min(rest.auc + 3 * rest.error, _CERTAIN) if rest and rest.auc >= _TOO_GOOD else 0
        ordinary = [feature for feature in strong if feature.auc < reach]
        if rest and len(ordinary) >= _CROWD:
            yield data.finding(
                rules.STRONG_FEATURE,
                "note",
                f"{len(ordinary)} features each reach AUC {data.settings.max_feature_auc}, but the "
                f"weaker ones together reach {rest.auc:.3f} too: this looks like an easy label, not a leak.",
                "The gate still needs a line under [audit.notes] for each, saying when its value is written.",
                [feature.name for feature in ordinary],
            )
        else:
            ordinary = []
    for feature in strong:
        if feature not in ordinary:
            yield data.finding(
                rules.STRONG_FEATURE,
                "warning",
                f"`{feature.name}` alone reaches AUC {feature.auc:.3f}, by its {feature.reading}.",
                note_advice(feature.name),
                [feature.name],
            )


def dominant_feature(data: Dataset, probe: Probe, suspects: Collection[str]) -> Iterator[Finding]:
    """A leak can be modest alone and still make the model: look at what is lost without it."""
    split = random_split(data, data.sample.rows)
    full = probe.fit(split, suspects)
    if full is None or full.auc < 0.5 + 2 * _LARGE_LOSS or len(full.features) < 3:
        return
    importance = full.importance()
    leaders = sorted(importance, key=importance.__getitem__, reverse=True)[:2]
    if importance[leaders[0]] < 0.2:
        return
    fits = probe.fit_all([Trial(split, [*suspects, name]) for name in leaders])
    (auc, error, name), (runner_up, *_) = sorted(
        (fit.auc, fit.error, name) for fit, name in zip(fits, leaders, strict=True) if fit
    )
    loss = full.auc - auc
    if loss < max(_LARGE_LOSS, 3 * error, 2 * (full.auc - runner_up)) or data.note_for(name):
        return
    too_good = full.auc >= _TOO_GOOD and 1 - auc >= 2.5 * (1 - full.auc)
    yield data.finding(
        rules.DOMINANT_FEATURE,
        "warning" if too_good else "note",
        f"`{name}` carries the model: without it, AUC falls from {full.auc:.3f} to {auc:.3f}.",
        note_advice(name),
        [name],
    )


def telling_order(data: Dataset, features: Sequence[Feature]) -> Iterator[Finding]:
    """Ids and row order should say nothing, beyond what the passing of time does."""
    rows = data.sample.rows
    positions = data.sample.positions.astype(float)
    by_time = (
        0.5 if rows.times is None else max(binned_auc(data, rows.times), rows.target.ordering(rows.times))
    )
    by_order = max(binned_auc(data, positions), rows.target.ordering(positions))
    ids = {f.name: f.auc for f in features if f.kind == "id" and not f.note}
    failing = {feature.name for feature in strong_features(data, features)}
    for name, auc in ids.items():
        if name in failing or (auc >= _TELLING_ORDER and beats_chance(rows.target, auc, len(features))):
            beyond_time = rows.times is not None and auc >= by_time + _LARGE_LOSS
            yield data.finding(
                rules.TELLING_ORDER,
                "warning" if name in failing or beyond_time else "note",
                f"The id `{name}` predicts the label, at AUC {auc:.3f}.",
                "Keep it out of the model, and find out whether the classes were collected apart.",
                [name],
            )
    if by_order >= max(_TELLING_ORDER, by_time + _LARGE_LOSS) and beats_chance(rows.target, by_order, 2):
        classes = rows.target.values
        # Drift in a file that is in date order moves the label's rate; only sorting leaves it in runs.
        in_runs = np.count_nonzero(np.diff(classes)) < 2 * len(rows.target.classes)
        blatant = in_runs or (rows.times is not None and by_order >= data.settings.max_feature_auc)
        yield data.finding(
            rules.TELLING_ORDER,
            "warning" if blatant else "note",
            f"Row order predicts the label, at AUC {by_order:.3f}.",
            "Keep row numbers out of the model."
            + (" If the rows are in date order, add the date and give --time." if rows.times is None else ""),
        )
