"""Clauses that a dialect lacks: GROUP BY ALL, QUALIFY, and aliases used in later clauses."""

from itertools import count

from sqlglot import exp

from pitlint.sql.functions import aggregate_name
from pitlint.translation.route import InexactError, Route, grouped, written


def lower_select(select: exp.Select, route: Route) -> None:
    if (group := select.args.get("group")) and group.args.get("all"):
        places = [place for place, item in enumerate(select.expressions, 1) if _is_group_key(item)]
        if any(item.is_star for item in select.expressions):
            raise InexactError(group, "GROUP BY ALL over `*` needs the columns to be listed.")
        select.set("group", exp.Group(expressions=list(map(exp.convert, places))) if places else None)
    if not route.target.qualifies_using_keys:
        _lower_using(select)
    if not route.target.has_aliases_in_having:
        _write_out_aliases(select, select.args.get("having"))
    if select.args.get("qualify") and not route.record.queries.has_qualify:
        _write_out_aliases(select, select.args["qualify"])
        _lower_qualify(select, route)


def unused_name(node: exp.Expr, stem: str) -> str:
    taken = {identifier.name.lower() for identifier in node.root().find_all(exp.Identifier)}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in taken)


def shows_all_of(select: exp.Select, table: str | None = None) -> bool:
    """Whether a column added to a table that `select` reads could change the statement's result."""
    stars = [item for item in select.expressions if item.is_star]
    if not any(table is None or item.text("table").lower() in ("", table.lower()) for item in stars):
        return False
    if select.args.get("distinct") or not select.find_ancestor(exp.CTE, exp.From, exp.Join):
        return True
    others = (other for other in select.root().find_all(exp.Select) if other is not select and other.is_star)
    return isinstance(select.parent, exp.SetOperation) or any(
        other.args.get("distinct") or not other.find_ancestor(exp.CTE, exp.From, exp.Join, exp.Exists)
        for other in others
    )


def _is_group_key(item: exp.Expr) -> bool:
    parts = list(item.walk(prune=lambda node: isinstance(node, exp.Query)))
    is_pooled = any(isinstance(part, exp.Window) or aggregate_name(part) for part in parts)
    return not is_pooled and item.find(exp.Column) is not None


def _write_out_aliases(select: exp.Select, clause: exp.Expr | None) -> None:
    aliases = {
        item.alias.lower(): item.this
        for item in select.expressions
        if item.alias
        and not any(c.name.lower() == item.alias.lower() and not c.table for c in item.find_all(exp.Column))
    }
    for column in list(clause.find_all(exp.Column)) if clause else ():
        value = (
            None if column.table or column.parent_select is not select else aliases.get(column.name.lower())
        )
        inside = column.find_ancestor(exp.AggFunc, exp.Select)
        if value is not None and (inside is select or not value.find(exp.AggFunc)):
            column.replace(grouped(value))


def _lower_using(select: exp.Select) -> None:
    """USING as ON, if a key is read from one side. A bare key becomes the side's that USING would give."""
    joins = select.args.get("joins") or []
    keys = {key.name.lower() for join in joins for key in join.args.get("using") or ()}
    if not keys:
        return
    tables = [item.this.alias_or_name.lower() for item in (select.args["from_"], *joins)]
    parts = select.walk(prune=lambda node: isinstance(node, exp.With) or node.arg_key == "from_")
    columns = [c for c in parts if isinstance(c, exp.Column) and (c.name.lower() in keys or c.is_star)]
    if not any(column.table.lower() in tables for column in columns if column.table):
        return
    merged: dict[str, exp.Expr] = {}
    for place, join in enumerate(joins, 1):
        tests = []
        for key in join.args.get("using") or ():
            name, word = key.find(exp.Identifier), key.name.lower()
            shown = (c for c in columns if c.name.lower() == word and c.table.lower() in tables[:place])
            only = exp.column(name, select.args["from_"].this.alias_or_name) if place == 1 else None
            left = merged.get(word) or only or next((column.copy() for column in shown), None)
            if left is None or any(isinstance(item, exp.Star) for item in select.expressions):
                raise InexactError(join, "a key of USING cannot have a table's name there. Join with ON.")
            right = exp.column(name, join.this.alias_or_name)
            either = exp.Coalesce(this=left.copy(), expressions=[right.copy()])
            merged[word] = {"RIGHT": right, "FULL": either}.get(join.side, left)
            tests.append(left.eq(right))
        if tests:
            join.set("using", None)
            join.set("on", exp.and_(*tests))
    for column in columns:
        sorts = column.parent and column.parent.parent is select.args.get("order")
        is_output = sorts and column.name in select.named_selects
        if not column.table and column.parent_select is select and not is_output:
            value = merged[column.name.lower()]
            column.replace(value.as_(column.this) if column.parent is select else value.copy())


def _lower_qualify(select: exp.Select, route: Route) -> None:
    """Work the condition out as one more column, and keep the rows by it in a query around."""
    keep, alias = unused_name(select, "qualifies"), unused_name(select, "candidates")
    outer = exp.Select(expressions=_outer_columns(select, keep, alias, route))
    select.append("expressions", select.args["qualify"].pop().this.as_(keep))
    for ordered in select.args["order"].expressions if select.args.get("order") else ():
        _order_by_output(select, ordered)
    for part in ("with_", "distinct", "order", "limit", "offset"):
        if value := select.args.get(part):
            outer.set(part, value.pop())
    select.replace(outer)
    outer.from_(select.subquery(alias, copy=False), copy=False).where(exp.column(keep), copy=False)


def _order_by_output(select: exp.Select, ordered: exp.Ordered) -> None:
    key = ordered.this
    if key.is_int or (isinstance(key, exp.Column) and not key.table and key.name in select.named_selects):
        return
    name = next((item.alias_or_name for item in select.expressions if item.unalias() == key), None)
    if name is None:
        if select.is_star:
            raise InexactError(
                ordered, "it has no QUALIFY, and its stand-in can only sort by a listed column."
            )
        select.append("expressions", key.as_(name := unused_name(select, "sort_key")))
    ordered.set("this", exp.column(name))


def _outer_columns(select: exp.Select, keep: str, alias: str, route: Route) -> list[exp.Expr]:
    if select.is_star and "except_" in route.target.star_edits:
        return [written(f"* EXCEPT ({keep})")]
    if select.is_star and not shows_all_of(select):
        return [exp.Star()]
    columns: list[exp.Expr] = []
    items: list[exp.Expr] = []
    for item in select.expressions:
        for whole_row in _rows_of(item, select, route) if item.is_star else ():
            name = f"{alias}_row_{len(items) + 1}"
            items.append(exp.column(whole_row).as_(name))
            columns.append(written(f"({alias}.{name}).*"))
        if not item.is_star:
            shown = item.args["alias"] if item.alias else item.this if isinstance(item, exp.Column) else None
            is_new = shown is not None and all(other.alias_or_name != shown.name for other in items)
            name = f"column_{len(items) + 1}"
            items.append(item if is_new else item.unalias().as_(name))
            columns.append(
                exp.column(shown.copy()) if shown and is_new else exp.column(name).as_(shown or name)
            )
    select.set("expressions", items)
    return columns


def _rows_of(star: exp.Expr, select: exp.Select, route: Route) -> list[str]:
    """The tables behind a star, each to be carried as one value."""
    joins = select.args.get("joins") or []
    merges = not star.text("table") and any(join.args.get("using") or join.method for join in joins)
    if not route.target.has_row_values or merges:
        raise InexactError(
            star, "it has no QUALIFY, and its stand-in would add a column to `*`. List the columns."
        )
    return (
        [star.text("table")]
        if star.text("table")
        else [s.this.alias_or_name for s in (select.args["from_"], *joins)]
    )
