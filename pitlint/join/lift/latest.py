"""Joins that keep only each sample's latest row. Both of these become one lookup:

    FROM samples s ASOF LEFT JOIN scores r ON r.id = s.id AND r.ts <= s.ts

    FROM samples s LEFT JOIN scores r ON r.id = s.id AND r.ts <= s.ts
    QUALIFY row_number() OVER (PARTITION BY s.n ORDER BY r.ts DESC) = 1

Each column that the query reads from `r` becomes a feature.
"""

from collections.abc import Iterator

from sqlglot import exp

from pitlint.join.lift.joins import BuilderFor, RemovedJoin, keep_only, remove_join, substitute
from pitlint.join.lift.scope import TypedItem, TypedScope, owners
from pitlint.join.lift.syntax import Unliftable, call_name, has_only, parse, raw, sql
from pitlint.join.sweep.values import sort_key
from pitlint.sql.structure import cte_of, flat_conjuncts, is_windowed, joins_of, own_nodes, using_names


def lift_asof(scope: TypedScope, item: TypedItem, builder_for: BuilderFor) -> None:
    removed = remove_join(scope, item, builder_for)
    _, bounds, filters = removed.events.conditions
    if filters or len(bounds) != 1 or bounds[0].operator not in ("<", "<=") or bounds[0].null_passes:
        raise Unliftable("an as-of join is lifted when it has only keys and one bound, which looks back")
    _substitute_latest(scope, item, removed, [bounds[0].event_time])


def lift_ranked(scope: TypedScope, item: TypedItem, builder_for: BuilderFor) -> None:
    """A partition's first row is the latest of one of its samples, so the window need see only those."""
    window = first_row_window(scope.select)
    if window is None or _is_shadowed(scope, window):
        raise Unliftable("the name of its row number also names another column")
    order = greatest_first(scope, window.args["order"], frozenset({item.alias}))
    removed = remove_join(scope, item, builder_for)
    _check_unfiltered(scope, item)
    keys = [own for own, _ in removed.events.conditions.keys]
    for part in map(scope.qualified, window.args.get("partition_by") or ()):
        if item.alias in owners(part) and part not in keys:
            raise Unliftable("the rows are ranked within a column of the events")
    _substitute_latest(scope, item, removed, order)


def greatest_first(scope: TypedScope, order: exp.Order, events: frozenset[str]) -> list[exp.Expr]:
    """An ORDER BY as expressions whose greatest row is its first, NULL being the least."""
    keys: list[exp.Expr] = []
    for term in order.expressions:
        key = scope.qualified(term.this).unnest()
        descending, nulls_first = term.args.get("desc"), term.args.get("nulls_first")
        if not owners(key) or not owners(key) <= events or not (keys or descending):
            raise Unliftable("the rows are not ordered newest first")
        if keys and (nulls_first or not descending):
            reverse = f"{'ASC' if descending else 'DESC'} NULLS {'LAST' if nulls_first else 'FIRST'}"
            [(_, kind)] = scope.describe(sql(key), scope.from_sql)
            key = parse(sort_key(sql(key), kind, reverse))
        keys.append(key)
    return keys


def first_row_window(select: exp.Select) -> exp.Window | None:
    """The SELECT's only window, if that is a ROW_NUMBER and no row but the first is ever used."""
    calls = [node for node in own_nodes(select) if isinstance(node.parent, exp.Window) and is_windowed(node)]
    window = calls[0].parent if len(calls) == 1 and call_name(calls[0]) == "row_number" else None
    if not isinstance(window, exp.Window) or not window.args.get("order") or window.args.get("alias"):
        return None
    name = window.parent.alias.lower() if isinstance(window.parent, exp.Alias) else None
    if name and [projection.output_name.lower() for projection in select.expressions].count(name) > 1:
        name = None
    for tested in map(_tested_to_be_first, flat_conjuncts(select.args.get("qualify"))):
        if tested is window or (isinstance(tested, exp.Column) and _is_named(tested, name, "")):
            return window
    if name and has_only(select, "expressions", "from_", "joins", "where", "with_", "order"):
        readers = list(_readers(select))
        if readers and all(_reads_only_first(reader, name) for reader in readers):
            return window
    return None


def _is_shadowed(scope: TypedScope, window: exp.Window) -> bool:
    """In QUALIFY, a table's column beats a select item of the same name."""
    tests = list(map(_tested_to_be_first, flat_conjuncts(scope.select.args.get("qualify"))))
    if not tests or any(tested is window for tested in tests) or window.parent is None:
        return False
    return scope.owner(exp.column(window.parent.alias)) is not None


def _check_unfiltered(scope: TypedScope, item: TypedItem) -> None:
    """A test of the events that is left in the query would come after the ranking, not before it."""
    uses = list(scope.uses(item))
    joins = [join.args.get("on") for join in joins_of(scope.select) if not join.side]
    tests = flat_conjuncts(scope.select.args.get("where"), *joins)
    for column in (column for test in tests for column in test.find_all(exp.Column)):
        by_alias = not column.table and column.name.lower() in scope.aliases and not scope.owner(column)
        if by_alias or any(column is use for use in uses):
            raise Unliftable(f"{sql(column)} is tested apart from the join")


def _substitute_latest(
    scope: TypedScope, item: TypedItem, removed: RemovedJoin, order: list[exp.Expr]
) -> None:
    uses = list(scope.uses(item))
    columns = list(dict.fromkeys(map(scope.qualified, uses)))
    marker = [raw("true")] if removed.inner or not columns else []
    features = removed.builder.latest(removed.events, order, [*columns, *marker])
    for use in uses:
        substitute(use, features[columns.index(scope.qualified(use))])
    if removed.inner:
        keep_only(scope.select, features[-1])


def _tested_to_be_first(condition: exp.Expr) -> exp.Expr | None:
    limit = "2" if isinstance(condition, exp.LT) else "1"
    if isinstance(condition, exp.EQ | exp.LTE | exp.LT) and sql(condition.expression) == limit:
        tested: exp.Expr = condition.this.unnest()
        return tested
    return None


def _is_named(column: exp.Column, name: str | None, table: str) -> bool:
    return column.name.lower() == name and column.table.lower() in ("", table.lower())


def _readers(select: exp.Select) -> Iterator[exp.Expr]:
    parent = select.parent
    if isinstance(parent, exp.Subquery) and not parent.alias_column_names:
        yield parent
    elif isinstance(parent, exp.CTE) and not parent.alias_column_names:
        tables = select.root().find_all(exp.Table)
        yield from (table for table in tables if cte_of(table, forward=False) is parent)


def _reads_only_first(reader: exp.Expr, name: str) -> bool:
    place, outer = reader.parent, reader.parent_select
    if outer is None or not isinstance(place, exp.From | exp.Join) or reader.alias_column_names:
        return False
    joins = joins_of(outer)
    if reader.args.get("sample") or any(
        join.method or join.side not in ("", "LEFT") or join.kind in ("ANTI", "SEMI") for join in joins
    ):
        return False
    # The name would be that of the other table's column.
    if any(name in using_names(join) for join in joins):
        return False
    tests = map(_tested_to_be_first, flat_conjuncts(outer.args.get("where"), place.args.get("on")))
    return any(isinstance(test, exp.Column) and _is_named(test, name, reader.alias_or_name) for test in tests)
