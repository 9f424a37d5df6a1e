"""Times as `variable + offset`, which is all that the analysis knows about any of them."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from pitlint.durations import Duration

SECOND = 10**9
DAY = 86_400 * SECOND
UNKNOWN_DAYS = 10**6
"""How far a shift by an unknown amount is taken to reach."""
_EPOCH = datetime(1970, 1, 1)


class Offset(NamedTuple):
    """Calendar months and nanoseconds. A strict `<` is a `<=` that ends one nanosecond sooner."""

    months: int = 0
    nanos: int = 0

    @classmethod
    def parse(cls, text: str | None) -> Offset:
        duration = Duration.of(text)
        return cls(duration.months, duration.seconds * SECOND)

    def plus(self, other: Offset) -> Offset:
        if other == NONE:
            return self
        return Offset(self.months + other.months, self.nanos + other.nanos)

    def minus(self, other: Offset) -> Offset:
        return Offset(self.months - other.months, self.nanos - other.nanos)

    def times(self, factor: float) -> Offset:
        months = int(self.months * factor)
        rest = (self.months * factor - months) * 30 * DAY
        whole = factor == int(factor)
        return Offset(months, self.nanos * int(factor) if whole else round(self.nanos * factor + rest))

    @property
    def most(self) -> int:
        """The largest number of nanoseconds that it can come to, on any date."""
        if not self.months:
            return self.nanos
        years, months = divmod(abs(self.months), 12)
        days = years * 366 + months * 31 if self.months > 0 else -(years * 365 + months * 28)
        return self.nanos + days * DAY

    def duration(self) -> Duration:
        """Its size to the nearest second, whichever way it points."""
        return Duration(abs(round(self.nanos / SECOND)), abs(self.months))


NONE = Offset()
TICK = Offset(nanos=1)
ONE_SECOND = Offset(nanos=SECOND)
ONE_DAY = Offset(nanos=DAY)
UNITS = {
    "nanosecond": TICK,
    "microsecond": Offset(nanos=10**3),
    "millisecond": Offset(nanos=10**6),
    "second": ONE_SECOND,
    "minute": ONE_SECOND.times(60),
    "hour": ONE_SECOND.times(3600),
    "day": ONE_DAY,
    "week": ONE_DAY.times(7),
    "month": Offset(months=1),
    "quarter": Offset(months=3),
    "year": Offset(months=12),
}


class Var:
    """One value in one row. Two variables are the same only if they are the same object."""

    __slots__ = ("anchor", "fixed", "grain", "horizon", "late", "name", "source", "timely")

    def __init__(
        self,
        name: str = "",
        *,
        timely: bool = False,
        grain: Offset | None = None,
        source: Var | None = None,
        fixed: bool = False,
        late: bool = False,
        horizon: bool = False,
    ) -> None:
        self.name = name
        self.timely = timely
        """It is known, or looks, to hold a time."""
        self.grain = grain
        """Its values fall on the start of such a period."""
        self.source = source
        """The variable that it truncates."""
        self.fixed = fixed
        """It is the same in every row of the run: a parameter, the clock."""
        self.late = late
        """It reads NULL for a while after its row exists."""
        self.horizon = horizon
        """No row comes after it: the clock, or the latest time in a table."""
        self.anchor = False
        """It is a sample's time."""

    @property
    def root(self) -> Var:
        return self.source.root if self.source else self

    def twin(self, source: Var | None) -> Var:
        twin = Var(
            self.name,
            timely=self.timely,
            grain=self.grain,
            source=source,
            late=self.late,
            horizon=self.horizon,
        )
        twin.anchor = self.anchor
        return twin

    def __repr__(self) -> str:
        return f"<{self.name or 'value'} {id(self) % 9973}>"


ORIGIN = Var("1970-01-01", timely=True, grain=ONE_DAY, fixed=True)
"""A literal time is an offset from here."""
NEVER = Var("never", fixed=True)
"""A bound that only rows which don't exist can meet."""
CLOCK = Var("now", timely=True, fixed=True, horizon=True)


class Term(NamedTuple):
    """`var + offset`, or the span `var - minus + offset`."""

    var: Var
    offset: Offset = NONE
    unit: Offset | None = None
    """What adding 1 to the expression adds, when that is known."""
    minus: Var | None = None
    rounded: bool = False
    """A span that was cut to whole units."""

    def shifted(self, offset: Offset) -> Term:
        return self._replace(offset=self.offset.plus(offset))

    @property
    def is_far_future(self) -> bool:
        return self.var is ORIGIN and self.offset.most >= _FAR_FUTURE

    @property
    def is_far_past(self) -> bool:
        return self.var is ORIGIN and self.offset.most <= 366 * DAY


def literal_term(moment: datetime) -> Term:
    return Term(ORIGIN, Offset(nanos=(moment - _EPOCH) // timedelta(microseconds=1) * 1000))


def literal_text(offset: Offset) -> str:
    """A literal time as people write it."""
    try:
        moment = _EPOCH + timedelta(seconds=round(offset.most / SECOND))
    except OverflowError:
        return "a far date"
    return str(moment).removesuffix(" 00:00:00")


_FAR_FUTURE = literal_term(datetime(2090, 1, 1)).offset.nanos
