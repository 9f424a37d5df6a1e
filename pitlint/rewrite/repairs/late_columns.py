"""Columns that are written after their row."""

from itertools import pairwise

from sqlglot import exp

from pitlint.availability import Stamp
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.query.outline import Item
from pitlint.rewrite.query.routes import feeding
from pitlint.rewrite.repairs.bounds import carried
from pitlint.rewrite.repairs.case import Case
from pitlint.sql.structure import ancestors, conjuncts, merges_rows

_BEFORE = (exp.LT, exp.LTE, exp.Between)
_AFTER = (exp.GT, exp.GTE)


def mask_late_column(case: Case) -> None:
    """Read a late column as NULL until it is known."""
    draft, origin = case.draft, case.leak.timings[0].dep.origin
    stamp = case.read.availability.late.get(origin.column, Stamp(origin.column))
    if stamp is None:
        raise NoFixError(f"`{origin.column}` is overwritten in place, so its earlier values are lost.")
    level, name = _first_use(case, case.column(origin.column))
    item = case.route[level].item
    assert item is not None
    if not case.has_time(level):
        case.meet(level, item.node)
    uses = _leaky_uses(case, level, item, name)
    if not uses:
        raise NoFixError(
            f"No use of `{origin.column}` can read NULL instead. If `*` selects it, list it; "
            "to ask whether it is still to come, add `OR ... IS NULL`."
        )
    written = carried(case, level, case.column(stamp.column))
    for use in uses:
        condition = case.meet(level, use).time.knows(draft.column(item, written, may_be_bare=True), stamp)
        alias = f" AS {draft.script.written(use.this)}" if use.parent is item.select else ""
        draft.wrap(use, f"CASE WHEN {condition} THEN ", f" END{alias}")


def _first_use(case: Case, name: str) -> tuple[int, str]:
    """The first hop that does more with a stored column than pass it on, and its name there."""
    outline = case.draft.outline
    for level, (select, item) in enumerate(case.route[:-1]):
        assert item is not None
        uses = [column for column in select.find_all(exp.Column) if outline.is_column(column, item, name)]
        is_copied = all(isinstance(use.parent, exp.Select | exp.Alias) for use in uses)
        onward = outline.passed_on(item, name)
        if not (onward and is_copied and case.route[level + 1].item) or (uses and case.has_time(level)):
            return level, name
        if merges_rows(select) and not case.has_time(level):
            return level, name
        name = onward
    return len(case.route) - 1, name


def _leaky_uses(case: Case, level: int, item: Item, name: str) -> list[exp.Column]:
    outline, select = case.draft.outline, item.select
    wanted = feeding(outline, case.route, case.columns)[level]
    spared = feeding(outline, case.route, {column.name for column in case.protected})[level]

    def is_leaky(use: exp.Column) -> bool:
        way = list(ancestors(use, select))
        if way[-1].arg_key == "expressions" and not any(way[-1] is shown for shown in wanted):
            return False
        return not any(way[-1] is shown for shown in spared) and not _is_dated(case, level, use, way)

    return [
        use for use in select.find_all(exp.Column) if outline.is_column(use, item, name) and is_leaky(use)
    ]


def _is_dated(case: Case, level: int, use: exp.Column, way: list[exp.Expr]) -> bool:
    """Whether the author already holds this use against the sample time."""
    sample = case.sample_at(level)

    def is_time(node: exp.Expr) -> bool:
        is_own = isinstance(node, exp.Column) and sample in case.draft.outline.owners(node)
        return isinstance(node, exp.Placeholder | exp.Parameter) or (
            is_own and sample is not case.route[level].item
        )

    def dates(node: exp.Expr, kinds: tuple[type[exp.Expr], ...]) -> bool:
        other = node.args.get("high") or node.args.get("expression")
        return isinstance(node, kinds) and node.this == use and other is not None and is_time(other)

    parent = way[1] if len(way) > 1 else use
    if isinstance(parent, exp.Is) and isinstance(parent.parent, exp.Or):
        return any(dates(part, _AFTER) for part in parent.parent.iter_expressions())
    guards = (
        outer.this for inner, outer in pairwise(way) if isinstance(outer, exp.If) and inner.arg_key == "true"
    )
    is_guarded = any(dates(part, _BEFORE) for guard in guards for part in conjuncts(guard))
    is_reversed = (
        isinstance(parent, _BEFORE + _AFTER) and use.arg_key == "expression" and is_time(parent.this)
    )
    return is_guarded or is_reversed or dates(parent, _BEFORE + _AFTER)
