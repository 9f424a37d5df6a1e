"""Times that are stored as numbers or text, which a new bound has to compare as the author does.

  SELECT s.sample_id, COUNT(dt) FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id
  AND o.dt >= epoch(s.event_time) - 86400
+ AND o.dt <= EPOCH(s.event_time)
  GROUP BY 1
"""

from msgspec.structs import replace
from sqlglot import exp

from pitlint.availability import Stamp
from pitlint.durations import SECOND, Duration
from pitlint.rewrite.anchoring.sample_time import SampleTime
from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.query.outline import Item
from pitlint.sql.dates import readings
from pitlint.sql.dates.meaning import read_time
from pitlint.sql.dialects import spelling

_COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_SECONDS_DIGITS = 10


def is_compact(value: exp.Expr) -> bool:
    """Whether a date is written 20250131."""
    value = value.unnest()
    return isinstance(value, exp.Literal) and len(value.name) == len("yyyymmdd") and value.name.isdecimal()


def as_epoch(time: SampleTime, example: exp.Expr, *, is_one_already: bool = False) -> SampleTime:
    """The time as a number of seconds, or of the finer unit that the length of `example` shows."""
    scale = 1000 ** max((len(example.name) - _SECONDS_DIGITS + 1) // 3, 0) if example.is_int else 1
    unit = Duration(nanos=SECOND.nanos // scale)
    if is_one_already:
        return replace(time, unit=unit)
    epoch = spelling.to_epoch(time.at(), time.dialect) + f" * {scale}" * (scale > 1)
    return SampleTime(epoch, time.dialect, unit=unit)


def is_like_sample_time(draft: Draft, name: str) -> bool:
    """Two columns of one name are spelled alike; otherwise the sample time is taken for a timestamp."""
    anchor = draft.analysis.anchor
    return name.lower() == (anchor.time or "").lower() or (anchor.cutoff or "").isdecimal()


def known_condition(draft: Draft, item: Item, name: str, stamp: Stamp, time: SampleTime) -> str:
    """`column <= time`, with either side converted as it is elsewhere in the query."""
    column = draft.column(item, name, may_be_bare=True)
    if time.unit or is_like_sample_time(draft, name):
        return time.known(column, stamp)
    for use in draft.outline.columns_by_name.get(name.lower(), ()):
        parent = use.parent
        if parent is None or item not in draft.outline.owners(use):
            continue
        reading = read_time(parent, draft.dialect)
        if isinstance(reading, readings.FromCount) or _makes_a_time(parent, reading):
            return time.known(draft.script.written(parent), stamp)
        for other in parent.iter_expressions() if isinstance(parent, _COMPARISONS) else ():
            if is_compact(other):
                day = time.before(stamp.lag).day()
                return f"{column} < {spelling.to_yyyymmdd(day, draft.dialect, other.is_number)}"
            if _is_epoch(other, draft.dialect) and not stamp.whole_day:
                return as_epoch(time, other).known(column, stamp)
    return time.known(column, stamp)


def _makes_a_time(call: exp.Expr, reading: readings.Reading | None) -> bool:
    """Such as `strptime(day, '%d/%m/%Y')`, or DuckDB's `epoch_ms(number)` compared with a timestamp."""
    name = call.name.lower() if isinstance(call, exp.Anonymous) and reading else ""
    if name == "epoch_ms" and isinstance(call.parent, _COMPARISONS):
        return call.parent.find(exp.Interval) is not None
    return any(word in name for word in ("strptime", "parse", "to_timestamp", "str_to"))


def _is_epoch(value: exp.Expr, dialect: str) -> bool:
    while isinstance(value, exp.Add | exp.Sub | exp.Paren):
        value = value.this
    reading = read_time(value, dialect)
    is_counted = isinstance(reading, readings.Count) and reading.unit == "second"
    return is_counted or (value.is_int and len(value.name) >= _SECONDS_DIGITS)
