"""The limits on a feature's rows, read as a window: its two edges, and how far apart they can be."""

from typing import NamedTuple

from pitlint.durations import DAY, HOUR, Duration
from pitlint.join.plan import Limit, Moment, Rows, Step

_CLOCK_CHANGE = 2 * HOUR.seconds


class Range(NamedTuple):
    """In seconds."""

    least: int
    most: int


class Window(NamedTuple):
    lower: Limit | None
    upper: Limit | None
    others: tuple[Limit, ...]
    """Load times, ends of versions, and edges of which the tighter one depends on the date."""

    @classmethod
    def of(cls, rows: Rows) -> "Window":
        on_time = [
            limit for limit in rows.limits if limit.column == rows.source.time and not limit.null_passes
        ]
        lower = next((limit for limit in on_time if not limit.is_upper), None)
        uppers = [limit for limit in on_time if limit.is_upper]
        upper = min(uppers, key=lambda limit: _travel(limit.moment.steps), default=None)
        implied = [limit for limit in uppers if upper and _implies(upper, limit)]
        return cls(lower, upper, tuple(limit for limit in rows.limits if limit not in (lower, *implied)))

    @property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in (self.lower, self.upper, *self.others) if limit)

    @property
    def label(self) -> str:
        """A word for it in the names of columns, such as `7d`."""
        if not (self.lower and self.upper):
            return "all"
        steps = [step for rest in _unshared(self.lower.moment, self.upper.moment) for step in rest]
        lengths = (abs(s) for s in steps if isinstance(s, Duration))
        return "_".join(map(str, lengths)) or "now"


def distance(start: Moment, end: Moment, *, clocks_change: bool = False) -> Range:
    """How far `end` can be after `start`, whatever the sample's time."""
    start_steps, end_steps = _unshared(start, end)
    by_day = start_steps[-1:] == end_steps[-1:] == ("midnight",)
    back, on = (_travel(steps[:-1] if by_day else steps) for steps in (start_steps, end_steps))
    least, most = on.least - back.most, on.most - back.least
    if by_day:
        least, most = least // DAY.seconds * DAY.seconds, -(-most // DAY.seconds) * DAY.seconds
    # Where clocks change, an hour comes or goes in the steps, and so may a midnight.
    slack = 0 if not clocks_change else _CLOCK_CHANGE + DAY.seconds * by_day
    return Range(least - slack, most + slack)


def _implies(tight: Limit, loose: Limit) -> bool:
    return tight.operator == loose.operator and distance(tight.moment, loose.moment).least >= 0


def _unshared(one: Moment, other: Moment) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
    shared = next((i for i, (a, b) in enumerate(zip(one.steps, other.steps, strict=False)) if a != b), None)
    shared = min(len(one.steps), len(other.steps)) if shared is None else shared
    return one.steps[shared:], other.steps[shared:]


def _travel(steps: tuple[Step, ...]) -> Range:
    least = most = 0
    for step in steps:
        if step == "midnight":
            least -= DAY.seconds
        else:
            short, long = sorted((step.months * 28 * DAY.seconds, step.months * 31 * DAY.seconds))
            least, most = least + step.seconds + short, most + step.seconds + long
    return Range(least, most)
