"""Placeholders and script variables: the same in every row, and one of them may be the cutoff."""

from msgspec.structs import replace

from pitlint import names
from pitlint.sql.dates.meaning import parse_moment
from pitlint.timeline.algebra.dependencies import NO_NEEDS
from pitlint.timeline.algebra.relations import Value
from pitlint.timeline.algebra.terms import CLOCK, Term, Var, literal_term
from pitlint.timeline.operators.samples import adopt_cutoff
from pitlint.timeline.scalars.arithmetic import as_time, number_as_time
from pitlint.timeline.scope import Scope

_CLOCK_NAMES = frozenset({"now", "now()", "current_date", "current_timestamp"})


def bare_name(placeholder: str) -> str:
    return placeholder.strip(":@$%{}() ").lower()


def literal_cutoff(cutoff: str | None) -> Term | None:
    """The cutoff as a term, if it is a date, a number or the clock, and not a name."""
    if cutoff is None:
        return None
    if moment := parse_moment(cutoff):
        return literal_term(moment.value)
    if cutoff.isdecimal():
        return number_as_time(int(cutoff))
    return Term(CLOCK) if cutoff.lower() in _CLOCK_NAMES else None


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
            Term(Var(name, timely=is_cutoff or names.is_time(name), fixed=True))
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
    return replace(value, needs=value.needs or NO_NEEDS, homes=())
