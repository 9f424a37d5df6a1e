"""Passing one more column up through a query, unnoticed by everything else that reads it.

- WITH o AS (SELECT user_id, amount FROM orders)
+ WITH o AS (SELECT user_id, amount, dt FROM orders)
  SELECT s.sample_id, SUM(amount) FROM samples s
- LEFT JOIN o ON o.user_id = s.user_id GROUP BY 1
+ LEFT JOIN o ON o.user_id = s.user_id AND o.dt <= s.event_time GROUP BY 1
"""

from sqlglot import exp

from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.editing.stars import exclude_from_stars
from pitlint.rewrite.query.outline import Item, column_list
from pitlint.sql.structure import arms, holder, is_grouped, is_star_of


def propagate(draft: Draft, columns: list[tuple[Item, str]], reader: Item) -> str:
    """Select a column in each arm of a query, for `reader`. Returns the name that it goes by."""
    first, name = columns[0]
    outline = draft.outline
    names = {outline.passed_on(item, column) for item, column in columns}
    if len(names) == 1 and (known := names.pop()):
        return known
    rivals = [item for item in outline.items(reader.select) if item is not reader]
    is_shared = rivals and outline.bare_uses(reader.select, name)
    if is_shared or name.lower() in outline.outputs(first.select):
        name = draft.unused_name(f"{reader.name or 'row'}_{name}")
    for item, column in columns:
        sql = draft.column(item, column, may_be_bare=True)
        add_output(draft, item.select, sql, name)
        if is_grouped(item.select):
            draft.group_by(item.select, sql, is_selected=True)
    for other in outline.readers(first.select):
        hide_from_reader(draft, other, name)
    return name


def add_output(draft: Draft, select: exp.Select, sql: str, name: str) -> None:
    draft.extend_list(select.expressions, draft.output(sql, name))
    parent = holder(select).parent
    if isinstance(parent, exp.Insert) or (isinstance(parent, exp.Create) and parent.this.expressions):
        raise NoFixError("The rewrite needs one more column in a table whose columns are declared elsewhere.")
    if parent is not None and column_list(parent):
        draft.extend_list(parent.args["alias"].columns, draft.name(name))


def hide_from_reader(draft: Draft, reader: Item, name: str) -> None:
    """Keep a query as it was, although one of its items gains a column."""
    outline, select = draft.outline, reader.select
    owners = [item for item in outline.candidates(select, name.lower()) if item is not reader]
    if owners:
        draft.qualify(select, name, owners[0])
    is_passing = len(outline.items(select)) == 1 and len(arms(holder(select))) == 1
    if not any(is_star_of(shown, reader.name) for shown in select.expressions):
        return
    if is_passing and not outline.is_output(select) and not select.args.get("distinct"):
        for onward in outline.readers(select):
            hide_from_reader(draft, onward, name)
    else:
        exclude_from_stars(draft, select, {reader: [name]})
