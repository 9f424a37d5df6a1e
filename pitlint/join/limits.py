"""From what the config says about a table to the limits on its rows."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp

from pitlint.config import Table
from pitlint.durations import DAY, Duration
from pitlint.errors import PitlintError
from pitlint.join.plan import OPPOSITE, Late, Limit, Moment, Operator


def columns_in(expressions: Iterable[exp.Expr | None]) -> set[str]:
    trees = (tree for tree in expressions if tree is not None)
    return {column.name.lower() for tree in trees for column in tree.find_all(exp.Column)}


class Knowledge(NamedTuple):
    """What a sample may know of one table."""

    table: Table
    now: Moment
    bound: Operator
    dates: frozenset[str]
    """The table's DATE columns, case-folded."""

    def by_day(self, column: str) -> bool:
        if self.table.grain == "day" and column == self.table.time:
            return True
        return column.lower() in self.dates and self.table.grain != "instant"

    def until(self, column: str, moment: Moment) -> Limit:
        """Happened by `moment`; for a day, is over by then."""
        if self.by_day(column):
            return Limit(column, "<", moment.then("midnight"))
        return Limit(column, self.bound, moment)

    def after(self, column: str, moment: Moment) -> Limit:
        """The opposite of `until`, so that the two neither overlap nor leave a gap."""
        limit = self.until(column, moment)
        return limit._replace(operator=OPPOSITE[limit.operator])

    def past(self, width: Duration | None, offset: Duration) -> tuple[Limit, ...]:
        """[now - offset - width, now - offset], or as many finished days, of the rows known by now."""
        limits, delay = [], Duration.of(self.table.delay)
        if time := self.table.time:
            end = self.now.back(offset)
            if width is not None:
                start = end.back(width)
                limits.append(Limit(time, ">=", start.then("midnight") if self.by_day(time) else start))
            limits.append(self.until(time, end))
            if delay:
                limits.append(self.until(time, self.now.back(delay)))
        if self.table.available_at:
            limits.append(self.until(self.table.available_at, self.now.back(delay)))
        return tuple(limits)

    def future(self, time: str, width: Duration) -> tuple[Limit, ...]:
        return self.after(time, self.now), self.until(time, self.now.then(width))

    def reached(self, time: str, width: Duration) -> Limit:
        end = self.now.then(width)
        return Limit(time, ">=", end.then("midnight").back(DAY) if self.by_day(time) else end)

    def still_valid(self, offset: Duration) -> tuple[Limit, ...]:
        if not self.table.valid_to:
            return ()
        # A version stays in force for as long as its successor cannot be seen.
        lag = max(offset, Duration.of(self.table.delay), key=lambda length: length.most)
        return (self.after(self.table.valid_to, self.now.back(lag))._replace(null_passes=True),)

    def late(self, expressions: Iterable[exp.Expr | None]) -> tuple[Late, ...]:
        """The late columns that the expressions read."""
        read = columns_in(expressions)
        closing = {self.table.valid_to: self.table.valid_to} if self.table.valid_to else {}
        clocks = {c: clock for c, clock in (closing | self.table.known_at).items() if c.lower() in read}
        for column, clock in clocks.items():
            if clock == "never":
                raise PitlintError(f"`{column}` is overwritten in place, so its past values are lost.")
        return tuple(Late(column, self.until(clock, self.now)) for column, clock in clocks.items())
