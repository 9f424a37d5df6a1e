"""Subqueries in expressions: whatever they read must be bounded in terms of the enclosing row.

Nothing stops the second one at the sample time, so a later first order would show.

    SELECT (SELECT MAX(amount) FROM orders o WHERE o.user_id = s.user_id AND o.ts < s.ts) AS largest,
      s.user_id IN (SELECT user_id FROM orders) AS is_buyer
    FROM samples s
    -- largest: orders (-inf, t)
    -- is_buyer: orders (-inf, +inf)
"""

from msgspec.structs import replace
from sqlglot import exp

from pitlint import names
from pitlint.timeline.algebra.constraints import TRUE, implied
from pitlint.timeline.algebra.dependencies import Dependencies, Reason, Step, StepKind
from pitlint.timeline.algebra.facts import Edge, Facts
from pitlint.timeline.algebra.project_bounds import Projection, marked
from pitlint.timeline.algebra.relations import Relation, Value, deps_of, opaque
from pitlint.timeline.algebra.terms import Var
from pitlint.timeline.operators.keys import implied_by_equalities
from pitlint.timeline.scalars.predicates import equal
from pitlint.timeline.scope import Scope
from pitlint.timeline.sources import Source


def _inner(scope: Scope, node: exp.Expr) -> Relation:
    return scope.context.query(Scope(scope.context, scope, scope.ctes), node)


def _projection(scope: Scope, node: exp.Expr, facts: Facts, outer: frozenset[Var]) -> tuple[Projection, Step]:
    anchored = any(var.anchor for var in outer) or bool(outer and scope.per_sample)
    step = Step(StepKind.SUBQUERY, scope.context.site(node), keyed=bool(outer), anchored=anchored)
    return Projection(facts, outer, step), step


def _selected(relation: Relation) -> list[Value]:
    return [column.value for column in relation.columns] or [
        open_schema.lookup("*") for open_schema in relation.open_schemas
    ]


def scalar(scope: Scope, node: exp.Expr) -> Value:
    relation = _inner(scope, node)
    values = _selected(relation) or [opaque()]
    value = values[0]
    facts = Facts(relation.edges)
    if frozenset() in relation.keys and not relation.rows:
        # An aggregate: its dependencies are in terms of the enclosing row already.
        scope.facts.extend(
            edge for edge in relation.edges if edge.low not in relation.outer and not edge.low.fixed
        )
        scope.facts.extend(edge for edge in relation.edges if edge.low.source and edge.low.fixed)
        return replace(value, deps=deps_of(values), lineage=(), empty=None, constant=None)
    if value.var.anchor and not relation.outer and not relation.copies and frozenset() not in relation.keys:
        scope.context.evidence.one_sample_time = True
    projection, step = _projection(scope, node, facts, relation.outer)
    deps = projection.deps(deps_of(values) | relation.rows)
    step.uses.append((step.site, deps))
    if value.var.fixed or value.var in relation.outer:
        return Value(value.term, deps)
    result = Var(value.var.name, is_time=value.var.is_time, grain=value.var.grain)
    scope.facts.extend(projection.edges_to(result, value.var))
    return Value(value.term._replace(var=result) if value.term.minus is None else opaque().term, deps)


def exists(scope: Scope, node: exp.Expr) -> Value:
    relation = _inner(scope, node.this)
    return _any_row(scope, node, Facts(relation.edges), relation.outer, relation.rows)


def membership(scope: Scope, node: exp.Expr, left: exp.Expr, query: exp.Expr) -> Value:
    """`x IN (SELECT y ...)` is `EXISTS (SELECT ... WHERE y = x)`."""
    sought = [scope.value(part) for part in (left.expressions if isinstance(left, exp.Tuple) else [left])]
    relation = _inner(scope, query)
    inner = Scope(scope.context, scope, scope.ctes)
    inner.facts.extend(relation.edges)
    source = Source("", relation, query)
    offered = [inner.from_source(source, value.var.name, value) for value in _selected(relation)]
    for value, match in zip(sought, offered, strict=False):
        inner.correlate(value)
        found = implied(equal(inner, value, match, node), TRUE)
        inner.facts.extend([*found.edges, *implied_by_equalities(inner, found)])
    if (
        relation.whole
        and relation.whole.read.is_samples
        and len(offered) == 1
        and names.is_id(offered[0].var.name)
    ):
        # It is enough that one sample has this id, so the first to have it will do.
        scope.context.evidence.lists_sample_ids = True
        inner.facts.extend([Edge(relation.whole.time, sought[0].var)])
    outer = relation.outer | inner.outer_vars
    result = _any_row(scope, node, inner.facts, outer, relation.rows | deps_of(offered))
    return replace(result, deps=result.deps | deps_of(sought))


def _any_row(scope: Scope, node: exp.Expr, facts: Facts, outer: frozenset[Var], deps: Dependencies) -> Value:
    projection, step = _projection(scope, node, facts, outer)
    deps = projection.deps(deps)
    rows = frozenset(dep for dep in deps if dep.step is step and dep.origin.reason is Reason.ROW)
    deps = (deps - rows) | marked(rows, is_argument=True)
    step.uses.append((step.site, deps))
    return opaque(deps)
