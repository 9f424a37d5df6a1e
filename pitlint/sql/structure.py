"""Questions about the shape of a tree."""

from collections.abc import Iterator

from sqlglot import exp

from pitlint.sql.functions import aggregate_name

_AGGREGATE_WRAPPERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)


def arms(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs that give a query its rows."""
    if isinstance(query, exp.Subquery | exp.Paren):
        return arms(query.this)
    if isinstance(query, exp.SetOperation):
        return arms(query.this) + arms(query.expression)
    return [query] if isinstance(query, exp.Select) else []


def holder(query: exp.Expr) -> exp.Expr:
    """A query with the brackets and unions around it, short of those that give it a name."""
    while isinstance(parent := query.parent, exp.SetOperation | exp.Subquery) and not parent.alias:
        if isinstance(parent, exp.Subquery) and not isinstance(parent.parent, exp.SetOperation):
            break
        query = parent
    return query


def joins_of(select: exp.Select) -> list[exp.Join]:
    """When FROM comes before SELECT, sqlglot hangs the joins on the first table."""
    first = select.args.get("from_")
    return [join for node in (first.this, select) for join in node.args.get("joins") or ()] if first else []


def using_names(join: exp.Join | None) -> list[str]:
    return [key.name.lower() for key in join.args.get("using") or ()] if join else []


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """A tree without the insides of the queries in it."""
    return node.walk(bfs=False, prune=lambda inner: inner is not node and isinstance(inner, exp.Select))


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if isinstance(condition, exp.Where):
        return conjuncts(condition.this)
    if condition is None:
        return []
    return list(condition.flatten(unnest=False)) if isinstance(condition, exp.And) else [condition]


def conjunction_of(predicate: exp.Expr) -> exp.Expr:
    """The whole AND that a predicate, or its negation, is part of."""
    while isinstance(predicate.parent, exp.And | exp.Paren | exp.Not):
        predicate = predicate.parent
    return predicate


def is_negated(predicate: exp.Expr) -> bool:
    parent = predicate.parent
    return is_negated(parent) if isinstance(parent, exp.Paren) else isinstance(parent, exp.Not)


def filters(select: exp.Select) -> list[exp.Expr]:
    """The conjuncts of every ON, and of WHERE."""
    clauses = [*(join.args.get("on") for join in joins_of(select)), select.args.get("where")]
    return [inner for clause in clauses for part in conjuncts(clause) for inner in conjuncts(part.unnest())]


def is_star_of(shown: exp.Expr, qualifier: str) -> bool:
    is_qualified = isinstance(shown, exp.Column) and shown.is_star and shown.table.lower() == qualifier
    return isinstance(shown, exp.Star) or is_qualified


def whole_call(call: exp.Expr) -> exp.Expr:
    """An aggregate with its FILTER and the like."""
    while isinstance(call.parent, _AGGREGATE_WRAPPERS) and call.arg_key == "this":
        call = call.parent
    return call


def is_aggregate(node: exp.Expr) -> bool:
    """Whether a call pools a group, as opposed to a window."""
    if not aggregate_name(node):
        return False
    whole = whole_call(node)
    return not (isinstance(whole.parent, exp.Window) and whole.arg_key == "this")


def aggregates(node: exp.Expr) -> list[exp.Expr]:
    return [inner for inner in own_nodes(node) if is_aggregate(inner)]


def is_grouped(select: exp.Select) -> bool:
    return bool(select.args.get("group") or aggregates(select))


def windows(select: exp.Expr) -> list[exp.Window]:
    return [node for node in own_nodes(select) if isinstance(node, exp.Window)]


def merges_rows(select: exp.Select) -> bool:
    """Whether a filter after it would not do the same as one before it, windows aside."""
    return is_grouped(select) or any(select.args.get(key) for key in ("distinct", "limit", "qualify"))


def group_keys(select: exp.Select) -> list[exp.Expr]:
    """The keys of GROUP BY, with positions and ALL spelled out."""
    group, shown = select.args.get("group"), select.expressions
    if group is None:
        return []
    if group.args.get("all") and not group.expressions:
        return [item.unalias() for item in shown if not aggregates(item) and not windows(item)]
    aliases = {item.alias.lower(): item.this for item in shown if item.alias and not aggregates(item)}

    def spelled(key: exp.Expr) -> exp.Expr:
        if key.is_int and 0 < int(key.name) <= len(shown):
            key = shown[int(key.name) - 1].unalias()
        elif isinstance(key, exp.Column) and not key.table:
            key = aliases.get(key.name.lower(), key)
        return key

    return [spelled(key) for key in group.expressions]


def lineage(node: exp.Expr, top: exp.Expr) -> Iterator[exp.Expr]:
    """A node and its ancestors, up to the child of `top`."""
    step: exp.Expr | None = node
    while step is not None and step is not top:
        yield step
        step = step.parent


def sees_groups(node: exp.Expr, select: exp.Select) -> bool:
    """Whether an expression is computed for each group of a SELECT, and so may only name its keys."""
    way = list(lineage(node, select))
    if not way or way[-1].arg_key not in ("expressions", "having", "qualify", "order", "windows"):
        return False
    own = (step for step in way if step.parent_select is select)
    is_pooled = any(is_aggregate(step.this if isinstance(step, exp.Filter) else step) for step in own)
    return is_grouped(select) and not is_pooled


def enclosing(select: exp.Select) -> exp.Select | None:
    """The nearest query around this one whose columns it may name."""
    outer = select.parent_select
    if outer is None:
        return None
    way = list(lineage(select, outer))
    if any(isinstance(step, exp.Lateral) for step in way):
        return outer
    is_table = isinstance(way[-1], exp.From | exp.Join) and way[-2].arg_key == "this"
    return enclosing(outer) if is_table or isinstance(way[-1], exp.With) else outer


def select_of(node: exp.Expr) -> exp.Select:
    select = node.parent_select
    assert select is not None
    return select


def is_total(select: exp.Select) -> bool:
    """Whether it aggregates all its rows into one."""
    return is_grouped(select) and not select.args.get("group")


def counts(select: exp.Select) -> bool:
    return any(isinstance(call, exp.Count) for call in aggregates(select))


def own_windows(select: exp.Select) -> list[exp.Window]:
    """The windows that have their own PARTITION BY, as opposed to that of a named one."""
    return [window for window in windows(select) if not window.args.get("alias")]


def distinct_on(select: exp.Select) -> list[exp.Expr]:
    distinct = select.args.get("distinct")
    on = distinct.args.get("on") if distinct else None
    return on.expressions or [on.unnest()] if on else []


def visible_ctes(node: exp.Expr) -> Iterator[exp.CTE]:
    """The CTEs that a node can read, the nearest first."""
    while (parent := node.parent) is not None:
        clause = parent if isinstance(parent, exp.With) else parent.args.get("with_")
        if clause is not None and clause is not node:
            yield from reversed(clause.expressions[: node.index] if clause is parent else clause.expressions)
        node = parent


def is_filter(condition: exp.Expr) -> bool:
    """Whether it is a conjunct of ON or WHERE, as opposed to a guard or one arm of an OR."""
    return any(condition is part or condition is part.unnest() for part in filters(select_of(condition)))
