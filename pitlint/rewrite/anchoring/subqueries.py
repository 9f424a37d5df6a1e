"""Getting a subquery ready to name the sample time of the query around it."""

from sqlglot import exp

from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.query.outline import Item
from pitlint.sql.script import Span
from pitlint.sql.structure import ancestors


def unshadow(draft: Draft, sample: Item, inner: exp.Select) -> None:
    """Rename the tables that hide the samples from a subquery."""
    for step in ancestors(inner, sample.select):
        for item in draft.outline.items(step) if isinstance(step, exp.Select) else ():
            if item.name == sample.name:
                draft.give_alias(item)


def tuple_in_as_exists(draft: Draft, select: exp.Select) -> bool:
    """DuckDB can't run `(a, b) IN (SELECT ...)` once the subquery is correlated."""
    test = select.parent.parent if select.parent else None
    if draft.dialect != "duckdb" or not isinstance(test, exp.In) or not isinstance(test.this, exp.Tuple):
        return False
    if test.parent is not None and isinstance(test.parent, exp.Not):
        return False
    script = draft.script
    names = [draft.unused_name(f"key{at}") for at, _ in enumerate(test.this.expressions, 1)]
    pairs = (f"{n} = {script.written(value)}" for n, value in zip(names, test.this.expressions, strict=True))
    draft.edit(Span(script.span(test).start, script.span(select).start), "EXISTS (SELECT 1 FROM (")
    alias = draft.style.aliased("", f"{draft.unused_name('m')}({', '.join(names)})")
    draft.insert(script.span(test).end, f"{alias} WHERE {' AND '.join(pairs)})")
    return True
