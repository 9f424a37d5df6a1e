"""Placeholders and script variables: the same in every row, and one of them may be the cutoff.

A variable is read through its definition.

    -- with no config
    -- pitlint: dialect=bigquery cutoff=as_of
    DECLARE horizon DATE DEFAULT DATE_ADD(@as_of, INTERVAL 7 DAY);
    SELECT user_id, COUNT(*) AS n FROM orders WHERE ts < horizon GROUP BY user_id
    -- n: orders (-inf, t+7d)
"""

from msgspec.structs import replace

from pitlint import names
from pitlint.timeline.algebra.relations import Value
from pitlint.timeline.algebra.terms import Term, Var
from pitlint.timeline.operators.samples import adopt_cutoff
from pitlint.timeline.scalars.arithmetic import as_time
from pitlint.timeline.scalars.parameters import bare_name
from pitlint.timeline.scope import Scope


def parameter(scope: Scope, name: str) -> Value:
    context, name = scope.context, bare_name(name)
    if scope.is_argument(name):
        return scope.column(name)
    # Airflow offers each date in two spellings.
    name = name.removesuffix("_nodash")
    if name not in context.parameters:
        is_cutoff = name == bare_name(context.anchor.cutoff or "").removesuffix("_nodash")
        # Registered first, so that `SET d = d + 1` ends.
        value = context.parameters[name] = Value(
            Term(Var(name, is_time=is_cutoff or names.is_time(name), fixed=True))
        )
        value = _defined(scope, name) or value
        if is_cutoff:
            adopt_cutoff(context, scope.facts, as_time(value).term)
            assert context.cutoff is not None
            value = Value(context.cutoff)
        context.parameters[name] = value
    return context.parameters[name]


def _defined(scope: Scope, name: str) -> Value | None:
    context = scope.context
    definitions = {bare_name(key): node for key, node in context.script.definitions.items()}
    if name not in definitions:
        return None
    inner = Scope(context, None, {})
    value = inner.value(definitions[name])
    for var in (value.var, value.var.root):
        var.fixed = True
    if value.var.root.name == "" and value.constant is None:
        value.var.root.name = name
    context.edges += inner.facts.among([value.var])
    return replace(value, lineage=())
