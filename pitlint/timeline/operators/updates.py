"""UPDATE and MERGE, which scripts use to add features to a table one at a time.

The other tables are read as in a LEFT JOIN, since a row with no match stays.

    CREATE TABLE features AS SELECT id, user_id, ts, 0 AS amount FROM samples;
    UPDATE features f SET amount = o.amount FROM orders o WHERE o.user_id = f.user_id AND o.ts < f.ts
    -- amount: orders (-inf, t)
"""

from msgspec.structs import replace
from sqlglot import exp

from pitlint.timeline.algebra.dependencies import Dependencies
from pitlint.timeline.algebra.relations import Column, Relation, deps_of
from pitlint.timeline.operators.filters import read_conditions
from pitlint.timeline.operators.from_items import from_item
from pitlint.timeline.operators.joins import left_join, start_with
from pitlint.timeline.operators.samples import named
from pitlint.timeline.operators.selects import finished
from pitlint.timeline.scope import Scope


def updated(scope: Scope, node: exp.Expr) -> tuple[exp.Expr, Relation]:
    """The table that the statement changes, and that table afterwards."""
    scope.node = node
    others, conditions = _other_tables(node)
    # T-SQL names the target again in FROM, or by an alias that FROM defines.
    table = next((item for item in others if item.alias_or_name.lower() == node.this.name.lower()), node.this)
    table = node.this if node.this.alias else table
    target = from_item(scope, table)
    start_with(scope, target)
    sources = [from_item(scope, item) for item in others if item is not table]
    for source in sources:
        scope.sources.append(source)
        scope.facts.extend(source.relation.edges)
    parts = read_conditions(scope, *conditions)
    for source in sources:
        left_join(scope, source, parts)
    changed = _assignments(scope, node, deps_of([value for value, _, _ in parts]))
    # However many rows match, the table keeps its own.
    before = target.relation
    scope.copies, scope.keys, scope.per_sample = before.copies, before.keys, before.per_sample
    kept = [column for column in before.columns if column.name not in changed]
    return table, finished(scope, Relation([*kept, *changed.values()], before.open_schemas))


def _other_tables(node: exp.Expr) -> tuple[list[exp.Expr], list[exp.Expr | None]]:
    """The tables after the target's name, and the conditions that match their rows to its."""
    clause, where = node.args.get("from_"), node.args.get("where")
    firsts = [item for item in (clause and clause.this, node.args.get("using")) if item]
    joins = [join for item in (node.this, clause, *firsts) if item for join in item.args.get("joins") or ()]
    conditions = [where, *(part.args.get("on") for part in (node, *joins))]
    return [*firsts, *(join.this for join in joins)], conditions


def _assignments(scope: Scope, node: exp.Expr, chosen_by: Dependencies) -> dict[str, Column]:
    changed = {}
    assignments = (part for update in node.find_all(exp.Update) for part in update.expressions)
    for assignment in assignments:
        if isinstance(assignment, exp.EQ):
            shown, value = assignment.this.name, scope.value(assignment.expression)
            name, value = shown.lower(), replace(value, deps=value.deps | chosen_by, constant=None)
            changed[name] = Column(
                name, named(scope, name, value, assignment), shown, scope.context.site(assignment)
            )
    return changed
