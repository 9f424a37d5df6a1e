"""Putting the samples, with their features, in the anchor's place."""

from sqlglot import exp

from pitlint.engines.quoting import identifier
from pitlint.join.lift.anchor import Anchor
from pitlint.join.lift.scope import owners
from pitlint.join.lift.syntax import Unliftable, conjuncts, has_only, set_where, sql, standalone
from pitlint.join.sweep.resources import Resources
from pitlint.join.sweep.run import Sweep


def prepare(anchor: Anchor, resources: Resources) -> Sweep:
    """Store the samples, and put them in the anchor's place with features that are still NULL."""
    plan, select, engine = anchor.plan(), anchor.scope.select, anchor.scope.engine
    _push_filters(anchor)
    for rows, (view, columns) in anchor.views.items():
        listed = ", ".join(f"{text} AS {name}" for text, name in columns.items()) or "1"
        engine.define(view, standalone(f"SELECT {listed} {rows}", select))
    anchor.item.node.replace(exp.table_(anchor.name, alias=exp.to_identifier(anchor.item.alias, quoted=True)))
    text = sql(select).lower()
    used = {name for name in anchor.item.columns if name.replace('"', '""') in text}
    resources.allow_duckdb(engine, alone=False)
    engine.define(plan.samples, anchor.samples_query(used), materialize=True)
    sweep = Sweep(engine, plan, resources, wide_sums=True)
    blanks = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in sweep.types.items())
    engine.define(anchor.name, f"SELECT *, {blanks} FROM {plan.samples}")
    return sweep


def picked_columns(anchor: Anchor, sweep: Sweep) -> list[str] | None:
    """The anchor's columns that make up the whole SELECT, if it does nothing more."""
    select = anchor.scope.select
    if not has_only(select, "expressions", "from_", "with_"):
        return None
    own = dict(anchor.item.columns.values()) | sweep.types
    spelled = {identifier(anchor.item.alias, name): name for name in own}
    spelled |= {f"CAST({text} AS {own[name]})": name for text, name in spelled.items()}
    spelled |= {f"({text})": name for text, name in spelled.items()}
    values = (projection.unalias() for projection in select.expressions)
    texts = [sql(_qualified_if_own(anchor, value)) for value in values]
    return [spelled[text] for text in texts] if all(text in spelled for text in texts) else None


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
    is_own = isinstance(value, exp.Column) and value.name.lower() in anchor.item.columns
    return anchor.scope.qualified(value) if is_own else value
