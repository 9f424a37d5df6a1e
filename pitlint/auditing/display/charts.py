"""The geometry of the page's charts. The template draws them, so every name is escaped in one place."""

from collections.abc import Sequence
from typing import NamedTuple

from pitlint.auditing.results import Contributions, Period

_MOST_FEATURES = 10


class HeatCell(NamedTuple):
    start: str
    share: float
    shade: float


class PeriodBar(NamedTuple):
    """One period of the timeline, in percent of the chart."""

    period: Period
    left: float
    width: float
    train: float
    test: float


def along(auc: float) -> float:
    """An AUC's place in percent, on an axis from chance to perfect."""
    return round(min(max(auc - 0.5, 0) * 200, 100), 2)


def timeline_bars(periods: Sequence[Period]) -> list[PeriodBar]:
    tallest = max((period.train_rows + period.test_rows for period in periods), default=0) or 1
    width = 100 / max(len(periods), 1)
    return [
        PeriodBar(
            period,
            place * width,
            width * 0.86,
            100 * period.train_rows / tallest,
            100 * period.test_rows / tallest,
        )
        for place, period in enumerate(periods)
    ]


def heat_rows(contributions: Contributions) -> dict[str, list[HeatCell]]:
    """The features that matter most, each shaded against the largest share of all."""
    shown = dict(list(contributions.shares.items())[:_MOST_FEATURES])
    largest = max(map(max, shown.values())) or 1
    return {
        name: [
            HeatCell(start, share, round(0.04 + 0.96 * share / largest, 3))
            for start, share in zip(contributions.starts, shares, strict=True)
        ]
        for name, shares in shown.items()
    }
