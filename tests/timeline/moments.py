"""Concrete times, and the calendar arithmetic that the solver's bounds are held against."""

from calendar import monthrange
from datetime import datetime, timedelta

from pitlint.durations import DAY, HOUR, MONTH, WEEK

QUARTER = MONTH.times(3)
# The ends of long and short months, in a leap year and a common one.
LANDMARKS = [datetime(year, month, 1) for year in (2023, 2024) for month in (1, 2, 3, 4, 5)]
TIMES_OF_DAY = [timedelta(seconds=seconds) for seconds in (0, 0, 0, 1e-6, 3600, 45_000, 86_399.999999)]


def moment_near(rng, landmark):
    """Close to the start of this month or of one beside it, so that ties and near misses are common."""
    start = shifted(landmark, MONTH.times(rng.choice([-1, 0, 0, 0, 1])))
    return start + timedelta(days=rng.randint(-4, 3)) + rng.choice(TIMES_OF_DAY)


def shifted(moment, offset):
    """As SQL adds an interval: months first, stopping at the month's last day, then the rest."""
    year, month = divmod(moment.year * 12 + moment.month - 1 + offset.months, 12)
    day = min(moment.day, monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day) + timedelta(microseconds=offset.nanos // 1000)


def truncated(moment, grain):
    midnight = datetime(moment.year, moment.month, moment.day)
    return {
        HOUR: midnight.replace(hour=moment.hour),
        DAY: midnight,
        WEEK: midnight - timedelta(days=moment.weekday()),
        MONTH: midnight.replace(day=1),
        QUARTER: midnight.replace(month=(moment.month - 1) // 3 * 3 + 1, day=1),
    }[grain]


def nanos(span):
    return span // timedelta(microseconds=1) * 1000


def holds(row, low, high, offset, slack=0):
    """What an edge promises of a row, which maps variables to times or None."""
    if row[low] is None:
        return True
    return row[high] is not None and nanos(row[low] - row[high]) <= offset.most + slack
