"""Finding, by syntax alone, the parts of a SELECT that may be liftable.

    ASOF JOIN events e ON ...                                   -- row_shapes
    (SELECT count(*) FROM events e WHERE e.ts <= s.ts)          -- row_shapes, also under LATERAL or EXISTS
    JOIN events e ON e.ts <= s.ts ... GROUP BY s.id             -- join_shapes, also under ROW_NUMBER() = 1

Whether one can be lifted shows only when it is tried.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlglot import exp

from pitlint.join.lift.grouped import lift_grouped
from pitlint.join.lift.joins import BuilderFor
from pitlint.join.lift.latest import first_row_window, lift_asof, lift_ranked
from pitlint.join.lift.scope import TypedItem, TypedScope
from pitlint.join.lift.subqueries import bounded_select, compares_columns, lift_lateral, lift_scalar
from pitlint.sql.structure import joins_of, own_nodes

Finish = Callable[[], None] | None
ItemLifter = Callable[[TypedScope, TypedItem, BuilderFor], Finish]


class Shape(NamedTuple):
    """Holds no node, so that it applies to any copy of its SELECT."""

    lifter: ItemLifter | None
    """None for a subquery that stands for a value."""
    mark: int
    label: str

    def lift(self, scope: TypedScope, builder_for: BuilderFor) -> Finish:
        if self.lifter:
            item = next(item for item in scope.items if item.node.meta.get("mark") == self.mark)
            return self.lifter(scope, item, builder_for)
        node = next(node for node in own_nodes(scope.select) if node.meta.get("mark") == self.mark)
        lift_scalar(scope, node, builder_for)
        return None


def row_shapes(select: exp.Select) -> Iterator[Shape]:
    """Those that add columns to each sample. Several can be lifted at once."""
    for join in joins_of(select):
        if join.method == "ASOF":
            yield _shape(lift_asof, join.this)
        elif bounded_select(join.this) and _is_correlated(join.this):
            yield _shape(lift_lateral, join.this)
    for node in own_nodes(select):
        is_value = isinstance(node, exp.Subquery) and not isinstance(
            node.parent, exp.From | exp.Join | exp.Lateral | exp.In | exp.Any | exp.All
        )
        if (is_value or isinstance(node, exp.Exists)) and bounded_select(node):
            yield _shape(None, node)


def join_shapes(select: exp.Select) -> Iterator[Shape]:
    """Each table that may hold the events of a range join, the likeliest first."""
    joins = joins_of(select)
    if not joins or not any(map(compares_columns, own_nodes(select))):
        return
    lifter = lift_grouped if select.args.get("group") else lift_ranked if first_row_window(select) else None
    tables = [part.this for part in (*reversed(joins), select.args["from_"]) if not part.args.get("method")]
    for table in tables if lifter else ():
        yield _shape(lifter, table)


def _is_correlated(node: exp.Expr) -> bool:
    """DuckDB takes a subquery in FROM as lateral without the word."""
    inside = {table.alias_or_name.lower() for table in node.find_all(exp.Table, exp.Subquery)}
    outer = (column.table.lower() not in inside for column in node.find_all(exp.Column) if column.table)
    return isinstance(node, exp.Lateral) or any(outer)


def _shape(lifter: ItemLifter | None, node: exp.Expr) -> Shape:
    table = node.find(exp.Table)
    return Shape(lifter, node.meta.setdefault("mark", id(node)), table.name if table else "a subquery")
