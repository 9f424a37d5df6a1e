"""Getting a subquery ready to name the sample time of the query around it.

- SELECT sample_id, (SELECT COUNT(*) FROM scores s) AS n
+ SELECT sample_id, (SELECT COUNT(*) FROM scores s2 WHERE scored_at <= s.event_time) AS n
  FROM samples s
"""

from sqlglot import exp

from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.query.outline import Item
from pitlint.sql.script import Span
from pitlint.sql.structure import ancestors


def unshadow(draft: Draft, sample: Item, inner: exp.Select) -> None:
    """Give an alias to the samples, or to the tables that hide them from a subquery."""
    selects = (step for step in ancestors(inner, sample.select) if isinstance(step, exp.Select))
    items = [item for select in selects for item in draft.outline.items(select)]
    # ClickHouse still knows a table by its own name once it has an alias.
    if any(isinstance(item.node, exp.Table) and item.node.name.lower() == sample.name for item in items):
        draft.give_alias(sample)
        return
    for item in items:
        if item.name == sample.name:
            draft.give_alias(item)


def tuple_in_as_exists(draft: Draft, select: exp.Select) -> bool:
    """Some engines can't run `(a, b) IN (SELECT ...)` once the subquery is correlated."""
    test = select.parent.parent if select.parent else None
    if not isinstance(test, exp.In) or not isinstance(test.this, exp.Tuple):
        return False
    if draft.queries.has_correlated_row_in or isinstance(test.parent, exp.Not):
        return False
    script = draft.script
    names = [draft.unused_name(f"key{at}") for at, _ in enumerate(test.this.expressions, 1)]
    pairs = (f"{n} = {script.written(value)}" for n, value in zip(names, test.this.expressions, strict=True))
    draft.edit(Span(script.span(test).start, script.span(select).start), "EXISTS (SELECT 1 FROM (")
    alias = draft.style.aliased("", f"{draft.unused_name('m')}({', '.join(names)})")
    draft.insert(script.span(test).end, f"{alias} WHERE {' AND '.join(pairs)})")
    return True
