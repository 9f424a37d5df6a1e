"""What a FROM clause can name: tables, CTEs, subqueries, laterals, table functions and VALUES.

A file is the table that has its stem for a name.

    SELECT recent.n FROM samples s,
    LATERAL (SELECT COUNT(*) FROM read_parquet('data/orders.parquet') o WHERE o.ts < s.ts) AS recent(n)
    -- n: orders (-inf, t)
"""

from msgspec.structs import replace
from sqlglot import exp

from pitlint.sql.structure import table_name
from pitlint.timeline.algebra.dependencies import NO_DEPS, Rows
from pitlint.timeline.algebra.facts import at_most
from pitlint.timeline.algebra.relations import Column, OpenSchema, Relation, Value, deps_of, opaque
from pitlint.timeline.algebra.renaming import LARGE, LARGE_TO_COPY, compacted, renamed
from pitlint.timeline.algebra.terms import Term, Var
from pitlint.timeline.operators.aggregates import aggregated, group_by
from pitlint.timeline.operators.calls import AggregateCall
from pitlint.timeline.operators.joins import start_with
from pitlint.timeline.operators.samples import as_samples
from pitlint.timeline.operators.tables import stored_table
from pitlint.timeline.scalars.functions import calling, is_defined
from pitlint.timeline.scope import Definition, Scope
from pitlint.timeline.sources import Source

_SERIES = (exp.GenerateSeries, exp.GenerateDateArray, exp.GenerateTimestampArray)
_SERIES_CALLS = frozenset({"range", "generate_series", "sequence", "generate_array"})


def from_item(scope: Scope, node: exp.Expr) -> Source:
    relation = _relation(scope, node)
    alias = node.args.get("alias") or (node.this.args.get("alias") if isinstance(node, exp.Lateral) else None)
    name = alias.name.lower() if alias else ""
    if alias and not isinstance(node, exp.Table) and scope.context.anchor.names_table(name):
        relation = as_samples(scope.context, relation, name, node)
    if isinstance(alias, exp.TableAlias) and alias.columns:
        relation = with_names(relation, [column.name for column in alias.columns])
    for pivot in node.args.get("pivots") or ():
        name = pivot.alias.lower() or name
        relation = _pivoted(scope, Source(name, relation, node), pivot)
    if not relation.name and name:
        relation = replace(relation, name=name)
    return Source(name or (node.name.lower() if isinstance(node, exp.Table) else ""), relation, node)


def with_names(relation: Relation, names: list[str]) -> Relation:
    """Rename the leading columns, as `t(a, b)` does."""
    columns = list(relation.columns)
    for open_schema in relation.open_schemas[:1]:
        columns += [
            Column(name.lower(), open_schema.lookup(name.lower()), name) for name in names[len(columns) :]
        ]
    renames = zip(names, columns, strict=False)
    columns[: len(names)] = [column._replace(name=name.lower(), shown=name) for name, column in renames]
    return replace(relation, columns=columns)


def _relation(scope: Scope, node: exp.Expr) -> Relation:
    context = scope.context
    if isinstance(node, exp.Table | exp.Lateral) and is_defined(scope, node.this):
        with calling(scope, node.this) as (inner, body):
            return context.query(Scope(context, inner, {}), body)
    if isinstance(node, exp.Lateral):
        if isinstance(node.this, exp.Query):
            return context.query(Scope(context, scope, scope.ctes), node.this)
        return _generated(scope, node.this)
    if isinstance(node, exp.Query):
        sees_neighbours = context.engine.implicit_lateral and _mentions(node, scope)
        return context.query(Scope(context, scope if sees_neighbours else scope.outer, scope.ctes), node)
    if isinstance(node, exp.Table) and (
        isinstance(node.this, exp.Identifier | exp.Dot) or _reads_file(node.this)
    ):
        return _named(scope, table_name(node), node)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Placeholder | exp.Parameter):
        return _named(scope, node.this.name.lower(), node)
    return _generated(scope, node.this if isinstance(node, exp.Table) else node)


def _mentions(query: exp.Expr, scope: Scope) -> bool:
    aliases = {source.alias for source in scope.sources}
    if not aliases:
        return False
    aliases -= {item.alias_or_name.lower() for item in query.find_all(exp.Table, exp.Subquery)}
    return any(column.table.lower() in aliases for column in query.find_all(exp.Column) if column.table)


def _reads_file(call: exp.Expr) -> bool:
    name = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    return name.startswith(("read", "parquet_scan", "delta_scan", "iceberg_scan", "identifier"))


def _named(scope: Scope, name: str, node: exp.Table) -> Relation:
    head, _, field = name.partition(".")
    if field and any(source.alias == head for source in scope.sources):
        # BigQuery's `FROM t, t.items` unnests an array.
        return _rows_of(scope.column(field, head))
    # A file goes by its stem, which no CTE hides.
    is_file = any("." in part.name for part in node.this.find_all(exp.Literal, exp.Identifier))
    return _defined_or_stored(scope, name, node, None if is_file else scope.ctes.get(name))


def _defined_or_stored(scope: Scope, name: str, node: exp.Expr, cte: Definition | None) -> Relation:
    definition = cte or scope.context.defined(name, node)
    if definition is None:
        return stored_table(scope.context, name, node)
    return _read_definition(scope, definition, name, node)


def looked_up(scope: Scope, table: exp.Expr, column: str = "*") -> Value:
    """What an expression depends on that reads a table by its name, with no bound: any of its rows."""
    name = ".".join(part.name for part in table.parts) if isinstance(table, exp.Column) else table.name
    relation = _defined_or_stored(scope, name.lower(), table, scope.ctes.get(name.lower()))
    scope.facts.extend(relation.edges)
    found = Source("", relation, table).find(column.lower(), guess=True)
    return opaque(relation.rows | deps_of([found] if found else [each.value for each in relation.columns]))


def _read_definition(scope: Scope, definition: Definition, name: str, node: exp.Expr) -> Relation:
    definition.reads += 1
    if definition.reads == 1:
        definition.relation = replace(compacted(definition.relation, LARGE), name=name)
        if scope.context.anchor.names_table(name):
            definition.relation = as_samples(scope.context, definition.relation, name, node)
        return definition.relation
    if definition.reads == 2:
        definition.relation = compacted(definition.relation, LARGE_TO_COPY)
    return renamed(definition.relation)


def _generated(scope: Scope, node: exp.Expr) -> Relation:
    """Rows that come from expressions: a series, an unnested array, VALUES."""
    series = next((part for part in node.walk() if _is_series(part)), None)
    if series is not None:
        return _series(scope, series)
    if isinstance(node, exp.Values):
        rows = [[scope.value(cell) for cell in row.expressions or [row]] for row in node.expressions]
        cells = (
            rows[0] if len(rows) == 1 else [opaque(deps_of(column)) for column in zip(*rows, strict=False)]
        )
        columns = [Column(f"col{index}", cell, f"col{index}") for index, cell in enumerate(cells)]
        return Relation(columns, keys=[frozenset()] if len(rows) == 1 else [])
    if isinstance(node, exp.Anonymous):
        scope.context.evidence.assume(f"The table function `{node.name}` reads nothing but its arguments.")
    arguments = [
        child for child in node.iter_expressions() if not isinstance(child, exp.TableAlias | exp.Identifier)
    ]
    return _rows_of(opaque(deps_of([scope.value(argument) for argument in arguments])))


def _is_series(node: exp.Expr) -> bool:
    return isinstance(node, _SERIES) or (
        isinstance(node, exp.Anonymous) and node.name.lower() in _SERIES_CALLS
    )


def _series(scope: Scope, node: exp.Expr) -> Relation:
    ends = (
        [node.args.get("start"), node.args.get("end")] if isinstance(node, _SERIES) else node.expressions[:2]
    )
    values = [scope.value(end) for end in ends if end is not None]
    step = Var(is_time=any(value.var.is_time for value in values))
    # A table's first and last times only size the calendar.
    deps = frozenset(dep for dep in deps_of(values) if not (dep.rows is Rows.LAST or dep.needs_first_row))
    relation = _rows_of(Value(Term(step)))
    edges = [at_most(Term(step), values[-1].term)] if step.is_time and values[-1].term.minus is None else []
    return replace(relation, edges=edges, rows=deps, keys=[frozenset({step})])


def _rows_of(element: Value) -> Relation:
    return Relation(open_schemas=[OpenSchema("", lambda name: element, {})], rows=element.deps)


def _pivoted(scope: Scope, source: Source, pivot: exp.Expr) -> Relation:
    """PIVOT groups by the columns that it doesn't mention; the new ones hold aggregates of the rest."""
    relation = source.relation
    if relation.open_schemas and not pivot.args.get("group"):
        return relation
    used = {
        column.name.lower()
        for part in (*pivot.expressions, *pivot.args.get("fields", ()))
        for column in part.find_all(exp.Column)
    }
    if pivot.args.get("unpivot"):
        spread = opaque(
            deps_of([column.value for column in relation.columns if column.name in used] or [opaque()])
        )
        return replace(relation, open_schemas=_rows_of(spread).open_schemas, keys=[], per_sample=False)

    inner = Scope(scope.context, scope.outer, scope.ctes)
    start_with(inner, source)
    group = pivot.args.get("group")
    names = (
        [key.name.lower() for key in group.expressions]
        if group
        else [n for n in source.listed if n not in used]
    )
    keys = [inner.column(name) for name in names]
    call = AggregateCall(
        "sum",
        [inner.column(name) for name in sorted(used) if source.find(name, guess=True)],
        [],
        None,
        False,
        True,
    )
    grouping = group_by(inner, keys, pivot)
    cell = aggregated(inner, grouping, call, pivot)
    return Relation(
        [Column(name, grouping.outside(key), name) for name, key in zip(names, keys, strict=True)],
        _rows_of(cell).open_schemas,
        list(inner.facts.edges),
        grouping.existence(),
        NO_DEPS,
        [grouping.partition.key],
        grouping.anchors,
    )
