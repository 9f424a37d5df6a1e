"""Bounding a union of event tables once, instead of each of its arms.

  WITH e AS (SELECT user_id, dt FROM orders UNION ALL SELECT user_id, paid_at FROM payments)
  SELECT s.sample_id, COUNT(dt) FROM samples s
- LEFT JOIN e ON e.user_id = s.user_id GROUP BY 1
+ LEFT JOIN e ON e.user_id = s.user_id AND e.dt <= s.event_time GROUP BY 1
"""

from sqlglot import exp

from pitlint.availability import Availability, Stamp
from pitlint.rewrite.anchoring.samples import ItemColumn
from pitlint.rewrite.query.outline import Outline
from pitlint.sql.structure import arms, holder, merges_rows, table_name


def can_bound_union(outline: Outline, select: exp.Select, stamp: Stamp, column: str | None) -> bool:
    """Whether one bound on a whole union is right for this arm, and for the others.

    `column` is the name under which the union selects this arm's time, if it does.
    """
    whole = holder(select)
    if len(arms(whole)) == 1:
        return True
    if stamp.whole_day or stamp.lag.most or whole.find(exp.Except, exp.Intersect):
        return False
    if column is not None:
        return all(_selects_its_time(outline, arm, column) for arm in arms(whole))
    is_distinct = any(union.args.get("distinct") for union in whole.find_all(exp.Union))
    return not is_distinct and all(time_of_arm(outline, arm) for arm in arms(whole))


def _selects_its_time(outline: Outline, arm: exp.Select, column: str) -> bool:
    """A bound on anything else, such as a due date, would drop rows that are known."""
    time = time_of_arm(outline, arm)
    if time is None:
        return all(isinstance(shown.unalias(), exp.Column | exp.Star) for shown in arm.expressions)
    item, name = time
    happened = (
        outline.analysis.table_times.get(table_name(item.node)) if isinstance(item.node, exp.Table) else None
    )
    return column in (outline.passed_on(item, name), outline.passed_on(item, happened or name))


def time_of_arm(outline: Outline, arm: exp.Select) -> ItemColumn | None:
    """The column that says when the rows of a union's arm became known."""
    items = outline.items(arm)
    if len(items) != 1 or not isinstance(items[0].node, exp.Table) or merges_rows(arm):
        return None
    name = table_name(items[0].node)
    load = Availability(outline.analysis.config, name).load
    time = load.column if load else outline.analysis.table_times.get(name)
    return (items[0], time) if time else None
