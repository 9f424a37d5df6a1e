"""Lengths of time as users write them: 90s, 30m, 12h, 7d, 2w, 6mo, 1y."""

import re
from typing import NamedTuple

from pitlint.errors import PitlintError

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
SECONDS_IN = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
MONTHS_IN = {"y": 12, "mo": 1}
_SPELLING = re.compile(r"([0-9]{1,12}) ?(mo|[smhdwy])")
_LONGEST_YEARS = 1000


class Duration(NamedTuple):
    """Calendar months or fixed seconds. A month is not a number of seconds, so the two stay apart."""

    seconds: int = 0
    months: int = 0

    @classmethod
    def parse(cls, text: str) -> "Duration":
        # Not case-folded: 6M means months to some people and minutes to others.
        match = _SPELLING.fullmatch(text.strip())
        if not match:
            raise PitlintError(f"`{text}` is not a duration. Write it like 90s, 30m, 12h, 7d, 2w, 6mo or 1y.")
        count, unit = int(match[1]), match[2]
        duration = cls(count * SECONDS_IN.get(unit, 0), count * MONTHS_IN.get(unit, 0))
        if duration.longest > _LONGEST_YEARS * 372 * DAY:
            raise PitlintError(f"`{text}` is longer than the limit of {_LONGEST_YEARS} years.")
        return duration

    @classmethod
    def of(cls, text: str | None) -> "Duration":
        """A setting that was left out is no time at all."""
        return cls.parse(text) if text else cls()

    @property
    def longest(self) -> int:
        """The most seconds that it can span."""
        return self.seconds + self.months * 31 * DAY

    def __bool__(self) -> bool:
        return bool(self.seconds or self.months)

    def __str__(self) -> str:
        months = f"{self.months // 12}y" if self.months % 12 == 0 else f"{self.months}mo"
        unit = next(unit for unit in "dhms" if self.seconds % SECONDS_IN[unit] == 0)
        seconds = f"{self.seconds // SECONDS_IN[unit]}{unit}"
        if self.months and self.seconds:
            return f"{months} {seconds}"
        return months if self.months else seconds
