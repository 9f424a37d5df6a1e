"""Windows as people read them.

A round bracket leaves its end out.

    SELECT o.amount, u.city, now() AS today FROM samples s JOIN users u USING (user_id)
    JOIN orders o ON o.user_id = s.user_id AND o.ts > s.ts - INTERVAL 1 MONTH AND o.ts <= s.ts
    -- amount: orders (t-1mo, t]
    -- city: users (static)
    -- today: the wall clock
"""

from pitlint.durations import DAY, SECOND, Duration
from pitlint.findings import ColumnWindow
from pitlint.timeline.algebra.dependencies import Reason
from pitlint.timeline.algebra.facts import Bound
from pitlint.timeline.algebra.relations import Column
from pitlint.timeline.algebra.terms import CLOCK, ORIGIN, UNKNOWN_DAYS, literal_text
from pitlint.timeline.verdict import Timing, Verdict


def column_name(column: Column) -> str:
    """An unnamed column goes by its text."""
    if column.shown or column.site is None:
        return column.shown
    return " ".join(column.site.script.written(column.site.node).split())


def column_windows(verdict: Verdict) -> list[ColumnWindow]:
    windows = []
    for column in verdict.columns:
        timings = [verdict.timing(dep) for dep in column.value.deps]
        found = sorted({text for timing in timings if (text := _described(timing))})
        own = [
            f"{stored.read.name} (the sample's row)"
            for stored in column.value.lineage
            if stored.read.is_samples
        ]
        static = [f"{stored.read.name} (static)" for stored in column.value.lineage]
        windows.append(
            ColumnWindow(column_name(column), tuple(found or own[:1] or static[:1]), verdict.result.name)
        )
    return windows


def _described(timing: Timing) -> str | None:
    dep = timing.dep
    read, reason = dep.origin.read, dep.origin.reason
    if reason is Reason.CLOCK:
        return "the wall clock"
    if (
        read is None
        or (read.is_samples and not dep.is_aggregated and timing.in_time)
        or (dep.needs_first_row and timing.in_time)
    ):
        return None
    if reason is Reason.SNAPSHOT:
        return f"{read.name} (snapshot)"
    if reason is Reason.LABEL and not dep.is_aggregated:
        return None
    return f"{read.name}{'' if reason is Reason.ROW else f'.{dep.origin.column}'} {window_text(timing)}"


def window_text(timing: Timing) -> str:
    start, end = (bound if bound and not bound.literal else None for bound in (timing.start, timing.end))
    opens, closes = start or timing.fixed_start or timing.start, end or timing.fixed_end or timing.end
    left = "(" if opens is None or opens.offset.nanos % SECOND.nanos == 1 else "["
    right = ")" if closes is None or closes.offset.nanos % SECOND.nanos == SECOND.nanos - 1 else "]"
    first = _edge(opens, opens is not timing.fixed_start) if opens else "-inf"
    last = _edge(closes, closes is not timing.fixed_end) if closes else "+inf"
    return f"{left}{first}, {last}{right}"


def _edge(bound: Bound, is_relative: bool) -> str:
    if bound.var is ORIGIN and not is_relative:
        return literal_text(bound.offset)
    base = "t" if is_relative else "now" if bound.var is CLOCK else bound.var.name or "a fixed time"
    return base + signed(bound.offset)


def signed(offset: Duration) -> str:
    if not offset.rounded():
        return ""
    if abs(offset.most) > UNKNOWN_DAYS * DAY.nanos // 2:
        return "+?" if offset.most > 0 else "-?"
    months, rest = Duration(offset.months), Duration(nanos=offset.nanos)
    return "".join(
        f"{'+' if part.most > 0 else '-'}{part.rounded()}" for part in (months, rest) if part.rounded()
    )
