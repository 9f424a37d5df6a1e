"""Times as SQL: moved, compared across zones, and cut into tiles."""

from typing import NamedTuple

from pitlint.durations import DAY, HOUR
from pitlint.join.emit.schema import data_type, kind_of
from pitlint.join.plan import Step
from pitlint.sql.dialects.registry import DIALECTS
from pitlint.sql.dialects.spelling import in_largest_unit, shifted, string_literal
from pitlint.sql.dialects.writing import Target


class TimeSql(NamedTuple):
    sql: str
    zoned: bool | None
    """None when the type is not known: such a time is written so that either type will do."""
    nanoseconds: bool = False


class Clock:
    def __init__(self, target: Target, timezone: str) -> None:
        self.target, self.forms, self.timezone = target, target.times, timezone
        self.zone = string_literal(timezone, target.name)

    def column(self, sql: str, spelled_type: str) -> TimeSql:
        kind = kind_of(data_type(spelled_type)) if spelled_type else None
        if kind == "date":
            return TimeSql(f"CAST({sql} AS {self.forms.naive_type})", False)
        zoned = {"zoned": True, "naive": False}.get(kind or "")
        return TimeSql(sql if zoned else self.forms.plain.format(x=sql), zoned, spelled_type.endswith("_NS"))

    def moved(self, time: TimeSql, steps: tuple[Step, ...]) -> TimeSql:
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

    def beside(self, time: TimeSql, other: TimeSql) -> TimeSql:
        """`time` in a form that can be compared with `other`."""
        return self.instant(time) if other.zoned else time

    def share_ticks(self, one: TimeSql, other: TimeSql) -> bool:
        """False if one may have a zone and the other none: only a comparison brings those to one scale."""
        return self.timezone == "UTC" or bool(self.forms.zoned_ticks) or None not in (one.zoned, other.zoned)

    def instant(self, time: TimeSql) -> TimeSql:
        if time.zoned is not False:
            return time
        wall = f"CAST({time.sql} AS {self.forms.naive_type})" if time.sql.endswith("AS DATE)") else time.sql
        found = TimeSql(self.forms.instant.format(x=wall, zone=self.zone), True)
        if self.forms.takes_later or self.timezone == "UTC":
            return found
        later = self._after_seconds(found, HOUR.seconds)
        again = self._on_the_wall(later).sql
        return TimeSql(f"CASE WHEN {again} = {wall} THEN {later.sql} ELSE {found.sql} END", True)

    def tile(self, time: TimeSql, seconds: int) -> str:
        """The number of the tile, so many seconds long, that holds a time."""
        if self.forms.days and not time.zoned and seconds % DAY.seconds == 0:
            return self.target.tile.format(
                x=f"{self.forms.days.format(x=time.sql)} / {seconds // DAY.seconds}"
            )
        return self.target.tile.format(x=f"{self.ticks(time)} / {seconds * self.forms.per_second}")

    def seconds_between(self, earlier: TimeSql, later: TimeSql) -> str:
        earlier, later = self.beside(earlier, later), self.beside(later, earlier)
        if not self.share_ticks(earlier, later):
            # A CASE gives each the type that the two have in common.
            earlier, later = (
                one._replace(sql=f"CASE WHEN TRUE THEN {one.sql} ELSE {other.sql} END")
                for one, other in ((earlier, later), (later, earlier))
            )
        if (finer := self.forms.nanoseconds) and (earlier.nanoseconds or later.nanoseconds):
            return f"({finer.format(x=later.sql)} - {finer.format(x=earlier.sql)}) / 1e9"
        ticks = f"CAST({self.ticks(later)} - {self.ticks(earlier)} AS {self.target.double})"
        if self.forms.ticks_are_floats:  # They are good to the microsecond.
            return f"ROUND({ticks}, 6)"
        return ticks if self.forms.per_second == 1 else f"{ticks} / {self.forms.per_second}"

    def ticks(self, time: TimeSql) -> str:
        return ((time.zoned and self.forms.zoned_ticks) or self.forms.ticks).format(x=time.sql)

    def _on_the_wall(self, time: TimeSql) -> TimeSql:
        return TimeSql(self.forms.wall.format(x=time.sql, zone=self.zone), False) if time.zoned else time

    def _after_seconds(self, time: TimeSql, seconds: int) -> TimeSql:
        # With a zone, an engine's day is 23 or 25 hours long when the clocks change.
        count, unit = in_largest_unit(seconds, days=time.zoned is False)
        return self._shifted(time, count, unit, abs(seconds) * 10**6)

    def _shifted(self, time: TimeSql, count: int, unit: str, micros: int | None = None) -> TimeSql:
        dialect = self.target.name
        form = (time.zoned and self.forms.zoned_shift) or self.forms.naive_shift
        form = form or DIALECTS[dialect].spelling.shift
        return time._replace(sql=shifted(form, time.sql, count, abs(count), unit, dialect, micros=micros))
