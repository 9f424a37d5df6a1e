"""What time changes: the `time-gap` gate, and each feature's role from period to period."""

from collections.abc import Iterator
from math import hypot, sqrt

import numpy as np

from pitlint.auditing.arrays import Floats, quantile_bins
from pitlint.auditing.dataset import Dataset
from pitlint.auditing.evidence.sides import is_in_time_order
from pitlint.auditing.overlap import Overlap
from pitlint.auditing.probe import Probe, ProbeTrial
from pitlint.auditing.results import Contributions, Gate
from pitlint.auditing.splits import random_split, time_split
from pitlint.auditing.strength import beats_chance, binned_auc
from pitlint.findings import Finding, Rule

TIME_GAP = Rule("PIT202", "time-gap", "time")
ROLE_JUMP = Rule("PIT214", "role-jump", "time")

_ERRORS = 3  # wider than 95%, as a clean table meets many checks
_SHAP_ROWS = 2400
_PERIODS = 12
_ROWS_IN_PERIOD = 50
_JUMP, _JUMP_FACTOR = 0.12, 3


def time_gap_trials(data: Dataset) -> list[ProbeTrial]:
    rows = data.sample.rows
    if rows.times is None:
        return []
    return [ProbeTrial(random_split(data, rows)), ProbeTrial(time_split(rows.times, data.roles.label_stamp))]


def time_gap_gate(data: Dataset, probe: Probe) -> Gate:
    if data.rows.times is None:
        return Gate(name="time-gap", status="skipped", detail="needs --time COLUMN")
    shuffled, ordered = probe.fit_all(time_gap_trials(data))
    if not shuffled or not ordered or not ordered.features:
        detail = "a time split leaves too few rows, only one class, or no feature for the probe"
        return Gate(name="time-gap", status="skipped", detail=detail)
    limit = data.settings.max_time_gap
    if limit <= shuffled.auc - ordered.auc < limit + _ERRORS * hypot(shuffled.error, ordered.error):
        # Too close to call, so spend three more fits on halving the random side's error.
        shuffled = probe.fit(random_split(data, data.sample.rows, every_fold=True)) or shuffled
    gap, margin = shuffled.auc - ordered.auc, _ERRORS * hypot(shuffled.error, ordered.error)
    detail = f"random {shuffled.auc:.3f}, by time {ordered.auc:.3f}: gap {gap:+.3f} ± {margin:.3f}"
    return Gate(
        name="time-gap",
        status="fail" if gap >= max(limit, margin) else "pass",
        detail=detail + (", within noise" if limit <= gap < margin else f"; the limit is {limit}"),
        figures={
            "random_auc": shuffled.auc,
            "time_auc": ordered.auc,
            "gap": gap,
            "low": gap - margin,
            "high": gap + margin,
            "limit": limit,
        },
    )


def time_gap(data: Dataset, gate: Gate, overlap: Overlap) -> Iterator[Finding]:
    if gate.status != "fail":
        return
    if data.rows.is_test is not None:
        harmless = "your split is in time order, so your score is not inflated" * is_in_time_order(overlap)
    else:
        harmless = "the label itself moves with time" * _label_moves(data)
    figures = gate.figures
    yield TIME_GAP.finding(
        "note" if harmless else "warning",
        data.path,
        f"A random split scores {figures['random_auc']:.3f} and a time split {figures['time_auc']:.3f}: "
        f"a gap of {figures['gap']:.3f} ({figures['low']:.3f} to {figures['high']:.3f}). "
        f"Drift can do this too{f', and {harmless}' if harmless else ''}.",
        "Trust the time split. If the gap is drift that you accept, raise max_time_gap under [audit].",
    )


def contributions(data: Dataset, probe: Probe) -> Contributions | None:
    """From the random split, the only one whose test rows cover every period."""
    times = data.sample.rows.times
    fit = None if times is None else probe.fit(random_split(data, data.sample.rows))
    if times is None or fit is None or not fit.features:
        return None
    rows, shap = probe.contributions(fit, _SHAP_ROWS // max(1, len(data.rows.target.classes) // 3))
    periods = quantile_bins(times[rows], min(_PERIODS, len(rows) // _ROWS_IN_PERIOD))
    members = [periods == period for period in np.unique(periods[periods >= 0])]
    if len(members) < 2:
        return None
    # Centred in each period: a shift that all of its rows share ranks none of them.
    sizes = np.array(
        [np.abs(shap[member] - shap[member].mean(axis=0)).mean(axis=(0, 2)) for member in members]
    )
    shares = sizes / sizes.sum(axis=1, keepdims=True).clip(min=1e-12)
    return Contributions(
        starts=tuple(data.show_time(times[rows[member]].min()) for member in members),
        shares={
            fit.features[place]: tuple(shares[:, place].astype(float).round(4).tolist())
            for place in np.argsort(-shares.max(axis=0), kind="stable")
        },
    )


def role_jumps(data: Dataset, over_time: Contributions | None) -> Iterator[Finding]:
    """Only the largest: when one share jumps, the others must make room."""
    if over_time is None or len(over_time.starts) < 6:
        return
    jumps = [(jump, name) for name, shares in over_time.shares.items() if (jump := _jump(np.array(shares)))]
    if jumps:
        (_, place, before, after), name = max(jumps)
        yield ROLE_JUMP.finding(
            "note",
            data.path,
            f"`{name}` goes from {before:.0%} to {after:.0%} of the model's contributions "
            f"around {over_time.starts[place].split()[0]}.",
            "Find out whether the way it is collected, filled or backfilled changed then.",
            [name],
        )


def _jump(shares: Floats) -> tuple[float, int, float, float] | None:
    """The factor, place and two levels of a step that is large, lasts, and is sudden."""
    places = range(2, len(shares) - 1)
    place = min(places, key=lambda at: at * shares[:at].var() + (len(shares) - at) * shares[at:].var())
    before, after = float(np.median(shares[:place])), float(np.median(shares[place:]))
    low, high = sorted((before, after))
    sudden = np.ptp(shares[place - 2 : place + 2]) >= 0.7 * (high - low)
    if high - low >= _JUMP and high >= _JUMP_FACTOR * low and sudden:
        return high / (low + 0.01), place, before, after
    return None


def _label_moves(data: Dataset) -> bool:
    """Whether the label has a trend or runs of its own, which any random split can look up."""
    times, target = data.sample.rows.times, data.sample.rows.target
    assert times is not None
    by_time = binned_auc(data, times)
    labels = target.values[np.argsort(times, kind="stable")]
    persistence = float(np.corrcoef(labels[1:], labels[:-1])[0, 1])
    return (by_time >= 0.55 and beats_chance(target, by_time, 1)) or persistence > 0.02 + 4 / sqrt(
        len(labels)
    )
