"""The sample time as SQL, and the conditions that are built on it."""

from msgspec import Struct
from sqlglot import exp

from pitlint import names
from pitlint.availability import Stamp, prediction_offset
from pitlint.durations import DAY, HOUR, SECOND, UNITS, ZERO, Duration
from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.sql.dates.meaning import parse_moment
from pitlint.sql.dialects import spelling
from pitlint.sql.dialects.registry import DIALECTS, grammar
from pitlint.sql.structure import is_grouped
from pitlint.timeline.scalars.parameters import bare_name


class Time(Struct, frozen=True):
    sql: str
    dialect: str
    offset: Duration = ZERO
    """How long after `sql` the prediction is made."""
    is_untyped: bool = False
    unit: Duration | None = None
    """What 1 stands for, if the time is a number."""

    def at(self, offset: Duration = ZERO) -> str:
        """The prediction time, moved by an offset."""
        months, nanos = self.offset.plus(offset)
        if not months and not nanos:
            return self.sql
        if self.unit:
            amount = round((nanos + months * 30 * DAY.seconds * SECOND.nanos) / self.unit.nanos)
            return f"{self.sql} {'-' if amount < 0 else '+'} {abs(amount)}"
        sql = spelling.shift(self._typed, Duration(months=abs(months)), -1 if months < 0 else 1, self.dialect)
        for seconds in _round_parts(round(nanos / SECOND.nanos)):
            sql = spelling.shift(sql, SECOND.times(abs(seconds)), -1 if seconds < 0 else 1, self.dialect)
        return sql

    def day(self, days: int = 0, offset: Duration = ZERO) -> str:
        """The date of `at(offset)`, moved by some days."""
        if self.unit:
            raise NoFixError("The sample time is a number, and the rewrite needs its date.")
        return spelling.shift_days(spelling.to_date(self.at(offset), self.dialect), days, self.dialect)

    def limit(self, stamp: Stamp) -> str:
        """What a stamp's column is held against."""
        return self.day(0, -stamp.lag) if stamp.whole_day else self.at(-stamp.lag)

    def knows(self, column: str, stamp: Stamp) -> str:
        return f"{column} {stamp.operator} {self.limit(stamp)}"

    def awaits(self, column: str, stamp: Stamp) -> str:
        return f"{column} {'>=' if stamp.operator == '<' else '>'} {self.limit(stamp)}"

    def from_yyyymmdd(self) -> "Time":
        """The same time, if `sql` spells it like 20250131."""
        text = exp.cast(exp.var(self.sql), "text")
        date = exp.StrToDate(this=text, format=exp.Literal.string("%Y%m%d")).sql(grammar(self.dialect))
        return Time(date, self.dialect, self.offset)

    @property
    def _typed(self) -> str:
        needs_cast = self.is_untyped and not DIALECTS[self.dialect].queries.infers_types
        return f"CAST({self.sql} AS TIMESTAMP)" if needs_cast else self.sql


def _round_parts(seconds: int) -> list[int]:
    """A window up to 23:59:59 reads better as whole days less a second."""
    days = round(seconds / DAY.seconds) * DAY.seconds
    return [days, seconds - days] if days and abs(seconds - days) == 1 else [seconds]


def as_time(draft: Draft, sql: str, *, is_untyped: bool = False) -> Time:
    offset = prediction_offset(draft.analysis.config)
    return Time(sql, draft.dialect, offset, is_untyped, _unit_of_number(draft))


def _unit_of_number(draft: Draft) -> Duration | None:
    """Seconds or milliseconds, if the SQL treats the sample time as an epoch number."""
    name = (draft.analysis.anchor.time or "").lower()
    for column in draft.outline.columns_by_name.get(name, ()):
        operands = (
            column.parent.iter_expressions() if isinstance(column.parent, exp.Binary | exp.Between) else ()
        )
        plain = (part for part in operands if not part.find(exp.Interval, exp.Func))
        numbers = [int(one.name) for part in plain for one in part.find_all(exp.Literal) if one.is_int]
        # Smaller numbers may be days, and those of eight digits dates.
        if any(HOUR.seconds <= number < 10**7 or number >= 10**8 for number in numbers):
            return UNITS["millisecond" if max(numbers) > 10**11 else "second"]
    return SECOND if names.is_epoch(name) else None


def cutoff_time(draft: Draft, select: exp.Select) -> Time:
    """The one prediction time of a run, as `select` can name it."""
    anchor, script = draft.analysis.anchor, draft.script
    cutoff = anchor.cutoff or anchor.time or ""
    if cutoff.isdecimal():
        return Time(cutoff, draft.dialect, unit=None if parse_moment(cutoff) else SECOND)
    if moment := parse_moment(cutoff):
        if draft.queries.compares_times_with_text:
            return as_time(draft, spelling.string_literal(cutoff, draft.dialect), is_untyped=True)
        return as_time(draft, f"TIMESTAMP '{moment.value}'")
    name = bare_name(cutoff)
    if not name.strip("?").strip("0123456789") or cutoff == "%s":
        raise NoFixError(
            "One more positional parameter would shift the others. Name it: --cutoff :event_time."
        )
    parameters = (
        node for tree in script.statements for node in tree.find_all(exp.Placeholder, exp.Parameter)
    )
    if same := next((node for node in parameters if bare_name(node.name) == name), None):
        return as_time(draft, script.written(same), is_untyped=True)
    if name != cutoff.lower():
        return as_time(draft, f"'{cutoff}'" if "{" in cutoff else cutoff, is_untyped=True)
    column = _cutoff_column(draft, select, name)
    parameter = DIALECTS[draft.dialect].spelling.parameter.format(name=cutoff)
    return as_time(draft, column or parameter, is_untyped=not column)


def _cutoff_column(draft: Draft, select: exp.Select, name: str) -> str | None:
    """The cutoff, if it is a column of a one-row CTE or table."""
    outline, script = draft.outline, draft.script
    holders = [
        item for one in outline.selects for item in outline.items(one) if name in outline.columns(item)
    ]
    samples = draft.analysis.config.samples.table
    if own := [item for item in holders if item.select is select and not is_grouped(select)]:
        return draft.column(own[0], name)
    for item in holders:
        body = outline.body(item)
        if body and isinstance(item.node, exp.Table) and script.span(body).end <= script.span(select).start:
            distinct = "DISTINCT " if body.args.get("from_") else ""
            return f"(SELECT {distinct}{draft.name(name)} FROM {draft.table_text(item)})"
    if holders:
        raise NoFixError(f"`{name}` is defined after this query, or where it can't be read.")
    return f"(SELECT {draft.name(name)} FROM {samples})" if samples and draft.analysis.reads_samples else None
