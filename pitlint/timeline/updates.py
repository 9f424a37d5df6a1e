"""UPDATE and MERGE, which scripts use to add features to a table one at a time."""

from msgspec.structs import replace
from sqlglot import exp

from pitlint.timeline.filters import conjuncts
from pitlint.timeline.from_items import from_item
from pitlint.timeline.joins import left_join, start_with
from pitlint.timeline.needs import Needs
from pitlint.timeline.relations import Column, Relation
from pitlint.timeline.samples import named
from pitlint.timeline.scope import Scope
from pitlint.timeline.selects import finished


def updated(scope: Scope, node: exp.Expr) -> tuple[exp.Expr, Relation]:
    """The table that the statement changes, and that table afterwards."""
    scope.node = node
    others = _other_tables(node)
    # T-SQL names the target by an alias that FROM then defines.
    table = next((item for item in others if item.alias.lower() == node.this.name.lower()), node.this)
    others = [
        item
        for item in others
        if (item is not table and item.name.lower() != table.name.lower())
        or (item.alias and item is not table)
    ]
    target = from_item(scope, table)
    start_with(scope, target)
    where = node.args.get("where")
    conditions = [where.this if where else None, node.args.get("on")]
    conditions += [
        clause.args.get("on") for clause in node.find_all(exp.Join) if clause.parent_select is None
    ]
    sources = [from_item(scope, item) for item in others]
    for source in sources:
        scope.sources.append(source)
        scope.facts.extend(source.relation.edges)
    parts = [part for condition in conditions for part in conjuncts(scope, condition)]
    for source in sources:
        left_join(scope, source, parts)
    changed = _assignments(scope, node, frozenset().union(*(value.needs for value, _, _ in parts)))
    kept = [column for column in target.relation.columns if column.name not in changed]
    scope.copies, scope.keys, scope.per_sample = (
        target.relation.copies,
        target.relation.keys,
        target.relation.per_sample,
    )
    return table, finished(scope, Relation([*kept, *changed.values()], target.relation.openings))


def _other_tables(node: exp.Expr) -> list[exp.Expr]:
    clause = node.args.get("from_")
    firsts = [item for item in (node.this, clause.this if clause else None, node.args.get("using")) if item]
    joins = [
        *(clause.args.get("joins") or () if clause else ()),
        *(j for item in firsts for j in item.args.get("joins") or ()),
    ]
    return [*firsts[1:], *(clause.this for clause in joins)]


def _assignments(scope: Scope, node: exp.Expr, chosen_by: Needs) -> dict[str, Column]:
    changed = {}
    for update in node.find_all(exp.Update):
        for assignment in update.expressions:
            if isinstance(assignment, exp.EQ):
                shown = assignment.this.name
                value = scope.value(assignment.expression)
                value = named(
                    scope,
                    shown.lower(),
                    replace(value, needs=value.needs | chosen_by, constant=None),
                    assignment,
                )
                changed[shown.lower()] = Column(shown.lower(), value, shown, scope.context.site(assignment))
    return changed
