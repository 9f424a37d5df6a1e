"""Window functions that reach later rows."""

import re

from sqlglot import exp

from pitlint.rewrite import samples
from pitlint.rewrite.case import Case
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.routes import level_of
from pitlint.rewrite.syntax import lineage, windows
from pitlint.sql import spelling
from pitlint.sql.functions import aggregate_name
from pitlint.sql.script import Span
from pitlint.timeline.needs import Reason
from pitlint.timeline.terms import ONE_SECOND, SECOND, Offset

_NUMERIC_RANGES = ("bigquery", "sqlite", "hive")
_NO_RANGES = ("tsql", "redshift", "maxcompute")
_FRAME = re.compile(r"(?is)(rows|range|groups)\s+between\s+(.+?)\s+and\s+(.+?(?:preceding|following|row))\b")


def leaky_window(case: Case) -> exp.Window | None:
    """The window to rewrite, if the leak is one of its frame and not of the rows that it is given."""
    step = case.leak.timings[0].need.step
    window = step.site.node if step else None
    if step is None or not isinstance(window, exp.Window) or level_of(case.route, window) is None:
        return None
    if _looks_ahead(case.draft, window) or isinstance(window.this, exp.Lag | exp.Lead):
        return window
    select, item = case.route[level_of(case.route, window) or 0]
    outline = case.draft.outline
    is_over_samples = item is not None and samples.own_sample(outline, select) is item
    is_regrouped = case.leak.timings[0].need.regrouped and samples.own_sample(outline, select) is not None
    return window if (is_over_samples or is_regrouped) and not step.anchored else None


def _looks_ahead(draft: Draft, window: exp.Window) -> bool:
    """Whether its frame runs a given distance past the current row."""
    spec = _definition(window).args.get("spec")
    return bool(spec and re.search(r"(?i)(?<!unbounded)\s+following", draft.script.written(spec)))


def _definition(window: exp.Window) -> exp.Window:
    """The named window that `OVER w` stands for, or else the window itself."""
    name, select = window.args.get("alias"), window.parent_select
    if name is None or select is None or window.args.get("order") or window.args.get("spec"):
        return window
    named = (one for one in select.args.get("windows") or () if one.name.lower() == name.name.lower())
    return next(named, window)


def cut_frame(case: Case, window: exp.Window) -> None:
    draft = case.draft
    call = window.this.this if isinstance(window.this, exp.Filter | exp.IgnoreNulls) else window.this
    if not aggregate_name(call) and not isinstance(call, exp.FirstValue | exp.LastValue | exp.NthValue):
        raise NoFixError(
            f"`{draft.script.written(call)}` has no frame to cut, and which earlier rows were meant is unclear."
        )
    if case.leak.timings[0].need.origin.reason is Reason.LABEL:
        shown = list(lineage(window, window.parent_select or window))[-1]
        for each in windows(shown):
            _wait_for_labels(case, each)
        return
    definition = _definition(window)
    order = definition.args.get("order")
    step = case.leak.timings[0].need.step
    if order is None:
        draft.insert(*_closing(draft, definition, f"ORDER BY {_time(case, window)}"))
    elif step and step.order and step.order.timely:
        _cut_edge(draft, definition, bool(order.expressions[0].args.get("desc")))
    else:
        raise NoFixError("The window is ordered by something other than time.")


def _time(case: Case, window: exp.Window) -> str:
    select, draft = window.parent_select, case.draft
    sample = samples.own_sample(draft.outline, select) if select else None
    if sample is None:
        raise NoFixError("The window's rows carry no sample time to order them by.")
    name = samples.time_column(draft, sample)
    samples.make_available(draft, sample, name, window)
    return draft.column(sample, name, may_be_bare=True)


def _closing(draft: Draft, window: exp.Window, sql: str) -> tuple[int, str]:
    """Where the last clause of a window goes, with the space that it needs."""
    if spec := window.args.get("spec"):
        raise NoFixError(f"`{draft.script.written(spec)}` has no order to count in.")
    last = draft.word_before(draft.script.span(window).end - 1)
    return last.end, sql if draft.script.text[last.start : last.end] == "(" else f" {sql}"


def _frame(draft: Draft, window: exp.Window) -> re.Match[str] | None:
    spec = window.args.get("spec")
    return _FRAME.match(draft.script.text, *draft.script.span(spec)) if spec else None


def _cut_edge(draft: Draft, window: exp.Window, is_descending: bool) -> None:
    frame = _frame(draft, window)
    past, future, side = (3, 2, "following") if is_descending else (2, 3, "preceding")
    if frame is None or not frame[past].lower().endswith(side):
        raise NoFixError("The frame holds no earlier row, so cutting it at the sample time would empty it.")
    draft.edit(Span(*frame.span(future)), "CURRENT ROW")


def _wait_for_labels(case: Case, window: exp.Window) -> None:
    """End a frame at the last sample whose label is known."""
    draft, definition = case.draft, _definition(window)
    if draft.dialect in _NO_RANGES:
        raise NoFixError(f"{draft.dialect} has no frames over a length of time. Use a self-join.")
    delay = max(Offset.parse(draft.analysis.config.samples.label_delay), ONE_SECOND, key=lambda o: o.most)
    order, spec = definition.args.get("order"), definition.args.get("spec")
    frame = _frame(draft, definition)
    start = frame[2] if frame else " ".join(draft.script.written(spec).split()[1:]) if spec else ""
    is_whole_past = not start or start.lower().startswith("unbounded")
    is_range = spec is not None and spec.text("kind").upper() == "RANGE" and "preceding" in start.lower()
    if (order and order.expressions[0].args.get("desc")) or not (is_whole_past or is_range):
        raise NoFixError("The frame counts rows, and how many of those have a known label varies.")
    time = _time(case, window)
    if draft.dialect in _NUMERIC_RANGES:
        key = draft.script.written(order.expressions[0]) if order and not is_whole_past else None
        time, end = key or spelling.to_epoch(time, draft.dialect), str(delay.most // SECOND)
    else:
        end = _interval(delay, draft.dialect)
    keys = ", ".join(map(draft.script.written, definition.args.get("partition_by") or ()))
    start = "UNBOUNDED PRECEDING" if is_whole_past else start
    clauses = f"ORDER BY {time} RANGE BETWEEN {start} AND {end} PRECEDING"
    if definition is not window:
        draft.replace(window.args["alias"], f"({f'PARTITION BY {keys} ' if keys else ''}{clauses})")
    elif order:
        draft.edit(Span(draft.script.span(order).start, draft.script.span(spec or order).end), clauses)
    else:
        draft.insert(*_closing(draft, window, clauses))


def _interval(length: Offset, dialect: str) -> str:
    like = "postgres" if dialect == "snowflake" else dialect
    return spelling.shift("_", length.duration(), 1, like).removeprefix("_ + ")
