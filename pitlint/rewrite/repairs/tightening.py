"""Rewriting an upper bound that is too late, rather than adding a second one.

  SELECT s.sample_id, COUNT(dt) FROM samples s LEFT JOIN orders o ON o.user_id = s.user_id
- AND o.dt <= s.event_time + INTERVAL 1 DAY
+ AND o.dt <= s.event_time
  GROUP BY 1
"""

from sqlglot import exp

from pitlint.availability import Stamp
from pitlint.rewrite.anchoring.sample_time import SampleTime
from pitlint.rewrite.anchoring.samples import ItemColumn
from pitlint.rewrite.query.outline import Item
from pitlint.rewrite.repairs.encoded_times import known_condition
from pitlint.rewrite.repairs.repair import Repair
from pitlint.sql.structure import ancestors, is_filter

_LOW_SIDES: dict[type[exp.Expr], str] = {
    exp.LT: "this",
    exp.LTE: "this",
    exp.Between: "this",
    exp.GT: "expression",
    exp.GTE: "expression",
}


def late_bound(repair: Repair, item: Item, name: str) -> exp.Expr | None:
    """The comparison that bounds this very column too late, if it passes every row that is known.

    One that doesn't, such as `date(dt) <= date(t - 6 hours)` or the test before an ELSE, has to stay.
    """
    outline, end = repair.draft.outline, repair.leak.timings[0].end
    node = end.site.node if end and end.site else None
    if end is None or node is None or node.parent_select is not item.select or type(node) not in _LOW_SIDES:
        return None
    low = node.args[_LOW_SIDES[type(node)]]
    columns = list(low.find_all(exp.Column))
    is_low = len(columns) == 1 and outline.is_column(columns[0], item, name) and not low.find(exp.Abs)
    high = node.args.get("high") or next(side for side in node.iter_expressions() if side is not low)
    is_shifted = any(side.find(exp.Interval, exp.Add, exp.Sub) or _has_number(side) for side in (low, high))
    return node if is_low and not (end.coarse and is_shifted) else None


def _has_number(node: exp.Expr) -> bool:
    return any(any(map(str.isdigit, literal.name)) for literal in node.find_all(exp.Literal))


def _is_against_sample(repair: Repair, test: exp.Expr, own: exp.Column, time: SampleTime) -> bool:
    others = (one for one in test.find_all(exp.Column) if one is not own)
    return all(time.sample in repair.draft.outline.owners(other) for other in others)


def tighten(repair: Repair, late: exp.Expr, column: ItemColumn, stamp: Stamp, time: SampleTime) -> bool:
    """Returns False if the bound says more than that, and the rows need one of their own."""
    draft, outline = repair.draft, repair.draft.outline
    own = next(one for one in late.find_all(exp.Column) if outline.is_column(one, *column))
    if not _is_against_sample(repair, late, own, time):
        return False
    written, condition = draft.script.written(own), known_condition(draft, *column, stamp, time)
    is_plain = condition == time.known(draft.column(*column, may_be_bare=True), stamp)
    if isinstance(late, exp.GT | exp.GTE) and is_plain:
        # Snowflake's MATCH_CONDITION needs its sides to stay where they are.
        draft.replace(late, f"{time.limit(stamp)} {stamp.operator.replace('<', '>')} {written}")
    elif not isinstance(late, exp.Between):
        draft.replace(late, time.known(written, stamp) if is_plain else condition)
    elif late.this is own and is_plain and not stamp.strict:
        draft.replace(
            late.args["high"], time.before(stamp.lag).day(-1) if stamp.whole_day else time.limit(stamp)
        )
    elif is_filter(late) or isinstance(late.parent, exp.Not):
        return False
    else:
        draft.insert(draft.script.span(late).end, f" AND {condition}")
    return True


def tighten_test(repair: Repair, level: int, stamp: Stamp) -> bool:
    """Mend a test of whether a late column is written, or a version still open, that is too lax."""
    draft, end, item = repair.draft, repair.leak.timings[0].end, repair.route[level].item
    test = end.site.node if end and end.site else None
    if not end or not item or test is None or type(test) not in _LOW_SIDES:
        return False
    name = repair.column(stamp.column).lower()
    for _, below in repair.route[:level]:
        name = (below and draft.outline.passed_on(below, name)) or name
    uses = [one for one in test.find_all(exp.Column) if draft.outline.is_column(one, item, name)]
    if len(uses) != 1:
        return False
    [use], time = uses, repair.time_at(level, test)
    if not _is_against_sample(repair, test, use, time):
        return False
    side = next(part for part in ancestors(use, test) if part.parent is test)
    asks_if_written = side.arg_key == _LOW_SIDES[type(test)]
    exact = time.known if asks_if_written else time.not_yet_known
    is_plain = side is use or (isinstance(side, exp.Coalesce) and side.this is use)
    if is_plain and not end.coarse and not isinstance(test, exp.Between):
        draft.replace(test, exact(draft.script.written(side), stamp))
    else:
        connective = "AND" if asks_if_written else "OR"
        draft.wrap(test, "(", f" {connective} {exact(draft.script.written(use), stamp)})")
    return True
