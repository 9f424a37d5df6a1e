"""Choosing the rewrite for a leak."""

from pitlint.checks import rules
from pitlint.checks.leaks import Leak
from pitlint.rewrite import late_columns
from pitlint.rewrite.bounds import bound_rows
from pitlint.rewrite.case import Case, PreparedError
from pitlint.rewrite.clock import replace_clock
from pitlint.rewrite.draft import Draft
from pitlint.rewrite.edits import Edit, NoFixError
from pitlint.rewrite.fixed_windows import slide_window
from pitlint.rewrite.frames import cut_frame, leaky_window
from pitlint.rewrite.outline import Outline
from pitlint.rewrite.routes import Hop, routes
from pitlint.rewrite.style import Style
from pitlint.sql.script import Script, Span
from pitlint.timeline.needs import Reason
from pitlint.timeline.relations import Column
from pitlint.timeline.verdict import Timing

_UNCLEAR = {
    rules.SNAPSHOT_TABLE: "The table keeps no history, so no query can read it as it was.",
    rules.LABEL_IN_FEATURE: "The feature is computed from the label, and only you know what it should be.",
    rules.FORWARD_ASOF: "The join looks forward on purpose or by a slip, and only you know which.",
    rules.FUTURE_SAMPLE_FILTER: "A bound here would change which samples there are.",
    rules.UNDATED_TABLE: "Nothing says when the table's rows became known.",
    rules.NO_SAMPLE_TIME: "There is no sample time. Give --samples and --time, or --cutoff.",
    rules.UNCHECKED_QUERY: "This part could not be checked.",
}


def objection(leak: Leak) -> str | None:
    """Why the author's intent can't be known, if it can't."""
    if leak.rule in _UNCLEAR:
        return _UNCLEAR[leak.rule]
    if leak.verdict.time is None:
        return _UNCLEAR[rules.NO_SAMPLE_TIME]
    if leak.rule is not rules.FIXED_WINDOW and all(map(starts_too_late, leak.timings)):
        return "The window starts after the last known row, so cutting it would leave it empty."
    return None


def starts_too_late(timing: Timing) -> bool:
    start, need = timing.start, timing.need
    if start is None or start.literal or need.origin.reason not in (Reason.ROW, Reason.LOAD, Reason.LABEL):
        return False
    return start.site is not None and start.offset.plus(need.origin.lag).most >= 0


def next_step(outline: Outline, style: Style, leak: Leak, protected: list[Column]) -> list[Edit]:
    """The edits that repair a leak, or that have to come before those."""
    refusals = []
    for route in routes(outline, _origin(outline, leak), {column.name for column in leak.columns}):
        draft = Draft(outline, style)
        try:
            _repair(Case(draft, leak, route, protected))
        except PreparedError:
            pass
        except NoFixError as refusal:
            refusals.append(refusal)
            continue
        if draft.edits:
            _check_editable(outline.script, draft.edits)
            return draft.edits
    raise refusals[0] if refusals else NoFixError("pitlint has no rewrite for SQL of this shape.")


def _origin(outline: Outline, leak: Leak) -> Hop:
    site = leak.read.site if leak.read else leak.timings[0].need.origin.site
    steps = [timing.need.step for timing in leak.timings if timing.need.step]
    if site.script is not outline.script:
        is_here = leak.read and all(step.site.script is outline.script for step in steps)
        if not is_here or (leak.site.script is not outline.script and leak.rule is not rules.NO_UPPER_BOUND):
            raise NoFixError(f"The cause is in {site.script.path}, which has no sample time.")
        site = outline.analysis.entries[site.script.path]
    select, item = site.node.parent_select, outline.item_at(site.node)
    if select is None or (leak.read and item is None):
        raise NoFixError("pitlint has no rewrite for SQL of this shape.")
    return Hop(select, item)


def _repair(case: Case) -> None:
    leak = case.leak
    reason = leak.timings[0].need.origin.reason
    if reason is Reason.CLOCK:
        replace_clock(case)
    elif leak.read is None:
        _repair_computed_label(case)
    elif late_columns.current_tests(case)[1]:
        late_columns.use_version_then(case)
    elif reason in (Reason.LATE, Reason.VERSION_END):
        late_columns.mask_late_column(case)
    elif leak.rule is rules.FIXED_WINDOW:
        slide_window(case)
    elif window := leaky_window(case):
        cut_frame(case, window)
    else:
        bound_rows(case)


def _repair_computed_label(case: Case) -> None:
    window = leaky_window(case)
    if window is None:
        raise NoFixError("The label is computed in this query. Store the samples with it first.")
    cut_frame(case, window)


def _check_editable(script: Script, edits: list[Edit]) -> None:
    if all(script.is_literal(Span(edit.start, edit.end)) for edit in edits):
        return
    changes = dict.fromkeys(_suggestion(script, edit) for edit in edits)
    raise NoFixError(f"A template generates this text, so change it yourself: {'; '.join(changes)}.")


def _suggestion(script: Script, edit: Edit) -> str:
    line, _ = script.position(edit.start)
    old, new = (" ".join(text.split()) for text in (script.text[edit.start : edit.end], edit.text))
    change = f"write `{new}` for `{old}`" if old and new else f"add `{new}`" if new else f"remove `{old}`"
    return f"on line {line}, {change}"
