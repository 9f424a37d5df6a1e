"""Lifting all that can be lifted from one query."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from sqlglot import exp
from sqlglot.errors import SqlglotError

from pitlint.engines.duck import DuckEngine
from pitlint.engines.quoting import identifier
from pitlint.errors import PitlintError
from pitlint.join.lift.anchor import Anchor
from pitlint.join.lift.scope import Item, Scope, owners
from pitlint.join.lift.shapes import Shape, join_shapes, row_shapes
from pitlint.join.lift.syntax import (
    Unliftable,
    call_name,
    conjuncts,
    has_only,
    parse,
    set_where,
    sql,
    standalone,
    visible_ctes,
)
from pitlint.join.results import Built, Columns, Result, Settings, needs_no_sql, with_features
from pitlint.join.sweep.run import Sweep
from pitlint.join.types import KeyMismatchError

_UNUSUAL_SETTINGS = """
    SELECT current_setting('TimeZone'),
           current_setting('default_order') NOT ILIKE 'ASC%'
           OR current_setting('default_null_order') <> 'NULLS_LAST'
           OR EXISTS (FROM duckdb_tables() WHERE sql ILIKE '% COLLATE %')
"""
_UNSTABLE_CALLS = re.compile(
    r"random|uuid|nextval|now|any_value|first|last|arbitrary|arg_?m|_by$|list$|_agg$|^mode$"
)


def build_query(engine: DuckEngine, query: str, settings: Settings) -> Built:
    lifter = _Lifter(engine, settings)
    result = lifter.rewrite(query)
    if not isinstance(result, Columns):
        settings.resources.allow_duckdb(engine, alone=True)
    return Built(result, lifter.explain, [])


class _Lifter:
    def __init__(self, engine: DuckEngine, settings: Settings) -> None:
        self._engine, self._settings = engine, settings
        self._names = (f"_pitlint{number}" for number in count())
        self._done: list[tuple[Anchor, Sweep]] = []
        self._left: dict[int, str] = {}
        self._direct: Columns | None = None

    def explain(self) -> list[str]:
        lifted = [a.describe(anchor.labels[a.table]) for anchor, sweep in self._done for a in sweep.accounts]
        return [*lifted, *self._left.values()] or [
            "DuckDB runs the whole query: it has no anchored window or as-of lookup."
        ]

    def rewrite(self, query: str) -> Result:
        described = self._engine.describe(query)
        names = [name for name, _ in described]
        try:
            self._top = exp.Paren(this=parse(query))
            [(timezone, unusual)] = self._engine.rows(_UNUSUAL_SETTINGS)
            if (
                unusual
                or timezone != self._engine.config.timezone
                or self._top.find(exp.Collate, exp.Columns, exp.PositionalColumn)
            ):
                raise Unliftable("it has a collation, COLUMNS, #n or settings of its own")
            sql(self._top)
        except (SqlglotError, Unliftable, RecursionError) as reason:
            why = reason if isinstance(reason, Unliftable) else "pitlint cannot rewrite its syntax"
            self._left[0] = f"DuckDB runs the whole query: {why}."
            return query
        for select in list(_inside_out(self._top)):
            self._lift_select(select)
        if self._direct:
            return self._direct._replace(
                picks=[(n, c) for n, (_, c) in zip(names, self._direct.picks, strict=True)]
            )
        if not self._done:
            return query
        rewritten = sql(self._top.this)
        if [name for name, _ in self._engine.describe(rewritten)] == names:
            return rewritten
        renamed = ", ".join(f"#{number} AS {identifier(name)}" for number, name in enumerate(names, 1))
        return f"SELECT {renamed} FROM ({rewritten})"

    def _lift_select(self, select: exp.Select) -> None:
        shapes = list(row_shapes(select))
        together = self._attempt(select, shapes) if len(shapes) > 1 else None
        for shape in [] if together else shapes:
            select = self._attempt(select, [shape]) or select
        select = together or select
        shapes = list(join_shapes(select))
        if any(self._attempt(select, [shape]) for shape in shapes):
            for shape in shapes:
                self._left.pop(shape.mark, None)
        else:
            # The likeliest reading has the reason that helps most.
            for shape in shapes[1:]:
                self._left.pop(shape.mark, None)

    def _attempt(self, select: exp.Select, shapes: Sequence[Shape]) -> exp.Select | None:
        """Rewrite a copy in the SELECT's place, and put the original back if anything is amiss."""
        copy = select
        try:
            self._settle_ctes(select)
            before = self._kinds(select)
            copy = select.replace(select.copy())
            self._lift(copy, shapes, before)
        except KeyMismatchError:
            raise
        except (Unliftable, PitlintError, SqlglotError) as reason:
            copy.replace(select)
            why = (
                reason
                if isinstance(reason, Unliftable)
                else f"lifting it failed ({str(reason).splitlines()[0]})"
            )
            self._left |= {shape.mark: f"{shape.label}: left to DuckDB, because {why}." for shape in shapes}
            return None
        for shape in shapes:
            self._left.pop(shape.mark, None)
        return copy

    def _lift(self, select: exp.Select, shapes: Sequence[Shape], before: list[str]) -> None:
        if select.args.get("sample"):
            raise Unliftable("its rows are sampled")
        scope, anchors = Scope(self._engine, select), list[Anchor]()
        scope.expand_stars()

        def new_anchor(item: Item) -> Anchor:
            if not anchors:
                anchors.append(Anchor(scope, item, next(self._names), self._engine.config.timezone))
            if anchors[0].item is not item:
                raise Unliftable("it has another sample table")
            return anchors[0]

        was_grouped = bool(select.args.get("group"))
        finishes = [shape.lift(scope, new_anchor) for shape in shapes]
        anchor = anchors[0]
        sweep = self._prepare(anchor)
        for finish in filter(None, finishes):
            finish()
        if self._kinds(select) != before:
            raise Unliftable("the types of its columns would change")
        if picks := self._picks(anchor, sweep, before):
            self._direct = Columns(sweep, picks, ordered=not was_grouped)
        else:
            measured = with_features(
                self._engine, sweep, f"{anchor.name}_samples", on_disk=self._settings.limited
            )
            self._engine.define(anchor.name, measured)
        self._done.append((anchor, sweep))

    def _prepare(self, anchor: Anchor) -> Sweep:
        """Store the samples, and put them in the anchor's place with features that are still NULL."""
        plan, select = anchor.plan(), anchor.scope.select
        _push_filters(anchor)
        for rows, (view, columns) in anchor.views.items():
            listed = ", ".join(f"{text} AS {name}" for text, name in columns.items()) or "1"
            self._engine.define(view, standalone(f"SELECT {listed} {rows}", select))
        anchor.item.node.replace(
            exp.table_(anchor.name, alias=exp.to_identifier(anchor.item.alias, quoted=True))
        )
        text = sql(select).casefold()
        used = {name for name in anchor.item.columns if name.replace('"', '""') in text}
        self._settings.resources.allow_duckdb(self._engine, alone=False)
        self._engine.define(plan.samples, anchor.samples_query(used), materialize=True)
        sweep = Sweep(self._engine, plan, self._settings.resources, wide_sums=True)
        blanks = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in sweep.types.items())
        self._engine.define(anchor.name, f"SELECT *, {blanks} FROM {plan.samples}")
        return sweep

    def _picks(self, anchor: Anchor, sweep: Sweep, kinds: list[str]) -> list[tuple[str, str]] | None:
        """The anchor's columns that make up the whole query, if it does nothing more."""
        select = anchor.scope.select
        if not (self._settings.direct and select.parent is self._top and needs_no_sql(kinds)):
            return None
        if not has_only(select, "expressions", "from_", "with_"):
            return None
        own = dict(anchor.item.columns.values()) | sweep.types
        spelled = {identifier(anchor.item.alias, name): name for name in own}
        spelled |= {f"CAST({text} AS {own[name]})": name for text, name in spelled.items()}
        spelled |= {f"({text})": name for text, name in spelled.items()}
        values = (projection.unalias() for projection in select.expressions)
        texts = [sql(_qualified_if_own(anchor, value)) for value in values]
        return [("", spelled[text]) for text in texts] if all(text in spelled for text in texts) else None

    def _kinds(self, select: exp.Select) -> list[str]:
        return [kind for _, kind in self._engine.describe(standalone(sql(select), select.parent or select))]

    def _settle_ctes(self, select: exp.Select) -> None:
        """DuckDB runs a CTE once, and lifting runs it again. So one that could differ is stored."""
        needed, unstable = _table_names(select), []
        for cte in (cte for level in visible_ctes(select) for cte in reversed(level)):
            if cte.alias.casefold() in needed:
                needed |= _table_names(cte)
                unstable += [cte] if any(map(_is_unstable, cte.walk())) else []
        for cte in reversed(unstable):
            self._engine.define(name := next(self._names), standalone(sql(cte.this), cte), materialize=True)
            cte.set("this", exp.select("*").from_(name))


def _inside_out(node: exp.Expr) -> Iterator[exp.Select]:
    """Each SELECT after those that it reads."""
    for child in sorted(node.iter_expressions(), key=lambda child: not isinstance(child, exp.With)):
        if child.find(exp.Select):
            yield from _inside_out(child)
    if isinstance(node, exp.Select):
        yield node


def _push_filters(anchor: Anchor) -> None:
    """Samples that WHERE drops need no features."""
    scope, rest = anchor.scope, []
    for condition in conjuncts(scope.select.args.get("where")):
        try:
            qualified = scope.qualified(condition)
            own = owners(qualified) == {anchor.item.alias} and anchor.name not in sql(condition)
        except Unliftable:
            own = False
        if own:
            anchor.filters.append(qualified)
        else:
            rest.append(condition)
    set_where(scope.select, rest)


def _qualified_if_own(anchor: Anchor, value: exp.Expr) -> exp.Expr:
    is_own = isinstance(value, exp.Column) and value.name.casefold() in anchor.item.columns
    return anchor.scope.qualified(value) if is_own else value


def _table_names(node: exp.Expr) -> set[str]:
    return {table.name.casefold() for table in node.find_all(exp.Table)}


def _is_unstable(node: exp.Expr) -> bool:
    picks_any = isinstance(node, exp.Distinct) and node.args.get("on")
    unstable = isinstance(node, exp.Window | exp.Limit | exp.TableSample) or picks_any
    return bool(unstable or _UNSTABLE_CALLS.search(call_name(node)))
