"""Times as SQL: moved, compared across zones, and cut into tiles."""

from typing import NamedTuple

from pitlint.durations import DAY, HOUR, MINUTE, SECOND, Duration
from pitlint.join.emit.schema import data_type, kind_of
from pitlint.join.plan import Step
from pitlint.sql.dialects.spelling import string_literal
from pitlint.sql.dialects.targets import Target

_UNITS = {DAY.seconds: "day", HOUR.seconds: "hour", MINUTE.seconds: "minute", 1: "second"}


class Time(NamedTuple):
    sql: str
    zoned: bool | None
    """None when the type is not known: such a time is written so that either type will do."""
    nanoseconds: bool = False


class Clock:
    def __init__(self, target: Target, timezone: str) -> None:
        self.target, self.forms, self.timezone = target, target.times, timezone
        self.zone = string_literal(timezone, target.name)

    def column(self, sql: str, spelled_type: str) -> Time:
        kind = kind_of(data_type(spelled_type)) if spelled_type else None
        if kind == "date":
            return Time(f"CAST({sql} AS {self.forms.naive_type})", False)
        zoned = {"zoned": True, "naive": False}.get(kind or "")
        return Time(sql if zoned else self.forms.plain.format(x=sql), zoned, spelled_type.endswith("_NS"))

    def moved(self, time: Time, steps: tuple[Step, ...]) -> Time:
        """`time` after the steps of a `Moment`."""
        was_zoned = time.zoned
        for step in steps:
            if step == "midnight":
                time = self._on_the_wall(time)
                time = time._replace(sql=self.forms.midnight.format(x=time.sql))
            elif step.months:
                time = self._shifted(self._on_the_wall(time), step.months, "month")
            else:
                time = self._after_seconds(self.instant(time) if was_zoned else time, step.seconds)
        return self.instant(time) if was_zoned else time

    def beside(self, time: Time, other: Time) -> Time:
        """`time` in a form that can be compared with `other`."""
        return self.instant(time) if other.zoned else time

    def instant(self, time: Time) -> Time:
        if time.zoned is not False:
            return time
        wall = f"CAST({time.sql} AS {self.forms.naive_type})" if time.sql.endswith("AS DATE)") else time.sql
        found = Time(self.forms.instant.format(x=wall, zone=self.zone), True)
        if self.forms.takes_later or self.timezone == "UTC":
            return found
        later = self._after_seconds(found, HOUR.seconds)
        again = self._on_the_wall(later).sql
        return Time(f"CASE WHEN {again} = {wall} THEN {later.sql} ELSE {found.sql} END", True)

    def tile(self, time: Time, seconds: int) -> str:
        """The number of the tile, so many seconds long, that holds a time."""
        if self.forms.days and not time.zoned and seconds % DAY.seconds == 0:
            return self.target.tile.format(
                x=f"{self.forms.days.format(x=time.sql)} / {seconds // DAY.seconds}"
            )
        return self.target.tile.format(x=f"{self.ticks(time)} / {seconds * self.forms.per_second}")

    def seconds_between(self, earlier: Time, later: Time) -> str:
        earlier, later = self.beside(earlier, later), self.beside(later, earlier)
        if self.target.name == "duckdb" and (earlier.nanoseconds or later.nanoseconds):
            return f"(EPOCH_NS({later.sql}) - EPOCH_NS({earlier.sql})) / 1e9"
        ticks = f"CAST({self.ticks(later)} - {self.ticks(earlier)} AS {self.target.double})"
        if self.target.name == "trino":  # Its seconds are floats, good to the microsecond.
            return f"ROUND({ticks}, 6)"
        return ticks if self.forms.per_second == 1 else f"{ticks} / {self.forms.per_second}"

    def ticks(self, time: Time) -> str:
        return (self.forms.zoned_ticks if time.zoned else self.forms.ticks).format(x=time.sql)

    def _on_the_wall(self, time: Time) -> Time:
        return Time(self.forms.wall.format(x=time.sql, zone=self.zone), False) if time.zoned else time

    def _after_seconds(self, time: Time, seconds: int) -> Time:
        # With a zone, an engine's day is 23 or 25 hours long when the clocks change.
        size = next(
            size for size in _UNITS if seconds % size == 0 and (size < DAY.seconds or time.zoned is False)
        )
        return self._shifted(time, seconds // size, _UNITS[size], SECOND.times(seconds))

    def _shifted(self, time: Time, count: int, unit: str, length: Duration | None = None) -> Time:
        form = (time.zoned and self.forms.zoned_shift) or self.forms.shift
        sql = form.format(
            x=time.sql,
            sign="-" if count < 0 else "+",
            count=abs(count),
            signed=count,
            unit=unit,
            UNIT=unit.upper(),
            micros=length and abs(length.seconds) * 10**6,
        )
        return time._replace(sql=sql)
