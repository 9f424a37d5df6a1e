"""Taking the join of a table of events out of its SELECT.

    FROM samples s JOIN events e ON e.id = s.id WHERE e.ts <= s.ts AND s.country = 'NL'
    -- leaves this, and hands on both conditions that read e
    FROM samples s WHERE s.country = 'NL'

What is removed becomes the rows of a feature.
"""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from pitlint.join.lift.conditions import is_inequality, read_conditions
from pitlint.join.lift.plan_builder import Events, PlanBuilder
from pitlint.join.lift.scope import TypedItem, TypedScope, column_of, owners
from pitlint.join.lift.syntax import Unliftable, raw, set_where, sql
from pitlint.sql.structure import flat_conjuncts

BuilderFor = Callable[[TypedItem], PlanBuilder]


class RemovedJoin(NamedTuple):
    """A join that has been taken out of its SELECT."""

    builder: PlanBuilder
    events: Events
    inner: bool
    """Whether samples that meet no row are dropped."""


def remove_join(scope: TypedScope, item: TypedItem, builder_for: BuilderFor) -> RemovedJoin:
    """Remove `item` from the FROM clause, with its conditions in ON and, but for an as-of join, in WHERE."""
    join = item.join or _swap(scope)
    conditions = [*map(scope.qualified, flat_conjuncts(join.args.get("on"))), *_using(scope, item, join)]
    inner = not join.side
    if not join.method:
        moved = _take_where(scope, item)
        if moved and not inner and not any(_rejects_padding(condition, item) for condition in moved):
            raise Unliftable("the WHERE clause may keep the row of NULLs that the LEFT JOIN adds")
        conditions, inner = conditions + moved, inner or bool(moved)
    apart = [condition for condition in conditions if inner and item.alias not in owners(condition)]
    read = read_conditions((c for c in conditions if c not in apart), frozenset({item.alias}))
    builder = builder_for(sample_item(scope, read.sample_aliases))
    join.pop()
    set_where(scope.select, [*flat_conjuncts(scope.select.args.get("where")), *apart])
    return RemovedJoin(builder, Events(scope, sql(item.node), read), inner)


def sample_item(scope: TypedScope, aliases: set[str]) -> TypedItem:
    found = [item for item in scope.items if item.alias in aliases]
    if len(aliases) != 1 or not found:
        raise Unliftable("its keys and times do not come from one table")
    return found[0]


def keep_only(select: exp.Select, condition: str) -> None:
    set_where(select, [*flat_conjuncts(select.args.get("where")), raw(condition)])


def substitute(node: exp.Expr, text: str) -> None:
    """Put finished SQL in a node's place. A column that is a select item keeps its name."""
    named = (
        isinstance(node, exp.Column) and node.arg_key == "expressions" and isinstance(node.parent, exp.Select)
    )
    node.replace(exp.alias_(raw(text), node.name, quoted=True) if named else raw(text))


def _swap(scope: TypedScope) -> exp.Join:
    """The events come first: put the other table of an inner join in their place."""
    second = scope.items[1]
    if second.join is None or not second.is_inner or second.join.method or second.using:
        raise Unliftable("the events are on the left of an outer join")
    scope.select.args["from_"].set("this", second.node)
    return second.join


def _using(scope: TypedScope, item: TypedItem, join: exp.Join) -> list[exp.Expr]:
    conditions: list[exp.Expr] = []
    for name in item.using:
        kind = exp.GTE if join.method and name == item.using[-1] else exp.EQ
        conditions.append(kind(this=scope.qualified(exp.column(name)), expression=column_of(item, name)))
    return conditions


def _take_where(scope: TypedScope, item: TypedItem) -> list[exp.Expr]:
    moved, rest = [], []
    for condition in flat_conjuncts(scope.select.args.get("where")):
        columns = [] if condition.find(exp.Query) else condition.find_all(exp.Column)
        if any(scope.owner(column) is item for column in columns):
            moved.append(scope.qualified(condition))
        else:
            rest.append(condition)
    set_where(scope.select, rest)
    return moved


def _rejects_padding(condition: exp.Expr, item: TypedItem) -> bool:
    compares = is_inequality(condition) or isinstance(condition, exp.EQ | exp.NEQ)
    sides = condition.this, condition.expression
    return compares and any(isinstance(side, exp.Column) and side.table == item.alias for side in sides)
