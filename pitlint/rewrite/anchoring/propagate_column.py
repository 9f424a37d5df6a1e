"""Passing one more column up through a query, unnoticed by everything else that reads it."""

from sqlglot import exp

from pitlint.rewrite.editing.draft import Draft
from pitlint.rewrite.editing.edits import NoFixError
from pitlint.rewrite.query.outline import Item, column_list
from pitlint.sql.structure import arms, holder, is_grouped, is_star_of, using_names


def carry(draft: Draft, columns: list[tuple[Item, str]], reader: Item) -> str:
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
        shield(draft, other, name)
    return name


def add_output(draft: Draft, select: exp.Select, sql: str, name: str) -> None:
    draft.extend_list(select.expressions, draft.output(sql, name))
    parent = holder(select).parent
    if isinstance(parent, exp.Insert) or (isinstance(parent, exp.Create) and parent.this.expressions):
        raise NoFixError("The rewrite needs one more column in a table whose columns are declared elsewhere.")
    if parent is not None and column_list(parent):
        draft.extend_list(parent.args["alias"].columns, draft.name(name))


def shield(draft: Draft, reader: Item, name: str) -> None:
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
            shield(draft, onward, name)
    else:
        hide(draft, select, {reader: [name]})


def hide(draft: Draft, select: exp.Select, hidden: dict[Item, list[str]], *, bare_only: bool = False) -> None:
    """Leave columns out of a SELECT's stars."""
    for shown in select.expressions:
        starred = [item for item in draft.outline.items(select) if is_star_of(shown, item.name)]
        is_bare = isinstance(shown, exp.Star)
        if any(item in hidden for item in starred) and (is_bare or not bare_only):
            star = shown if is_bare else shown.this
            if star.args.get("except_") and len(starred) == 1:
                draft.extend_list(star.args["except_"], ", ".join(map(draft.name, hidden[starred[0]])))
                continue
            if any(star.args.values()):
                raise NoFixError(
                    "The rewrite adds a column that `*` would pass on. List the columns instead."
                )
            merged = {item: using_names(item.join) if is_bare else [] for item in starred}
            parts = (_without(draft, item, [*merged[item], *hidden.get(item, ())]) for item in starred)
            draft.replace(shown, ", ".join(filter(None, parts)))


def _without(draft: Draft, item: Item, hidden: list[str]) -> str:
    columns, lowered = draft.outline.columns(item), dict.fromkeys(name.lower() for name in hidden)
    if not hidden:
        return f"{draft.qualifier(item)}.*"
    if "*" not in columns and "" not in columns:
        return ", ".join(draft.output(draft.column(item, n), n) for n in columns if n not in lowered)
    if draft.queries.star_exclusion is None:
        raise NoFixError("The rewrite adds a column that `*` would pass on. List the columns instead.")
    return f"{draft.qualifier(item)}.* {draft.queries.star_exclusion} ({', '.join(map(draft.name, lowered))})"
