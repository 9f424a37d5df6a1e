"""The way from a piece of SQL, query by query, to the output.

    WITH t AS (SELECT user_id, count(*) AS n FROM orders GROUP BY 1)    -- hop 0, by the item orders
    SELECT s.id, t.n FROM samples s JOIN t USING (user_id)              -- hop 1, by the item t

A CTE that is read twice lies on two routes.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from pitlint.rewrite.query.outline import Item, Outline
from pitlint.sql.structure import ancestors, arms, holder, is_star_of

_MOST_ROUTES = 64


class Hop(NamedTuple):
    select: exp.Select
    item: Item | None
    """The FROM item that the route comes in by; None if it comes from an expression."""


Route = list[Hop]


def routes(outline: Outline, first: Hop) -> list[Route]:
    return list(islice(_routes(outline, first), _MOST_ROUTES))


def _routes(outline: Outline, first: Hop) -> Iterator[Route]:
    select = first.select
    if outline.is_output(select):
        yield [first]
        return
    onward = [Hop(item.select, item) for item in outline.readers(select)]
    if not onward and select.parent_select and not isinstance(holder(select).parent, exp.CTE):
        onward = [Hop(select.parent_select, None)]
    for hop in onward:
        yield from ([first, *rest] for rest in _routes(outline, hop))


def feeding(outline: Outline, route: Route, columns: Collection[str]) -> list[list[exp.Expr]]:
    """For each hop, the select items that the output's `columns` are computed from."""
    found: list[list[exp.Expr]] = []
    wanted = set(columns)
    for at in reversed(range(len(route))):
        select, item = route[at]
        shown = _selected(select, wanted)
        found.append(shown)
        if item is not None:
            used = (column for one in shown for column in one.find_all(exp.Column))
            passed = wanted if any(is_star_of(one, item.name) for one in shown) else set()
            wanted = passed | {column.name.lower() for column in used if item in outline.owners(column)}
        elif at:
            top = list(ancestors(route[at - 1].select, select))[-1]
            is_used = any(top is one or top.arg_key != "expressions" for one in shown)
            wanted = {*outline.outputs(route[at - 1].select)} if is_used else set()
    return found[::-1]


def _selected(select: exp.Select, names: set[str]) -> list[exp.Expr]:
    """The items that have these names, or that such items refer to by alias."""
    first = arms(holder(select))[0].expressions
    heads = first if len(first) == len(select.expressions) else select.expressions
    found, wanted = [], set(names)
    for head, shown in reversed(list(zip(heads, select.expressions, strict=True))):
        name = head.alias_or_name.lower() if isinstance(head, exp.Alias | exp.Column) else ""
        if name in wanted or (shown.is_star and names):
            found.append(shown)
            wanted |= {column.name.lower() for column in shown.find_all(exp.Column) if not column.table}
    return found[::-1]


def level_of(route: Route, node: exp.Expr) -> int | None:
    """The hop whose SELECT a node belongs to."""
    select = node if isinstance(node, exp.Select) else node.parent_select
    return next((at for at, hop in enumerate(route) if hop.select is select), None)
